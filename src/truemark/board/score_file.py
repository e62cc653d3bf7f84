"""Reading a table of scores, one a row, into runs."""

import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import get_args

from truemark.board.scores import (
    MODES,
    PREVIEW,
    RunRecord,
    Score,
    ScoredRun,
    is_chrf,
    one_spelling,
    samples_of,
    unfinished,
)
from truemark.board.settings import TRANSLATION_COLUMNS
from truemark.board.weeks import week_of
from truemark.checks.translation import CHRF
from truemark.errors import InputError, Problem, did_you_mean
from truemark.inputs.files import name_of
from truemark.records import ErrorKind, column_key
from truemark.tables import Row, day_first, read_rows, to_bool, to_datetime, to_number
from truemark.templates import as_text

MOST_PROBLEMS = 1000
EARLIEST_YEAR = 2000
# How far the dates on one run's rows, or another machine's clock and ours, may lie apart.
LEEWAY = timedelta(days=1)

_SCOPES = ("full", "preview")
_NO_ERROR = ("", "-", "none", "null", "nan", "n/a")
# How an earlier system may word a fault on the publisher's side, once spaces are underscores.
_OUR_FAULTS = {
    "auth": r"auth|api_?key|(?<!\d)401(?!\d|_?m?s)",
    "quota": r"quota",
    "rate_limit": r"rate_?limit|too_many_requests|(?<!\d)429(?!\d|_?m?s)",
    "ungraded": r"ungraded",
}


@dataclass
class _Draft:
    """One run's rows so far. `dates` holds the first line of each spelling of its date."""

    line: int
    scope: str
    dates: dict[str, int] = field(default_factory=dict)
    faults: set[str] = field(default_factory=set)
    scores: dict[tuple[str, tuple[str, ...]], list[Score]] = field(default_factory=lambda: defaultdict(list))


def read_score_file(path: Path | str, by: Sequence[str], now: datetime) -> list[tuple[int, ScoredRun]]:
    """Each run with its first line. A row that names no target has the target ""."""
    reader = _Reader(name_of(path), by)
    for row in read_rows(path, expect=reader.required, on_problem=reader.problems.append):
        reader.add(row)
        if len(reader.problems) >= MOST_PROBLEMS:
            break
    return reader.runs(now)


