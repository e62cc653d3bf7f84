"""Choosing cases by their tags and columns, for `when`, `unless` and `--only`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from truemark.records import Case, column_key
from truemark.suite.settings import as_list
from truemark.templates import as_text
from truemark.text.composing import composed


def plain(value: Any) -> str:
    """A tag or a cell as it is compared: `Yes ` is `yes`."""
    return composed(as_text(value).strip().casefold())


def values_of(case: Case, column: str) -> tuple[str, ...]:
    if column == "tags":
        return case.tags or ("",)
    return (plain(case.id if column == "id" else case.columns.get(column)),)


def column_names(cases: Iterable[Case]) -> set[str]:
    return {"id", "tags"}.union(*(case.columns for case in cases))


@dataclass(frozen=True)
class Condition:
    """Holds for a case that has, in every one of these columns, one of the values."""

    wanted: Mapping[str, tuple[str, ...]]

    @classmethod
    def of(cls, written: Mapping[str, Any]) -> Self:
        return cls(
            {column_key(key): tuple(map(plain, as_list(value) or [""])) for key, value in written.items()}
        )

    def holds(self, case: Case) -> bool:
        return all(
            any(value in wanted for value in values_of(case, column))
            for column, wanted in self.wanted.items()
        )

    def __str__(self) -> str:
        return " and ".join(f"{column}={'|'.join(values)}" for column, values in self.wanted.items())
