"""How often each 95% interval holds the true value, in seeded simulations.

Usage: python scripts/measure_coverage.py [SAMPLES]
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from random import Random
from statistics import fmean

from truemark import stats

Sample = Callable[[Random], tuple[stats.Interval, float]]
"""Draws one sample, and gives its interval and the true value."""

SIZES = (5, 10, 20, 40, 100)
RATES = (0.5, 0.65, 0.8, 0.9, 0.97)
REPEATS = {"5 repeats": (5,), "1 or 5 repeats": (1, 1, 1, 5), "1 to 20 repeats": (1, 2, 5, 20)}


def case_chance(random: Random, rate: float, correlation: float) -> float:
    """One case's own chance to pass, given how alike its repeats are."""
    strength = 1 / correlation - 1
    return random.betavariate(rate * strength, (1 - rate) * strength) if strength else random.random() < rate


def passes(random: Random, chance: float, tries: int) -> int:
    return sum(random.random() < chance for _ in range(tries))


def plain(random: Random, *, size: int, rate: float):
    return stats.wilson(passes(random, rate, size), size), rate


def clustered(random: Random, *, size: int, rate: float, correlation: float, repeats: tuple[int, ...]):
    tries = random.choices(repeats, k=size)
    cases = [(passes(random, case_chance(random, rate, correlation), n), n) for n in tries]
    return stats.clustered_interval(cases), rate


def paired(random: Random, *, size: int, rate: float, spoiled: float, repeats: tuple[int, ...]):
    """The new model is the old one, but always fails a share of the cases."""
    tries, differences = random.choices(repeats, k=size), []
    for n in tries:
        old = case_chance(random, rate, 0.5)
        new = old * (random.random() >= spoiled)
        differences.append((passes(random, new, n) - passes(random, old, n)) / n)
    return stats.paired(differences, tries).interval, -rate * spoiled


def mean(random: Random, *, size: int, typical: float, zeros: float, weeks: int):
    """Scores from 0 to 100 for segments, some of which always score zero."""
    groups = []
    for _ in range(size):
        level = (random.random() >= zeros) * 100 * case_chance(random, typical, 0.15)
        noise = min(level, 100 - level, 10)
        groups.append((sum(level + random.uniform(-noise, noise) for _ in range(weeks)), weeks))
    return stats.clustered_mean(groups, 0, 100).interval, 100 * typical * (1 - zeros)


def corrected(random: Random, *, size: int, rate: float):
    """A checker that is wrong on a tenth of 500 replies; `size` of each decision are labelled."""
    truths = [random.random() < rate for _ in range(500)]
    pairs = [(truth != (random.random() < 0.1), truth) for truth in truths]
    passed, failed = ([pair for pair in pairs if pair[0] is decision] for decision in (True, False))
    return stats.corrected_rate(len(passed), len(failed), passed[:size] + failed[:size]).interval, rate


def settings(size: int) -> Iterator[tuple[str, list[Sample]]]:
    yield "plain", [partial(plain, size=size, rate=rate) for rate in RATES]
    for name, repeats in REPEATS.items():
        draw = partial(clustered, size=size, repeats=repeats)
        yield (
            f"clustered, {name}",
            [partial(draw, rate=r, correlation=c) for r in RATES for c in (0.05, 0.5, 1)],
        )
    for name, repeats in {"no repeats": (1,), **REPEATS}.items():
        draw = partial(paired, size=size, repeats=repeats)
        yield (
            f"paired, {name}",
            [partial(draw, rate=r, spoiled=s) for r in (0.5, 0.9) for s in (0, 0.05, 0.3)],
        )
    draw = partial(mean, size=size, weeks=4)
    yield "mean of scores", [partial(draw, typical=t, zeros=z) for t in (0.6, 0.9) for z in (0, 0.02, 0.1)]
    yield "corrected rate", [partial(corrected, size=size, rate=rate) for rate in (0.5, 0.8)]


def coverage(sample: Sample, samples: int) -> float:
    random = Random(0)
    return fmean(low <= truth <= high for (low, high), truth in (sample(random) for _ in range(samples)))


def main(samples: int = 1000) -> None:
    table: dict[str, list[str]] = {}
    for size in SIZES:
        for name, group in settings(size):
            shares = [100 * coverage(sample, samples) for sample in group]
            table.setdefault(name, []).append(f"{fmean(shares):.1f} ({min(shares):.1f})")
    print(f"Coverage in percent: mean (lowest) over the settings, {samples} samples each")
    for name, cells in {"cases": map(str, SIZES), **table}.items():
        print(f"{name:28}", *(f"{cell:>13}" for cell in cells))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
