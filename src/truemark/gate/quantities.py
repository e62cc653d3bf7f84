"""Check each number of a statement: is it in the context, with this unit, and said of this subject?"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from truemark.gate.alignment import Alignment, Index
from truemark.gate.conflict import Conflict
from truemark.text.amounts import derive
from truemark.text.numbers import Number, same
from truemark.text.sentences import split_at_pauses
from truemark.text.words import stems

NEARBY_SENTENCES = 4
MOST_HOLDERS = 40
ROUNDING = 0.1
YEARS = range(1000, 2200)

# Each unit as a multiple of a smaller one, so that "one year" can stand for "12 months".
_SIZES = {
    unit: (scale, size)
    for scale, sizes in enumerate(
        [
            {"month": 1, "year": 12},
            {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800},
            {"mm": 1, "cm": 10, "m": 1000, "km": 10**6},
            {"mg": 1, "g": 1000, "kg": 10**6, "tonne": 10**9},
            {"ml": 1, "l": 1000},
            {"W": 1, "kW": 1000},
        ]
    )
    for unit, size in sizes.items()
}
_LOOSE_UNITS = {None, "piece", "°", "lb"}
_DIGITS = re.compile(r"\d+")


class Mention(NamedTuple):
    """A number in one sentence of the context."""

    line: int
    number: Number


def number_conflicts(aligned: Alignment, asked: list[Number]) -> Iterator[Conflict]:
    """`asked` are the numbers of the query."""
    numbers = aligned.statement.numbers
    if not numbers:
        return
    nearby = _mentions(aligned.index, aligned.closest(NEARBY_SENTENCES))
    for number in numbers:
        if conflict := _check(number, aligned, nearby, asked):
            yield conflict


def _mentions(index: Index, lines: Iterable[int]) -> list[Mention]:
    return [Mention(line, number) for line in lines for number in index.context.numbers(line)]


def _check(number: Number, aligned: Alignment, nearby: list[Mention], asked: list[Number]) -> Conflict | None:
    holders = _holders(number, aligned.index, nearby)
    rivals = [each for each in nearby if _competes(number, each.number) and not _equal(number, each.number)]
    if holders:
        return _misplaced(number, aligned, holders, rivals)
    if _is_declined(number, aligned) and any(_equal(number, other) for other in asked):
        return None
    if _follows(number, aligned, nearby, asked):
        return None
    for line, other in nearby:
        if number.unit and other.unit and same(number.value, other.value):
            return Conflict("changed_unit", _with_unit(number, aligned), line)
    if any(_equal(number, other) for other in asked):
        return Conflict("asked_number", number.text, rivals[0].line if rivals else None)
    claimed = aligned.statement.numbers
    for line, other in rivals:
        if not any(_equal(own, other) for own in claimed):
            return Conflict("changed_number", number.text, line)
    return Conflict("new_number", number.text)


def _holders(number: Number, index: Index, nearby: list[Mention]) -> list[Mention]:
    """Where the context states this number. The search widens only as far as it must."""
    found = [each for each in nearby if _equal(number, each.number)]
    if not found and (digits := _DIGITS.search(number.text)):
        lines = islice((line for line, hits in enumerate(index.hits) if digits[0] in hits), MOST_HOLDERS)
        found = [each for each in _mentions(index, lines) if _equal(number, each.number)]
    return found or [
        Mention(line, other)
        for value in _spellings(number)
        for line, other in index.context.numbers_by_value.get(value, ())[:MOST_HOLDERS]
        if _equal(number, other)
    ]


def _spellings(number: Number) -> list[float]:
    """The values under which the context may have written this number."""
    values = [*number.values, number.value % 12, number.value + 12]
    if number.unit in _SIZES:
        scale, size = _SIZES[number.unit]
        values += [number.value * size / other for kin, other in _SIZES.values() if kin == scale]
    return list(dict.fromkeys(values))


def _equal(claimed: Number, stated: Number) -> bool:
    if claimed.kind == "time" or stated.kind == "time":
        return _same_time(claimed, stated)
    if claimed.kind in ("date", "phone", "name", "link"):
        return set(claimed.values) <= set(stated.values) or _digits(claimed) == _digits(stated)
    if claimed.unit != stated.unit and claimed.unit not in _LOOSE_UNITS and stated.unit not in _LOOSE_UNITS:
        mine, theirs = _SIZES.get(claimed.unit or "", (-1, 1)), _SIZES.get(stated.unit or "", (-2, 1))
        return mine[0] == theirs[0] and same(claimed.value * mine[1], stated.value * theirs[1])
    return not set(claimed.values).isdisjoint(stated.values)


def _digits(number: Number) -> str:
    return "".join(_DIGITS.findall(number.text))


def _same_time(one: Number, other: Number) -> bool:
    """A bare "5" or "5:00" may be the afternoon's; "5 am" and "17:00" are different times."""
    if any(each.kind not in ("time", "amount") or each.unit not in (None, "hour") for each in (one, other)):
        return False
    early, late = sorted((one, other), key=lambda each: each.value)
    gap = round(late.value - early.value, 2)
    return gap in (0, 24) or (gap == 12 and not early.text.rstrip(".").lower().endswith("m"))


