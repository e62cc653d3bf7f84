"""The arithmetic of a shop: instalments, quantities, sums, differences and percentages."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import floor, log10
from typing import NamedTuple

from truemark.text.numbers import Number, plain, same

MOST_OPERANDS = 8
COUNT_UNITS = (None, "payment", "piece", "month")
# A quotient may be rounded in its last places, as 2,496,667 is to 2,497,000; with "about", much earlier.
DIGITS_KEPT = 4
DIGITS_KEPT_ROUGHLY = 2
_SMALLER_UNITS = {("year", "month"): 12, ("week", "day"): 7, ("day", "hour"): 24, ("hour", "minute"): 60}


class Figure(NamedTuple):
    """A value and the way to it. `parts` is how many shares it was divided into, if it may need rounding."""

    value: float
    working: str
    parts: float = 0

    @classmethod
    def of(cls, value: float) -> "Figure":
        return cls(value, plain(value))

    @property
    def operand(self) -> str:
        return f"({self.working})" if " + " in self.working or " - " in self.working else self.working

    def plus(self, other: "Figure") -> "Figure":
        return Figure(
            self.value + other.value, f"{self.working} + {other.working}", self.parts or other.parts
        )

    def gap_to(self, other: "Figure") -> "Figure":
        less, more = sorted((self, other))
        return Figure(more.value - less.value, f"{more.working} - {less.operand}", self.parts or other.parts)

    def times(self, count: float) -> "Figure":
        return Figure(self.value * count, f"{plain(count)} × {self.operand}", self.parts)

    def split(self, count: float) -> "Figure":
        return Figure(self.value / count, f"{self.operand} / {plain(count)}", count)

    def share(self, percent: float) -> "Figure":
        return Figure(self.value * percent / 100, f"{plain(percent)}% of {self.operand}", 1)

    def changed_by(self, percent: float) -> "Figure":
        sign = "+" if percent > 0 else "-"
        return Figure(self.value * (100 + percent) / 100, f"{self.operand} {sign} {plain(abs(percent))}%", 1)

    def percent_of(self, whole: "Figure") -> "Figure":
        return Figure(100 * self.value / whole.value, f"100 × {self.operand} / {whole.operand}", 1)


@dataclass(frozen=True, slots=True)
class Step:
    """Reads as "6333 = 18999 / 3"."""

    value: float
    figure: Figure

    def __str__(self) -> str:
        sign = "=" if round(self.value - self.figure.value, 6) == 0 else "≈"
        return f"{plain(self.value)} {sign} {self.figure.working}"


def first_fit(amount: Number, figures: Iterable[Figure], *, roughly: bool = False) -> Step | None:
    """The first figure that the amount equals, or is a fair rounding of."""
    for figure in figures:
        for value in amount.values:
            if value > 0 and figure.value > 0 and _fits(value, amount.precision, figure, roughly):
                return Step(value, figure)
    return None


def _fits(value: float, precision: float, figure: Figure, roughly: bool) -> bool:
    error = round(abs(value - figure.value), 6)
    if error == 0 or error > figure.value / 10:
        return error == 0
    leading_place = 10.0 ** floor(log10(figure.value))
    if roughly or precision >= 100:
        place = min(_last_place(value), leading_place / 10 ** (DIGITS_KEPT_ROUGHLY - 1))
        if error <= (place if roughly else min(place, precision)) / 2:
            return True
    if not figure.parts:
        return False
    place = max(min(precision, 1), min(_last_place(value), leading_place / 10 ** (DIGITS_KEPT - 1)))
    # One instalment takes up what rounding the others left over.
    left_over = min(precision, 1, value / 1000) * (figure.parts - 1) if figure.value % 1 else 0
    return error < place or error <= left_over


def _last_place(value: float) -> float:
    """The worth of the last digit that is not zero: 100 for 6300."""
    return next((10.0**power for power in range(12, -3, -1) if round(value % 10.0**power, 6) == 0), 0.01)


def total(figures: Sequence[Figure]) -> Figure:
    first, *others = figures
    for other in others:
        first = first.plus(other)
    return first


def is_count(number: Number) -> bool:
    """Whether it could be a number of payments or of things bought."""
    return number.unit in COUNT_UNITS and number.value >= 2 and number.value % 1 == 0 and number.value <= 1000


def converted(amount: Number, stated: Iterable[Number]) -> Step | None:
    """The step from a period that is stated in another unit: 24 months from 2 years."""
    for number in stated:
        figure = Figure.of(number.value)
        if factor := _SMALLER_UNITS.get((number.unit or "", amount.unit or "")):
            figure = figure.times(factor)
        elif factor := _SMALLER_UNITS.get((amount.unit or "", number.unit or "")):
            figure = figure.split(factor)
        if factor and same(figure.value, amount.value):
            return Step(amount.value, figure)
    return None


def derive(amount: Number, stated: Sequence[Number], counts: Sequence[Number] = ()) -> Step | None:
    """One step to `amount` from a few stated numbers. `counts` are the other numbers of its own sentence."""
    stated = [number for number in stated if number.kind == "amount" and number.value > 0]
    return converted(amount, stated) or first_fit(amount, _one_step(amount, stated, counts))


def _one_step(amount: Number, stated: Sequence[Number], counts: Sequence[Number]) -> Iterator[Figure]:
    def values(numbers: Iterable[Number]) -> list[float]:
        return list(dict.fromkeys(number.value for number in numbers))[:MOST_OPERANDS]

    alike = [
        Figure.of(value)
        for value in values(n for n in stated if n.unit == amount.unit or (amount.is_money and not n.unit))
    ]
    others = [number for number in (*counts, *stated) if number.kind == "amount" and number != amount]
    own_counts = values(n for n in counts if n.kind == "amount" and n != amount and is_count(n))
    for figure, count in product(alike, own_counts or values(filter(is_count, others))):
        if figure.value != count:
            yield from (figure.split(count), figure.times(count))
    for one, other in combinations(alike, 2):
        yield from (one.plus(other), one.gap_to(other))
    if len(alike) > 2:
        yield total(alike)
    if amount.unit != "%":
        for figure, percent in product(alike, values(n for n in stated if n.unit == "%")):
            yield from (figure.share(percent), figure.changed_by(-percent), figure.changed_by(percent))
