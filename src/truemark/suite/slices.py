"""Slices: the cases that share a tag or a column value."""

from collections.abc import Collection, Sequence

from truemark.records import Case
from truemark.suite.conditions import column_names, plain
from truemark.tables import USUAL_COLUMNS

MOST_VALUES = 20
LONGEST_VALUE = 40
_NEVER_SLICED = frozenset({"id", "tags", "repeats", "messages", *USUAL_COLUMNS})


def slices_of(case: Case, columns: Sequence[str]) -> tuple[str, ...]:
    values = ((column, plain(case.columns.get(column))) for column in columns)
    return (*case.tags, *(f"{column}={value}" for column, value in values if value))


def categories(cases: Sequence[Case], *, without: Collection[str]) -> list[str]:
    """The columns that sort cases into a few groups, such as a topic or a language."""
    candidates = column_names(cases) - _NEVER_SLICED - set(without)
    return [column for column in sorted(candidates) if _is_category(column, cases)]


def _is_category(column: str, cases: Sequence[Case]) -> bool:
    values: set[str] = set()
    for case in cases:
        value = plain(case.columns.get(column))
        values.add(value)
        if len(value) > LONGEST_VALUE or len(values) > MOST_VALUES:
            return False
    return 1 < len(values) < len(cases)
