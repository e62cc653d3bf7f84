"""Users' tables: the rows of any format, the values in their cells, and writing CSV."""

import ast
import csv
import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import orjson

from truemark.errors import InputError, Problem, clip
from truemark.inputs.files import (
    MAX_TEXT_CHARS,
    NOT_TEXT,
    CommaNumeral,
    Numeral,
    Parse,
    RawRows,
    name_of,
    open_text,
    reading,
)
from truemark.inputs.grids import SheetCells, delimited_rows
from truemark.inputs.json_rows import json_rows, parquet_rows
from truemark.records import Columns, column_key, record

SHEETS = frozenset({".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"})
DELIMITED = frozenset({".csv", ".tsv"})
JSON_LINES = frozenset({".jsonl", ".ndjson"})
MAX_PROBLEMS = 1000


@record
class Row:
    """`line` is where the row starts; in a file that has no lines, its position.

    `decimal` is the decimal mark that is usual in its kind of file, if one is.
    """

    line: int
    cells: Columns
    decimal: str | None = "."


@dataclass(frozen=True, slots=True)
class Chunk:
    """Rows that are not parsed yet, to be sent to the process that will use them."""

    file: Path | str
    parse: Parse
    raw_rows: list[tuple[int, Any]]
    decimal: str | None = "."

    def rows(self) -> Iterator[Row | Problem]:
        """In the file's order, with a `Problem` in the place of each bad row."""
        return _parsed(self.file, self.parse, self.raw_rows, self.decimal)


def read_rows(
    path: Path | str,
    *,
    expect: Collection[str] = (),
    on_problem: Callable[[Problem], object] | None = None,
    sheet_cells: SheetCells = "shown",
) -> Iterator[Row]:
    """The file's rows. `expect` names columns that help to find the header and the separator.

    Bad rows are raised together, as an `InputError` after the last good row, unless `on_problem` takes them.
    """
    problems: list[Problem] = []
    report = on_problem or problems.append
    try:
        with _opened(path, expect, sheet_cells) as source:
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
            yield Chunk(name_of(path), source.parse, raw_rows, source.decimal)


def is_table(path: Path | str) -> bool:
    """Whether the file's name says that it holds rows rather than prose."""
    return _suffix(path) in {*SHEETS, *DELIMITED, *JSON_LINES, ".json", ".parquet"}


def holds_only_text(path: Path | str) -> bool:
    """Whether the file is a grid, whose cells have no types as JSON's have."""
    return _suffix(path) in SHEETS | DELIMITED


def _parsed(
    file: Path | str, parse: Parse, raw_rows: Iterable[tuple[int, Any]], decimal: str | None
) -> Iterator[Row | Problem]:
    for line, raw in raw_rows:
        try:
            if isinstance(raw, ValueError):
                raise raw
            cells = parse(raw)
        except ValueError as error:
            yield Problem(str(error), file, line)
        else:
            if cells:
                yield Row(line, cells, decimal)


@contextmanager
def _opened(
    path: Path | str, expect: Collection[str], sheet_cells: SheetCells = "shown"
) -> Iterator[RawRows]:
    suffix, keys = _suffix(path), frozenset(map(column_key, expect))
    if suffix in SHEETS or suffix == ".parquet":
        from truemark.inputs.sheets import sheet_rows

        with reading(path), Path(path).open("rb") as file:
            yield sheet_rows(file, path, keys, sheet_cells) if suffix in SHEETS else parquet_rows(file, path)
    else:
        with open_text(path, newline="") as stream:
            yield _text_rows(_lines(stream, name_of(path)), name_of(path), suffix, keys)


def _text_rows(lines: Iterator[str], file: Path | str, suffix: str, expect: frozenset[str]) -> RawRows:
    start = []
    for line in lines:
        start.append(line)
        if line.strip():
            break
    lines = chain(start, lines)
    named_json = suffix in JSON_LINES or suffix == ".json"
    if named_json or (suffix not in DELIMITED and "".join(start).lstrip().startswith(("{", "["))):
        return json_rows(lines, file, expect, named_as_lines=suffix in JSON_LINES)
    return delimited_rows(lines, file, expect)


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


