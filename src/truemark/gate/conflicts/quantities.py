"""Check each number of a statement: is it in the context, with this unit, and said of this subject?"""

import re

from truemark.gate.alignment import Alignment
from truemark.gate.conflicts.conflict import Conflict
from truemark.gate.conflicts.equality import PERIODS, competes, equal, is_year
from truemark.gate.conflicts.mentions import Mention, clause_around, mentions_in, mentions_of
from truemark.gate.conflicts.subjects import misplaced, subject_of, subject_words, under_another_letter
from truemark.gate.statements import SMALL_COUNT
from truemark.text.arithmetic import derive
from truemark.text.numbers import Number, same
from truemark.text.words import stems

NEARBY_SENTENCES = 4
MOST_OPERANDS = 4
MOST_DECLINING_WORDS = 2
COPIED_BEFORE, COPIED_AFTER = 24, 10  # characters around a number that show it to be quoted
ROUNDING = 0.1
LARGEST_QUANTITY = 100

_UNIT = re.compile(r"[ -]?[^\s.,;]*")


def number_conflicts(aligned: Alignment, asked: list[Number]) -> list[Conflict]:
    """`asked` are the numbers of the query."""
    numbers = aligned.statement.numbers
    if numbers and len(aligned.words) > 2 and aligned.lines:
        # Most numbers are copied from a sentence that no other comes near, and need no wider search.
        words_matched = len(aligned.matched - aligned.statement.numerals)
        if sum(map(words_matched.__le__, aligned.overlaps)) == 1:
            numbers = [number for number in numbers if not _is_copied(number, aligned)]
    nearby = mentions_in(aligned.index, _nearby_lines(aligned)) if numbers else []
    checked = [_Check(number, aligned, nearby, asked).conflict() for number in numbers]
    return [conflict for conflict in checked if conflict]


def unstated_numbers(aligned: Alignment) -> list[Conflict]:
    """The numbers that the context has nowhere."""
    stated = aligned.index.context.numbers_by_value.keys()
    return [
        Conflict("new_number", each.text)
        for each in aligned.statement.numbers
        if stated.isdisjoint(each.values)
    ]


def _is_copied(number: Number, aligned: Alignment) -> bool:
    around = aligned.statement.text[max(number.start - COPIED_BEFORE, 0) : number.end + COPIED_AFTER]
    if len(around) == len(
        number.text
    ) + COPIED_BEFORE + COPIED_AFTER and around in aligned.index.context.sentence(aligned.lines[0]):
        return True
    best = mentions_in(aligned.index, aligned.lines[:1])
    holders = [each for each in best if equal(number, each.number)]
    rivals = [each for each in best if each not in holders and competes(number, each.number)]
    return bool(holders) and not (rivals and misplaced(number, aligned, holders, rivals))


def _nearby_lines(aligned: Alignment) -> list[int]:
    """The statement's closest sentences and, for a bare amount, the query's."""
    index = aligned.index
    lines = aligned.closest(NEARBY_SENTENCES, least=0.5)
    if len(aligned.words) <= 2:
        best = index.best(index.overlaps(index.asked.union(aligned.words)))
        lines = lines if best is None else list(dict.fromkeys([best, *lines]))
    return lines


