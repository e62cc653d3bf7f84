"""The rule by which a suite as a whole, or one of its cases, has regressed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Literal, NamedTuple

from truemark.runs.compare.snapshot import WIN_RATE, TargetResult, Tries
from truemark.runs.compare.suspects import FALSE_ALARMS, PASS_RATE, ROUNDING, Drop, Samples, Suspects, passes
from truemark.stats import chance_of_fall

# The share of unchanged builds that may be blamed as a whole. Five cases lost and none gained is just enough.
SUITE_FALSE_ALARMS = 0.015
# The chance that one try passes and the next fails is never more than this.
ONE_FLIP = 0.25

# From worst to best. An `undecided` case may have regressed: it lost trials, or its drop is unconfirmed.
ChangeKind = Literal["regressed", "vanished", "undecided", "worse", "better"]
Confirmation = Literal["confirmed", "cleared", "unconfirmed"]


@dataclass(slots=True)
class Change:
    """A case that came out differently. `measure` is the pass rate, or the name of a check that scores.

    A drop that called for asking again has a `confirmation`, and `tries` if it was asked.
    """

    case: str
    kind: ChangeKind
    measure: str = PASS_RATE
    old: float | None = None
    new: float | None = None
    why: str | None = None
    confirmation: Confirmation | None = None
    tries: Tries | None = None
    old_reply: str | None = None
    new_reply: str | None = None


class CasePair(NamedTuple):
    """Both results name their scores as the new run names its checks."""

    case: str
    old: TargetResult
    new: TargetResult

    @property
    def is_new_invention(self) -> bool:
        """Whether the gate now rejects an answer that was sound."""
        old = self.old
        was_sound = old.decision == "ACCEPT" or (old.decision == "REVIEW" and not old.failed)
        return was_sound and self.new.decision == "REJECT"

    def measures(self) -> dict[str, Samples]:
        """The scores that both runs measured, and then the pass rate of the graded trials."""
        _, old, new = self
        scores = {
            name: Samples(before, after)
            for name, before in old.scores.items()
            if before and (after := new.scores.get(name))
        }
        return scores | {PASS_RATE: Samples(passes(old.passed, old.graded), passes(new.passed, new.graded))}

    def at_worst(self) -> Samples:
        """The pass rates if every trial that the new run lost had failed."""
        return Samples(passes(self.old.passed, self.old.graded), passes(self.new.passed, self.new.asked))


@dataclass(kw_only=True)
class RegressionRule:
    """The rule, applied to one target. It reads only results, so stored runs always give the same verdict.

    Only graded trials can show a regression. Where the lost ones could show one had they failed, the case is
    undecided. So an outage neither passes for a regression nor hides one.
    """

    pairs: Sequence[CasePair]
    max_drop: float
    main_measure: str = PASS_RATE
    tests_cases: bool = True
    is_collected: bool = False
    has_vanished_cases: bool = False
    tries: dict[str, Tries] = field(default_factory=dict)

    @cached_property
    def by_measure(self) -> dict[str, dict[str, Samples]]:
        """The samples of each measure, by case."""
        found: dict[str, dict[str, Samples]] = defaultdict(dict)
        for case, measures in self._by_case.items():
            for measure, samples in measures.items():
                found[measure][case] = samples
        return dict(found)

    @cached_property
    def fallen(self) -> dict[str, float]:
        """The measures in which the suite as a whole has regressed, with the one-sided p-value."""
        falls = {name: self._fall(name, list(cases.values())) for name, cases in self.by_measure.items()}
        return {measure: chance for measure, chance in falls.items() if chance is not None}

    @cached_property
    def suspects(self) -> Suspects:
        looked_at = self._moving if self.tests_cases and not self.fallen else ()
        drops = {pair.case: found for pair in looked_at if (found := self._suspect_drops(pair))}
        trials = sum(pair.new.asked for pair in self.pairs)
        return Suspects(drops, self.tries, cases=len(self.pairs), trials=trials)

    @property
    def needs_confirming(self) -> bool:
        """False where no answer could change the exit code."""
        if self.is_collected or self.has_vanished_cases or not self.suspects.next_round():
            return False
        return not any(self._unmeasured(pair) for pair in self._moving)

    def changes(self) -> list[Change]:
        regressed = {change.case: change for change in self._regressions()}
        is_red = bool(regressed) or self.has_vanished_cases
        found = (
            regressed.get(pair.case) or self._unmeasured(pair) or self._lesser_change(pair, is_red)
            for pair in self._moving
        )
        return [change for change in found if change]

    @cached_property
    def _graded(self) -> list[CasePair]:
        return [pair for pair in self.pairs if pair.old.graded and pair.new.graded]

    @cached_property
    def _moving(self) -> list[CasePair]:
        """Without the cases whose results are equal and fully graded."""
        return [pair for pair in self.pairs if pair.old != pair.new or pair.new.graded < pair.new.asked]

    @cached_property
    def _by_case(self) -> dict[str, dict[str, Samples]]:
        """Cases whose results are the same objects share their measures."""
        alike = {(id(pair.old), id(pair.new)): pair for pair in self._graded}
        measures = {key: pair.measures() for key, pair in alike.items()}
        return {pair.case: measures[id(pair.old), id(pair.new)] for pair in self._graded}

    def _fall(self, measure: str, cases: Sequence[Samples]) -> float | None:
        if not cases or fmean(samples.drop for samples in cases) <= self.max_drop + ROUNDING:
            return None
        # The other measures mostly move with the main one, and share half as many false alarms again.
        others = max(len(self.by_measure) - 1, 1)
        level = SUITE_FALSE_ALARMS / (1 if measure == self.main_measure else 2 * others)
        chance = chance_of_fall(cases)
        return chance if chance <= level else None

    def _suspect_drops(self, pair: CasePair) -> list[Drop]:
        allowed = {PASS_RATE: 0.0} if pair.is_new_invention else {}
        # A confirming try is paired with no other reply, so a win rate is tested for the whole suite only.
        measures = (each for each in self._by_case.get(pair.case, {}).items() if each[0] != WIN_RATE)
        drops = (Drop(name, samples, allowed.get(name, self.max_drop)) for name, samples in measures)
        return [drop for drop in drops if drop.could_be_blamed((), FALSE_ALARMS, len(self.pairs))]

    def _regressions(self) -> Iterator[Change]:
        blamed = self.suspects.blamed()
        for pair in self._moving:
            measures = self._by_case.get(pair.case, {})
            if fell := [name for name in self.fallen if name in measures and measures[name].drop > ROUNDING]:
                yield _described(pair, "regressed", fell[0])
            elif pair.case in blamed:
                yield self._of_suspect(pair, "regressed", "confirmed")
            elif self.is_collected and self.tests_cases and measures and pair.is_new_invention:
                yield _described(pair, "regressed", next(iter(measures)))
            elif pair.case in self.suspects.open and self._is_plain_unasked(pair):
                yield self._of_suspect(pair, "regressed", "unconfirmed")

    def _is_plain_unasked(self, pair: CasePair) -> bool:
        """Whether a suspect that was never asked again is to blame all the same."""
        if pair.case in self.tries:
            return False
        if pair.is_new_invention and not self._inventions_come_and_go:
            return True
        # Nothing more can be learnt of collected replies, so one drop among steady cases is enough.
        return self._drops_by_chance(pair) <= (ONE_FLIP if self.is_collected else FALSE_ALARMS)

    @cached_property
    def _inventions_come_and_go(self) -> bool:
        return any(CasePair(case, new, old).is_new_invention for case, old, new in self._moving)

    def _drops_by_chance(self, pair: CasePair) -> float:
        """How many drops like this one to expect, from this case and those that are seen to vary."""
        chance = min(drop.chance_unconfirmed() for drop in self.suspects.drops[pair.case])
        # The repeats of a collected reply are all the same reply.
        return (ONE_FLIP if self.is_collected else chance) * (1 + self._varying_cases)

    @cached_property
    def _varying_cases(self) -> int:
        """The cases, other than suspects, that rose or whose repeats disagree."""
        varying = {
            case
            for case, measures in self._by_case.items()
            for measure, (old, new) in measures.items()
            if max(max(old) - min(old), max(new) - min(new), max(new) - min(old)) > self._slack(measure)
        }
        return len(varying - self.suspects.drops.keys())

    def _slack(self, measure: str) -> float:
        """A difference up to this is not worth a word."""
        return (0 if measure == PASS_RATE else self.max_drop) + ROUNDING

    def _unmeasured(self, pair: CasePair) -> Change | None:
        """A case that may have regressed unseen. If it now passes every time, it cannot have."""
        case, old, new = pair
        if not new.graded:
            return Change(case, "undecided", why=f"no graded reply in the new run ({new.why})")
        if not old.graded:
            why = f"no graded reply in the old run ({old.why})"
            return Change(case, "undecided", why=why) if new.passed < new.asked else None
        for name, scores in old.scores.items():
            if scores and new.scores.get(name) == []:
                return Change(case, "undecided", why=f"{name} gave no score in the new run")
        if new.graded < new.asked and self._losses_could_hide_a_drop(pair):
            why = f"only {new.graded} of {new.asked} trials were graded, which could hide a regression"
            return Change(case, "undecided", why=why)
        return None

    def _losses_could_hide_a_drop(self, pair: CasePair) -> bool:
        if self.fallen or pair.case in self.suspects.drops:
            return False
        at_worst = Drop(PASS_RATE, pair.at_worst(), self.max_drop)
        on_its_own = self.tests_cases and at_worst.could_be_blamed((), FALSE_ALARMS, len(self.pairs))
        return on_its_own or self._suite_could_have_fallen

    @cached_property
    def _suite_could_have_fallen(self) -> bool:
        return self._fall(PASS_RATE, [pair.at_worst() for pair in self._graded]) is not None

    def _lesser_change(self, pair: CasePair, is_red: bool) -> Change | None:
        if pair.case in self.suspects.open:
            in_doubt = pair.case in self.tries or self._drops_by_chance(pair) <= ONE_FLIP
            return self._of_suspect(pair, "undecided" if in_doubt and not is_red else "worse", "unconfirmed")
        if pair.case in self.suspects.drops and pair.case in self.tries:
            return self._of_suspect(pair, "worse", "cleared")
        if not pair.old.graded:
            return Change(pair.case, "better", why=f"no graded reply in the old run ({pair.old.why})")
        for measure, samples in self._by_case[pair.case].items():
            if abs(samples.drop) > self._slack(measure):
                return _described(pair, "worse" if samples.drop > 0 else "better", measure)
        return None

    def _of_suspect(self, pair: CasePair, kind: ChangeKind, confirmation: Confirmation) -> Change:
        _, drop = self.suspects.open.get(pair.case) or (1.0, self.suspects.drops[pair.case][0])
        change = _described(pair, kind, drop.measure)
        change.confirmation, change.tries = confirmation, self.tries.get(pair.case)
        return change


def _described(pair: CasePair, kind: ChangeKind, measure: str) -> Change:
    why = pair.new.why if pair.new.failed and kind != "better" else None
    if why is None and measure != PASS_RATE:
        why = f"{measure} scores it {'higher' if kind == 'better' else 'lower'}"
    old, new = pair.measures()[measure]
    return Change(pair.case, kind, measure, fmean(old), fmean(new), why)
