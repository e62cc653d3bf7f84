"""Tables with a header row: finding the header, and reading CSV and its kin."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Literal, NamedTuple

from truemark.errors import InputError, Problem
from truemark.inputs.files import RawRows
from truemark.records import Columns, column_key

MAX_HEADER_LINE = 100
MAX_NAME_CHARS = 100
NAME = r"(?![\d-]).{0,60}(?<![.?!])"

Cells = Sequence[str]
SheetCells = Literal["values", "shown", "shown with errors"]
"""`values` applies no number format. An error such as `#N/A` is an empty cell unless errors are asked for."""


class Header:
    """The names of a grid's columns. Called with a row, it gives that row's `Columns`."""

    def __init__(self, names: Cells, file: Path | str, line: int) -> None:
        self._keys = [column_key(name) for name in names]
        repeated = [key for key, count in Counter(self._keys).items() if key and count > 1]
        if repeated:
            fix = "Rename one, or add a header if this row is data."
            raise InputError(
                *(Problem(f"Two columns are named '{key}'. {fix}", file, line) for key in repeated)
            )
        self._unnamed = [index for index, key in enumerate(self._keys) if not key]

    def __call__(self, cells: Cells) -> Columns | None:
        if not any(map(str.strip, cells)):
            return None
        width = len(self._keys)
        if len(cells) < width:
            cells = [*cells, *[""] * (width - len(cells))]
        elif len(cells) > width and filled(cells[width:]):
            raise ValueError(
                f"The row has {len(cells)} cells, but the header names {width}. "
                "Put text that holds the separator in double quotes, or name the extra column."
            )
        columns = Columns(zip(self._keys, cells, strict=False))
        if self._unnamed:
            del columns[""]
            for index in self._unnamed:
                if cells[index].strip():
                    columns.setdefault(f"column_{index + 1}", cells[index])
        return columns


def filled(cells: Cells) -> int:
    return sum(1 for cell in cells if cell.strip())


def matches(cells: Cells, expect: frozenset[str]) -> int:
    return len(expect.intersection(column_key(cell) for cell in cells if len(cell) <= MAX_NAME_CHARS))


def is_spaced(cells: Cells) -> bool:
    """Whether a space follows each separator, as in a sentence or a table typed by hand."""
    return len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])


def find_header(rows: Sequence[Cells], expect: frozenset[str]) -> int | None:
    """The index of the header; whatever stands above it is a title. None if every row is empty."""
    used = [index for index, row in enumerate(rows) if filled(row)]
    named = [index for index in used if matches(rows[index], expect) and _under_title(rows, index, expect)]
    if named:
        return max(named, key=lambda index: (matches(rows[index], expect), filled(rows[index]) > 1))
    return _by_shape(rows, used) if used else None


def _under_title(rows: Sequence[Cells], index: int, expect: frozenset[str]) -> bool:
    """Whether the rows above can be a title. If not, this is data that happens to hold a column's name."""
    header, above = rows[index], rows[:index]
    apart = not above or not filled(above[-1]) or not any(matches(row, expect) for row in above)
    if apart and matches(header, expect) > 1:
        return True
    return all(filled(row) < max(filled(header), 2) or is_spaced(row) for row in above)


def _by_shape(rows: Sequence[Cells], used: list[int]) -> int:
    """The first row of several names with a table under it, or else the first row."""
    for position, index in enumerate(used):
        row, below = rows[index], [rows[later] for later in used[position + 1 :]]
        set_apart = (
            bool(below) and not filled(rows[index + 1]) and filled(row) < filled(below[0]) - (not row[0])
        )
        if filled(row) < 2 or set_apart:
            continue
        are_names = not is_spaced(row) and all(re.fullmatch(NAME, cell.strip()) for cell in row)
        if are_names and 2 * sum(len(cells) == len(row) for cells in below) > len(below):
            return index
        break
    return used[0]