class _Check:
    """One number against the context. `rivals` are the nearby numbers that could stand in its place."""

    def __init__(
        self, number: Number, aligned: Alignment, nearby: list[Mention], asked: list[Number]
    ) -> None:
        self.number = number
        self.aligned = aligned
        self.index = aligned.index
        self.asked = asked
        self.holders = [each for each in nearby if equal(number, each.number)]
        self.others = [each for each in nearby if not equal(number, each.number)]
        self.rivals = [each for each in self.others if competes(number, each.number)]

    def conflict(self) -> Conflict | None:
        number, aligned = self.number, self.aligned
        if self.holders and (line := under_another_letter(aligned, self.holders, self.rivals)) is not None:
            return None if self._is_excused() else Conflict("moved_number", number.text, line)
        if self.holders and (
            number.kind == "name" or not misplaced(number, aligned, self.holders, self.rivals)
        ):
            return None
        stated = mentions_of(number, self.index, aligned.overlaps)
        # A long context has most small numbers somewhere; only a place that speaks of the subject counts.
        subject = subject_words(aligned)
        if related := [each for each in stated if not subject.isdisjoint(self.index.hits[each.line])]:
            found = misplaced(number, aligned, related, self.rivals)
            if not (self.holders or (found and found.clear)):
                found = self._changed_unit(aligned.lines[:1]) or found
        else:
            found = self._unstated(is_elsewhere=bool(stated))
        return None if found and self._is_excused() else found

    def _changed_unit(self, lines: list[int]) -> Conflict | None:
        number = self.number
        for line, other in self.others:
            if line in lines and number.unit and other.unit and same(number.value, other.value):
                unit = _UNIT.match(self.aligned.statement.text, number.end)
                return Conflict("changed_unit", number.text + (unit[0] if unit else ""), line)
        return None

    def _unstated(self, is_elsewhere: bool) -> Conflict | None:
        number = self.number
        if changed := self._changed_unit([line for line, _ in self.others]):
            return changed
        if number.spelled and number.value == number.precision > 1 and " " not in number.text:
            return Conflict("new_number", number.text, clear=False)  # "a few thousand"
        replaced = self._replaced()
        if is_elsewhere:
            return None if replaced is None else Conflict("changed_number", number.text, replaced)
        if self._was_asked():
            return Conflict("asked_number", number.text, replaced)
        if replaced is not None:
            return Conflict("changed_number", number.text, replaced)
        # "Two reasons" and "seven days a week" count what the context lists, and are seldom new facts.
        is_count = number.value <= SMALL_COUNT and (number.spelled or not number.unit)
        is_aside = number.kind in ("name", "ordinal") or (is_count and number.kind != "time")
        return Conflict("new_number", number.text, clear=not is_aside or len(self.aligned.words) <= 1)

    def _replaced(self) -> int | None:
        """The sentence that has another number in this one's place."""
        claimed = self.aligned.statement.numbers
        rivals = [each for each in self.rivals if not any(equal(own, each.number) for own in claimed)]
        subject = subject_of(self.number, self.aligned) if rivals else set()
        for line, other in rivals:
            around = clause_around(other, self.index.context.sentence(line), self.index)
            is_bare = len(self.aligned.words) <= 2 and not subject.isdisjoint(self.index.hits[line])
            needed = min(len(subject), len(around) if self.number.unit else 4, 4)
            if is_bare or 2 * len(subject & around) >= needed > 0:
                return line
        return None

    def _was_asked(self) -> bool:
        return any(equal(self.number, other) for other in self.asked)

    def _is_excused(self) -> bool:
        if self._was_asked() and self._is_declined():
            if len(words := self.aligned.missing - self.aligned.names) <= MOST_DECLINING_WORDS:
                self.aligned.excuse(words)  # "not possible" and "not offered" say no more than "no"
            return True
        number = self.number
        if number.kind != "amount" or (is_year(number) and len(number.text) == 4 and not number.unit):
            return False
        if self._is_rounded():
            return True
        if is_worked_out := self._is_derived() or self._is_quantity():
            self.aligned.excuse(self.aligned.absent & self.index.wording.reckoning)
        return is_worked_out

    def _is_declined(self) -> bool:
        written = set(stems(self.number.text))
        return any(denied and written <= set(said) for said, denied in self.aligned.clauses())

    def _is_rounded(self) -> bool:
        number = self.number
        before = stems(self.aligned.statement.text[: number.start])[-2:]
        if self.index.wording.roughly.isdisjoint(before):
            slack = 0 if number.precision == 1 else number.precision / 2
        else:
            slack = abs(number.value) * ROUNDING
        alike = [other for _, other in self.rivals if other.unit in (number.unit, None)]
        return any(abs(number.value - other.value) <= slack for other in alike)

    def _is_derived(self) -> bool:
        number, index = self.number, self.index
        own = [each for each in (*self.aligned.statement.numbers, *self.asked) if each.kind == "amount"]
        own.remove(number)
        if not self._calls_for_a_step(own):
            return False
        stated = [other for _, other in self.others]
        for other in own[:MOST_OPERANDS]:
            stated += [each.number for each in mentions_of(other, index, self.aligned.overlaps)[:1]]
        if (about := index.best(index.overlaps(index.asked))) is not None:
            stated += index.context.numbers(about)
        if number.is_money:  # days and hours are counted too, at a price for each
            own = [each._replace(unit=None) if each.unit in PERIODS else each for each in own]
        if number.unit and any(each.unit == number.unit for each in stated):
            stated = [each for each in stated if each.unit]  # the 500 of "Nordik 500" is no price
        return derive(number, [each for each in stated if not equal(number, each)], own) is not None

    def _calls_for_a_step(self, own: list[Number]) -> bool:
        """Most numbers follow from others by chance, so a step needs a sign: a word, a count, two prices."""
        aligned, index = self.aligned, self.index
        if not index.wording.reckoning.isdisjoint([*aligned.statement.stems, *index.query]):
            return True
        has_count = any(not each.is_money and each.value <= LARGEST_QUANTITY for each in own)
        names_second = not aligned.statement.numerals >= aligned.covered - aligned.matched
        has_two_prices = names_second and {line for line, _ in self.rivals}.issuperset(aligned.lines)
        return self.number.is_money and (has_count or has_two_prices)

    def _is_quantity(self) -> bool:
        """Whether it is the count by which a price of the statement was worked out: "2 kettles cost 98"."""
        number = self.number
        is_limited = (
            number.unit in ("payment", "month") and self.rivals
        )  # the context says how many it allows
        if number.is_money or is_limited:
            return False
        prices = [each for each in self.aligned.statement.numbers if each.is_money][:MOST_OPERANDS]
        stated = [other for _, other in self.others if other.is_money]
        return any(derive(price, [each], [number._replace(unit=None)]) for price in prices for each in stated)
