"""Carrying out a run's pending trials, every target beside the others."""

from collections.abc import Callable, Container, Iterator
from functools import partial

from truemark.records import Case, Trial
from truemark.runs.bench import Bench
from truemark.runs.recorder import Recorder
from truemark.runs.spending import Budget
from truemark.runs.workers import for_each, side_by_side


async def execute(
    bench: Bench,
    recorder: Recorder,
    *,
    done: Container[tuple[str, str, int]],
    budget: Budget,
    on_trial: Callable[[Trial], None],
) -> None:
    """`done` holds the case, target and repeat of trials that need no doing."""
    suite = bench.suite

    def pending(target: str) -> Iterator[tuple[Case, int]]:
        for case in suite.cases:
            for repeat in range(case.repeats):
                if (case.id, target, repeat) in done:
                    continue
                if bench.stopped(target) or budget.is_spent:
                    return
                yield case, repeat

    async def do(target: str, job: tuple[Case, int]) -> None:
        case, repeat = job
        if trial := await bench.perform(case, target, repeat):
            budget.spend_on(trial)
            on_trial(trial)
            await recorder.add(trial)

    at_once = suite.settings.concurrency
    names = [target.name for target in suite.targets]
    await side_by_side(for_each(pending(name), partial(do, name), at_once=at_once) for name in names)