# Each name, and those that other tools give it, in order of preference.
USUAL_NAMES = {
    "input": ("input", "question", "user_input", "query"),
    "context": ("context", "retrieval_context", "retrieved_contexts", "contexts"),
    "response": ("response", "actual_output", "answer", "output"),
    "expected": ("expected", "expected_output", "expected_answer", "reference", "ground_truth"),
}
USUAL_COLUMNS = frozenset(name for names in USUAL_NAMES.values() for name in names)
_OTHER_NAMES = USUAL_COLUMNS - USUAL_NAMES.keys()


def with_usual_names(cells: Columns) -> Columns:
    """The cells, plus `input`, `context`, `response` and `expected` wherever another name holds them.

    A context that was saved as the text of a list of passages becomes that list.
    """
    named, present = Columns(cells), cells.keys()
    for ours, names in () if _OTHER_NAMES.isdisjoint(present) else USUAL_NAMES.items():
        if values := [cells[name] for name in names if name in present]:
            # An empty response is a result, and must not be replaced by an `answer` that is the right one.
            usable = (value for value in values if ours != "context" or not _is_empty(value))
            named[ours] = next(usable, values[0])
    context = named.get("context")
    if isinstance(context, str) and context.startswith("[") and (passages := to_list(context)) != [context]:
        named["context"] = passages
    return named


def _is_empty(context: object) -> bool:
    return is_blank(context) or context == "[]"


YES = frozenset(
    {"true", "yes", "y", "t", "1", "1.0", "pass", "passed", "так", "да", "істина", "истина", "có"}
)
NO = frozenset(
    {"false", "no", "n", "f", "0", "0.0", "fail", "failed", "ні", "нет", "хибність", "ложь", "không"}
)
PLAIN_SIGNS = str.maketrans("０１２３４５６７８９．，－−", "0123456789.,--")
GROUP_SPACES = " \u00a0\u202f\u2009'’"
PYTHON_STRING = re.compile(r"""'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+\"""")
PYTHON_STRINGS = re.compile(rf"\[\s*(?:(?:{PYTHON_STRING.pattern})\s*+,?\s*+)*+\]")


def _number_pattern(decimal: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}{GROUP_SPACES}]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    return re.compile(rf"[-+]?(?=[{decimal}]?\d)({grouped}|\d*)(?:[{decimal}](\d*))?(e[-+]?\d+)?", re.ASCII)


SPELLINGS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
MAX_NUMERAL_CHARS = 60
HAS_MARK = re.compile(r"\d[.,]\d")
EITHER_MARK = re.compile(r"(?<![\d.,])[1-9]\d{0,2}[.,]\d{3}(?![.,]?\d)")
CURRENCY_SIGN = re.compile(r"^([-+]?)[$£¥\u20a0-\u20c0]\s?|\s?[$£¥\u20a0-\u20c0]$")


def is_blank(cell: Any) -> bool:
    return cell is None or cell == [] or (isinstance(cell, str) and not cell.strip())


def to_number(
    cell: Any, low: float | None = None, high: float | None = None, *, decimal: str | None = None
) -> float:
    """A finite number within the range. "1,234" is settled by the cell's own mark, `decimal` or the range."""
    readings = _readings(cell)
    if not readings:
        raise ValueError(f"{shown(cell)} is not a number.")
    values = {readings[decimal]} if decimal in readings else set(readings.values())
    fitting = [v for v in values if (low is None or v >= low) and (high is None or v <= high)]
    if not fitting:
        bounds = (
            f"{word} {bound:g}" for word, bound in (("at least", low), ("at most", high)) if bound is not None
        )
        raise ValueError(f"{shown(cell)} is out of range: it must be {' and '.join(bounds)}.")
    if len(fitting) > 1:
        small, large = sorted(fitting, key=abs)
        raise ValueError(
            f"{shown(cell)} could be {small:g} or {large:g}, and its file does not show one decimal mark. "
            f"Write {small:.4f} or {large:g}."
        )
    return fitting[0]


def decimal_mark(cells: Iterable[Any]) -> str | None:
    """The decimal mark that a column's unambiguous numbers agree on, if they do."""
    return _only({mark for cell in cells if type(cell) is str for mark in _sure_mark(cell)})


