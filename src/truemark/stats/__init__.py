"""Intervals, paired tests and agreement. Intervals are 95%; what is undefined is None, never NaN."""

from truemark.stats.agreement import cohen_kappa, kendall_tau, pearson
from truemark.stats.means import Estimate, Interval, clustered_mean, difference_error, quantile
from truemark.stats.pairs import SIGNIFICANCE, Paired, paired
from truemark.stats.rates import clustered_interval, corrected_rate, pass_power_k, upper_bound, wilson

__all__ = [
    "SIGNIFICANCE",
    "Estimate",
    "Interval",
    "Paired",
    "clustered_interval",
    "clustered_mean",
    "cohen_kappa",
    "corrected_rate",
    "difference_error",
    "kendall_tau",
    "paired",
    "pass_power_k",
    "pearson",
    "quantile",
    "upper_bound",
    "wilson",
]
