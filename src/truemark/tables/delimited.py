"""CSV and its kin: commas, semicolons, tabs or pipes."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from truemark.records import Columns
from truemark.tables.header import ROWS_SEARCHED, Header, filled, find_header, is_spaced, matches
from truemark.tables.source import Source

SEPARATORS = ",;\t|"
NO_SEPARATOR = "\ud800"  # No decoded text holds it, so a line is one cell.
DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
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


def delimited_source(lines: Iterator[str], file: Path | str, expect: frozenset[str]) -> Source:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))
    head, separators = list(islice(lines, ROWS_SEARCHED)), SEPARATORS
    if head and (declared := DECLARED_SEPARATOR.fullmatch(head[0])):
        head[0], separators = "\n", declared[1]
    sample = [line[:SAMPLED_LINE_CHARS] for line in head]
    layouts = [layout for separator in separators if (layout := _layout(sample, separator, expect))]
    layout = max(layouts, key=lambda layout: layout.fit, default=Layout((), ",", 1, False))
    raw_rows = _raw_rows(chain(head[layout.header_line - 1 :], lines), layout)
    for line, names in raw_rows:
        if isinstance(names, ValueError):
            return Source(Columns, [(line, names)])
        if filled(names):
            return Source(Header(names, file, line), raw_rows)
    return Source(Columns, [])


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
    last = ""
    remembered = (last := line for line in lines)
    reader = csv.reader(remembered, delimiter=layout.separator, skipinitialspace=layout.spaced, strict=True)
    while True:
        lines_before = reader.line_num
        cells: list[str] | ValueError
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            cells = ValueError(LONG_CELL if "field limit" in str(error) else BAD_QUOTE)
            # Lists of sentences and tab-separated exports are often written with no quoting at all.
            if layout.separator in (NO_SEPARATOR, "\t") and reader.line_num == lines_before + 1:
                cells = last.rstrip("\r\n").split(layout.separator)
        yield layout.header_line + lines_before, cells
