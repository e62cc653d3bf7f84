"""Choose the least attribution for ACCEPT from labelled answers, with a bound that holds in finite samples.

Trying many bars and keeping the best would overfit the labels. So the bars are fixed beforehand, and each is
an exact binomial test, from strict to lax, under one budget for the chance of any false pass (the fallback
procedure of multiple testing). A bar that passes hands its part of the budget on; one that fails loses it.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log, log1p
from typing import Literal, NamedTuple

from truemark.gate.policy import Policy
from truemark.gate.verdict import Measurements
from truemark.stats import binomial_at_most

Bounded = Literal["served", "hallucinations"]

CONFIDENCE = 0.95
BARS = tuple(step / 200 for step in range(199, 0, -1))
# Where the budget is put in. A strict bar may serve too few answers to pass, so tests of the share among
# served answers start afresh at several bars. The number of hallucinations is the same at every bar.
STARTS: dict[Bounded, tuple[float, ...]] = {"served": (0.95, 0.9, 0.8, 0.7, 0.55), "hallucinations": BARS[:1]}
MAX_GROWTH = 1000  # more labels than this many times those given are not worth suggesting


class Labelled(NamedTuple):
    measured: Measurements
    hallucinated: bool


class Tally(NamedTuple):
    """At this bar, `faults` hallucinations are served, out of the `total` that the share is taken of."""

    bar: float
    faults: int
    total: int


@dataclass(frozen=True, slots=True)
class Load:
    """What a policy does with the labelled answers."""

    answers: int
    hallucinated: int
    served: int
    hallucinations_served: int
    reviewed: int
    rejected: int


@dataclass(frozen=True, slots=True)
class Shortfall:
    """`labels_needed` is None when more labels would not help. `tolerance` is the least that these show."""

    labels_needed: int | None
    tolerance: float | None


@dataclass(frozen=True, slots=True)
class Calibration:
    """It has either a `bar` and the load `after` setting it, or a `shortfall`."""

    tolerance: float
    of: Bounded
    before: Load
    bar: float | None = None
    after: Load | None = None
    shortfall: Shortfall | None = None


def calibrate(policy: Policy, answers: Sequence[Labelled], tolerance: float, of: Bounded) -> Calibration:
    """The laxest bar that is shown to keep to the tolerance. `policy.accepting_from(bar)` applies it."""
    tallies, before = _tallies(policy, answers, of), _load(policy, answers)
    bar = _laxest_bar(tallies, tolerance, of)
    if bar is None:
        return Calibration(tolerance, of, before, shortfall=_shortfall(tallies, tolerance, of, before))
    return Calibration(tolerance, of, before, bar, _load(policy.accepting_from(bar), answers))


def _tallies(policy: Policy, answers: Sequence[Labelled], of: Bounded) -> list[Tally]:
    """However lax the tolerance, no bar goes so low as to serve what the policy rejects."""
    rejecting = [each for rule in policy.rules if rule.decision == "REJECT" for each in rule.when]
    bars = [each.bar or 0 for each in rejecting if each.name == "attribution" and not each.turned]
    floor = min(max(bars, default=0), BARS[0])
    unbarred = policy.accepting_from(0)
    passing = [each for each in answers if unbarred.decide(each.measured).decision == "ACCEPT"]
    scores = sorted(each.measured.scores["attribution"] for each in passing)
    faulty = sorted(each.measured.scores["attribution"] for each in passing if each.hallucinated)
    hallucinated = sum(each.hallucinated for each in answers)
    return [
        Tally(bar, _reaching(faulty, bar), _reaching(scores, bar) if of == "served" else hallucinated)
        for bar in BARS
        if bar >= floor
    ]


def _reaching(ascending: list[float], bar: float) -> int:
    return len(ascending) - bisect_left(ascending, bar)


def _laxest_bar(tallies: Sequence[Tally], tolerance: float, of: Bounded) -> float | None:
    laxest, budget = None, 0.0
    for bar, faults, total in tallies:
        budget += (1 - CONFIDENCE) * (bar in STARTS[of]) / len(STARTS[of])
        if budget and binomial_at_most(faults, total, tolerance) <= budget:
            laxest = bar
        else:
            budget = 0.0
    return laxest


def _shortfall(tallies: Sequence[Tally], tolerance: float, of: Bounded, load: Load) -> Shortfall:
    def is_enough(times: float) -> bool:
        grown = [Tally(bar, round(faults * times), round(total * times)) for bar, faults, total in tallies]
        return _laxest_bar(grown, tolerance, of) is not None

    growths = (1 + tenths / 10 for tenths in range(1, 10 * MAX_GROWTH))
    growth = next(filter(is_enough, growths), None) if is_enough(MAX_GROWTH) else None
    # A sample that could not pass even with no fault in it says nothing against the policy.
    fewest = log((1 - CONFIDENCE) / len(STARTS[of])) / log1p(-tolerance)
    counted = load.answers if of == "served" else load.hallucinated
    if growth is None and counted < fewest:
        growth = fewest / max(counted, 1)
    shown = (step / 100 for step in range(1, 100) if _laxest_bar(tallies, step / 100, of) is not None)
    return Shortfall(ceil(growth * load.answers) if growth else None, next(shown, None))


def _load(policy: Policy, answers: Sequence[Labelled]) -> Load:
    decided = [(policy.decide(each.measured).decision, each.hallucinated) for each in answers]
    decisions = Counter(decision for decision, _ in decided)
    return Load(
        answers=len(answers),
        hallucinated=sum(each.hallucinated for each in answers),
        served=decisions["ACCEPT"],
        hallucinations_served=decided.count(("ACCEPT", True)),
        reviewed=decisions["REVIEW"],
        rejected=decisions["REJECT"],
    )
