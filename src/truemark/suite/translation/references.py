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

LONGEST_SEGMENT_NAME = 150
# `id` comes last, since it is also the code of Indonesian.
_NAMING_COLUMNS = ("segment", "segment_id", "id")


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
        return cls(file, rows, columns, next((name for name in _NAMING_COLUMNS if name in columns), None))

    def text_columns(self, *, without: Collection[str]) -> list[str]:
        return [column for column in self.columns if column not in {self.naming_column, "tags", *without}]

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
