"""Finding the header among a grid's first rows, and naming the cells below it."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from truemark.errors import InputError, Problem
from truemark.records import Columns, column_key

ROWS_SEARCHED = 100
LONGEST_NAME = 100
NAME = re.compile(r"(?![\d-]).{0,60}(?<![.?!])")

Cells = Sequence[str]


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
    return len(expect.intersection(column_key(cell) for cell in cells if len(cell) <= LONGEST_NAME))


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
        are_names = not is_spaced(row) and all(NAME.fullmatch(cell.strip()) for cell in row)
        if are_names and 2 * sum(len(cells) == len(row) for cells in below) > len(below):
            return index
        break
    return used[0]
