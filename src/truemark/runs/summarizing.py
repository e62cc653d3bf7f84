"""The one function that turns a run's stored trials into its summary."""

from collections import Counter
from contextlib import suppress
from itertools import islice

from pydantic import TypeAdapter

from truemark.errors import NotMeasured
from truemark.runs.summary import Summary, TargetSummary
from truemark.runs.tally import Outline, Tally
from truemark.runs.translation import faults_on_our_side, translation_scores
from truemark.stats import clustered_interval, paired
from truemark.store import Run, Store

# Raise it when a summary would come out differently, so that kept ones are made again.
SUMMARY_VERSION = 1
SIGNIFICANCE = 0.05
UNGRADED_TRIALS_READ = 50


def summarize(store: Store, run: Run) -> Summary:
    """A finished run's summary is kept in the store until the run changes."""
    stamp = f"{SUMMARY_VERSION}.{run.revision}"
    if (kept := store.runs.kept_summary(run, stamp)) is not None:
        return TypeAdapter(Summary).validate_python(kept)
    running = store.runs.is_running(run)
    summary = _summary(store, run, running)
    if not running:
        with suppress(NotMeasured):  # a full or read-only store can still be read
            store.runs.keep_summary(run, stamp, summary)
    return summary


def _summary(store: Store, run: Run, running: bool) -> Summary:
    outline = Outline.of([check.name for check in run.plan.checks], store.runs.outline(run))
    tallies = {target.name: Tally(target.name, outline) for target in run.plan.targets}
    for row in store.trials.counts(run):
        tallies[row.target].add(row)
    recovered = store.trials.recovered(run)
    summary = Summary(
        run=run.id,
        suite=run.suite,
        started_at=run.started_at,
        only=run.only,
        cases=len(outline.repeats),
        min_score=run.plan.min_score,
        branches={check.name: check.branch for check in run.plan.checks if check.branch},
        targets=[tally.counted() for tally in tallies.values()],
    )
    for target in summary.targets:
        target.recovered = recovered.get(target.name, 0)
        target.undecided = _undecided(store, run, target)
        _set_status(target, run, running)
        if target.status == "ok":
            _set_score(target, tallies[target.name], outline)
        if run.plan.scoring == "mean":
            _set_translation(target, store, run)
    _set_ranks(summary.ranked, {name: tally.passes for name, tally in tallies.items()}, outline)
    return summary


def _set_status(target: TargetSummary, run: Run, running: bool) -> None:
    lost = target.errors + target.ungraded
    if refusal := run.stopped.get(target.name):
        target.status, target.cause = "broken", f"we stopped calling it after {refusal} errors"
    elif run.plan.scoring == "mean" and (faults := faults_on_our_side(target)):
        target.status, target.cause = "incomplete", f"a fault on our side left it unfinished ({faults})"
    elif lost / target.asked > run.plan.max_errors:
        what = " or ".join(
            word for word, n in (("errors", target.errors), ("ungraded", target.ungraded)) if n
        )
        target.status = "broken"
        target.cause = (
            f"{lost} of {target.asked} trials are {what}, over max_errors ({run.plan.max_errors:g})"
        )
    elif target.pending:
        why = "the run is still going" if running else run.halted or "the run ended early"
        target.status = "incomplete"
        target.cause = f"{target.asked - target.pending} of {target.asked} trials have finished: {why}"


def _set_score(target: TargetSummary, tally: Tally, outline: Outline) -> None:
    target.score = target.passed / target.asked
    target.ceiling = (target.passed + target.ungraded) / target.asked
    target.interval = clustered_interval(
        (tally.passes[case], asked) for case, asked in outline.repeats.items()
    )
    target.pass_k = tally.pass_k()


def _set_translation(target: TargetSummary, store: Store, run: Run) -> None:
    scores = translation_scores(store, run, target.name) if target.status == "ok" else None
    target.translation, target.mean_score = scores, scores.mean / 100 if scores else None


def _set_ranks(best_first: list[TargetSummary], passes: dict[str, Counter[str]], outline: Outline) -> None:
    """A target shares the rank of the one that leads its group, unless a paired test tells them apart."""
    leader = None
    for place, target in enumerate(best_first, start=1):
        if leader is None or _differ(passes[leader.name], passes[target.name], outline):
            leader, target.rank = target, place
        else:
            target.rank = leader.rank


def _differ(first: Counter[str], second: Counter[str], outline: Outline) -> bool:
    gaps = [(first[case] - second[case]) / asked for case, asked in outline.repeats.items()]
    return paired(gaps, list(outline.repeats.values())).p_value < SIGNIFICANCE


def _undecided(store: Store, run: Run, target: TargetSummary) -> dict[str, str]:
    if not target.ungraded:
        return {}
    trials = islice(store.trials.read(run, states=["ungraded"], target=target.name), UNGRADED_TRIALS_READ)
    return {
        name: grade.reason for trial in trials for name, grade in trial.grades.items() if grade.passed is None
    }
