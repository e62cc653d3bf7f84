"""How a site writes its figures, languages and dates, and the addresses of its pages."""

import hashlib
import re
from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache

from truemark.board.scores import LANGUAGE_COLUMNS, UNNAMED_TARGET, Series, canonical
from truemark.board.settings import Board
from truemark.board.weeks import first_day, monday_of
from truemark.text.dates import month_names
from truemark.text.tags import language_name

MAX_SLUG_CHARS = 32

# Not from `strftime`, whose names follow the machine's locale.
_MONTHS = {number: name.title() for name, number in month_names("en", "wide").items()}


def percent(share: float) -> str:
    """Never 0% or 100% for a share that is neither."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


@cache
def month_name(month: str) -> str:
    return f"{_MONTHS[first_day(month).month]} {month[:4]}"


def day_name(day: date) -> str:
    return f"{day.day} {_MONTHS[day.month]} {day.year}"


@cache
def week_days(first: str, last: str | None = None) -> str:
    """From one week's Monday to the same or another's Sunday, as in `2 Mar – 8 Mar 2026`."""
    start, end = monday_of(first), monday_of(last or first) + timedelta(days=6)
    year = "" if start.year == end.year else f" {start.year}"
    return f"{start.day} {_MONTHS[start.month][:3]}{year} – {end.day} {_MONTHS[end.month][:3]} {end.year}"


def plainly(cause: str) -> str:
    """A run's cause, as it may be sealed in an edition, without the name of a suite's setting."""
    return re.sub(
        r"over max_errors \((\d+\.?\d*)\)", lambda m: f"over the {percent(float(m[1]))} allowed", cause
    )


def column_name(column: str) -> str:
    return column.replace("_", " ")


@cache
def value_name(column: str, value: str) -> str:
    if column in LANGUAGE_COLUMNS and value:
        return language_name(value)
    return value or f"no {column_name(column)}"


def system_name(board: Board, target: str) -> str:
    """Readers are told of systems, since a target is a language to them."""
    return board.targets.get(target) or ("an unnamed system" if target == UNNAMED_TARGET else target)


@cache
def series_folder(series: Series, by: Sequence[str]) -> str:
    """An address that never changes, is safe on any file system, and belongs to no other series."""
    parts = map(_slug, ("target", *by), (series.target, *series.values))
    return f"results/{'--'.join(parts)}{'--chrf' if series.metric == 'chrF' else ''}"


def row_file(series: Series, by: Sequence[str], month: str, kind: str) -> str:
    return f"{series_folder(series, by)}/{month}.{kind}"


def pair_page(source: str, target: str) -> str:
    return f"pairs/{'--'.join(map(_slug, LANGUAGE_COLUMNS, (source, target)))}.html"


def _slug(column: str, value: str) -> str:
    """Where the slug loses anything of the value, a hash of the value follows it."""
    slug = "-".join(re.findall("[a-z0-9]+", value.lower()))[:MAX_SLUG_CHARS].rstrip("-")
    if slug and canonical(column, slug) == value:
        return slug
    return f"{slug or 'x'}_{hashlib.sha256(value.encode()).hexdigest()[:12]}"