class Numerals:
    """A table's numbers that have a point or a comma. They `are_in_doubt` if any reads with either mark."""

    def __init__(self) -> None:
        self.are_in_doubt = False
        self._marks: dict[str, set[str]] = defaultdict(set)

    def add(self, row: Mapping[str, Any]) -> None:
        for name, cell in row.items():
            marks = self._marks[name]
            if type(cell) is list:
                self.are_in_doubt |= _reads_either_way(cell)
            elif type(cell) is str and len(cell) <= MAX_NUMERAL_CHARS and HAS_MARK.search(cell):
                marks.update(_sure_mark(cell))
                self.are_in_doubt |= _reads_either_way(cell)

    def marks(self, usual: str | None) -> dict[str, str]:
        """Each column's decimal mark, where its own numbers tell it, or else the table's and the `usual`."""
        seen = set().union(*self._marks.values())
        # Beside numbers with a point, in a file where that is usual, `1,2` is a list.
        shared = "." if usual == "." and "." in seen else _only(seen.union(usual or ()))
        return {name: mark for name, marks in self._marks.items() if (mark := _only(marks) or shared)}


def with_decimal_mark(cell: Any, mark: str | None) -> Any:
    """The cell, made to carry the mark if it holds a number that could be read with either."""
    if isinstance(cell, list):
        return [with_decimal_mark(item, mark) for item in cell]
    if mark and _reads_either_way(cell):
        return Numeral(cell) if mark == "." else CommaNumeral(cell)
    return cell


def _reads_either_way(cell: Any) -> bool:
    if type(cell) is list:
        return any(map(_reads_either_way, cell))
    return type(cell) is str and len(cell) <= MAX_NUMERAL_CHARS and bool(EITHER_MARK.search(cell))


@lru_cache(maxsize=4096)
def _sure_mark(cell: str) -> str:
    """The one decimal mark that the number can be read with; empty if there is none, or if both fit."""
    readings = _readings(cell.rstrip("% "))
    return next(iter(readings)) if len(readings) == 1 else ""


def _only(marks: set[str]) -> str | None:
    return next(iter(marks)) if len(marks) == 1 else None


def _readings(cell: Any) -> dict[str, float]:
    """The cell's value under each decimal mark that it can be read with."""
    readings = {}
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        readings = dict.fromkeys(SPELLINGS, float(str(cell)))
    elif isinstance(cell, str):
        text = cell.strip().lower().translate(PLAIN_SIGNS)
        if isinstance(cell, Numeral) and "(" in text[:2] and text.endswith(")"):
            text = "-" + text[:-1].replace("(", "", 1)  # As accounts write a negative amount.
        text = CURRENCY_SIGN.sub(r"\1", text)
        for mark, spelling in SPELLINGS.items():
            if found := spelling.fullmatch(text):
                whole = "".join(filter(str.isdigit, found[1]))
                readings[mark] = float(
                    f"{'-' * text.startswith('-')}0{whole}.{found[2] or 0}{found[3] or ''}"
                )
    if isinstance(cell, Numeral) and cell.decimal in readings:
        readings = {cell.decimal: readings[cell.decimal]}
    return {mark: value for mark, value in readings.items() if math.isfinite(value)}


def to_bool(cell: Any) -> bool:
    word = str(cell).strip().lower()
    if word not in YES and word not in NO:
        raise ValueError(f"{shown(cell)} is neither yes nor no. Write true or false.")
    return word in YES


def to_list(cell: Any) -> list[Any]:
    """The list that a cell holds, as JSON, pandas or NumPy would write it. Anything else is a list of one."""
    if isinstance(cell, list):
        return cell
    if is_blank(cell):
        return []
    if isinstance(cell, str) and (text := cell.strip()).startswith("[") and text.endswith("]"):
        with suppress(ValueError):
            return list(orjson.loads(text))
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return _python_list(text)
    return [cell]


def _python_list(text: str) -> list[Any]:
    if PYTHON_STRINGS.fullmatch(text):  # NumPy writes no commas, and Python would join such strings into one.
        text = f"[{','.join(PYTHON_STRING.findall(text))}]"
    return list(orjson.loads(orjson.dumps(ast.literal_eval(text))))


def shown(cell: Any) -> str:
    """A cell as the subject of a message."""
    return "An empty cell" if is_blank(cell) else repr(clip(str(cell), 40))


FORMULA = re.compile(r"[\t\r]|[\s\x00-\x1f\ufeff]*[-=+@＝＋－＠]")
NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")


def write_csv(stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write to a stream opened with `newline=""`. Text that would run gets a leading apostrophe."""
    writer = csv.writer(stream)
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)


def _inert(value: Any) -> Any:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, int | float):
        return value
    text = str(value)
    return f"'{text}" if FORMULA.match(text) and not NEGATIVE_NUMBER.fullmatch(text) else text
