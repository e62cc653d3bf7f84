"""The few distribution functions that the intervals need, without SciPy's import time."""

import math
from collections.abc import Callable
from functools import cache
from itertools import count

Z = 1.959963984540054


def binomial_at_most(successes: int, trials: int, chance: float) -> float:
    return 1.0 if successes >= trials else beta_cdf(1 - chance, trials - successes, successes + 1)


@cache
def student_t(freedom: int) -> float:
    """The two-sided 95% point."""
    x = solve(lambda x: beta_cdf(x, freedom / 2, 0.5), 0.05)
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
    for step in count(1):
        m = step // 2
        term = x * (-(a + m) * (a + b + m) if step % 2 else m * (b - m)) / ((a + step - 1) * (a + step))
        upper, lower = 1 + term / upper, 1 / (1 + term * lower)
        fraction *= upper * lower
        if abs(upper * lower - 1) < 1e-14:
            break
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / (a * fraction)
