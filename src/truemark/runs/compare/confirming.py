"""Asking the cases that dropped below a baseline again, until each is cleared or one is blamed."""

from collections.abc import Mapping
from functools import partial

from truemark.records import Case, Failure, Trial
from truemark.runs.compare.snapshot import Tries
from truemark.runs.compare.suspects import Suspects
from truemark.runs.runner import BatchWriter, TrialRunner
from truemark.runs.running import open_runner
from truemark.store import Run, Store
from truemark.suite import Suite
from truemark.waiting import for_each, gather


async def confirm(
    suite: Suite, store: Store, run: Run, suspects: Mapping[str, Suspects], scheduler: str | None = None
) -> None:
    """`suspects` are by target. The tries are stored with the run, where any later comparison finds them."""
    dropped = {case for found in suspects.values() for case in found.drops}
    cases = {case.id: case for case in suite.cases if case.id in dropped}
    with store.runs.claim(run):
        try:
            async with (
                open_runner(suite, run.plan, store, run, scheduler) as runner,
                BatchWriter(store, partial(store.confirming.add, run)) as writer,
            ):
                await gather(_settle(runner, writer, cases, *each) for each in suspects.items())
        finally:
            notes = [note for target, found in suspects.items() for note in _unsettled(cases, target, found)]
            if notes:
                store.confirming.add(run, notes)


async def _settle(
    runner: TrialRunner, writer: BatchWriter, cases: Mapping[str, Case], target: str, suspects: Suspects
) -> None:
    async def ask(case_id: str) -> None:
        case = cases[case_id]
        if trial := await runner.run_trial(case, target, _next_repeat(case, suspects)):
            suspects.add(trial)
            await writer.add(trial)
        elif refusal := runner.stopped(target):
            suspects.gave_up = f"we stopped calling the target after {refusal.kind} errors"
        else:
            suspects.gave_up = f"the budget of ${runner.budget.limit:g} was spent"

    while wanted := suspects.next_round():
        await for_each(wanted, ask, at_once=runner.suite.settings.concurrency)


def _next_repeat(case: Case, suspects: Suspects) -> int:
    return max(case.repeats, suspects.tries.get(case.id, Tries()).last_repeat + 1)


def _unsettled(cases: Mapping[str, Case], target: str, suspects: Suspects) -> list[Trial]:
    """A try that was never sent, for each case left open. Without it the case could pass for noise."""
    unsent = Failure("request", suspects.gave_up or "confirming was interrupted")
    left = () if suspects.blamed() else suspects.open
    return [Trial(case, target, _next_repeat(cases[case], suspects), unsent) for case in left]
