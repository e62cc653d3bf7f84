"""Check the months and weekdays of a statement, and the opening hours that it gives for those days."""

import re
from collections.abc import Iterator

from truemark.gate.alignment import Alignment
from truemark.gate.conflict import Conflict
from truemark.text.numbers import Number, find_numbers

MOST_SCHEDULE_LINES = 50

_NUMERIC_DATE = re.compile(r"\d{4}[-./](\d\d?)[-./]\d|(\d\d?)[-./](\d\d?)[-./]\d\d")
_SCHEDULE_BREAK = re.compile(r"[;,]\s|\s(?:and|but|while|і|та|и|а|und|et|y)\s")


def month_conflicts(aligned: Alignment) -> Iterator[Conflict]:
    """Also clears a month from the missing words when the context gives it as a number."""
    index, statement = aligned.index, aligned.statement
    months = index.calendar.months
    if months.keys().isdisjoint(statement.stems):
        return
    named = months.keys() & (aligned.terms | {word.lower() for word in statement.words[1:] if word.istitle()})
    for word in sorted(named):
        stated = {line: _months_in(line, aligned) for line in aligned.closest(3)}
        if any(months[word] in found for found in stated.values()):
            aligned.excuse({word})
        elif others := [line for line in aligned.lines if stated[line] - {months[own] for own in named}]:
            yield Conflict("date", statement.written({word})[0], others[0])


def _months_in(line: int, aligned: Alignment) -> set[int]:
    context, months = aligned.index.context, aligned.index.calendar.months
    numeric = {int(part) for parts in _NUMERIC_DATE.findall(context.sentence(line)) for part in parts if part}
    return numeric | {months[word] for word in months.keys() & context.stems[line]}


def day_conflicts(aligned: Alignment) -> Iterator[Conflict]:
    """Also clears a day from the missing words when a range in the context covers it."""
    index, statement = aligned.index, aligned.statement
    calendar = index.calendar
    named = calendar.days.keys() & aligned.terms
    if not named or not index.days:
        return
    stated: set[int] = set().union(*index.days.values())
    aligned.excuse({word for word in named if calendar.days[word] <= stated})
    quoted = ", ".join(statement.written(named))
    if calendar.days_in(statement.text) - stated and not aligned.is_negated:
        if near := [line for line in aligned.lines if line in index.days]:
            yield Conflict("date", quoted, near[0])
        return
    if not any(number.kind == "time" for number in statement.numbers):
        return
    timetable = [
        entry
        for line in list(index.days)[:MOST_SCHEDULE_LINES]
        for entry in _timetable(index.context.sentence(line), line, aligned)
    ]
    for days, times, _ in _timetable(statement.text, 0, aligned):
        for day in sorted(days):
            entries = [(hours, line) for open_days, hours, line in timetable if day in open_days]
            if entries and not times <= set().union(*(hours for hours, _ in entries)):
                yield Conflict("schedule", quoted, entries[0][1])
                return


def _timetable(text: str, line: int, aligned: Alignment) -> Iterator[tuple[set[int], set[float], int]]:
    """Days with their clock times. An entry is complete once it has both, and the next part starts anew."""
    days: set[int] = set()
    times: set[float] = set()
    for part in _SCHEDULE_BREAK.split(text):
        part_days, part_times = (
            aligned.index.calendar.days_in(part),
            _times(find_numbers(part, spelled=False)),
        )
        if days and times and (part_days or part_times):
            yield days, times, line
            days, times = set(), set()
        days, times = days | part_days, times | part_times
    if days and times:
        yield days, times, line


def _times(numbers: list[Number]) -> set[float]:
    return {round(number.value % 12, 2) for number in numbers if number.kind == "time"}
