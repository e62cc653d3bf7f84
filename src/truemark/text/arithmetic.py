"""The arithmetic of a shop: instalments, quantities, sums, differences and percentages."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, permutations, product
from math import floor, log10
from typing import NamedTuple

from truemark.text.numbers import Number, plain, same
from truemark.text.units import CURRENCIES, in_unit

MAX_OPERANDS = 8
MAX_KNOWN_OPERANDS = 24
MAX_CHANCE = 0.15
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


def distinct(figures: Iterable[Figure]) -> list[Figure]:
    """The first figure of each value."""
    first: dict[float, Figure] = {}
    for figure in figures:
        first.setdefault(figure.value, figure)
    return list(first.values())


def total(figures: Sequence[Figure]) -> Figure:
    first, *others = figures
    for other in others:
        first = first.plus(other)
    return first


def rest_of_schedule(parts: Sequence[tuple[float, float]], at: int, wholes: Iterable[Figure]) -> Step | None:
    """The step to one of the payments, if together they are exactly a whole, split evenly and rounded.

    `parts` has each payment's value and how many times it is paid.
    """
    values, count = [value for value, _ in parts], sum(times for _, times in parts)
    paid = sum(value * times for value, times in parts)
    # Each of the others may be rounded by up to its last place, and one payment makes that good.
    if max(values) - min(values) > count * max(map(_last_place, values)) + 1e-6:
        return None
    whole = next((whole for whole in wholes if abs(whole.value - paid) < 0.01), None)
    others = [Figure.of(v).times(n) if n > 1 else Figure.of(v) for i, (v, n) in enumerate(parts) if i != at]
    if whole is None or not others:
        return None
    rest = whole.gap_to(total(others))
    return Step(values[at], rest.split(parts[at][1]) if parts[at][1] > 1 else rest)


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


_LOOSE_UNITS = ("piece", "payment", "°", "lb")  # "Pounds" may be money.
_SHARED_SIGNS = ({"USD", "CAD", "AUD"}, {"CNY", "JPY"})


def values_like(amount: Number, number: Number) -> list[float]:
    """What `number` may be worth in the unit of `amount`, without its sign."""
    if number.kind in ("marker", "citation") or (amount.unit and not number.unit and number.kind != "amount"):
        return []  # The 2 of "X2" is not 2 months.
    if amount.unit == number.unit or not amount.unit or not number.unit:
        return [abs(value) for value in number.values]
    units = {amount.unit, number.unit}
    may_be_one = not units.isdisjoint(_LOOSE_UNITS) or any(units <= alike for alike in _SHARED_SIGNS)
    converted = in_unit(number.value, number.unit, amount.unit)
    return [abs(value) for value in converted or (number.values if may_be_one else ())]


def first_equal(amount: Number, numbers: Iterable[Number]) -> Number | None:
    """The first number that is the amount, in whatever unit."""
    for number in numbers:
        for value in values_like(amount, number):
            if any(same(abs(own), value) for own in amount.values):
                return number
    return None


def first_rounded(amount: Number, numbers: Iterable[Number], *, roughly: bool) -> Number | None:
    """The first number of which the amount is a fair rounding."""
    for number in numbers:
        for value in values_like(amount, number)[:1]:
            if 0.9 * value <= amount.value <= 1.1 * value:
                drops_decimals = value % 1 and abs(value - amount.value) <= amount.precision / 2
                if drops_decimals or first_fit(amount, [Figure.of(value)], roughly=roughly):
                    return number
    return None


class _Move(NamedTuple):
    """Takes x to |x * scale + shift|. Moves are tried on floats, as writing out a `Figure` is slow."""

    scale: float
    shift: float
    operand: float
    write: Callable[[Figure, float], Figure]


class _Way(NamedTuple):
    value: float
    start: float
    moves: tuple[_Move, ...]

    @property
    def figure(self) -> Figure:
        figure = Figure.of(self.start)
        for move in self.moves:
            figure = move.write(figure, move.operand)
        return figure


def _adding(value: float) -> _Move:
    return _Move(1, value, value, lambda figure, value: figure.plus(Figure.of(value)))


def _subtracting(value: float) -> _Move:
    return _Move(1, -value, value, lambda figure, value: figure.gap_to(Figure.of(value)))


def _scalings(counts: Iterable[float]) -> list[_Move]:
    return [move for n in counts for move in (_Move(n, 0, n, Figure.times), _Move(1 / n, 0, n, Figure.split))]


# "Half", "a quarter", "a week", "a year": a text need not write these as numbers.
_UNWRITTEN = _scalings((2, 4, 7, 12))


class _Operands:
    """Numbers by the part that they can play in a step to `amount`. `alike` can be added to give its unit."""

    def __init__(self, amount: Number, numbers: Sequence[Number], limit: int, *, loosely: bool) -> None:
        alike, bare, counts, percents = [], [], [], []
        self.by_unit: dict[str | None, list[float]] = {}
        for value, unit in dict.fromkeys((abs(n.value), n.unit) for n in numbers if n.value):
            if unit == amount.unit:
                alike.append(value)
            elif not unit or (loosely and not amount.unit):
                bare.append(value)
            else:
                alike += in_unit(value, unit, amount.unit)[:1]
            if unit == "%":
                percents.append(value)
                continue
            self.by_unit.setdefault(unit, []).append(value)
            if value != 1 and (unit != amount.unit or not unit):
                counts.append(value)
        # Data and tables give the unit in a key or a header, and not beside the number.
        self.alike = (alike + bare if loosely or not alike else alike)[:limit]
        self.moves = [*map(_adding, self.alike), *map(_subtracting, self.alike), *_scalings(counts[:limit])]
        for percent in percents[:limit] if amount.unit != "%" else ():
            self.moves.append(_Move(percent / 100, 0, percent, Figure.share))
            self.moves += [_Move(1 + n / 100, 0, n, Figure.changed_by) for n in (-percent, percent)]


def find_step(
    amount: Number, named: Sequence[Number], known: Sequence[Number], *, adds_up: bool = False
) -> Step | None:
    """A short way to `amount` from numbers that are `named` with it, or are merely `known`.

    Any number can be reached from enough others. So the simplest ways are tried first, and the search stops
    once they would reach more than `MAX_CHANCE` of the equally round numbers near the amount. Two known
    numbers are added or subtracted only where the text says that it `adds_up` or compares.
    """
    if amount.value < 0.01:
        return None
    place = _last_place(amount.value)
    low, high = amount.value / 2, amount.value * 2
    reached: set[float] = set()
    for ways in _ways_by_length(amount, named, known, adds_up):
        near = [way for way in ways if low <= way.value <= high]
        reached.update(n for way in near if (n := round(way.value / place, 4)) % 1 == 0)
        if len(reached - {round(amount.value / place)}) > MAX_CHANCE * (high - low) / place:
            return None
        # Rounding to a whole number may take a share of 1 in 1000 from a price, but not a tenth from a count.
        slack = max(amount.value / 200, 0.01)
        if step := first_fit(amount, (way.figure for way in near if abs(way.value - amount.value) <= slack)):
            return step
    return None


def _ways_by_length(
    amount: Number, named: Sequence[Number], known: Sequence[Number], adds_up: bool
) -> Iterator[list[_Way]]:
    own = _Operands(amount, named, MAX_OPERANDS, loosely=False)
    yield [*_ways_from(own.alike, own.moves), *_ratios(amount, own), *_totals(amount, named)]
    if not amount.unit and amount.value < 100:
        return  # It may count anything.
    every = _Operands(amount, [*named, *known], MAX_KNOWN_OPERANDS, loosely=False)
    yield [*_ways_from(own.alike, every.moves), *_ways_from(every.alike, own.moves)]
    yield [
        _Way(abs(way.value * move.scale + move.shift), way.start, (*way.moves, move))
        for way in _ways_from(own.alike if amount.is_money else (), own.moves)
        for move in own.moves
        if abs(move.operand) not in (way.start, abs(way.moves[0].operand))
    ]
    if adds_up:
        yield list(_ways_from(every.alike, [move for move in every.moves if move.shift]))


def _ways_from(starts: Sequence[float], moves: Sequence[_Move]) -> Iterator[_Way]:
    for start, move in product(starts, moves):
        if start != move.operand or move.write is Figure.share:
            yield _Way(abs(start * move.scale + move.shift), start, (move,))


def _totals(amount: Number, named: Sequence[Number]) -> Iterator[_Way]:
    """The sum of the first or the last few, with repeats: a bill lists equal items one by one."""
    parts = [abs(number.value) for number in named if number.unit == amount.unit]
    for count in range(2, len(parts) + 1):
        for first, *others in (parts[:count], parts[-count:]):
            yield _Way(first + sum(others), first, tuple(map(_adding, others)))


def _ratios(amount: Number, operands: _Operands) -> Iterator[_Way]:
    """A percentage or a count, from two numbers that share another unit."""
    for unit, values in () if amount.is_money else operands.by_unit.items():
        for part, whole in permutations(values[:MAX_OPERANDS], 2):
            if amount.unit == "%":
                percent = _Move(0, 0, whole, lambda figure, whole: figure.percent_of(Figure.of(whole)))
                yield _Way(100 * part / whole, part, (percent,))
                yield _Way(100 * abs(part - whole) / whole, part, (_subtracting(whole), percent))
            elif unit != amount.unit:
                yield _Way(part / whole, part, (_Move(0, 0, whole, Figure.split),))


def fewest_steps(amount: Number, named: Sequence[Number], known: Sequence[Number]) -> int:
    """How many steps of any kind it takes to reach `amount`: 1, 2, or 3 for more. Chance fits count too."""
    every = _Operands(amount, [*named, *known], MAX_KNOWN_OPERANDS, loosely=True)
    moves = every.moves + _UNWRITTEN + ([_subtracting(100)] if amount.unit == "%" else [])
    reached = {abs(start * move.scale + move.shift) for start, move in product(every.alike, moves)}
    reached.update(way.value for way in (*_ratios(amount, every), *_totals(amount, named)))
    value = abs(amount.value)
    if any(abs(other - value) < min(amount.precision, 1) for other in reached):
        return 1
    cents = {round(other, 2) for other in reached}
    before_last = (
        (sign * value - move.shift) / move.scale for move in moves if move.scale for sign in (1, -1)
    )
    is_reached = any(round(other, 2) in cents for other in before_last)
    # A bill of two lines, each a price times a count.
    own = _Operands(amount, named, MAX_OPERANDS, loosely=False)
    lines = {round(way.value, 2) for way in _ways_from(own.alike, own.moves)}
    is_reached = is_reached or any(round(value - line, 2) in lines for line in lines)
    return 2 if is_reached or len(every.alike) == MAX_KNOWN_OPERANDS else 3


# Between two numbers of a sum: perhaps a unit, then the sign, then perhaps a currency.
_SIGN = re.compile(r"(?: ?[^\W\d]{1,12}| ?[€₴])?\** ([+×x*/÷=−-]) \**[$€£₴]?")
_START_OF_A_SUM = re.compile(r"(?:\A|\n-?|:|[^\W\d]{2}[,.]? \(?)[\s*]*[$€£₴]?\Z")


def false_results(numbers: Sequence[Number], text: str) -> Iterator[tuple[Number, float]]:
    """Each wrong result of a written sum, as in "3 × $50 + $20 = $160", with the right one.

    A sum with brackets, percentages or a change of unit is left alone.
    """
    gaps = (_SIGN.fullmatch(text, one.end, other.start) for one, other in pairwise(numbers))
    signs = [*(gap[1] if gap else "" for gap in gaps), ""]
    start = 0
    for at, sign in enumerate(signs):
        if sign == "=" and at > start and not signs[at + 1]:
            terms, result = numbers[start : at + 1], numbers[at + 1]
            is_whole = _START_OF_A_SUM.search(text, max(terms[0].start - 12, 0), terms[0].start)
            if is_whole and _is_plain(terms, result) and (right := _evaluate(terms, signs[start:at])):
                is_scaled = any(same(result.value * scale, right) for scale in (100, 0.01, 1000, 0.001))
                if abs(result.value - right) >= max(result.precision, right / 100) and not is_scaled:
                    yield result, right
        if sign in ("", "="):
            start = at + 1


def _is_plain(terms: Sequence[Number], result: Number) -> bool:
    units = {number.unit for number in (*terms, result)}
    is_converted = any(in_unit(1, one, other) for one, other in permutations(units, 2))
    is_exchanged = len(units & CURRENCIES) > 1
    is_clear = all(n.kind == "amount" and (len(n.values) == 1 or "," in n.text) for n in (*terms, result))
    return is_clear and "%" not in units and not is_converted and not is_exchanged


def _evaluate(terms: Sequence[Number], signs: Sequence[str]) -> float | None:
    products = [terms[0].value]
    for sign, term in zip(signs, terms[1:], strict=True):
        if sign in "+−-":
            products.append(term.value if sign == "+" else -term.value)
        elif sign in "×x*":
            products[-1] *= term.value
        elif term.value:
            products[-1] /= term.value
        else:
            return None
    return sum(products) if 0 < sum(products) < 1e15 else None
