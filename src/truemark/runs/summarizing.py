"""Making a run's summary: counting its stored trials against its plan."""

from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from itertools import islice
from math import ceil
from statistics import fmean, median

from pydantic import TypeAdapter

from truemark.errors import NotMeasured
from truemark.records import ErrorKind, Failure, Reply, Usage
from truemark.runs.figures import FigureTally, has_figures
from truemark.runs.summary import (
    Counts,
    ErrorGroup,
    FlakyCase,
    Spending,
    Summary,
    TargetSummary,
    faults_on_our_side,
    suite_faults,
)
from truemark.runs.win_rates import POINTS, PairTally, PairwiseSummary
from truemark.stats import SIGNIFICANCE, clustered_interval, paired, pass_power_k
from truemark.store import PlannedTarget, Run, Store
from truemark.store.plans import CaseOutline
from truemark.store.trials import STATE_OF_DECISION, TrialCounts, decisions_in
from truemark.suite.agents import runs_own_tools
from truemark.translation.scores import translation_scores

# Raise it when a summary would come out differently, so that kept ones are made again.
SUMMARY_VERSION = 2
UNGRADED_TRIALS_READ = 50
MAX_ERROR_GROUPS = 20
MAX_K = 10
_CALLS_UNSEEN = (
    "no reply said what it called, so `not_calls` could not fail. "
    "Return truemark.Reply(text, tool_calls=[...]), even if the list is empty"
)
_COUNT_OF_STATE = {"passed": "passed", "failed": "failed", "error": "errors", "ungraded": "ungraded"}

# The slices that a case is in, and the checks that apply to it. Trials are counted by these groups.
_CaseGroup = tuple[tuple[str, ...], tuple[str, ...]]
# By target and case, its passed trials, or its points in pairs.
_Points = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class _Outline:
    """What was planned for every target: `repeats` and `groups` by case id, and the trials of each group."""

    checks: Sequence[str]
    repeats: dict[str, int]
    groups: dict[str, _CaseGroup]
    asked: Counter[_CaseGroup]

    @classmethod
    def of(cls, checks: Sequence[str], cases: Iterable[CaseOutline]) -> "_Outline":
        outline = cls(checks, {}, {}, Counter())
        shared: dict[_CaseGroup, _CaseGroup] = {}
        for case in cases:
            group = shared.setdefault((case.slices, case.checks), (case.slices, case.checks))
            outline.repeats[case.id], outline.groups[case.id] = case.repeats, group
            outline.asked[group] += case.repeats
        return outline


class _Tally:
    """Counts one target's trials. `passes` has its passed trials by case."""

    def __init__(self, planned: PlannedTarget, outline: _Outline) -> None:
        self.passes = dict.fromkeys(outline.repeats, 0)
        self._name = planned.name
        self._is_timed = not planned.is_collected
        self._outline = outline
        self._failing: set[str] = set()
        self._outcomes: Counter[tuple[_CaseGroup, str, str, str | None, str | None]] = Counter()
        self._errors: Counter[tuple[str, str]] = Counter()
        self._scores = array("d")
        self._seconds = array("d")
        self._usage = Spending()
        self._judge_usage = Spending()

    def add(self, row: TrialCounts) -> None:
        case, state = row.case_id, row.state
        self._outcomes[self._outline.groups[case], state, row.marks, row.decision, row.model] += 1
        if state == "passed":
            self.passes[case] += 1
        elif state == "failed" and self._outline.repeats[case] > 1:
            self._failing.add(case)
        if row.score is not None:
            self._scores.append(row.score)
        if row.error_kind:
            self._errors[row.error_kind, row.error_message or ""] += 1
        if row.error_kind in (None, "timeout"):  # Leaving timeouts out would flatter a slow target.
            self._seconds.append(row.seconds)
        # A refused call is not billed, so its missing usage does not make the total unknown.
        if state != "error" or row.input_tokens is not None or row.cost is not None:
            _spend(self._usage, row.input_tokens, row.output_tokens, row.cost)
        for usage in row.judge_usage:
            _spend(self._judge_usage, **usage)

    def counted(self) -> TargetSummary:
        """Everything but the status and the score."""
        target = TargetSummary(name=self._name, usage=self._usage, judge_usage=self._judge_usage)
        self._count(target)
        errors = sorted(self._errors.items(), key=lambda group: (-group[1], group[0]))
        for (kind, _), count in errors:
            target.error_kinds[kind] = target.error_kinds.get(kind, 0) + count
        target.error_groups = [ErrorGroup(*error, count) for error, count in errors[:MAX_ERROR_GROUPS]]
        repeated = {case: repeats for case, repeats in self._outline.repeats.items() if repeats > 1}
        target.flaky = [
            FlakyCase(case, self.passes[case], repeats)
            for case, repeats in repeated.items()
            if self.passes[case] and case in self._failing
        ]
        target.mean_score = fmean(self._scores) if self._scores else None
        if self._is_timed and (seconds := sorted(self._seconds)):
            target.median_seconds = median(seconds)
            target.p95_seconds = seconds[ceil(0.95 * len(seconds)) - 1]
        if not target.usage.calls:
            target.usage.cost = None
        return target

    def pass_k(self) -> dict[int, float]:
        results = Counter((self.passes[case], n) for case, n in self._outline.repeats.items() if n > 1)
        largest = min(MAX_K, *(asked for _, asked in results)) if results else 0
        return {
            k: fmean(
                [pass_power_k(passed, asked, k) or 0.0 for passed, asked in results], list(results.values())
            )
            for k in range(2, largest + 1)
        }

    def _count(self, target: TargetSummary) -> None:
        target.checks = {name: Counts() for name in self._outline.checks}
        for (slices, checks), asked in self._outline.asked.items():
            in_slices = [target.slices.setdefault(name, Counts()) for name in slices]
            for counts in (target, *in_slices, *(target.checks[name] for name in checks)):
                counts.asked += asked
                counts.pending += asked
        for ((slices, checks), state, marks, decision, _), count in self._outcomes.items():
            for counts in (target, *(target.slices[name] for name in slices)):
                _finish(counts, state, count)
            decided = decisions_in(marks, self._outline.checks)
            for name in checks:
                of_check = state if state == "error" else STATE_OF_DECISION[decided.get(name)]
                _finish(target.checks[name], of_check, count)
            if decision:
                target.decisions[decision] = target.decisions.get(decision, 0) + count
        target.models = sorted({model for *_, model in self._outcomes if model})


