"""Check each number of a statement: is it in the context, with this unit, and said of this subject?"""

import re
from collections.abc import Iterable
from itertools import islice

from truemark.gate.alignment import Alignment
from truemark.gate.conflict import Conflict
from truemark.gate.equality import competes, equal, is_year, possible_values
from truemark.gate.index import Index
from truemark.gate.subjects import Mention, clause_around, misplaced, subject_of
from truemark.text.amounts import derive
from truemark.text.numbers import Number, same
from truemark.text.words import stems

NEARBY_SENTENCES = 4
MOST_MENTIONS = 40
ROUNDING = 0.1
SMALL_COUNT = 12

_DIGITS = re.compile(r"\d+")
_UNIT = re.compile(r"[ -]?[^\s.,;]*")


def number_conflicts(aligned: Alignment, asked: list[Number]) -> list[Conflict]:
    """`asked` are the numbers of the query."""
    nearby = _mentions(aligned.index, _nearby_lines(aligned))
    checked = (_check(number, aligned, nearby, asked) for number in aligned.statement.numbers)
    return [conflict for conflict in checked if conflict]


def _nearby_lines(aligned: Alignment) -> list[int]:
    """The statement's closest sentences and, for a bare amount, the query's."""
    index = aligned.index
    lines = aligned.closest(NEARBY_SENTENCES, least=0.5)
    if len(aligned.words) <= 2:
        best = index.best(index.overlaps(index.asked.union(aligned.words)))
        lines = lines if best is None else list(dict.fromkeys([best, *lines]))
    return lines


def _mentions(index: Index, lines: Iterable[int]) -> list[Mention]:
    return [Mention(line, number) for line in lines for number in index.context.numbers(line)[:MOST_MENTIONS]]


def _check(number: Number, aligned: Alignment, nearby: list[Mention], asked: list[Number]) -> Conflict | None:
    holders = [each for each in nearby if equal(number, each.number)]
    if holders and (len(holders) == len(nearby) or number.kind == "name"):
        return None
    rivals = [each for each in nearby if competes(number, each.number) and each not in holders]
    if holders and not misplaced(number, aligned, holders, rivals):
        return None
    if not (holders := _holders(number, aligned.index)):
        return _unstated(number, aligned, nearby, rivals, asked)
    conflict = misplaced(number, aligned, holders, rivals)
    others = [each for each in nearby if each not in holders]
    return None if conflict and _follows(number, aligned, others, asked) else conflict


def _holders(number: Number, index: Index) -> list[Mention]:
    """Where the context states this number. All of it is read only if the digits alone lead nowhere."""
    if digits := set(_DIGITS.findall(number.text)):
        lines = islice((line for line, hits in enumerate(index.hits) if digits <= hits), MOST_MENTIONS)
        if found := [each for each in _mentions(index, lines) if equal(number, each.number)]:
            return found
    return [
        Mention(line, other)
        for value in dict.fromkeys(possible_values(number))
        for line, other in index.context.numbers_by_value.get(value, ())[:MOST_MENTIONS]
        if equal(number, other)
    ]


def _unstated(
    number: Number, aligned: Alignment, nearby: list[Mention], rivals: list[Mention], asked: list[Number]
) -> Conflict | None:
    """Judge a number that the context does not have."""
    was_asked = any(equal(number, other) for other in asked)
    if (was_asked and _is_declined(number, aligned)) or _follows(number, aligned, nearby, asked):
        return None
    is_limited = number.unit in ("payment", "month") and rivals  # the context says how many it allows
    if not is_limited and _is_quantity(number, aligned, nearby):
        return None
    for line, other in nearby:
        if number.unit and other.unit and same(number.value, other.value):
            unit = _UNIT.match(aligned.statement.text, number.end)
            return Conflict("changed_unit", number.text + (unit[0] if unit else ""), line)
    replaced = _replaced(number, aligned, rivals)
    if was_asked:
        return Conflict("asked_number", number.text, replaced)
    if replaced is not None:
        return Conflict("changed_number", number.text, replaced)
    # "Two reasons" and "seven days a week" count what the context lists, and are seldom facts of their own.
    is_count = number.value <= SMALL_COUNT and (number.spelled or not number.unit)
    is_aside = number.kind in ("name", "ordinal") or (is_count and number.kind != "time")
    return Conflict("new_number", number.text, clear=not is_aside or len(aligned.words) <= 1)


def _replaced(number: Number, aligned: Alignment, rivals: list[Mention]) -> int | None:
    """The sentence that has another number in this one's place."""
    index, claimed = aligned.index, aligned.statement.numbers
    rivals = [each for each in rivals if not any(equal(own, each.number) for own in claimed)]
    subject = subject_of(number, aligned) if rivals else set()
    for line, other in rivals:
        around = clause_around(other, index.context.sentence(line), index)
        if len(aligned.words) <= 2 or 2 * len(subject & around) >= min(len(subject), len(around), 4) > 0:
            return line
    return None


def _is_quantity(number: Number, aligned: Alignment, nearby: list[Mention]) -> bool:
    """Whether it is the count by which another amount of the statement was worked out: "2 kettles cost 98"."""
    prices = [
        each for each in aligned.statement.numbers[:NEARBY_SENTENCES] if each.is_money and each is not number
    ]
    stated = [other for _, other in nearby if other.is_money]
    if number.is_money or number.kind != "amount":
        return False
    return any(derive(price, [each], [number]) for price in prices for each in stated)


def _is_declined(number: Number, aligned: Alignment) -> bool:
    written = set(stems(number.text))
    return aligned.is_negated and any(denied and written <= set(said) for said, denied in aligned.clauses())


def _follows(number: Number, aligned: Alignment, nearby: list[Mention], asked: list[Number]) -> bool:
    """Whether an amount is a rounding of a stated one, or can be worked out from the stated ones."""
    if number.kind != "amount" or (is_year(number) and len(number.text) == 4 and not number.unit):
        return False
    statement, index = aligned.statement, aligned.index
    stated = [other for _, other in nearby if other.kind == "amount"]
    is_rough = not index.wording.roughly.isdisjoint(stems(statement.text[: number.start])[-2:])
    slack = abs(number.value) * ROUNDING if is_rough else number.precision / 2 * (number.precision != 1)
    if any(competes(number, other) and abs(number.value - other.value) <= slack for other in stated):
        return True
    # Small numbers follow from almost any others, so the words must call for a sum, or a price come with a count.
    others = [each for each in (*statement.numbers, *asked) if each.kind == "amount" and each is not number]
    is_counted = number.is_money and any(not each.is_money and each.value <= 100 for each in others)
    if not is_counted and index.wording.reckoning.isdisjoint([*statement.stems, *index.query]):
        return False
    stated += [each.number for other in others[:NEARBY_SENTENCES] for each in _holders(other, index)[:1]]
    about = index.best(index.overlaps(index.asked))
    stated += index.context.numbers(about) if about is not None else []
    return derive(number, stated, others) is not None
