"""Whether two runs of the same cases differ, by a sign-flip test over the cases."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from truemark.stats.distributions import Z, binomial_at_most
from truemark.stats.means import Interval, clustered_mean

SIGNIFICANCE = 0.05
Z_POWER = 0.8416212335729143  # A gap is "settled" by enough cases to find it four times in five.
UNIT = 720_720 * 10**6  # Differences are counted in whole units, so that thirds and tenths tie exactly.
MOST_EXACT_STEPS = 300_000
FEW_CHANGES = 50  # Summing so few is quick, and has no rounding error.
DRAWS = 20_000
SIZES_DRAWN = 64


class Paired(NamedTuple):
    """`cases_to_settle` is the number of cases in all that a gap of this size needs, while it is unclear."""

    delta: float
    interval: Interval
    p_value: float
    cases_to_settle: int | None


def paired(differences: Sequence[float], weights: Sequence[float] | None = None) -> Paired:
    """A two-sided test of each case's difference in score, from -1 to 1, weighted by its trials."""
    weights = [1] * len(differences) if weights is None else weights
    sums = [difference * weight for difference, weight in zip(differences, weights, strict=True)]
    largest = max(map(abs, differences), default=0) or 1.0
    bound = max(1.0, largest)
    # Allowing for changes larger than any seen would leave zero in the interval where the test rules it out.
    estimate = clustered_mean(zip(sums, weights, strict=True), -bound, bound, (-largest, largest))
    if estimate is None:
        return Paired(0.0, (-bound, bound), 1.0, None)
    changes = [change for total in sums if (change := round(total * UNIT))]
    gap = abs(sum(changes))
    if gap <= len(changes) // 2:  # No more than rounding leaves.
        return Paired(0.0, estimate.interval, 1.0, None)
    p_value = _p_value(Counter(map(abs, changes)), gap - len(changes))
    if p_value < SIGNIFICANCE:
        return Paired(*estimate, p_value, None)
    needed = len(sums) * (Z + Z_POWER) ** 2 * sum(change**2 for change in changes) / gap**2
    return Paired(*estimate, p_value, max(math.ceil(needed), len(sums) + 1))


def _p_value(sizes: Counter[int], gap: int) -> float:
    """The chance that changes of these sizes, with random signs, add up to the gap or more either way."""
    if len(sizes) == 1 and sizes.total() > FEW_CHANGES:
        [(size, count)] = sizes.items()
        return min(1.0, 2 * binomial_at_most((count * size - gap) // (2 * size), count, 0.5))
    chances = _exact_sums(sizes)
    if chances is not None:
        return min(1.0, math.fsum(chance for total, chance in chances.items() if abs(total) >= gap))
    return _drawn_p_value(sizes, gap)


def _exact_sums(sizes: Counter[int]) -> dict[int, float] | None:
    """The chance of every sum, unless there are too many."""
    chances, steps = {0: 1.0}, 0
    for size in sizes.elements():
        if (steps := steps + len(chances)) > MOST_EXACT_STEPS:
            return None
        following: dict[int, float] = defaultdict(float)
        for total, chance in chances.items():
            following[total + size] += chance / 2
            following[total - size] += chance / 2
        chances = following
    return chances


def _drawn_p_value(sizes: Counter[int], gap: int) -> float:
    """Signs are drawn for the largest sizes. The sum of the many smaller ones is as good as normal."""
    import numpy

    random = numpy.random.default_rng(0)
    ordered = sorted(sizes.items(), reverse=True)
    totals = random.normal(0, math.sqrt(sum(size**2 * count for size, count in ordered[SIZES_DRAWN:])), DRAWS)
    for size, count in ordered[:SIZES_DRAWN]:
        totals += float(size) * (2 * random.binomial(count, 0.5, DRAWS) - count)
    return (int((abs(totals) >= float(gap)).sum()) + 1) / (DRAWS + 1)
