"""Importing an earlier system's scores from a table: all of its runs or none, and none twice."""

import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import get_args

from truemark.board.dates import day_first, to_datetime
from truemark.board.history import open_history
from truemark.board.months import digest
from truemark.board.scores import (
    MODES,
    PREVIEW,
    UNNAMED_TARGET,
    RunRecord,
    Sample,
    Score,
    ScoredRun,
    Series,
    canonical,
    is_chrf,
    samples_of,
    unfinished,
)
from truemark.board.settings import TRANSLATION_COLUMNS, Board
from truemark.board.stored import public_name
from truemark.board.weeks import month_of, week_of
from truemark.errors import InputError, Problem, did_you_mean
from truemark.inputs.files import name_of
from truemark.records import ErrorKind, column_key
from truemark.store import Store
from truemark.store.boards import ImportedRun
from truemark.suite import load_suite
from truemark.tables import MAX_PROBLEMS, Row, read_rows, to_bool, to_number
from truemark.templates import as_text
from truemark.translation.check import CHRF


@dataclass(frozen=True)
class Imported:
    """`uncounted` gives the cause for each new run that enters no figure; `known` were imported before."""

    runs: list[str]
    scores: int
    targets: list[str]
    uncounted: dict[str, str]
    known: list[str]


def import_scores(
    store: Store, board: Board, path: Path | str, *, now: datetime, target: str | None = None
) -> Imported:
    """`target` is for rows that name none: by default the suite's only one, whose trend they then begin."""
    runs = read_score_file(path, board.by, now)
    target = target or _only_target(board)
    with open_history(store, board) as history:
        sealed = {seal.month for seal in history.ledger.seals()}
        digests = history.ledger.imported_digests()
        own = {run.id for run in store.runs.all(board.suite)}
        new, known, refused = [], [], {}
        for line, run in runs:
            name, month = run.record.id, month_of(run.record.at)
            # Taken before the target is filled in, so that the same file is always the same runs.
            content = digest(run.text())
            if digests.get(name) == content:
                known.append(name)
            elif name in digests or name in own:
                refused[line] = f"The store already has a run '{name}' with other scores. Rename this one."
            elif month in sealed:
                refused[line] = f"Run '{name}' belongs to {month}, which is sealed for good. Remove its rows."
            else:
                new.append((_with_target(run, target), month, content))
        if refused:
            raise InputError(*(Problem(why, name_of(path), line) for line, why in refused.items()))
        history.ledger.add_imported(
            ImportedRun(run.record.id, month, content, run.text()) for run, month, content in new
        )
    return _report([run for run, _, _ in new], known)


def _only_target(board: Board) -> str:
    with suppress(InputError):  # Only `board weekly` needs the suite's file.
        if board.run and len(targets := load_suite(board.run, "plan").targets) == 1:
            return public_name(targets[0].name)
    return UNNAMED_TARGET


def _with_target(run: ScoredRun, target: str) -> ScoredRun:
    merged: dict[Series, Sample] = {}
    for sample in run.samples:
        series = sample.series._replace(target=sample.series.target or target)
        merged.setdefault(series, replace(sample, series=series, scores=[])).scores.extend(sample.scores)
    return replace(run, samples=list(merged.values()))


def _report(new: list[ScoredRun], known: list[str]) -> Imported:
    samples = [sample for run in new for sample in run.samples]
    return Imported(
        runs=[run.record.id for run in new],
        scores=sum(len(sample.scores) for sample in samples),
        targets=sorted({sample.series.target for sample in samples}),
        uncounted={run.record.id: run.record.cause for run in new if run.record.cause},
        known=known,
    )


EARLIEST_YEAR = 2000
# How far the dates on one run's rows, or another machine's clock and ours, may lie apart.
LEEWAY = timedelta(days=1)

_SCOPES = ("full", "preview")
_NO_ERROR = ("", "-", "none", "null", "nan", "n/a")
# How an earlier system may word a fault on the publisher's side, once spaces are underscores.
_WORDING_OF_OUR_FAULTS = {
    "auth": r"auth|api_?key|(?<!\d)401(?!\d|_?m?s)",
    "quota": r"quota",
    "rate_limit": r"rate_?limit|too_many_requests|(?<!\d)429(?!\d|_?m?s)",
    "ungraded": r"ungraded",
}


@dataclass
class _RunRows:
    """One run's rows so far. `dates` holds the first line of each spelling of its date."""

    line: int
    scope: str
    dates: dict[str, int] = field(default_factory=dict)
    faults: set[str] = field(default_factory=set)
    scores: dict[tuple[str, tuple[str, ...]], list[Score]] = field(default_factory=lambda: defaultdict(list))


def read_score_file(path: Path | str, by: Sequence[str], now: datetime) -> list[tuple[int, ScoredRun]]:
    """Each run with its first line. A row that names no target has the target ""."""
    reader = _ScoreReader(name_of(path), by)
    rows = read_rows(path, expect=reader.required, on_problem=reader.problems.append, sheet_cells="values")
    for row in rows:
        reader.add(row)
        if len(reader.problems) >= MAX_PROBLEMS:
            break
    return reader.runs(now)


