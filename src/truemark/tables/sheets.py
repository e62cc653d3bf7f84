"""Excel and OpenDocument spreadsheets, with each cell as text."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile, is_zipfile

from truemark.errors import InputError, Problem
from truemark.records import Columns
from truemark.tables.cells import Numeral
from truemark.tables.header import ROWS_SEARCHED, Header, filled, find_header, matches
from truemark.tables.source import Source

MAX_UNPACKED_BYTES = 1 << 30
MAX_CELLS = 50_000_000
DECLARED_END = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^<>]*><(?:v|f|is)\b')


def sheet_source(file: BinaryIO, path: Path | str, expect: frozenset[str]) -> Source:
    """The first of the visible sheets that best fit `expect`. One that holds only a note comes last."""
    best, chosen = (-1, False), None
    for sheet in _visible_sheets(file, path):
        head = [cells for _, cells in islice(_rows(sheet), ROWS_SEARCHED)]
        index = find_header(head, expect)
        if index is not None and (fit := (matches(head[index], expect), filled(head[index]) > 1)) > best:
            best, chosen = fit, (sheet, index)
    if chosen is None:
        return Source(Columns, [])
    sheet, index = chosen
    rows = islice(_rows(sheet), index, None)
    line, names = next(rows)
    return Source(Header(names, path, line), rows)


def _visible_sheets(file: BinaryIO, path: Path | str) -> Iterator[Any]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_size(file, path)
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        for about in workbook.sheets_metadata:
            if about.visible == SheetVisibleEnum.Visible:
                yield workbook.get_sheet_by_name(about.name, load_merged_cells=False)
    except (CalamineError, BadZipFile) as error:
        message = (
            f"This is not a readable spreadsheet ({error}). Save it again as xlsx or CSV, with no password."
        )
        raise InputError(Problem(message, path)) from None


def _check_size(file: BinaryIO, path: Path | str) -> None:
    """A sheet is loaded whole, out to its last cell, so one stray cell could use up all memory."""
    if not is_zipfile(file):
        return
    with ZipFile(file) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            message = f"The spreadsheet unpacks to over {MAX_UNPACKED_BYTES:,} bytes. Save it as CSV."
            raise InputError(Problem(message, path))
        for name in archive.namelist():
            if (cells := _cells_spanned(archive, name)) > MAX_CELLS:
                message = f"A sheet spans {cells:,} cells, over {MAX_CELLS:,}. Delete the stray ones."
                raise InputError(Problem(message, path))


def _cells_spanned(archive: ZipFile, name: str) -> int:
    with archive.open(name) as part:
        xml = part.read(4096)
        declared = _span(DECLARED_END.findall(xml))
        # What a sheet declares includes cells that are only formatted, and those are not loaded.
        return declared if declared <= MAX_CELLS else _span(FILLED_CELL.findall(xml + part.read()))


def _span(cells: list[tuple[bytes, bytes]]) -> int:
    """The area from A1 out to the farthest of these columns and rows."""
    letters = max((column for column, _ in cells), key=lambda column: (len(column), column), default=b"")
    width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
    return width * max((int(row) for _, row in cells), default=0)


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    """Each row from the first one in use, with its number."""
    if sheet.start is None:
        return
    for number, values in islice(enumerate(sheet.iter_rows(), 1), sheet.start[0], None):
        yield number, [value if isinstance(value, str) else _text(value) for value in values]


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):  # A spreadsheet shows 15 digits, so 0.1 + 0.2 is 0.3.
        return Numeral(int(value) if value % 1 == 0 and abs(value) < 1e21 else f"{value:.15g}")
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return value.isoformat() if isinstance(value, date | time) else str(value)
