"""Where a chart's shapes go, in percentages, so that it fits any width while its text keeps its size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from truemark.board.figures import BINS, Row
from truemark.board.site.contents import Result
from truemark.board.site.marks import Mark
from truemark.board.weeks import months_from

MOST_MONTH_LABELS = 12
# The lowest mean of each shade of a matrix, from the best down.
SHADES = (90, 80, 70, 60, 45, 0)


class Column(NamedTuple):
    """One month of a trend. `marks` are the numbers of those drawn at it."""

    month: str
    x: float
    result: Result | None
    labelled: bool
    marks: list[int]


@dataclass(frozen=True)
class TrendChart:
    """The scale runs from `floor` to 100."""

    columns: list[Column]
    marks: list[Mark]
    floor: int

    @property
    def step(self) -> float:
        return round(100 / len(self.columns), 2)

    @property
    def ticks(self) -> range:
        return range(self.floor, 101, 20 if self.floor < 60 else 10)

    @property
    def links(self) -> list[tuple[Column, Column]]:
        """No line crosses a month without a result."""
        return [(left, right) for left, right in pairwise(self.columns) if left.result and right.result]

    def y(self, score: float) -> float:
        return round(100 * (100 - score) / (100 - self.floor), 2)


class Bar(NamedTuple):
    """A step of the distribution. `height`, and the part of it that `failed`, are in % of the tallest."""

    low: int
    high: int
    scores: int
    height: float
    failed: float


def trend_chart(results: Sequence[Result], marks: Sequence[Mark], until: str) -> TrendChart:
    by_month = {result.month.month: result for result in results}
    months = list(months_from(min(by_month), until))
    shown = [mark for mark in marks if months[0] <= mark.month <= until]
    every = math.ceil(len(months) / MOST_MONTH_LABELS)
    columns = [
        Column(
            month,
            round(100 * (place + 0.5) / len(months), 2),
            by_month.get(month),
            place % every == 0,
            [number for number, mark in enumerate(shown, start=1) if mark.month == month],
        )
        for place, month in enumerate(months)
    ]
    lowest = min(min(result.row.figures.p10, result.row.figures.interval[0]) for result in results)
    return TrendChart(columns, shown, min(int(lowest // 20) * 20, 60))


def bars(row: Row) -> list[Bar]:
    counts = [row.histogram[0] + row.figures.errors, *row.histogram[1:]]
    width, tallest = 100 // BINS, max(counts)
    failed = round(100 * row.figures.errors / tallest, 1)
    return [
        Bar(n * width, (n + 1) * width, count, round(100 * count / tallest, 1), 0 if n else failed)
        for n, count in enumerate(counts)
    ]


def shade(mean: float) -> int:
    return next(number for number, lowest in enumerate(SHADES) if mean >= lowest)
