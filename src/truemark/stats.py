"""Intervals, paired tests and agreement. Intervals are 95%; what is undefined is None, never NaN."""

import itertools
import math
import statistics
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

Interval = tuple[float, float]

SIGNIFICANCE = 0.05
Z = 1.959963984540054  # The normal distribution's two-sided 95% point.
UNSEEN_GROUPS = 0.5


class Estimate(NamedTuple):
    value: float
    interval: Interval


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
    effective = size**2 / sum(count**2 for _, count in sums)  # Kish's effective number of groups.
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
    variances = [statistics.variance(values) for values in (first, second) if len(values) > 1]
    if not (variances and first and second):
        return None
    return math.sqrt(variances[0] / len(first) + variances[-1] / len(second))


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
    inflation = 1 + _repeat_correlation(repeated) * sum(tries * (tries - 1) for _, tries in repeated) / asked
    return wilson(passed / inflation, asked / inflation)


def _repeat_correlation(cases: list[tuple[int, int]]) -> float:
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
    # Each source of error shifts the rate down or up; independent shifts add as squares (Zou and Donner).
    down, up = math.hypot(*map(min, shifts)), math.hypot(*map(max, shifts))
    return Estimate(value, (max(value - down, 0.0), min(value + up, 1.0)))


Z_POWER = 0.8416212335729143  # A gap is "settled" by enough cases to find it four times in five.
UNIT = 720_720 * 10**6  # Differences are counted in whole units, so that thirds and tenths tie exactly.
MAX_EXACT_STEPS = 300_000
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
        if (steps := steps + len(chances)) > MAX_EXACT_STEPS:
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


def chance_of_fall(cases: Iterable[tuple[Sequence[float], Sequence[float]]]) -> float:
    """The one-sided p-value of a fall in the mean, from each case's old and new values.

    With one pass or failure on each side this is McNemar's test. The variance is the greater of two: that of
    swapping whole cases, which allows for repeats that agree, and that of shuffling a case's values between
    the runs, which allows for runs with unequal repeats.
    """
    fall = swapped = shuffled = 0.0
    for old, new in cases:
        drop, values = statistics.fmean(old) - statistics.fmean(new), [*old, *new]
        mean = statistics.fmean(values)
        variance = math.fsum((value - mean) ** 2 for value in values) / (len(values) - 1)
        fall += drop
        swapped += drop**2
        shuffled += variance * (1 / len(old) + 1 / len(new))
    return statistics.NormalDist().cdf(-fall / math.sqrt(max(swapped, shuffled))) if swapped else 1.0


def cohen_kappa(first: Sequence[Hashable], second: Sequence[Hashable]) -> float | None:
    """Agreement beyond chance; None when both always give the same one label."""
    size, agreed = len(first), sum(a == b for a, b in zip(first, second, strict=True))
    counts = Counter(second)
    by_chance = sum(counts[label] for label in first)
    return (agreed * size - by_chance) / (size**2 - by_chance) if by_chance < size**2 else None


def pearson(xs: Sequence[float], ys: Sequence[float]) -> float | None:
    """None when either side never varies."""
    if len(set(xs)) < 2 or len(set(ys)) < 2:
        return None
    return max(-1.0, min(1.0, statistics.correlation(xs, ys)))


def kendall_tau(xs: Sequence[float], ys: Sequence[float]) -> float | None:
    """Tau-b, which allows for ties; None when either side never varies."""
    points = sorted(zip(xs, ys, strict=True))
    pairs, tied_x, tied_y = math.comb(len(points), 2), _tied_pairs(xs), _tied_pairs(ys)
    if pairs in (tied_x, tied_y):
        return None
    untied = pairs - tied_x - tied_y + _tied_pairs(points)
    return (untied - 2 * _inversions([y for _, y in points])) / math.sqrt((pairs - tied_x) * (pairs - tied_y))


def _tied_pairs(values: Iterable[Hashable]) -> int:
    return sum(math.comb(count, 2) for count in Counter(values).values())


def _inversions(values: list[float]) -> int:
    """The pairs that are out of order, counted while merge-sorting the list in place."""
    if len(values) < 2:
        return 0
    left, right = values[: len(values) // 2], values[len(values) // 2 :]
    count = _inversions(left) + _inversions(right)
    count += sum(len(left) - bisect_right(left, value) for value in right)
    values[:] = sorted(left + right)
    return count


def binomial_at_most(successes: int, trials: int, chance: float) -> float:
    return 1.0 if successes >= trials else beta_cdf(1 - chance, trials - successes, successes + 1)


def beta_binomial_at_most(successes: int, trials: int, a: float, b: float) -> float:
    """As `binomial_at_most`, for a chance that is drawn from a beta distribution."""
    return math.fsum(
        math.exp(math.log(math.comb(trials, k)) + _log_beta(a + k, b + trials - k) - _log_beta(a, b))
        for k in range(successes + 1)
    )


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@cache
def student_t(freedom: int) -> float:
    """The two-sided 95% point."""
    x = solve(lambda x: beta_cdf(x, freedom / 2, 0.5), SIGNIFICANCE)
    return math.sqrt(freedom * (1 - x) / x)


def solve(rising: Callable[[float], float], target: float) -> float:
    """Where, between 0 and 1, a rising function reaches the target."""
    low, high = 0.0, 1.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < target else (low, middle)
    return high


def beta_cdf(x: float, a: float, b: float) -> float:
    """The regularized incomplete beta function, by its continued fraction (DLMF 8.17.22)."""
    if not 0 < x < 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):  # The fraction converges quickly only below the mean.
        return 1 - _beta_fraction(1 - x, b, a)
    return _beta_fraction(x, a, b)


def _beta_fraction(x: float, a: float, b: float) -> float:
    fraction, upper, lower = 1.0, 1.0, 0.0
    for step in itertools.count(1):
        m = step // 2
        term = x * (-(a + m) * (a + b + m) if step % 2 else m * (b - m)) / ((a + step - 1) * (a + step))
        upper, lower = 1 + term / upper, 1 / (1 + term * lower)
        fraction *= upper * lower
        if abs(upper * lower - 1) < 1e-14:
            break
    return math.exp(a * math.log(x) + b * math.log1p(-x) - _log_beta(a, b)) / (a * fraction)
