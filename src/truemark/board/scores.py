"""Individual scores, whether they come from a stored run or an imported one."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Literal, NamedTuple

from truemark.board.weeks import week_of
from truemark.suite.conditions import plain

LANGUAGE_COLUMNS = ("source_language", "target_language")
MODES = ("chat", "voice")
CHRF = "chrF"
# What gave a score that no judge had a part in.
CHECKS = "the suite's checks"
# Errors of these kinds say nothing of the target: they are the publisher's to mend.
OUR_FAULTS = ("auth", "quota", "rate_limit")
PREVIEW = "the run was a preview of some cases only"

Metric = Literal["score", "chrF"]

_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}([-_][a-z0-9]{2,8})*", re.IGNORECASE | re.ASCII)


class Series(NamedTuple):
    """What one row a month is about. `values` are those of the board's `by` columns."""

    target: str
    values: tuple[str, ...]
    metric: Metric


class Score(NamedTuple):
    """From 0 to 100. A failed call has the value 0, the kind of its `error`, and no judge."""

    segment: str
    value: float
    judge: str | None
    error: str | None


@dataclass(frozen=True, slots=True)
class Sample:
    """The scores that one run gave one series."""

    run: str
    series: Series
    scores: list[Score]


@dataclass(frozen=True, slots=True)
class RunRecord:
    """What is published of a run. `cause` says why it does not count, and is None when it does.

    `prompt` and `references` are the versions of the grading and of the cases; an imported run has neither.
    """

    id: str
    at: datetime
    cause: str | None = None
    imported: bool = False
    judges: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    prompt: str | None = None
    references: str | None = None
    max_errors: float | None = None

    @property
    def week(self) -> str:
        return week_of(self.at)


@dataclass(frozen=True, slots=True)
class ScoredRun:
    """A run that does not count has no samples."""

    record: RunRecord
    samples: list[Sample]


def unfinished(faults: list[str]) -> str:
    """The cause for a run that met these faults on the publisher's side."""
    return f"the run was left unfinished by a fault on our side ({', '.join(faults).replace('_', ' ')})"


@lru_cache(maxsize=4096)
def one_spelling(column: str, value: str) -> str:
    """`Chat` is `chat` and `PT_br` is `pt-BR`, so that one series never splits in two."""
    value = unicodedata.normalize("NFC", value.strip())
    if column in LANGUAGE_COLUMNS and _LANGUAGE_TAG.fullmatch(value):
        language, *subtags = re.split("[-_]", value.lower())
        return "-".join([language, *(tag.upper() if len(tag) == 2 else tag.title() for tag in subtags)])
    return value if column in ("target", *LANGUAGE_COLUMNS) else plain(value)