class _Reader:
    def __init__(self, file: Path | str, by: Sequence[str]) -> None:
        self.required = ("run", "finished_at", "scope", *by, "score", "judge")
        self.problems: list[Problem] = []
        self._file = file
        self._by = by
        self._choices = {"scope": _SCOPES} | ({"mode": MODES} if set(TRANSLATION_COLUMNS) <= set(by) else {})
        self._drafts: dict[str, _Draft] = {}
        self._columns: set[str] = set()

    def add(self, row: Row) -> None:
        self._columns.update(row.cells)
        cells = defaultdict(str, {name: as_text(cell).strip() for name, cell in row.cells.items()})
        error = _error_kind(cells["error"])
        if faults := self._faults(cells, error):
            self.problems += [Problem(fault, self._file, row.line) for fault in faults]
            return
        name, scope = cells["run"], cells["scope"].lower()
        draft = self._drafts.get(name) or self._drafts.setdefault(name, _Draft(row.line, scope))
        if scope != draft.scope:
            self._complain(f"Run '{name}' is {draft.scope} on line {draft.line}, but {scope} here.", row.line)
        draft.dates.setdefault(cells["finished_at"], row.line)
        if error and error in _OUR_FAULTS:
            draft.faults.add(error)
        segment = sys.intern(cells["segment"])
        values = tuple([one_spelling(column, cells[column]) for column in self._by])
        draft.scores[one_spelling("target", cells["target"]), values].append(
            Score(segment, 0.0, None, error)
            if error
            else Score(segment, _value(cells["score"]), _judge(cells["judge"]), None)
        )

    def runs(self, now: datetime) -> list[tuple[int, ScoredRun]]:
        self._check_whole_file()
        order = day_first(text for draft in self._drafts.values() for text in draft.dates)
        runs = [
            (draft.line, _scored_run(name, at, draft))
            for name, draft in self._drafts.items()
            if (at := self._finished_at(name, draft, order, now))
        ]
        if self.problems:
            raise InputError(*sorted(self.problems, key=lambda problem: problem.line or 0))
        return runs

    def _faults(self, cells: dict[str, str], error: str | None) -> list[str]:
        needed = self.required[:-2] if error else self.required
        faults = [f"'{column}' is empty. Fill it in." for column in needed if not cells[column]]
        for column, choices in self._choices.items():
            if (word := cells[column].lower()) and word not in choices:
                faults.append(f"'{column}' is {' or '.join(choices)}, not '{word:.40}'.")
        if cells["score"] and not error:
            try:
                _value(cells["score"])
            except ValueError as fault:
                faults.append(f"'score': {fault}")
        return faults

    def _check_whole_file(self) -> None:
        if not self._columns and not self.problems:
            self._complain(f"There are no scores. The columns are: {', '.join(self.required)}.")
        elif self._columns and (missing := [name for name in self.required if name not in self._columns]):
            others = self._columns - set(self.required)
            hints = {name: did_you_mean(name, others) or " Add it." for name in missing}
            raise InputError(*(Problem(f"There is no column '{n}'.{hints[n]}", self._file) for n in missing))
        groups = (scores for draft in self._drafts.values() for scores in draft.scores.values())
        values = {score.value for scores in groups for score in scores}
        if values - {0, 1} and max(values) <= 1:
            self._complain(
                "Every score lies between 0 and 1, but the scale is 0 to 100. Multiply them by 100."
            )

    def _finished_at(self, name: str, draft: _Draft, order: bool | None, now: datetime) -> datetime | None:
        moments = {}
        for text, line in draft.dates.items():
            try:
                moments[to_datetime(text, order)] = line
            except ValueError as fault:
                self._complain(f"'finished_at': {fault}", line)
        if not moments:
            return None
        first, last = min(moments), max(moments)
        if last - first > LEEWAY:
            dates = f"on {first:%Y-%m-%d} (line {moments[first]}) and on {last:%Y-%m-%d}"
            self._complain(f"Run '{name}' finishes {dates}. Give each run its own name.", moments[last])
        elif not EARLIEST_YEAR <= last.year <= now.year + 1 or week_of(last) > week_of(now + LEEWAY):
            self._complain(
                f"Run '{name}' cannot have finished on {last:%Y-%m-%d}. Correct it.", moments[last]
            )
        return last

    def _complain(self, message: str, line: int | None = None) -> None:
        self.problems.append(Problem(message, self._file, line))


def _scored_run(name: str, at: datetime, draft: _Draft) -> ScoredRun:
    if draft.scope == "preview" or draft.faults:
        cause = PREVIEW if draft.scope == "preview" else unfinished(", ".join(sorted(draft.faults)))
        return ScoredRun(RunRecord(name, at, cause, imported=True), [])
    for scores in draft.scores.values():  # The order of a file's rows makes no difference.
        scores.sort(key=lambda score: (score.segment, score.value, score.judge or "", score.error or ""))
    judges = {score.judge for scores in draft.scores.values() for score in scores if score.judge}
    judged = not judges or not all(map(is_chrf, judges))
    return ScoredRun(RunRecord(name, at, imported=True), samples_of(name, draft.scores, judged=judged))


@lru_cache(maxsize=4096)
def _value(text: str) -> float:
    return to_number(text, 0, 100)


@lru_cache(maxsize=256)
def _judge(text: str) -> str:
    return CHRF if text.lower() == CHRF.lower() else text


@lru_cache(maxsize=256)
def _error_kind(cell: str) -> str | None:
    """Only the kind is kept, since it is published: an error's text may hold keys or addresses."""
    word = column_key(cell)
    with suppress(ValueError):
        return "failed" if to_bool(word) else None
    for kind, wording in _OUR_FAULTS.items():
        if re.search(wording, word):
            return kind
    return None if word in _NO_ERROR else word if word in get_args(ErrorKind) else "failed"
