"""A run from start to end: verify the examples, store the plan, execute, summarize."""

import asyncio
from collections import Counter
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from functools import partial

from truemark.cluster import Cluster
from truemark.errors import InputError, NotMeasured
from truemark.records import State, Trial
from truemark.runs.bench import Bench
from truemark.runs.examples import verify_examples
from truemark.runs.executing import execute
from truemark.runs.planning import changes, new_run, plan_of, planned_cases
from truemark.runs.recorder import Recorder
from truemark.runs.regrading import grade_undecided
from truemark.runs.remote import RemoteBench
from truemark.runs.spending import Budget, require_prices
from truemark.runs.summarizing import summarize
from truemark.runs.summary import Summary
from truemark.store import Run, Store
from truemark.suite import Suite


class Watcher:
    """Hears how a run goes. This one ignores it."""

    def begin(self, run: Run, asked: int, done: Counter[State]) -> None:
        """The run is stored, and its first call is about to be made."""

    def finished(self, trial: Trial) -> None:
        """One more trial has finished."""


async def run_suite(
    suite: Suite,
    store: Store,
    *,
    resume: Run | None = None,
    scheduler: str | None = None,
    watcher: Watcher | None = None,
) -> Summary:
    """Start a run, or do what is left of `resume`. If cancelled, it stores what has finished."""
    require_prices(suite)
    plan = plan_of(suite)
    if resume and (changed := changes(resume, plan)):
        raise InputError(
            f"Run {resume.id} cannot be resumed: {' and '.join(changed)} changed since it began. "
            "Undo the change, or start a new run without --resume."
        )
    run = resume or new_run(suite, plan)
    with store.runs.claim(run), Cluster(scheduler) if scheduler else nullcontext() as cluster:
        async with RemoteBench(suite, plan, cluster) if cluster else Bench(suite, plan) as bench:
            await verify_examples(bench)
            if resume:
                store.trials.reopen_grades(store.runs.get(run.id), plan, planned_cases(suite, suite.cases))
                await grade_undecided(bench, store, store.runs.get(run.id), suite.cases)
                store.trials.reopen_errors(store.runs.get(run.id))
                run = store.runs.get(run.id)
            else:
                store.runs.add(run, planned_cases(suite, suite.cases))
            run = await _call_targets(bench, store, run, watcher or Watcher())
    return store.database.retry_on_outage(lambda: summarize(store, run))


async def _call_targets(bench: Bench, store: Store, run: Run, watcher: Watcher) -> Run:
    suite = bench.suite
    done = store.trials.states(run)
    asked = len(suite.targets) * sum(case.repeats for case in suite.cases)
    if len(done) == asked and run.finished_at:
        return run
    run = store.runs.update(run, finished_at=None, stopped={}, halted=None)
    budget = Budget(suite)
    if budget.limit and done:
        for trial in store.trials.read(run):
            budget.spend_on(trial)
    watcher.begin(run, asked, Counter(done.values()))

    def end(halted: str | None) -> Run:
        refusals = {target.name: bench.stopped(target.name) for target in suite.targets}
        stopped = {name: refusal.kind for name, refusal in refusals.items() if refusal}
        return store.runs.update(run, finished_at=datetime.now(UTC), stopped=stopped, halted=halted)

    try:
        async with Recorder(store, partial(store.trials.add, run)) as recorder:
            await execute(bench, recorder, done=done, budget=budget, on_trial=watcher.finished)
    except asyncio.CancelledError:
        with suppress(NotMeasured):
            end("the run was interrupted")
        raise
    halted = f"the budget of ${budget.limit:g} was spent" if budget.is_spent else None
    return store.database.retry_on_outage(lambda: end(halted))
