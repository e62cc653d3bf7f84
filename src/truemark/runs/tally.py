"""Counting one target's stored trials against what was planned."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from truemark.runs.summary import Counts, ErrorGroup, FlakyCase, Spending, TargetSummary
from truemark.stats import pass_power_k
from truemark.store.runs import CaseOutline
from truemark.store.trials import TrialCounts, decisions_in

MOST_ERROR_GROUPS = 20
LARGEST_K = 10
_COUNT_OF_STATE = {"passed": "passed", "failed": "failed", "error": "errors", "ungraded": "ungraded"}
_COUNT_OF_DECISION = {True: "passed", False: "failed", None: "ungraded"}

# The slices that a case is in, and the checks that apply to it. Few cases differ in these.
Kind = tuple[tuple[str, ...], tuple[str, ...]]


@dataclass(frozen=True)
class Outline:
    """What was planned for every target: `repeats` and `kinds` by case id, and the trials of each kind."""

    checks: Sequence[str]
    repeats: dict[str, int]
    kinds: dict[str, Kind]
    asked: Counter[Kind]

    @classmethod
    def of(cls, checks: Sequence[str], cases: Iterable[CaseOutline]) -> "Outline":
        outline = cls(checks, {}, {}, Counter())
        shared: dict[Kind, Kind] = {}
        for case in cases:
            kind = shared.setdefault((case.slices, case.checks), (case.slices, case.checks))
            outline.repeats[case.id], outline.kinds[case.id] = case.repeats, kind
            outline.asked[kind] += case.repeats
        return outline


class Tally:
    def __init__(self, name: str, outline: Outline) -> None:
        self.passes: Counter[str] = Counter()
        self._name = name
        self._outline = outline
        self._failing: set[str] = set()
        self._outcomes: Counter[tuple[Kind, str, str, str | None, str | None]] = Counter()
        self._errors: Counter[tuple[str, str]] = Counter()
        self._scores = array("d")
        self._seconds = array("d")
        self._usage = Spending()
        self._judge_usage = Spending()

    def add(self, row: TrialCounts) -> None:
        case, state = row.case_id, row.state
        self._outcomes[self._outline.kinds[case], state, row.marks, row.decision, row.model] += 1
        if state == "passed":
            self.passes[case] += 1
        elif state == "failed":
            self._failing.add(case)
        if row.score is not None:
            self._scores.append(row.score)
        if row.error_kind:
            self._errors[row.error_kind, row.error_message or ""] += 1
        else:
            self._seconds.append(row.seconds)
        # A refused call is not billed, so its missing usage does not make the total unknown.
        if state != "error" or row.input_tokens is not None:
            _spend(self._usage, row.input_tokens, row.output_tokens, row.cost)
        for usage in row.judge_usage:
            _spend(self._judge_usage, **usage)

    def counted(self) -> TargetSummary:
        """Everything but the status and the score."""
        target = TargetSummary(name=self._name, usage=self._usage, judge_usage=self._judge_usage)
        self._count(target)
        for (kind, _), count in self._errors.most_common():
            target.error_kinds[kind] = target.error_kinds.get(kind, 0) + count
        target.error_groups = [
            ErrorGroup(*error, n) for error, n in self._errors.most_common(MOST_ERROR_GROUPS)
        ]
        repeated = {case: repeats for case, repeats in self._outline.repeats.items() if repeats > 1}
        target.flaky = [
            FlakyCase(case, self.passes[case], repeats)
            for case, repeats in repeated.items()
            if self.passes[case] and case in self._failing
        ]
        target.mean_score = fmean(self._scores) if self._scores else None
        target.median_seconds = median(self._seconds) if self._seconds else None
        return target

    def pass_k(self) -> dict[int, float]:
        results = Counter((self.passes[case], n) for case, n in self._outline.repeats.items() if n > 1)
        largest = min(LARGEST_K, *(asked for _, asked in results)) if results else 0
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
                _finish(counts, _COUNT_OF_STATE[state], count)
            decided = decisions_in(marks, self._outline.checks)
            for name in checks:
                outcome = "errors" if state == "error" else _COUNT_OF_DECISION[decided.get(name)]
                _finish(target.checks[name], outcome, count)
            if decision:
                target.decisions[decision] = target.decisions.get(decision, 0) + count
        target.models = sorted({model for *_, model in self._outcomes if model})


def _finish(counts: Counts, outcome: str, trials: int) -> None:
    setattr(counts, outcome, getattr(counts, outcome) + trials)
    counts.pending -= trials


def _spend(total: Spending, input_tokens: int | None, output_tokens: int | None, cost: float | None) -> None:
    total.calls += 1
    total.input_tokens = _plus(total.input_tokens, input_tokens)
    total.output_tokens = _plus(total.output_tokens, output_tokens)
    total.known_cost += cost or 0.0
    total.cost = None if cost is None or total.cost is None else total.known_cost


def _plus(total: int | None, more: int | None) -> int | None:
    return None if total is None or more is None else total + more