SEPARATORS = ",;\t|"
# Spreadsheets separate cells with semicolons where the comma is taken by numbers.
USUAL_DECIMAL = {",": ".", ";": ","}
NO_SEPARATOR = "\ud800"  # No decoded text holds it, so a line is one cell.
DECLARED_SEPARATOR = r'(?i)"?sep=(.)"?[,;\t]*\s*'
SAMPLED_LINE_CHARS = 100_000
MAX_CELL_CHARS = 32 << 20
LONG_CELL = f"A cell is over {MAX_CELL_CHARS:,} characters. Look for a double quote that is never closed."
BAD_QUOTE = (
    "A cell starts with a double quote, but does not end with one. "
    'Put the whole cell in quotes, and double each quote inside it ("").'
)


class Layout(NamedTuple):
    """One way to read a file's first lines. The best has the highest `fit`."""

    fit: tuple[float, ...]
    separator: str
    header_line: int
    spaced: bool


def delimited_rows(lines: Iterator[str], file: Path | str, expect: frozenset[str]) -> RawRows:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))
    head, separators = list(islice(lines, MAX_HEADER_LINE)), SEPARATORS
    if head and (declared := re.fullmatch(DECLARED_SEPARATOR, head[0])):
        head[0], separators = "\n", declared[1]
    sample = [line[:SAMPLED_LINE_CHARS] for line in head]
    layouts = [layout for separator in separators if (layout := _layout(sample, separator, expect))]
    layout = max(layouts, key=lambda layout: layout.fit, default=Layout((), ",", 1, False))
    raw_rows = _raw_rows(chain(head[layout.header_line - 1 :], lines), layout)
    for line, names in raw_rows:
        if isinstance(names, ValueError):
            return RawRows(Columns, [(line, names)])
        if filled(names):
            return RawRows(Header(names, file, line), raw_rows, USUAL_DECIMAL.get(layout.separator))
    return RawRows(Columns, [])


def _layout(sample: list[str], separator: str, expect: frozenset[str]) -> Layout | None:
    reader = csv.reader(sample, delimiter=separator)
    rows, starts = [], [1]
    for row in reader:
        rows.append(row)
        starts.append(reader.line_num + 1)
    if (index := find_header(rows, expect)) is None:
        return None
    header, below = rows[index], [row for row in rows[index + 1 :] if filled(row)]
    several = filled(header) > 1
    regular = sum(len(row) == len(header) for row in below) / max(len(below), 1)
    fit = (
        several * matches(header, expect),
        several,
        matches(header, expect),
        len(header) > 1,
        regular,
        len(header),
    )
    spaced = is_spaced(header) and any(cell.startswith(" ") for row in below for cell in row[1:])
    return Layout(fit, separator if len(header) > 1 else NO_SEPARATOR, starts[index], spaced)


def _raw_rows(lines: Iterable[str], layout: Layout) -> Iterator[tuple[int, list[str] | ValueError]]:
    read: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            read.append(line)
            yield line

    reader = csv.reader(remembered(), delimiter=layout.separator, skipinitialspace=layout.spaced, strict=True)
    width = 0
    while True:
        number = layout.header_line + reader.line_num
        read.clear()
        cells: list[str] | ValueError
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            cells = ValueError(LONG_CELL if "field limit" in str(error) else BAD_QUOTE)
        if layout.separator in (NO_SEPARATOR, "\t") and _has_bare_quotes(
            read, cells, layout.separator, width
        ):
            yield from enumerate((line.rstrip("\r\n").split(layout.separator) for line in read), number)
        else:
            yield number, cells
        width = width or (len(cells) if isinstance(cells, list) else 0)


def _has_bare_quotes(lines: list[str], cells: list[str] | ValueError, separator: str, width: int) -> bool:
    """Whether the quotes in these lines, which were read as one row of `cells`, are only text.

    Lists of sentences and tab-separated exports are often written with no quoting at all.
    """
    if len(lines) == 1:
        return isinstance(cells, ValueError)
    widths = {line.count(separator) + 1 for line in lines if line.strip()}
    if isinstance(cells, ValueError):
        return 1 not in widths
    quoted = [cell for cell in cells if separator in cell and ("\n" in cell or "\r" in cell)]
    if not quoted or any('"' in cell for cell in quoted):  # Only a program that quotes doubles a quote.
        return False
    # Such a program also fills every row. A cell whose later lines all start with a tab is indented code.
    are_rows = widths == {width} and not all(line.startswith(separator) for line in lines[1:])
    return are_rows or (len(cells) != width and 1 not in widths)
