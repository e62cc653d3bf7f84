"""Score the rows of a log, a chunk at a time. What scores a chunk can be sent to any process."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from truemark.errors import InputError, Problem
from truemark.gate.analysis import Analysis
from truemark.gate.gate import Gate
from truemark.gate.second_opinion import Hearing
from truemark.gate.settings import GateSettings
from truemark.gate.verdict import Verdict
from truemark.inputs.files import name_of
from truemark.records import Columns
from truemark.tables import (
    USUAL_COLUMNS,
    USUAL_NAMES,
    Chunk,
    Row,
    is_blank,
    read_chunks,
    to_list,
    with_usual_names,
)
from truemark.templates import as_text

ROWS_PER_CHUNK = 128


class ScoredRow(NamedTuple):
    """`failures` says what each scorer or tier that gave no score did instead."""

    file: Path | str
    line: int
    id: Any
    verdict: Verdict
    failures: Mapping[str, str]

    def to_dict(self) -> dict[str, Any]:
        return _named(self.id) | self.verdict.to_dict()


class BadRow(NamedTuple):
    problem: Problem
    id: Any = None

    def to_dict(self) -> dict[str, Any]:
        problem = self.problem
        return _named(self.id) | {"error": problem.message, "file": problem.file, "line": problem.line}


def _named(row_id: Any) -> dict[str, Any]:
    return {} if is_blank(row_id) else {"id": row_id}


def log_chunks(
    path: Path | str, *, notify: Callable[[str], object], also_expect: Collection[str] = ()
) -> Iterator[Chunk]:
    """The file's chunks, once its first rows have shown that it has the columns of a log."""
    checked = False
    for chunk in read_chunks(path, expect={*USUAL_COLUMNS, *also_expect}, rows=ROWS_PER_CHUNK):
        checked = checked or _check_columns(chunk, notify)
        yield chunk
    if not checked:
        raise InputError(Problem("There is no row to score.", name_of(path)))


def _check_columns(chunk: Chunk, notify: Callable[[str], object]) -> bool:
    """False if the chunk has no row to tell by."""
    found = dict.fromkeys(name for row in chunk.rows() if isinstance(row, Row) for name in row.cells)
    if not found:
        return False
    lacking = {
        ours: Problem(
            f"There is no {ours} column, only {', '.join(found)}. Name one {' or '.join(names)}.",
            chunk.file,
        )
        for ours, names in USUAL_NAMES.items()
        if found.keys().isdisjoint(names)
    }
    if needed := [lacking[ours] for ours in ("context", "response") if ours in lacking]:
        raise InputError(*needed)
    if "input" in lacking:
        notify(f"{lacking['input']} Without it, relevance and context quality are not checked.")
    return True


def hear_rows(settings: GateSettings, rows: Iterable[Row]) -> Iterator[Hearing | str]:
    """For each row its hearing, or what is wrong with it.

    Analyses are large, so they are held together only where a second opinion can batch them.
    """
    gate = settings.build()
    first = (_first_hearing(gate, row) for row in rows)
    if not gate.second_opinions:
        return first
    held = list(first)
    final = iter(gate.reconsider([each for each in held if isinstance(each, Hearing)]))
    return (next(final) if isinstance(each, Hearing) else each for each in held)


def _first_hearing(gate: Gate, row: Row) -> Hearing | str:
    try:
        return gate.hear(_analysis(with_usual_names(row.cells)))
    except InputError as error:
        return str(error)


def _analysis(cells: Columns) -> Analysis:
    if "response" not in cells:
        raise InputError("The row has no response. If the model said nothing, give an empty one.")
    answers = [as_text(answer) for answer in to_list(cells.get("other_answers"))]
    return Analysis(as_text(cells.get("input")), cells.get("context"), as_text(cells["response"]), answers)


def score_chunk(settings: GateSettings, chunk: Chunk) -> Iterator[ScoredRow | BadRow]:
    """One result for each row of the chunk, in order."""
    rows = list(chunk.rows())
    hearings = hear_rows(settings, (row for row in rows if isinstance(row, Row)))
    for row in rows:
        if isinstance(row, Problem):
            yield BadRow(row)
        elif isinstance(hearing := next(hearings), str):
            yield BadRow(Problem(hearing, chunk.file, row.line), row.cells.get("id"))
        else:
            yield ScoredRow(
                chunk.file, row.line, row.cells.get("id"), hearing.verdict, hearing.measured.failures
            )
