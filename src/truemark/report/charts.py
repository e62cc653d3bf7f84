"""Quality against cost and against latency: where each target stands, in percent of the plot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import NamedTuple

from truemark.report import wording
from truemark.runs.summary import Summary, TargetSummary

MAX_POINTS = 30
MAX_LINEAR_RATIO = 30
# The least that is worded as more than "<1 ms", and the least cost that is worded exactly.
_LEAST_SECONDS, _LEAST_DOLLARS = 0.001, 0.0001


class Quality(NamedTuple):
    """A target's headline figure and its interval, from 0 to 1 and in words."""

    target: TargetSummary
    value: float
    low: float
    high: float
    words: str
    interval: str


class Point(NamedTuple):
    """Heights are from the top. `place` is the target's among the charts' targets, and gives its colour."""

    quality: Quality
    place: int
    x: float
    y: float
    y_low: float
    y_high: float
    x_words: str


@dataclass(frozen=True)
class Chart:
    """`points` are in the order of their names, from the top. `unknown` names those without a place."""

    measure: str
    axis: str
    points: list[Point]
    x_ticks: list[str]
    y_ticks: list[str]
    unknown: list[str]


@dataclass(frozen=True)
class Charts:
    """`qualities` has all the scored targets, best first, and the charts the first `MAX_POINTS`."""

    title: str
    qualities: list[Quality]
    charts: list[Chart]
    left_out: int


def charts(summary: Summary) -> Charts | None:
    """None where there is nothing to choose between."""
    ranked = summary.ranked
    if len(ranked) < 2 or all(t.usage.cost is None and t.median_seconds is None for t in ranked):
        return None
    qualities = sorted(map(_quality, ranked), key=lambda quality: -quality.value)
    drawn = qualities[:MAX_POINTS]
    costs, seconds = [q.target.usage.cost for q in drawn], [q.target.median_seconds for q in drawn]
    all_trials = f"Cost of {ranked[0].asked:,} trials"
    return Charts(
        "Mean score" if ranked[0].translation else wording.score_word(summary).capitalize(),
        qualities,
        [
            _chart("cost", all_trials, drawn, costs, _LEAST_DOLLARS, wording.dollars),
            _chart("latency", "Median latency", drawn, seconds, _LEAST_SECONDS, wording.duration),
        ],
        len(qualities) - len(drawn),
    )


def _quality(target: TargetSummary) -> Quality:
    if scores := target.translation:
        mean, low, high = (points / 100 for points in (scores.mean, *scores.interval))
        return Quality(
            target, mean, low, high, wording.points(scores.mean), wording.points_interval(scores.interval)
        )
    assert target.score is not None and target.interval
    interval = wording.score_interval(target)
    return Quality(target, target.score, *target.interval, wording.share(target.score), interval)


def _chart(
    measure: str,
    axis: str,
    qualities: Sequence[Quality],
    values: Sequence[float | None],
    least: float,
    worded: Callable[[float], str],
) -> Chart:
    known = {place: value for place, value in enumerate(values) if value is not None}
    unknown = [quality.target.name for place, quality in enumerate(qualities) if place not in known]
    if not known:
        return Chart(measure, axis, [], [], [], unknown)
    x_ticks, x_of = _x_scale(list(known.values()), least)
    # In fifths, so that both charts have the same few round ticks.
    bottom = min(floor(5 * min(quality.low for quality in qualities)), 4)
    top = max(ceil(5 * max(quality.high for quality in qualities)), bottom + 1)
    points = []
    for place, value in known.items():
        quality = qualities[place]
        heights = (100 * (top - 5 * y) / (top - bottom) for y in (quality.value, quality.low, quality.high))
        y, y_low, y_high = (round(height, 2) for height in heights)
        points.append(Point(quality, place, round(100 * x_of(value), 2), y, y_low, y_high, worded(value)))
    is_mean = qualities[0].target.translation
    return Chart(
        measure,
        f"{axis}, on a log scale" if x_ticks[0] else axis,
        sorted(points, key=lambda point: (point.y, point.x)),
        [worded(tick) if tick else "0" for tick in x_ticks],
        [f"{20 * fifth}" if is_mean else f"{fifth / 5:.1f}" for fifth in range(top, bottom - 1, -1)],
        unknown,
    )


def _x_scale(values: Sequence[float], least: float) -> tuple[list[float], Callable[[float], float]]:
    """Three round ticks, which is all that fits on a phone; and a value's place from 0 to 1."""
    lowest, highest = min(values), max(*values, 2 * least)
    if lowest >= least and highest > MAX_LINEAR_RATIO * lowest:
        start = floor(log10(lowest))
        step = ceil((log10(highest) - start) / 2)
        return [10.0 ** (start + n * step) for n in range(3)], lambda x: (log10(x) - start) / (2 * step)
    unit = 10.0 ** floor(log10(highest / 2))
    half = unit * ceil(highest / 2 / unit)
    return [0, half, 2 * half], lambda x: x / (2 * half)
