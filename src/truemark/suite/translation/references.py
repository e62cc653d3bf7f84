"""Reading a reference set: a row for each segment, a column for each language."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from truemark.errors import Problem
from truemark.suite.fingerprints import fingerprint
from truemark.suite.source import Source
from truemark.suite.translation.block import Block
from truemark.tables import Row, read_rows
from truemark.templates import as_text
from truemark.text.language import language_tag

LONGEST_SEGMENT_NAME = 150
_NAMING_COLUMNS = ("segment", "segment_id", "id", "no")


@dataclass(frozen=True)
class References:
    file: Path
    rows: list[Row]
    columns: list[str]
    naming_column: str | None

    @classmethod
    def read(cls, source: Source, block: Block) -> Self:
        file = source.file(block.references)
        codes = re.findall(r"[a-z]{2,3}", " ".join([*block.pairs, *(block.languages or ())]).lower())
        rows = list(read_rows(file, expect={*_NAMING_COLUMNS, *codes}, on_problem=source.problems.append))
        if not rows:
            raise ValueError(f"{file.name} has no segments, so nothing would be measured. Add at least one.")
        columns = list(dict.fromkeys(column for row in rows for column in row.cells))
        naming = (name for name in _NAMING_COLUMNS if name in columns and not _is_language(name, rows))
        return cls(file, rows, columns, next(naming, None))

    def text_columns(self, *, without: Collection[str]) -> list[str]:
        names = (name for name in _NAMING_COLUMNS if not _is_language(name, self.rows))
        others = {*names, "tags", *without}
        return [column for column in self.columns if column not in others]

    def segments(self, problems: list[Problem]) -> Iterator[tuple[str, Row]]:
        """Each row with its name. In a set without names, its first cell gives it one that is stable."""
        lines: dict[str, int] = {}
        for row in self.rows:
            cell = as_text(row.cells.get(self.naming_column or self.columns[0])).strip()
            name = cell if self.naming_column else fingerprint(cell)[:8]
            if not 0 < len(name) <= LONGEST_SEGMENT_NAME:
                fault = f"`{self.naming_column}` must name it in 1 to {LONGEST_SEGMENT_NAME} characters."
            elif name in lines:
                fault = f"'{cell}' is also on line {lines[name]}. Give each row its own `segment`."
            else:
                lines[name] = row.line
                yield name, row
                continue
            problems.append(Problem(fault, self.file, row.line))


def _is_language(column: str, rows: list[Row]) -> bool:
    """`id` and `no` are also the codes of Indonesian and Norwegian, and mean those above sentences."""
    sentences = sum(" " in as_text(row.cells.get(column)).strip() for row in rows)
    return language_tag(column) is not None and 2 * sentences > len(rows)