def _competes(claimed: Number, stated: Number) -> bool:
    """Whether the two could fill the same place in a sentence."""
    if claimed.unit or stated.unit:
        return claimed.unit == stated.unit or (
            claimed.is_money and stated.kind == "amount" and not stated.unit
        )
    if {claimed.kind, stated.kind} <= {"amount", "date"}:
        return _has_year(claimed) == _has_year(stated) or stated.kind == "date"
    return claimed.kind == stated.kind


def _has_year(number: Number) -> bool:
    return any(value.is_integer() and int(value) in YEARS for value in map(float, number.values))


def _clause_around(number: Number, text: str, index: Index) -> set[str]:
    """The stems of the clause that the number stands in, without its own."""
    grammar = index.wording.grammar
    before = stems(split_at_pauses(text[: number.start].replace(":", " "))[-1])[::-1]
    after = stems(split_at_pauses(text[number.end :])[0])
    around: set[str] = set()
    for side in (before, after):
        for word in side:
            if word in grammar.joining or word in grammar.contrast:
                break
            around.add(word)
    return around - index.wording.empty


def _misplaced(
    number: Number, aligned: Alignment, holders: list[Mention], rivals: list[Mention]
) -> Conflict | None:
    """A number that the context has, but gives to something else."""
    if not rivals or number.kind not in ("amount", "date"):
        return None
    index, statement = aligned.index, aligned.statement
    subject = _clause_around(number, statement.text, index)
    if len(aligned.wording) <= 1:
        subject |= index.asked  # a bare amount is said of what was asked about
    whole = aligned.terms - statement.numerals | subject

    def fit(mention: Mention) -> float:
        line, other = mention
        clause = _clause_around(other, index.context.sentence(line), index)
        before = index.hits[line - 1] - index.hits[line] if line else set()
        return len(subject & clause) + len(whole & index.hits[line]) / 2 + len(subject & before) / 2.5

    rival = max(rivals, key=fit)
    if fit(rival) - max(map(fit, holders)) < 0.75:
        return None
    digits = set(stems(number.text))
    lines = islice((line for line, hits in enumerate(index.hits) if digits <= hits), MOST_HOLDERS)
    if any(fit(each) > fit(rival) - 0.75 for each in _mentions(index, lines) if _equal(number, each.number)):
        return None
    return Conflict("moved_number", number.text, rival.line)


def _is_declined(number: Number, aligned: Alignment) -> bool:
    written = set(stems(number.text))
    return aligned.is_negated and any(
        clause.denied and written <= set(clause.stems) for clause in aligned.clauses
    )


def _follows(number: Number, aligned: Alignment, nearby: list[Mention], asked: list[Number]) -> bool:
    """Whether an amount is a rounding of a stated one, or can be worked out from the stated ones."""
    if number.kind != "amount":
        return False
    stated = [other for _, other in nearby if other.kind == "amount"]
    before = stems(aligned.statement.text[: number.start])[-2:]
    wording = aligned.index.wording
    rough = not wording.roughly.isdisjoint(before) and not _has_year(number)
    slack = abs(number.value) * ROUNDING if rough else number.precision / 2 * (number.precision != 1)
    if any(_competes(number, other) and abs(number.value - other.value) <= slack for other in stated):
        return True
    counts = [other for other in (*aligned.statement.numbers, *asked) if other is not number]
    # Small numbers follow from almost any others, so the words must call for a sum, or a price come with a count.
    reckons = not wording.reckoning.isdisjoint([*aligned.statement.stems, *aligned.index.query])
    if (
        (_has_year(number)
        and not number.unit)
        or not (
            reckons
            or (number.is_money and any(each.kind == "amount" and not each.is_money for each in counts))
        )
    ):
        return False
    held = [each.number for other in counts for each in _holders(other, aligned.index, nearby)[:1]]
    return derive(number, [*stated, *held], counts) is not None


def _with_unit(number: Number, aligned: Alignment) -> str:
    after = re.match(r"\W?\w*", aligned.statement.text[number.end :])
    return number.text + (after[0].rstrip(".") if after else "")
