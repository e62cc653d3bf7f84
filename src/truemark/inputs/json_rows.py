"""Tables with typed values: JSON Lines, JSON and Parquet."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from truemark.errors import InputError, Problem
from truemark.inputs.files import MAX_TEXT_CHARS, Numeral, RawRows
from truemark.records import Columns, column_key

MAX_DEPTH = 100
STRING = r'"(?:[^"\\]++|\\.)*+"?'
BRACKET = re.compile(STRING + r"|([\[\]{}])")
NOT_A_NUMBER = re.compile(f"({STRING})|NaN|-?Infinity")
# A float would not give these back as typed: 1.10, or an id of twenty digits.
FRAGILE_NUMBER = re.compile(r"-?[0-9]+\.[0-9]+0|-?[0-9]{19,}")
FRAGILE_VALUE = re.compile(rf":\s*(?:{FRAGILE_NUMBER.pattern})\s*[,}}]")


def json_rows(
    lines: Iterator[str], file: Path | str, expect: frozenset[str], named_as_lines: bool
) -> RawRows:
    """Either layout is read under either name, as people mix them up."""
    head, used = [], []
    for line in lines:
        head.append(line)
        used += [line.strip()] if line.strip() else []
        if len(used) == 2:
            break
    lines = chain(head, lines)
    if not used or _is_json_lines(used, named_as_lines):
        return RawRows(parse_row, enumerate(lines, 1))
    try:
        return RawRows(parse_row, _document_rows(_whole(lines), expect))
    except json.JSONDecodeError as error:
        raise InputError(Problem(_invalid(error), file, error.lineno)) from None
    except ValueError as error:
        raise InputError(*getattr(error, "problems", [Problem(str(error), file)])) from None


def parse_row(text: str) -> Columns | None:
    if text.isspace():
        return None
    try:
        row = _loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(_invalid(error)) from None
    if not isinstance(row, dict):
        raise ValueError('A row must be a JSON object, such as {"input": "..."}.')
    if float in map(type, row.values()) and FRAGILE_VALUE.search(text):
        spelled = json.loads(text, parse_float=Numeral, parse_int=Numeral).items()
        row |= {k: v for k, v in spelled if isinstance(row[k], float) and FRAGILE_NUMBER.fullmatch(v)}
    cells = Columns(zip(map(column_key, row), row.values(), strict=True))
    if len(cells) < len(row):
        keys = sorted(map(column_key, row))
        twice = next(key for key, following in pairwise(keys) if key == following)
        raise ValueError(f"Two keys both name the column '{twice}'. Rename one.")
    return cells


def _is_json_lines(first_lines: list[str], named_as_lines: bool) -> bool:
    first = first_lines[0]
    if named_as_lines:
        return first != "{" and not re.match(r"\[\s*(?:\{|\]?$)", first)
    if len(first_lines) > 1:
        with suppress(ValueError):
            return isinstance(_loads(first), dict)
    return len(first_lines) > 1 and all(line.startswith("{") for line in first_lines) and "[" not in first


def _whole(lines: Iterator[str]) -> str:
    kept, size = [], 0
    for line in lines:
        kept.append(line)
        if (size := size + len(line)) > MAX_TEXT_CHARS:
            raise ValueError(f"The file is over {MAX_TEXT_CHARS:,} characters. Save it as JSON Lines.")
    return "".join(kept)


def _loads(text: str) -> Any:
    if text.count("[") + text.count("{") > MAX_DEPTH and any(
        len(at) > MAX_DEPTH for at, _ in _brackets(text)
    ):
        raise ValueError(f"The JSON is nested more than {MAX_DEPTH} deep. Flatten it.")
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        # Python's json module writes a missing number as NaN, which is not JSON.
        return orjson.loads(NOT_A_NUMBER.sub(lambda found: found[1] or "null", text))


def _invalid(error: json.JSONDecodeError) -> str:
    near = error.doc[max(error.pos - 20, 0) : error.pos + 20].strip()
    return f"This is not valid JSON ({error.msg}) near {near!r}. Check its quotes, commas and brackets."


def _document_rows(text: str, expect: frozenset[str]) -> list[tuple[int, str]]:
    data = _loads(text)
    if not isinstance(data, dict):
        return _listed_rows(data, text, "[{")
    expected = [value for key, value in data.items() if column_key(key) in expect]
    lists = [key for key, value in data.items() if isinstance(value, list) and dict in map(type, value)]
    columns = [_as_column(value) for value in data.values()]
    if None not in columns and (expected or not lists):
        return _column_rows(dict(zip(data, columns, strict=True)))
    if not lists or (len(expected) > 1 and any(isinstance(value, str) for value in expected)):
        return [(1, text)]
    if len(lists) > 1:
        raise ValueError(f"The file holds several lists of rows ({', '.join(lists)}). Keep one.")
    return _listed_rows(data[lists[0]], text, "{[{")


def _listed_rows(rows: Any, text: str, inside: str) -> list[tuple[int, str]]:
    """The line and the text of each row, found by the brackets that it stands inside."""
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ValueError('The rows must be a list of JSON objects, such as [{"input": "..."}].')
    found, line, start = [], 1, 0
    for brackets, position in _brackets(text):
        if brackets == inside and text[position] == "{":
            line, start = line + text.count("\n", start, position), position
        elif brackets == inside:
            found.append((line, text[start : position + 1]))
    return found


def _brackets(text: str) -> Iterator[tuple[str, int]]:
    """For each bracket outside a string: the brackets that are open, its own included, and its position."""
    opened = ""
    for token in BRACKET.finditer(text):
        if token[1] in ("[", "{"):
            opened += token[1]
            yield opened, token.start()
        elif token[1]:
            yield opened, token.start()
            opened = opened[:-1]


def _as_column(value: Any) -> Any:
    if isinstance(value, dict) and value and all(map(str.isdigit, value)):  # As pandas saves a column.
        return list(value.values())
    return value if isinstance(value, list) else None


def _column_rows(columns: dict[str, list[Any]]) -> list[tuple[int, str]]:
    if len(set(map(len, columns.values()))) > 1:
        lengths = ", ".join(f"'{name}' has {len(cells)}" for name, cells in columns.items())
        raise ValueError(f"The columns differ in length: {lengths}. Give each a value for every row.")
    rows = (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))
    return [(position, orjson.dumps(row).decode()) for position, row in enumerate(rows, 1)]


BATCH_ROWS = 1024


def parquet_rows(file: BinaryIO, path: Path | str) -> RawRows:
    return RawRows(parse_row, enumerate(_rows_as_json(file, path), 1))


def _rows_as_json(file: BinaryIO, path: Path | str) -> Iterator[str]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        message = "Reading Parquet needs pyarrow. Install truemark with its 'cluster' extra."
        raise InputError(Problem(message, path)) from None
    try:
        for batch in parquet.ParquetFile(file).iter_batches(BATCH_ROWS):
            for row in batch.to_pylist():
                yield orjson.dumps(row, default=str).decode()
    except ArrowException as error:
        raise InputError(Problem(f"This is not a readable Parquet file ({error}).", path)) from None
