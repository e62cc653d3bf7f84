"""Excel and OpenDocument spreadsheets, with each cell as text."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from truemark.errors import InputError, Problem
from truemark.records import Columns
from truemark.tables.cells import Numeral
from truemark.tables.header import ROWS_SEARCHED, Header, filled, find_header, matches
from truemark.tables.source import Source

MAX_UNPACKED_BYTES = 1 << 30
MAX_CELLS = 50_000_000
LAST_CELL = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def sheet_source(file: BinaryIO, path: Path | str, expect: frozenset[str]) -> Source:
    """The first of the visible sheets that best fit `expect`. One that holds only a note comes last."""
    best, source = (-1, False), Source(Columns, [])
    for sheet in _visible_sheets(file, path):
        head = [cells for _, cells in islice(_rows(sheet), ROWS_SEARCHED)]
        if (index := find_header(head, expect)) is None:
            continue
        fit = (matches(head[index], expect), filled(head[index]) > 1)
        if fit > best:
            best, chosen = fit, (sheet, head[index], index + sheet.start[0] + 1)
    if best[0] >= 0:
        sheet, names, line = chosen
        source = Source(Header(names, path, line), (row for row in _rows(sheet) if row[0] > line))
    return source


def _visible_sheets(file: BinaryIO, path: Path | str) -> Iterator[Any]:
    from zipfile import BadZipFile

    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_size(file, path)
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        for about in workbook.sheets_metadata:
            if (
                about.visible == SheetVisibleEnum.Visible
                and (sheet := workbook.get_sheet_by_name(about.name)).start
            ):
                yield sheet
    except (CalamineError, BadZipFile) as error:
        message = (
            f"This is not a readable spreadsheet ({error}). Save it again as xlsx or CSV, with no password."
        )
        raise InputError(Problem(message, path)) from None


def _check_size(file: BinaryIO, path: Path | str) -> None:
    """A sheet is loaded whole, out to its last cell, so one stray cell can ask for all the memory there is."""
    from zipfile import ZipFile, is_zipfile

    if not is_zipfile(file):
        return
    with ZipFile(file) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            message = f"The spreadsheet unpacks to over {MAX_UNPACKED_BYTES:,} bytes. Save it as CSV."
            raise InputError(Problem(message, path))
        for name in archive.namelist():
            with archive.open(name) as part:
                last = LAST_CELL.search(part.read(4096))
            if last and _column_number(last[1]) * int(last[2]) > MAX_CELLS:
                cell = (last[1] + last[2]).decode()
                message = f"A sheet reaches {cell}, which is over {MAX_CELLS:,} cells. Delete stray cells, or save it as CSV."
                raise InputError(Problem(message, path))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    """Each row from the first one in use, with its number."""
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
