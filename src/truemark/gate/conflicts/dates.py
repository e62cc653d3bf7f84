"""Check the months and weekdays of a statement, and the opening hours that it gives for those days."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from truemark.gate.alignment import Alignment
from truemark.gate.calendar import WEEK, Calendar
from truemark.gate.conflicts.conflict import Conflict
from truemark.text.numbers import Number

MOST_TIMETABLE_LINES = 50

_NUMERIC_DATE = re.compile(r"\d{4}[-./](\d\d?)[-./]\d|(\d\d?)[-./](\d\d?)[-./]\d\d")
_PART = re.compile(r"(?:^|[;,]\s|\s(?:and|but|while|і|та|и|а|und|et|y)\s|$)")


class _Hours(NamedTuple):
    """Days of the week, and the times on a twelve-hour clock that go with them."""

    days: set[int]
    times: set[float]


def month_conflicts(aligned: Alignment) -> Iterator[Conflict]:
    """Also clears a month from the missing words when the context gives it as a number."""
    statement, months = aligned.statement, aligned.index.calendar.months
    named = months.keys() & statement.stems
    if "may" in named and {"May", "MAY"}.isdisjoint(statement.words[1:]):
        named.discard("may")
    for word in sorted(named - aligned.matched):
        near = [line for line in aligned.closest(3) if 2 * aligned.overlaps[line] > len(aligned.matched)]
        stated = {line: _months_in(line, aligned) for line in near}
        if any(months[word] in found for found in stated.values()):
            aligned.excuse({word})
        elif others := [line for line in near[:1] if stated[line] - {months[own] for own in named}]:
            yield Conflict("date", statement.written({word})[0], others[0], clear=aligned.closeness >= 0.4)


def _months_in(line: int, aligned: Alignment) -> set[int]:
    context, months = aligned.index.context, aligned.index.calendar.months
    numeric = {int(part) for parts in _NUMERIC_DATE.findall(context.sentence(line)) for part in parts if part}
    return numeric | {months[word] for word in months.keys() & context.stems[line]}


def day_conflicts(aligned: Alignment) -> Iterator[Conflict]:
    """Also clears a day from the missing words when a range in the context covers it."""
    index, statement = aligned.index, aligned.statement
    named = index.calendar.days.keys() & aligned.terms
    if not named or not index.days:
        return
    stated: set[int] = set().union(*_nearby_days(aligned).values())
    aligned.excuse({word for word in named if index.calendar.days[word] <= stated})
    quoted = statement.phrase(named)
    if index.calendar.days_in(statement.text) <= stated:
        line = _other_hours(aligned)
        if line is None and index.context.field_count and statement.numbers:
            aligned.excuse(aligned.missing & index.wording.opening)  # data gives the hours with no verb
    elif aligned.is_negated or not index.wording.denying.isdisjoint(statement.stems):
        line = None  # closed on a day that the timetable leaves out
    else:
        line = next((line for line in aligned.lines if line in index.days), None)
    if line is not None:
        yield Conflict("date", quoted, line)


def _nearby_days(aligned: Alignment) -> dict[int, set[int]]:
    """The days named around the statement's evidence; those of a far-off passage are another matter."""
    days = aligned.index.days
    if not aligned.index.is_large:
        return days
    return {line: days[line] for line in days if any(abs(line - own) <= WEEK for own in aligned.lines)}


def _other_hours(aligned: Alignment) -> int | None:
    """The sentence that gives other hours for a day than the statement does."""
    index, statement = aligned.index, aligned.statement
    claimed = _timetable(statement.text, statement.numbers, index.calendar)
    if not claimed:
        return None
    stated = [
        (line, hours)
        for line, days in islice(_nearby_days(aligned).items(), MOST_TIMETABLE_LINES)
        for hours in _timetable(
            index.context.sentence(line), index.context.numbers(line), index.calendar, days
        )
    ]
    for day in sorted(set().union(*(hours.days for hours in claimed))):
        entries = [(line, hours.times) for line, hours in stated if day in hours.days]
        times: set[float] = set().union(*(times for _, times in entries))
        # "Daily until 9, and Fridays until 10" gives Friday twice, and one of the two must fit.
        if entries and not any(day in hours.days and hours.times <= times for hours in claimed):
            return entries[0][0]
    return None


def _timetable(
    text: str, numbers: list[Number], calendar: Calendar, days: set[int] | None = None
) -> list[_Hours]:
    """Days with their times. Whichever of the two comes first in the text starts each new entry."""
    times = {number.start: round(number.value % 12, 2) for number in numbers if number.kind == "time"}
    if len(times) <= 2:
        return [_Hours(days or calendar.days_in(text), set(times.values()))] if times else []
    cuts = [cut.start() for cut in _PART.finditer(text)]
    parts = [
        _Hours(calendar.days_in(text[start:end]), {time for at, time in times.items() if start <= at < end})
        for start, end in pairwise(cuts)
    ]
    days_lead = bool(calendar.days_in(text[: min(times)]))
    entries = [_Hours(set(), set())]
    for part in parts:
        if entries[-1].days and entries[-1].times and (part.days if days_lead else part.times):
            entries.append(_Hours(set(), set()))
        entries[-1].days.update(part.days)
        entries[-1].times.update(part.times)
    return [entry for entry in entries if entry.days and entry.times]