class _ScoreReader:
    def __init__(self, file: Path | str, by: Sequence[str]) -> None:
        self.required = ("run", "finished_at", "scope", *by, "score", "judge")
        self.problems: list[Problem] = []
        self._file = file
        self._by = by
        self._choices = {"scope": _SCOPES} | ({"mode": MODES} if set(TRANSLATION_COLUMNS) <= set(by) else {})
        self._runs: dict[str, _RunRows] = {}
        self._columns: set[str] = set()

    def add(self, row: Row) -> None:
        self._columns.update(row.cells)
        cells = defaultdict(str, {name: as_text(cell).strip() for name, cell in row.cells.items()})
        error = _error_kind(cells["error"])
        if faults := self._faults(cells, error):
            self.problems += [Problem(fault, self._file, row.line) for fault in faults]
            return
        name, scope = cells["run"], cells["scope"].lower()
        rows = self._runs.get(name) or self._runs.setdefault(name, _RunRows(row.line, scope))
        if scope != rows.scope:
            self._add_problem(
                f"Run '{name}' is {rows.scope} on line {rows.line}, but {scope} here.", row.line
            )
        rows.dates.setdefault(cells["finished_at"], row.line)
        if error and error in _WORDING_OF_OUR_FAULTS:
            rows.faults.add(error)
        segment = sys.intern(cells["segment"])
        values = tuple([canonical(column, cells[column]) for column in self._by])
        rows.scores[canonical("target", cells["target"]), values].append(
            Score(segment, 0.0, None, error)
            if error
            else Score(segment, _value(cells["score"]), _judge(cells["judge"]), None)
        )

    def runs(self, now: datetime) -> list[tuple[int, ScoredRun]]:
        self._check_whole_file()
        order = day_first(text for rows in self._runs.values() for text in rows.dates)
        runs = [
            (rows.line, _scored_run(name, at, rows))
            for name, rows in self._runs.items()
            if (at := self._finished_at(name, rows, order, now))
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
            self._add_problem(f"There are no scores. The columns are: {', '.join(self.required)}.")
        elif self._columns and (missing := [name for name in self.required if name not in self._columns]):
            others = self._columns - set(self.required)
            hints = {name: did_you_mean(name, others) or " Add it." for name in missing}
            raise InputError(*(Problem(f"There is no column '{n}'.{hints[n]}", self._file) for n in missing))
        groups = (scores for rows in self._runs.values() for scores in rows.scores.values())
        values = {score.value for scores in groups for score in scores}
        if values - {0, 1} and max(values) <= 1:
            self._add_problem(
                "Every score lies between 0 and 1, but the scale is 0 to 100. Multiply them by 100."
            )

    def _finished_at(self, name: str, rows: _RunRows, order: bool | None, now: datetime) -> datetime | None:
        moments = {}
        for text, line in rows.dates.items():
            try:
                moments[to_datetime(text, order)] = line
            except ValueError as fault:
                self._add_problem(f"'finished_at': {fault}", line)
        if not moments:
            return None
        first, last = min(moments), max(moments)
        if last - first > LEEWAY:
            dates = f"on {first:%Y-%m-%d} (line {moments[first]}) and on {last:%Y-%m-%d}"
            self._add_problem(f"Run '{name}' finishes {dates}. Give each run its own name.", moments[last])
        elif not EARLIEST_YEAR <= last.year <= now.year + 1 or week_of(last) > week_of(now + LEEWAY):
            self._add_problem(
                f"Run '{name}' cannot have finished on {last:%Y-%m-%d}. Correct it.", moments[last]
            )
        return last

    def _add_problem(self, message: str, line: int | None = None) -> None:
        self.problems.append(Problem(message, self._file, line))


def _scored_run(name: str, at: datetime, rows: _RunRows) -> ScoredRun:
    if rows.scope == "preview" or rows.faults:
        cause = PREVIEW if rows.scope == "preview" else unfinished(", ".join(sorted(rows.faults)))
        return ScoredRun(RunRecord(name, at, cause, imported=True), [])
    for scores in rows.scores.values():  # The order of a file's rows makes no difference.
        scores.sort(key=lambda score: (score.segment, score.value, score.judge or "", score.error or ""))
    judges = {score.judge for scores in rows.scores.values() for score in scores if score.judge}
    judged = not judges or not all(map(is_chrf, judges))
    return ScoredRun(RunRecord(name, at, imported=True), samples_of(name, rows.scores, judged=judged))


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
    for kind, wording in _WORDING_OF_OUR_FAULTS.items():
        if re.search(wording, word):
            return kind
    if word in _NO_ERROR:
        return None
    return word if word in get_args(ErrorKind) else "failed"
