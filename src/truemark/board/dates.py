"""The date in a cell of imported scores or of a board's settings, however it is spelled."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from truemark.tables import shown

DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d{1,2})([./ -]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?![\d:])")
YEAR_AT_EITHER_END = re.compile(r"\d\d-\d\d-\d\d\b")
UNIX_TIME = re.compile(r"(1\d{9})(\d{3}|\.\d+)?")
SPREADSHEET_DAYS = re.compile(r"[3-6]\d{4}(?:[.,]\d+)?")
SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
WORDS_BEFORE_TIME = re.compile(r"^(?:[\s.,]|[^\W\d_])+")
MAX_DATE_CHARS = 100
DATE_FIX = "Write it as 2025-01-31 or 2025-01-31T14:30:00+02:00."


def day_first(cells: Iterable[Any]) -> bool | None:
    """Whether a column's dates put the day first; None if they do not say, or disagree."""
    orders = {_own_order(str(cell)) for cell in cells} - {None}
    return orders.pop() if len(orders) == 1 else None


def to_datetime(cell: Any, day_first: bool | None = None) -> datetime:
    """The moment in UTC, which is also the zone of a date that names none. Raises `ValueError`."""
    text = str(cell).strip()
    if (found := DAY_AND_MONTH.search(text[:MAX_DATE_CHARS])) and int(found[1]) != int(found[3]):
        day_first = _own_order(text) if day_first is None else day_first
        if day_first is None:
            raise ValueError(f"{shown(cell)} could have the day or the month first. {DATE_FIX}")
    try:
        moment = _parse(text, bool(found and day_first))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, ArithmeticError):
        raise ValueError(f"{shown(cell)} is not a whole date in a known time zone. {DATE_FIX}") from None


def _own_order(text: str) -> bool | None:
    found = DAY_AND_MONTH.search(text[:MAX_DATE_CHARS])
    if not found or (int(found[1]) > 12) == (int(found[3]) > 12):
        return None
    return int(found[1]) > 12


@lru_cache(maxsize=1024)  # The rows of one run share their date.
def _parse(text: str, day_first: bool) -> datetime:
    if unix := UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(float(f"{unix[1]}.{(unix[2] or '0').lstrip('.')}"), UTC)
    if SPREADSHEET_DAYS.fullmatch(text):
        return SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    try:
        return _parse_freely(text, day_first)
    except ValueError:
        return _parse_freely(_with_month_as_number(text), day_first=False)


def _with_month_as_number(text: str) -> str:
    """`31 січня 2025 р. 14:30` as `2025-01-31 14:30`, since dateutil knows only English names."""
    from truemark.text.dates import find_dates

    for start, end, (day, *_), _ in find_dates(text[:MAX_DATE_CHARS]):
        if day.year and day.day and any(map(str.isalpha, text[start:end])):
            return f"{day.year}-{day.month:02}-{day.day:02} {WORDS_BEFORE_TIME.sub('', text[end:])}"
    raise ValueError(text)


def _parse_freely(text: str, day_first: bool) -> datetime:
    from dateutil import parser

    if len(text) > MAX_DATE_CHARS or YEAR_AT_EITHER_END.match(text):
        raise ValueError(text)
    text = re.sub(r"(?:GMT|UTC) ?(?=[-+]\d)", "", text)  # dateutil reads GMT+2 as two hours behind.
    # dateutil fills in what is missing from a default, so a whole date is one that two defaults agree on.
    first, second = (
        parser.parse(text, default=datetime(2000 + n, n, n), dayfirst=day_first, tzinfos=_offset)  # noqa: DTZ001
        for n in (1, 3)
    )
    if first != second:
        raise ValueError(text)
    return first


def _offset(name: str | None, seconds: int | None) -> Any:
    """A zone's short name is refused: CST and IST each mean several."""
    if name and seconds is None:
        raise ValueError(name)
    return seconds
