"""Pass rates and their intervals."""

import math
from collections import Counter
from collections.abc import Iterable

from truemark.stats.distributions import Z, binomial_at_most, solve
from truemark.stats.means import Estimate, Interval


def wilson(passed: float, asked: float) -> Interval:
    if not asked:
        return 0.0, 1.0
    centre = (passed + Z**2 / 2) / (asked + Z**2)
    reach = Z * math.sqrt(passed * (asked - passed) / asked + Z**2 / 4) / (asked + Z**2)
    return (centre - reach if passed else 0.0), (centre + reach if passed < asked else 1.0)


def clustered_interval(cases: Iterable[tuple[int, int]]) -> Interval:
    """Wilson's interval for the number of independent trials that each case's (passed, asked) amount to."""
    counts = list(cases)
    passed, asked = sum(case[0] for case in counts), sum(case[1] for case in counts)
    repeated = [case for case in counts if case[1] > 1]
    if not repeated:
        return wilson(passed, asked)
    inflation = 1 + _likeness(repeated) * sum(tries * (tries - 1) for _, tries in repeated) / asked
    return wilson(passed / inflation, asked / inflation)


def _likeness(cases: list[tuple[int, int]]) -> float:
    """The correlation of a case's repeats: 1 if they always agree, 0 if they are as good as new cases.

    Only cases with the rarer outcome can show it, so the fewer of them, the nearer to 1 it is kept.
    """
    evidence = min(sum(passed > 0 for passed, _ in cases), sum(passed < asked for passed, asked in cases)) - 1
    if evidence < 1:
        return 1.0
    trials = sum(asked for _, asked in cases)
    rate = sum(passed for passed, _ in cases) / trials
    within = sum(passed * (asked - passed) / (asked - 1) for passed, asked in cases) / trials
    seen = max(1 - within / (rate * (1 - rate)), 0)
    return (evidence * seen + 1) / (evidence + 1)


def pass_power_k(passed: int, asked: int, k: int) -> float | None:
    """The chance that k tries of a case all pass; None if it was tried fewer than k times."""
    return math.comb(passed, k) / math.comb(asked, k) if k <= asked else None


def upper_bound(count: int, total: int, confidence: float = 0.95) -> float:
    """The highest rate that is consistent with `count` of `total`: one-sided and exact (Clopper-Pearson)."""
    return solve(lambda rate: 1 - binomial_at_most(count, total, rate), confidence)


def corrected_rate(passed: int, failed: int, labelled: Iterable[tuple[bool, bool]]) -> Estimate | None:
    """The rate that labels would give to replies of which a checker passed and failed this many.

    `labelled` holds (the checker's decision, the label). The checker's passes and failures are corrected
    apart, so it does not matter which of them were labelled more; None if either has no label.
    """
    pairs, total = Counter(labelled), passed + failed
    if not total:
        return None
    rates, shifts = {True: 1.0, False: 0.0}, []
    for decision, count in ((True, passed), (False, failed)):
        good, labels = pairs[decision, True], pairs[decision, True] + pairs[decision, False]
        if count and not labels:
            return None
        if count:
            rates[decision] = good / labels
            shifts.append([count / total * (end - rates[decision]) for end in wilson(good, labels)])
    shifts.append([(rates[True] - rates[False]) * (end - passed / total) for end in wilson(passed, total)])
    value = (passed * rates[True] + failed * rates[False]) / total
    # Each source of doubt shifts the rate down or up; independent shifts add as squares (Zou and Donner).
    down, up = math.hypot(*map(min, shifts)), math.hypot(*map(max, shifts))
    return Estimate(value, (max(value - down, 0.0), min(value + up, 1.0)))
