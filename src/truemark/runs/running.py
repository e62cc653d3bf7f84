"""A run from start to end, and the steps that a resume shares with a regrade."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager, nullcontext, suppress
from datetime import UTC, datetime
from functools import partial

from truemark.errors import InputError, NotMeasured
from truemark.records import Case, Reply, State, Trial
from truemark.runs.changes import as_begun, continued, functions_of, judges_edited, what_changed, with_files
from truemark.runs.pairwise import drop_outdated_pairs, judge_pairs, require_pairs
from truemark.runs.planning import new_run, plan_of, planned_cases
from truemark.runs.previews import Selection
from truemark.runs.runner import BatchWriter, TrialRunner
from truemark.runs.spending import budget_of
from truemark.runs.summarizing import summarize
from truemark.runs.summary import Summary
from truemark.store import Plan, Run, Store
from truemark.suite import Suite
from truemark.waiting import for_each, repeating

SECONDS_BETWEEN_FILE_NOTES = 0.25


class Watcher:
    """Is told of a run's progress. Subclass it to show that."""

    def begin(self, run: Run, asked: int, done: Counter[State]) -> None:
        """The run is stored, and its first call is about to be made."""

    def finished(self, trial: Trial) -> None:
        """One more trial has finished."""


@asynccontextmanager
async def open_runner(
    suite: Suite, plan: Plan, store: Store, run: Run, scheduler: str | None = None
) -> AsyncIterator[TrialRunner]:
    """A runner whose calls count against this run's budget."""
    with budget_of(suite, store, run) as budget, ExitStack() as stack:
        # The cases of `--failed`, like those of a resume, are the ones most likely to fail.
        proven = [t.name for t in plan.targets] if Selection.of(run).failed else store.trials.replied(run)
        if scheduler:
            from truemark.cluster import Cluster
            from truemark.runs.remote import RemoteRunner

            cluster = stack.enter_context(Cluster(scheduler))
            runner: TrialRunner = RemoteRunner(suite, plan, budget, proven, cluster)
        else:
            runner = TrialRunner(suite, plan, budget, proven)
        async with runner:
            yield runner


async def run_suite(
    suite: Suite,
    store: Store,
    *,
    resume: Run | None = None,
    scheduler: str | None = None,
    watcher: Watcher | None = None,
) -> Summary:
    """Start a run, or do what is left of `resume`. If cancelled, it stores what has finished."""
    run = resume or new_run(suite, plan_of(suite))
    with store.runs.claim(run):
        plan = run.plan
        if resume:
            run = store.runs.get(run.id)
            suite = as_begun(suite, run)
            plan = _plan_to_resume(suite, run)
        require_pairs(plan)
        async with open_runner(suite, plan, store, run, scheduler) as runner:
            await runner.verify_examples()
            if resume:
                if run.path != str(suite.path):
                    run = store.runs.update(run, path=str(suite.path), suite_id=run.owner)
                replace_plan(store, run, plan, suite)
            else:
                store.runs.add(run, planned_cases(suite, suite.cases))
            with noting_files(runner, store, run):
                if resume:
                    await grade_undecided(runner, store, store.runs.get(run.id))
                    store.trials.reopen_errors(store.runs.get(run.id))
                await _call_targets(runner, store, store.runs.get(run.id), watcher or Watcher())
    return store.database.retry_on_outage(lambda: summarize(store, store.runs.get(run.id)))


def _plan_to_resume(suite: Suite, run: Run) -> Plan:
    plan = plan_of(suite)
    if changed := what_changed(run, plan, suite.folder):
        raise InputError(
            f"Run {run.id} cannot be resumed: {' and '.join(changed)} changed since it began. "
            "Undo the change, or start a new run without --resume."
        )
    return continued(plan, run, suite.folder)


def replace_plan(store: Store, run: Run, plan: Plan, suite: Suite, *, everything: bool = False) -> None:
    """Store this as the run's plan, and drop the grades and pairs that no longer hold."""
    drop_all = everything or judges_edited(run, suite.folder)
    drop_outdated_pairs(store, run, plan, suite.cases, everything=drop_all)
    store.trials.reopen_grades(run, plan, planned_cases(suite, suite.cases))


def noting_files(runner: TrialRunner, store: Store, run: Run) -> AbstractContextManager[None]:
    """Keep in the plan which data files the suite's Python code reads, as soon as it has read them."""

    if not functions_of(runner.suite):
        return nullcontext()

    def write() -> None:
        with suppress(NotMeasured):  # The next write tries again.
            found = runner.files_read()
            if any(found.values()) and (plan := with_files(store.runs.get(run.id).plan, found)):
                store.runs.update(run, plan=plan)

    return repeating(write, seconds=SECONDS_BETWEEN_FILE_NOTES)


async def _call_targets(runner: TrialRunner, store: Store, run: Run, watcher: Watcher) -> Run:
    suite = runner.suite
    done = store.trials.states(run)
    asked = len(suite.targets) * suite.cases.trials
    if len(done) == asked and run.finished_at:
        await judge_pairs(runner, store, run)
        return note_halt(runner, store, run)
    run = store.runs.update(run, finished_at=None, stopped={}, halted=None)
    watcher.begin(run, asked, Counter(done.values()))

    def end(halted: str | None) -> Run:
        refusals = {target.name: runner.stopped(target.name) for target in suite.targets}
        stopped = {name: refusal.kind for name, refusal in refusals.items() if refusal}
        return store.runs.update(run, finished_at=datetime.now(UTC), stopped=stopped, halted=halted)

    async def record(trial: Trial) -> None:
        watcher.finished(trial)
        await writer.add(trial)

    try:
        async with BatchWriter(store, partial(store.trials.add, run)) as writer:
            await runner.run_pending(done, record)
        await judge_pairs(runner, store, run)
    except asyncio.CancelledError:
        with suppress(NotMeasured):
            end("the run was interrupted")
        raise
    return store.database.retry_on_outage(lambda: end(_why_halted(runner)))


def _why_halted(runner: TrialRunner) -> str | None:
    return f"the budget of ${runner.budget.limit:g} was spent" if runner.budget.is_spent else None


def note_halt(runner: TrialRunner, store: Store, run: Run) -> Run:
    """Store whether the budget ran out, where only grading was left to do."""
    halted = _why_halted(runner)
    return run if halted == run.halted else store.runs.update(run, halted=halted)


async def grade_undecided(
    runner: TrialRunner, store: Store, run: Run, on_graded: Callable[[Trial, Trial], None] | None = None
) -> None:
    """Give each stored reply the grades that it lacks. `on_graded` gets each trial, before and after."""

    def undecided() -> Iterator[tuple[Case, Trial]]:
        for page in runner.suite.cases.pages() if store.trials.has_undecided(run) else ():
            cases = {case.id: case for case in page}
            yield from ((cases[trial.case], trial) for trial in store.trials.undecided(run, cases))

    async def grade(job: tuple[Case, Trial]) -> None:
        case, old = job
        assert isinstance(old.outcome, Reply)
        context = runner.context(case, old.outcome, old.target, old.id)
        new = Trial(old.case, old.target, old.repeat, old.outcome, await runner.grade(context, old.grades))
        if on_graded:
            on_graded(old, new)
        await writer.add(new)

    async with BatchWriter(store, partial(store.trials.set_grades, run)) as writer:
        await for_each(undecided(), grade, at_once=runner.suite.settings.concurrency)
