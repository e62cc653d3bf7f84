"""Means and quantiles of scores."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from truemark.stats.distributions import student_t

Interval = tuple[float, float]
UNSEEN_GROUPS = 0.5


class Estimate(NamedTuple):
    value: float
    interval: Interval


def quantile(sorted_values: Sequence[float], q: float) -> float:
    """By linear interpolation, with q from 0 to 1."""
    if not len(sorted_values) or not 0 <= q <= 1:
        raise ValueError("A quantile needs at least one value, and a q from 0 to 1.")
    position = q * (len(sorted_values) - 1)
    below, above = sorted_values[math.floor(position)], sorted_values[math.ceil(position)]
    return below + (above - below) * (position % 1)


def clustered_mean(
    groups: Iterable[tuple[float, float]],
    low: float = 0,
    high: float = 1,
    unseen_scores: Interval | None = None,
) -> Estimate | None:
    """The mean of scores that lie between `low` and `high`, from each group's sum and count.

    Scores are skewed: most are near the top and a few are zero, which a small sample often misses. So each
    end of the t interval is worked out as if half a group more had scored at that end of
    `unseen_scores`, which by default is the whole range.
    """
    sums = [(total, count) for total, count in groups if count]
    if not sums:
        return None
    size = math.fsum(count for _, count in sums)
    mean = math.fsum(total for total, _ in sums) / size
    if len(sums) == 1:
        return Estimate(mean, (low, high))
    effective = size**2 / sum(
        count**2 for _, count in sums
    )  # As many equal groups would tell as much (Kish).
    group_size = size / effective
    unseen = UNSEEN_GROUPS * group_size
    t = student_t(max(round(effective) - 1, 1))

    def end(bound: float, sign: int) -> float:
        centre = (mean * size + bound * unseen) / (size + unseen)
        spread = math.fsum((total - centre * count) ** 2 for total, count in sums)
        spread += UNSEEN_GROUPS * (group_size * (bound - centre)) ** 2
        return centre + sign * t * math.sqrt(spread * len(sums) / (len(sums) - 1)) / (size + unseen)

    worst, best = unseen_scores or (low, high)
    return Estimate(mean, (min(max(end(worst, -1), low), mean), max(min(end(best, 1), high), mean)))


def difference_error(first: Sequence[float], second: Sequence[float]) -> float | None:
    """The standard error of the difference of two means. A single value is taken to vary as the others do."""
    variances = [_variance(values) for values in (first, second) if len(values) > 1]
    if not (variances and first and second):
        return None
    return math.sqrt(variances[0] / len(first) + variances[-1] / len(second))


def _variance(values: Sequence[float]) -> float:
    mean = math.fsum(values) / len(values)
    return math.fsum((value - mean) ** 2 for value in values) / (len(values) - 1)
