"""How far two ways of grading the same replies agree."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence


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
    return max(-1.0, min(1.0, math.fsum(x * y for x, y in zip(_unit(xs), _unit(ys), strict=True))))


def kendall_tau(xs: Sequence[float], ys: Sequence[float]) -> float | None:
    """Tau-b, which allows for ties; None when either side never varies."""
    points = sorted(zip(xs, ys, strict=True))
    pairs, tied_x, tied_y = math.comb(len(points), 2), _tied_pairs(xs), _tied_pairs(ys)
    if pairs in (tied_x, tied_y):
        return None
    untied = pairs - tied_x - tied_y + _tied_pairs(points)
    return (untied - 2 * _inversions([y for _, y in points])) / math.sqrt((pairs - tied_x) * (pairs - tied_y))


def _unit(values: Sequence[float]) -> list[float]:
    mean = math.fsum(values) / len(values)
    length = math.hypot(*(value - mean for value in values))
    return [(value - mean) / length for value in values]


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
