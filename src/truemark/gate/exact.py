"""The exact checks: whether the context has each amount, date, time and identifier of a response.

A model reads these badly. A value is called `wrong` only on findings that are nearly always right, since that
overrules the model. Any doubt leaves it `absent`.
"""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import pairwise, product

from truemark.gate.exact_amounts import Amounts, amounts_to_check
from truemark.gate.values import DIGITS, MAX_OPERANDS, MAX_VALUES, Kind, Spans, Texts, Value, same_hour
from truemark.text.dates import MINUTES_IN_A_DAY, Date, Day, Time, is_in_a_range, may_imply_dates
from truemark.text.identifiers import Identifier, find_copy
from truemark.text.numbers import Number
from truemark.text.search import SearchedText, Snippet, shared_start

_KINDS: dict[str, Kind] = {"link": "link", "email": "address", "phone": "address"}
_PLACEHOLDER = re.compile(r"[{<$]|\.\.\.|\b(?:my|your|xxx+)(?![a-z])|\bexample\.(?:com|org)", re.IGNORECASE)
_FLAG_GOES_ON = re.compile(r"[-_]?[^\W_]")  # only the start of --dryRun or --dry_run was read
_LINK_PARTS = re.compile(r"(?:https?://)?(?:www\.)?([^/]+)([^?#]*)")
MIN_MODEL_LENGTH = 3  # Q3 and P2 are abbreviations
MIN_ORDER_DIGITS = 4

_CALENDAR_UNITS = ("day", "week", "month", "year")
_TIME_ZONE = re.compile(r"[ *(]*(?:UTC|GMT|[A-Z]{1,3}T|local|your)\b")
_MINUTES: dict[str | None, int] = {"minute": 1, "hour": 60}


def check_values(query: Snippet, context: SearchedText, response: str) -> list[Value]:
    """The values of the response, in order."""
    texts = Texts(query, context, response)
    said, taken = texts.response, Spans(())
    values = [
        *(_check_identifier(identifier, texts) for identifier in taken.take(said.identifiers)),
        *(_check_date(date, texts) for date in taken.take(_dates_to_check(texts))),
        *(_check_time(time, texts) for time in taken.take(said.times)),
        *Amounts(taken.take(amounts_to_check(said)), texts).check(),
    ]
    return sorted(values, key=lambda value: value.start)


def _check_identifier(identifier: Identifier, texts: Texts) -> Value:
    kind, context = _KINDS.get(identifier.form, "identifier"), texts.context
    if span := find_copy(identifier, context.folded):
        return texts.value(identifier, kind, "stated", identifier._replace(start=span[0], end=span[1]))
    if find_copy(identifier, texts.query.text.lower()):
        return texts.value(identifier, kind, "asked")
    alike = (
        each for snippet in context.relevant for each in snippet.identifiers if each.form == identifier.form
    )
    rival = max(alike, key=lambda each: _likeness(each.text, identifier.text), default=None)
    if rival and identifier.form == "model" and not _likeness(rival.text, identifier.text):
        rival = None
    is_wrong = _is_invented(identifier, rival, texts) and not _PLACEHOLDER.search(identifier.text)
    return texts.value(identifier, kind, "wrong" if is_wrong else "absent", rival)


def _likeness(one: str, other: str) -> int:
    return shared_start(one, other) + shared_start(one[::-1], other[::-1])


def _is_invented(identifier: Identifier, rival: Identifier | None, texts: Texts) -> bool:
    """Whether an identifier that the context lacks is surely an error. `rival` is the likest that it has."""
    text, response = identifier.text, texts.response.text
    if texts.is_an_example(identifier) or texts.is_copied(identifier):
        return False
    match identifier.form:
        case "link":  # A base address and a path may be given apart, and an ID filled in.
            parts = _LINK_PARTS.match(text.lower())
            steps = [step for step in parts[2].split("/") if step][:MAX_OPERANDS] if parts else []
            is_built = (
                parts and texts.have(parts[1]) and steps and all(texts.have(f"/{step}") for step in steps)
            )
            return not is_built
        case "flag":
            return text.startswith("--") and not _FLAG_GOES_ON.match(response, identifier.end)
        case "code":  # A program has names of its own, and `client.retry` may join two of the context's.
            is_in_a_program = response.count("```", 0, identifier.start) % 2
            is_joined = "." in text and all(
                texts.have(part) for part in text.lower().split(".")[:MAX_OPERANDS]
            )
            return bool(rival) and not is_in_a_program and not is_joined
        case "model":  # COVID-19 is general knowledge. A changed model keeps its letters.
            is_changed = rival and DIGITS.split(rival.text)[0] == DIGITS.split(text)[0]
            is_an_order = text[0] == "#" or "-" in text
            is_long = max(map(len, DIGITS.findall(text))) >= MIN_ORDER_DIGITS
            return (bool(is_changed) and len(text) >= MIN_MODEL_LENGTH) or (is_an_order and is_long)
    return True


