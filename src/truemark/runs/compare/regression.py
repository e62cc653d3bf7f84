"""The rules by which a case, or a whole suite, has regressed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, NamedTuple

from truemark.runs.compare.snapshot import TargetResult
from truemark.stats import SIGNIFICANCE, difference_error, paired

PASS_RATE = "pass rate"
STANDARD_ERRORS = 2
ROUNDING = 1e-9  # 0.85 - 0.80 must not count as more than 0.05.


# From worst to best. An `undecided` case lost so many trials that it may have regressed unseen.
ChangeKind = Literal["regressed", "vanished", "undecided", "worse", "better"]


@dataclass(slots=True)
class Change:
    """A case that came out differently. `measure` is the pass rate, or the name of a check that scores."""

    case: str
    kind: ChangeKind
    measure: str = PASS_RATE
    old: float | None = None
    new: float | None = None
    why: str | None = None
    old_reply: str | None = None
    new_reply: str | None = None

    def __str__(self) -> str:
        figures = "" if self.old is None or self.new is None else f" {self.old:.2f} -> {self.new:.2f}"
        return f"{self.case}{figures}{f': {self.why}' if self.why else ''}"


class CasePair(NamedTuple):
    case: str
    old: TargetResult
    new: TargetResult

    @property
    def is_plainly_alike(self) -> bool:
        """Whether both results are equal and fully graded, so that no statistics are needed."""
        return self.old == self.new and self.new.graded == self.new.asked


class Samples(NamedTuple):
    """One measure of one case, in the old run and in the new."""

    old: Sequence[float]
    new: Sequence[float]

    @property
    def drop(self) -> float:
        return fmean(self.old) - fmean(self.new)


@dataclass(frozen=True)
class RegressionRule:
    """`names` gives the new name of each check of the old run.

    Only graded trials can show a regression. Where the lost ones would show one had they failed, the case is
    undecided. So an outage neither passes for a regression nor hides one.
    """

    max_drop: float
    names: Mapping[str, str]

    def by_case(self, pairs: Iterable[CasePair]) -> list[Change]:
        """The cases that changed, each held to its own old result."""
        changes = (self._on_its_own(pair) for pair in pairs if not pair.is_plainly_alike)
        return [change for change in changes if change]

    def by_suite(self, pairs: Sequence[CasePair]) -> list[Change]:
        """The cases that changed. Those that fell have regressed only if the suite as a whole has."""
        graded = [pair for pair in pairs if pair.old.graded and pair.new.graded]
        drops: dict[str, list[float]] = defaultdict(list)
        for pair in graded:
            for measure, samples in self._measures(pair).items():
                drops[measure].append(samples.drop)
        fallen = [measure for measure, by_case in drops.items() if self._suite_fell(by_case)]
        in_doubt = not fallen and self._suite_fell([_at_worst(pair).drop for pair in graded])
        changes = (self._share_in(pair, fallen, in_doubt) for pair in pairs if not pair.is_plainly_alike)
        return [change for change in changes if change]

    def means(self, pairs: Iterable[CasePair]) -> dict[str, tuple[float, float]]:
        """Each check's old and new mean, over the cases that it scored in both runs."""
        by_check: dict[str, list[Samples]] = defaultdict(list)
        for pair in pairs:
            for name, samples in self._scores(pair).items():
                by_check[name].append(samples)
        return {
            name: (fmean(fmean(case.old) for case in cases), fmean(fmean(case.new) for case in cases))
            for name, cases in by_check.items()
        }

    def _share_in(self, pair: CasePair, fallen: Sequence[str], in_doubt: bool) -> Change | None:
        """A case's change under the paired rule. `fallen` are the measures in which the suite regressed."""
        if unmeasured := self._unmeasured(pair):
            return unmeasured
        for measure, samples in self._measures(pair).items():
            if measure in fallen and samples.drop > ROUNDING:
                return _described(pair, "regressed", measure, samples)
        return _partly_lost(pair) if in_doubt and pair.new.graded < pair.new.asked else self._moved(pair)

    def _on_its_own(self, pair: CasePair) -> Change | None:
        if pair.old.graded and pair.new.graded:
            measures = self._measures(pair)
            fallen = [measure for measure, samples in measures.items() if self._case_fell(samples)]
            if fallen or (pair.old.decision, pair.new.decision) == ("ACCEPT", "REJECT"):
                measure = next(iter(fallen or measures))
                return _described(pair, "regressed", measure, measures[measure])
            if self._case_fell(_at_worst(pair)):
                return _partly_lost(pair)
        return self._unmeasured(pair) or self._moved(pair)

    def _unmeasured(self, pair: CasePair) -> Change | None:
        """A case with nothing to compare. If it now passes every time, it cannot have become worse."""
        if not pair.new.graded:
            return Change(pair.case, "undecided", why=f"no graded reply in the new run ({pair.new.why})")
        if not pair.old.graded:
            kind: ChangeKind = "better" if pair.new.passed == pair.new.asked else "undecided"
            return Change(pair.case, kind, why=f"no graded reply in the old run ({pair.old.why})")
        for name, scores in pair.old.scores.items():
            if scores and pair.new.scores.get(self.names[name]) == []:
                return Change(pair.case, "undecided", why=f"{self.names[name]} gave no score in the new run")
        return None

    def _moved(self, pair: CasePair) -> Change | None:
        """A change that is no regression."""
        for measure, samples in self._measures(pair).items():
            if abs(samples.drop) > (0 if measure == PASS_RATE else self.max_drop) + ROUNDING:
                return _described(pair, "worse" if samples.drop > 0 else "better", measure, samples)
        return None

    def _measures(self, pair: CasePair) -> dict[str, Samples]:
        """The scores that both runs measured, and then the pass rate of the graded trials."""
        _, old, new = pair
        return self._scores(pair) | {PASS_RATE: Samples(_passes(old, old.graded), _passes(new, new.graded))}

    def _scores(self, pair: CasePair) -> dict[str, Samples]:
        return {
            self.names[name]: Samples(before, after)
            for name, before in pair.old.scores.items()
            if before and (after := pair.new.scores.get(self.names[name]))
        }

    def _case_fell(self, samples: Samples) -> bool:
        drop = samples.drop - ROUNDING
        return drop > self.max_drop and drop > STANDARD_ERRORS * (difference_error(*samples) or 0)

    def _suite_fell(self, drops: Sequence[float]) -> bool:
        test = paired(drops)
        return test.delta - ROUNDING > self.max_drop and test.p_value < SIGNIFICANCE


def _passes(result: TargetResult, out_of: int) -> list[float]:
    return [1.0] * result.passed + [0.0] * (out_of - result.passed)


def _at_worst(pair: CasePair) -> Samples:
    """The pass rates if every trial that the new run lost had failed."""
    return Samples(_passes(pair.old, pair.old.graded), _passes(pair.new, pair.new.asked))


def _partly_lost(pair: CasePair) -> Change:
    why = f"only {pair.new.graded} of {pair.new.asked} trials were graded, which could hide a regression"
    return Change(pair.case, "undecided", why=why)


def _described(pair: CasePair, kind: ChangeKind, measure: str, samples: Samples) -> Change:
    why = pair.new.why if pair.new.failed and kind != "better" else None
    if why is None and measure != PASS_RATE:
        why = f"{measure} scores it {'higher' if kind == 'better' else 'lower'}"
    return Change(pair.case, kind, measure, fmean(samples.old), fmean(samples.new), why)