def summarize(store: Store, run: Run) -> Summary:
    """A finished run's summary is kept in the store until the run changes."""
    stamp = f"{SUMMARY_VERSION}.{run.revision}"
    if (kept := store.runs.kept_summary(run, stamp)) is not None:
        return _summary_reader().validate_python(kept)
    running = store.runs.is_running(run)
    summary = _summary(store, run, running)
    if not running:
        with suppress(NotMeasured):  # a full or read-only store can still be read
            store.runs.keep_summary(run, stamp, summary)
    return summary


@cache
def _summary_reader() -> TypeAdapter[Summary]:
    return TypeAdapter(Summary)


def _summary(store: Store, run: Run, running: bool) -> Summary:
    outline = _Outline.of([check.name for check in run.plan.checks], store.runs.outline(run))
    tallies = {target.name: _Tally(target, outline) for target in run.plan.targets}
    for row in store.trials.counts(run):
        tallies[row.target].add(row)
    recovered = store.trials.recovered(run)
    targets = {name: tally.counted() for name, tally in tallies.items()}
    why_pending = "the run is still going" if running else run.halted or "the run ended early"
    pairs = _pairs(store, run, outline, targets) if run.plan.pairwise else None
    figures = _figures(store, run) if has_figures(run.plan) else {}
    summary = Summary(
        run=run.id,
        suite=run.suite,
        started_at=run.started_at,
        only=run.only,
        cases=len(outline.repeats),
        min_score=run.plan.min_score,
        branches={check.name: check.branch for check in run.plan.checks if check.branch},
        targets=list(targets.values()),
        pairwise=pairs.counted(why_pending) if pairs else None,
    )
    for name, usage in store.trials.user_usages(run):
        _spend(targets[name].user_usage, **usage)
    for target in summary.targets:
        target.recovered = recovered.get(target.name, 0)
        target.undecided = _undecided(store, run, target)
        _set_status(target, run, why_pending)
        if target.status == "ok" and _hides_its_calls(store, run, target):
            target.status, target.cause = "broken", _CALLS_UNSEEN
        if target.status == "ok" and figures:
            figures[target.name].fill(target, {name: counts.asked for name, counts in target.checks.items()})
        if target.status == "ok" and summary.pairwise and summary.pairwise.is_score:
            _set_win_rate(target, summary.pairwise)
        elif target.status == "ok":
            _set_score(target, tallies[target.name], outline)
        if run.plan.scoring == "mean":
            _set_mean(target, store, run)
    passes: _Points = {name: tally.passes for name, tally in tallies.items()}
    _set_ranks(summary.ranked, pairs.points if pairs and pairs.summary.is_score else passes, outline)
    return summary


def _pairs(store: Store, run: Run, outline: _Outline, targets: Mapping[str, TargetSummary]) -> PairTally:
    """Count the run's pairs, and add each one's cost to its target's `judge_usage`."""
    errors: dict[str, dict[tuple[str, int], ErrorKind]] = {name: {} for name in targets}
    for trial in store.trials.read(run, states=["error"]):
        assert isinstance(trial.outcome, Failure)
        errors[trial.target][trial.case, trial.repeat] = trial.outcome.kind
    tally = PairTally(run, outline.repeats, errors)
    for pair in store.pairs.read(run):
        tally.add(pair)
        if pair.grade.usage and (pair.outcome or pair.grade.usage != Usage()):
            _spend(targets[pair.target].judge_usage, **asdict(pair.grade.usage))
    return tally