def _dates_to_check(texts: Texts) -> Iterator[Date]:
    """A date such as "12/8" is one if the context has that day. Otherwise it is two numbers."""
    for date in texts.response.dates[:MAX_VALUES]:
        if date.certain or any(map(date.is_given_by, texts.context.dates)):
            yield date


def _check_date(date: Date, texts: Texts) -> Value:
    context, query, day = texts.context, texts.query, date.readings[0]
    keys = [texts.written(date), f"{day.month:02}-{day.day or 1:02}", str(day.year or day.day)]
    near = (other for snippet in context.around(keys) for other in snippet.dates)
    if stated := next(filter(date.is_given_by, near), None) or next(
        filter(date.is_given_by, context.dates), None
    ):
        return texts.value(date, "date", "stated", stated)
    if any(map(date.is_given_by, query.dates)):
        return texts.value(date, "date", "asked")
    given = [other for other in context.dates if other.certain]
    for base, reached in _shifted([*query.dates, *given], texts.own_periods):
        if not reached.parts_unlike(day) and bool(reached.day) == bool(day.day):
            return texts.value(date, "date", "derived", base if base in given else None)
    rival = min(given, key=date.parts_unlike, default=None)
    is_changed = rival and day.day and date.parts_unlike(rival) == 1
    if not is_changed or not context.is_read_whole or texts.is_made_up_freely(date):
        return texts.value(date, "date", "absent", rival)
    # A period may be counted from the next day or in working days, and "3 to 14 June" gives other days too.
    is_in_doubt = (
        query.dates
        or may_imply_dates(context.text)
        or any(period.unit in _CALENDAR_UNITS for period in texts.own_periods)
        or any(day.days_from(reached) in (0, 1) for _, reached in _shifted(given, texts.periods))
        or any(is_in_a_range(other, context.text) for other in given if other.readings[0].month == day.month)
    )
    return texts.value(date, "date", "absent" if is_in_doubt else "wrong", rival)


def _shifted(bases: Sequence[Date], periods: Sequence[Number]) -> Iterator[tuple[Date, Day]]:
    for base, period, sign in product(bases[:MAX_OPERANDS], periods, (1, -1)):
        if period.unit in _CALENDAR_UNITS and period.value % 1 == 0:
            reached = (start.shifted(sign * int(period.value), period.unit) for start in base.readings)
            yield from ((base, day) for day in reached if day)


def _check_time(time: Time, texts: Texts) -> Value:
    context, query = texts.context, texts.query
    keys = [texts.written(time), *(f"{minutes // 60}:{minutes % 60:02}" for minutes in time.readings)]
    near = (other for snippet in context.around(keys) for other in snippet.times)
    if (
        stated := _same_time(time, near)
        or _same_time(time, context.times)
        or same_hour(time, context.numbers)
    ):
        return texts.value(time, "time", "stated", stated)
    if _same_time(time, query.times) or same_hour(time, query.numbers):
        return texts.value(time, "time", "asked")
    lengths = [period for period in texts.own_periods if period.unit in _MINUTES]
    for base, length, sign in product([*query.times, *context.times][:MAX_OPERANDS], lengths, (1, -1)):
        minutes = sign * length.value * _MINUTES[length.unit]
        if any((start + minutes) % MINUTES_IN_A_DAY in time.readings for start in base.readings):
            return texts.value(time, "time", "derived", base if base in context.times else None)
    gaps = {
        abs(mine - theirs): other
        for other in context.times
        for mine, theirs in product(time.readings, other.readings)
    }
    is_wrong = gaps and context.is_read_whole and not (lengths or _time_may_be_right(time, gaps, texts))
    return texts.value(time, "time", "wrong" if is_wrong else "absent", gaps[min(gaps)] if gaps else None)


def _time_may_be_right(time: Time, gaps: Container[float], texts: Texts) -> bool:
    """Whether it may be right after all. `gaps` are its distances in minutes from the context's times."""
    numbers = texts.context.numbers
    # Data gives a length of time with no unit ("minutes: 75"), and people give hours so ("from 9 to 21").
    lengths = (n for n in numbers if n.unit in _MINUTES or (not n.unit and n.value > 12))
    ranges = (n for pair in pairwise(numbers) if pair[1].start - pair[0].end < 7 for n in pair)
    hours = (
        n._replace(unit="hour")
        for n in (*ranges, *(n for n in numbers if n.spelled))
        if n.kind == "amount" and not n.unit
    )
    return bool(
        texts.query.times
        or f":{texts.written(time)}" in texts.context.text  # A label can run into it: "day 1:3pm".
        or texts.is_made_up_freely(time)
        or _TIME_ZONE.match(texts.response.text, time.end)
        or any(length.value * _MINUTES.get(length.unit, 1) in gaps for length in lengths)
        or same_hour(time, hours)
    )


def _same_time(time: Time, others: Iterable[Time]) -> Time | None:
    return next((other for other in others if not set(time.readings).isdisjoint(other.readings)), None)
