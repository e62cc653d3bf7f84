"""Rows from any table file, one at a time or in chunks for other processes."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from truemark.errors import InputError, Problem
from truemark.records import Columns, column_key
from truemark.tables.delimited import delimited_source
from truemark.tables.encoding import MAX_TEXT_CHARS, NOT_TEXT, name_of, open_text, reading
from truemark.tables.json_rows import json_source
from truemark.tables.parquet import parquet_source
from truemark.tables.sheets import sheet_source
from truemark.tables.source import Parse, Source

SHEETS = frozenset({".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"})
DELIMITED = frozenset({".csv", ".tsv"})
JSON_LINES = frozenset({".jsonl", ".ndjson"})
MAX_PROBLEMS = 1000


@dataclass(frozen=True, slots=True)
class Row:
    """`line` is where the row starts; in a file that has no lines, its position."""

    line: int
    cells: Columns


@dataclass(frozen=True, slots=True)
class Chunk:
    """Rows that are not parsed yet, to be sent to the process that will use them."""

    file: Path | str
    parse: Parse
    raw_rows: list[tuple[int, Any]]

    def rows(self) -> Iterator[Row | Problem]:
        """In the file's order, with a `Problem` in the place of each bad row."""
        return _parsed(self.file, self.parse, self.raw_rows)


def read_rows(
    path: Path | str, *, expect: Collection[str] = (), on_problem: Callable[[Problem], object] | None = None
) -> Iterator[Row]:
    """The file's rows. `expect` names columns that help to find the header and the separator.

    Bad rows are raised together, as an `InputError` after the last good row, unless `on_problem` takes them.
    """
    problems: list[Problem] = []
    report = on_problem or problems.append
    try:
        with _opened(path, expect) as source:
            for row in _parsed(name_of(path), *source):
                if isinstance(row, Row):
                    yield row
                else:
                    report(row)
                if len(problems) == MAX_PROBLEMS:
                    break
    except InputError as error:
        problems += error.problems
    if problems:
        raise InputError(*problems)


def read_chunks(path: Path | str, *, expect: Collection[str] = (), rows: int = 1000) -> Iterator[Chunk]:
    """The file in chunks of at most this many rows."""
    with _opened(path, expect) as source:
        remaining = iter(source.raw_rows)
        while raw_rows := list(islice(remaining, rows)):
            yield Chunk(name_of(path), source.parse, raw_rows)


def is_table(path: Path | str) -> bool:
    """Whether the file's name says that it holds rows rather than prose."""
    return _suffix(path) in {*SHEETS, *DELIMITED, *JSON_LINES, ".json", ".parquet"}


def _parsed(file: Path | str, parse: Parse, raw_rows: Iterable[tuple[int, Any]]) -> Iterator[Row | Problem]:
    for line, raw in raw_rows:
        try:
            if isinstance(raw, ValueError):
                raise raw
            cells = parse(raw)
        except ValueError as error:
            yield Problem(str(error), file, line)
        else:
            if cells:
                yield Row(line, cells)


@contextmanager
def _opened(path: Path | str, expect: Collection[str]) -> Iterator[Source]:
    suffix, keys = _suffix(path), frozenset(map(column_key, expect))
    if suffix in SHEETS or suffix == ".parquet":
        with reading(path), Path(path).open("rb") as file:
            yield sheet_source(file, path, keys) if suffix in SHEETS else parquet_source(file, path)
    else:
        with open_text(path, newline="") as stream:
            yield _text_source(_lines(stream, name_of(path)), name_of(path), suffix, keys)


def _text_source(lines: Iterator[str], file: Path | str, suffix: str, expect: frozenset[str]) -> Source:
    start = []
    for line in lines:
        start.append(line)
        if line.strip():
            break
    lines = chain(start, lines)
    named_json = suffix in JSON_LINES or suffix == ".json"
    if named_json or (suffix not in DELIMITED and "".join(start).lstrip().startswith(("{", "["))):
        return json_source(lines, file, expect, named_as_lines=suffix in JSON_LINES)
    return delimited_source(lines, file, expect)


def _lines(stream: TextIO, file: Path | str) -> Iterator[str]:
    number = 1
    try:
        while line := stream.readline(MAX_TEXT_CHARS + 1):
            if len(line) > MAX_TEXT_CHARS:
                message = (
                    f"The line is over {MAX_TEXT_CHARS:,} characters. Save the file with a row on each line."
                )
                raise InputError(Problem(message, file, number))
            yield line
            number += 1
    except UnicodeDecodeError as error:
        raise InputError(
            Problem(NOT_TEXT, file, number + error.object.count(b"\n", 0, error.start))
        ) from None


def _suffix(path: Path | str) -> str:
    return Path(str(path).lower().removesuffix(".gz")).suffix