def _figures(store: Store, run: Run) -> dict[str, FigureTally]:
    tallies = {target.name: FigureTally(run.plan) for target in run.plan.targets}
    for target, grades in store.trials.grades(run):
        tallies[target].add(grades)
    return tallies


def _hides_its_calls(store: Store, run: Run, target: TargetSummary) -> bool:
    """Whether `not_calls` passed a function that could not have failed it, and no failed `calls` shows that.

    A function may return plain text when it called nothing, so only the whole run can tell.
    """
    counts = [(check.kind, target.checks[check.name]) for check in run.plan.checks]
    if not any(kind == "not_calls" and each.passed for kind, each in counts):
        return False
    if any(kind == "calls" and each.failed for kind, each in counts):
        return False
    if not runs_own_tools(run.plan.target(target.name).settings):
        return False
    outcomes = (trial.outcome for trial in store.trials.read(run, target=target.name))
    return not any(isinstance(outcome, Reply) and outcome.reports_calls for outcome in outcomes)


def _set_win_rate(target: TargetSummary, pairwise: PairwiseSummary) -> None:
    if (counts := pairwise.targets.get(target.name)) is None:
        target.is_against = True
        target.score = target.ceiling = POINTS["tie"]
        target.interval = (target.score, target.score)
    elif counts.rate is None:
        target.status = "incomplete" if counts.pending else "broken"
        target.cause = counts.cause
    else:
        target.score, target.interval = counts.rate, counts.interval
        target.ceiling = counts.rate + counts.unknown * POINTS["tie"] / counts.asked


def _set_status(target: TargetSummary, run: Run, why_pending: str) -> None:
    lost = target.errors + target.ungraded
    if refusal := run.stopped.get(target.name):
        target.status, target.cause = "broken", f"we stopped calling it after {refusal} errors"
    elif run.plan.scoring == "mean" and (faults := faults_on_our_side(target)):
        target.status, target.cause = "incomplete", f"a fault on our side left it unfinished ({faults})"
    elif run.halted and target.ungraded and target.errors / target.asked <= run.plan.max_errors:
        target.status = "incomplete"
        target.cause = f"{target.passed + target.failed} of {target.asked} trials are graded: {run.halted}"
    elif lost / target.asked > run.plan.max_errors:
        what = " or ".join(
            word for word, n in (("errors", target.errors), ("ungraded", target.ungraded)) if n
        )
        target.status = "broken"
        target.cause = (
            f"{lost} of {target.asked} trials are {what}, over max_errors ({run.plan.max_errors:g})"
        )
    elif target.pending:
        target.status = "incomplete"
        target.cause = (
            f"{target.asked - target.pending} of {target.asked} trials have finished: {why_pending}"
        )


def _set_score(target: TargetSummary, tally: _Tally, outline: _Outline) -> None:
    target.score = target.passed / target.asked
    undecided = target.ungraded + suite_faults(target)
    target.ceiling = (target.passed + undecided) / target.asked
    results = Counter(zip(tally.passes.values(), outline.repeats.values(), strict=True))
    target.interval = clustered_interval(results.elements())
    target.pass_k = tally.pass_k()


def _set_mean(target: TargetSummary, store: Store, run: Run) -> None:
    scores = translation_scores(store, run, target.name) if target.status == "ok" else None
    target.translation, target.mean_score = scores, scores.mean / 100 if scores else None


def _set_ranks(best_first: list[TargetSummary], passes: _Points, outline: _Outline) -> None:
    """A target shares the rank of the one that leads its group, unless a paired test tells them apart."""
    leader = None
    for place, target in enumerate(best_first, start=1):
        if leader is None or _differ(passes[leader.name], passes[target.name], outline):
            leader, target.rank = target, place
        else:
            target.rank = leader.rank


def _differ(first: Mapping[str, float], second: Mapping[str, float], outline: _Outline) -> bool:
    gaps = [(first[case] - second[case]) / asked for case, asked in outline.repeats.items()]
    return paired(gaps, list(outline.repeats.values())).p_value < SIGNIFICANCE


def _undecided(store: Store, run: Run, target: TargetSummary) -> dict[str, str]:
    if not target.ungraded:
        return {}
    trials = islice(store.trials.read(run, states=["ungraded"], target=target.name), UNGRADED_TRIALS_READ)
    return {
        name: grade.reason for trial in trials for name, grade in trial.grades.items() if grade.passed is None
    }


def _finish(counts: Counts, state: str, trials: int) -> None:
    """Move this many trials from pending to this state."""
    name = _COUNT_OF_STATE[state]
    setattr(counts, name, getattr(counts, name) + trials)
    counts.pending -= trials


def _spend(total: Spending, input_tokens: int | None, output_tokens: int | None, cost: float | None) -> None:
    total.calls += 1
    total.input_tokens = _plus(total.input_tokens, input_tokens)
    total.output_tokens = _plus(total.output_tokens, output_tokens)
    total.known_cost += cost or 0.0
    total.cost = None if cost is None or total.cost is None else total.known_cost


def _plus(total: int | None, more: int | None) -> int | None:
    return None if total is None or more is None else total + more
