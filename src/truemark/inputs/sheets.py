"""Spreadsheets: finding the table in a workbook, and reading its cells as they are shown."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile, is_zipfile

from truemark.errors import InputError, Problem
from truemark.inputs.files import ErrorCell, Numeral, RawRows
from truemark.inputs.grids import MAX_HEADER_LINE, Header, SheetCells, filled, find_header, matches
from truemark.inputs.number_formats import BUILT_IN, EPOCH, formatted_number, formatted_text, general
from truemark.records import Columns

MAX_UNPACKED_BYTES = 1 << 30
MAX_CELLS = 50_000_000
MAX_STYLE_BYTES = 64 << 20
XML_CHUNK_BYTES = 1 << 16
DECLARED_END = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^<>]*><(?:v|f|is)\b')

# A row's number, and its cells' format codes by their column, counted from 1.
RowFormats = tuple[int, dict[int, str]]


def sheet_rows(file: BinaryIO, path: Path | str, expect: frozenset[str], wanted: SheetCells) -> RawRows:
    """The first of the visible sheets that best fit `expect`. One that holds only a note comes last."""
    best, chosen = (-1, False), None
    for sheet in _visible_sheets(file, path):
        head = [cells for _, cells in islice(_rows(sheet, iter(())), MAX_HEADER_LINE)]
        index = find_header(head, expect)
        if index is not None and (fit := (matches(head[index], expect), filled(head[index]) > 1)) > best:
            best, chosen = fit, (sheet, index)
    if chosen is None:
        return RawRows(Columns, [])
    sheet, index = chosen
    formats = iter(()) if wanted == "values" else _formats(file, path, sheet.name)
    rows = islice(_rows(sheet, formats, errors=wanted == "shown with errors"), index, None)
    line, names = next(rows)
    return RawRows(Header(names, path, line), rows)


@contextmanager
def _readable(path: Path | str) -> Iterator[None]:
    from python_calamine import CalamineError

    try:
        yield
    except InputError:
        raise
    except (
        CalamineError,
        BadZipFile,
        ElementTree.ParseError,
        expat.ExpatError,
        KeyError,
        ValueError,
    ) as error:
        message = (
            f"This is not a readable spreadsheet ({error}). Save it again as xlsx or CSV, with no password."
        )
        raise InputError(Problem(message, path)) from None


def _visible_sheets(file: BinaryIO, path: Path | str) -> Iterator[Any]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with _readable(path):
        _check_size(file, path)
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        for about in workbook.sheets_metadata:
            if about.visible == SheetVisibleEnum.Visible:
                yield workbook.get_sheet_by_name(about.name, load_merged_cells=False)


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
    width = max((_column_number(letters.decode()) for letters in {column for column, _ in cells}), default=0)
    return width * max((int(row) for _, row in cells), default=0)


@lru_cache(maxsize=1024)
def _column_number(letters: str) -> int:
    return sum(
        (ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(letters[:3].upper()[::-1])
    )


def _rows(
    sheet: Any, formats: Iterator[RowFormats], *, errors: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row from the first one in use, with its number."""
    if sheet.start is None:
        return
    first_row, first_column = sheet.start
    formatted_row, codes = 0, dict[int, str]()
    for number, values in islice(enumerate(sheet.iter_rows(preserve_errors=errors), 1), first_row, None):
        while formatted_row < number:
            formatted_row, codes = next(formats, (MAX_CELLS, {}))
        cells = [value if isinstance(value, str) else _text(value) for value in values]
        for column, code in codes.items() if formatted_row == number else ():
            if 0 <= (index := column - first_column - 1) < len(cells) and cells[index]:
                cells[index] = _shown(values[index], code) or cells[index]
        yield number, cells


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return Numeral(general(value))
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value) if isinstance(value, timedelta) else ErrorCell(value.value)


def _shown(value: Any, code: str) -> str | None:
    """Nothing where the format does not apply, or hides the value."""
    match value:
        case bool():
            return None
        case str():
            return formatted_text(value, code)
        case int() | float():
            return Numeral(formatted_number(value, code))
        case datetime():
            span = value - EPOCH
        case date():
            span = value - EPOCH.date()
        case time():
            span = datetime.combine(EPOCH, value) - EPOCH
        case timedelta():
            span = value
        case _:
            return None
    return formatted_number(span / timedelta(days=1), code)


def _formats(file: BinaryIO, path: Path | str, sheet: str) -> Iterator[RowFormats]:
    """An xlsx sheet's number formats, which calamine does not give. They are streamed beside its rows."""
    if not is_zipfile(file):
        return
    with _readable(path), ZipFile(file) as archive:
        if "xl/styles.xml" in archive.namelist() and (codes := _codes_by_style(archive)):
            yield from _row_formats(archive, _part_of(archive, sheet), codes)


def _xml(archive: ZipFile, name: str) -> ElementTree.Element:
    if archive.getinfo(name).file_size > MAX_STYLE_BYTES:
        raise ValueError(f"{name} is over {MAX_STYLE_BYTES:,} bytes")
    return ElementTree.fromstring(archive.read(name))


def _codes_by_style(archive: ZipFile) -> dict[str, str]:
    styles = _xml(archive, "xl/styles.xml")
    known = {str(number): code for number, code in BUILT_IN.items()}
    known |= {own.attrib["numFmtId"]: own.attrib["formatCode"] for own in styles.iterfind("{*}numFmts/*")}
    codes = (known.get(style.get("numFmtId", ""), "") for style in styles.iterfind("{*}cellXfs/*"))
    return {str(index): code for index, code in enumerate(codes) if code.lower() not in ("", "@", "general")}


def _part_of(archive: ZipFile, sheet: str) -> str:
    links = {
        each.get("name"): link
        for each in _xml(archive, "xl/workbook.xml").iterfind("{*}sheets/*")
        for name, link in each.items()
        if name.endswith("}id")
    }
    parts = {each.get("Id"): each.attrib["Target"] for each in _xml(archive, "xl/_rels/workbook.xml.rels")}
    return posixpath.normpath(posixpath.join("/xl", parts[links[sheet]])).lstrip("/")


def _row_formats(archive: ZipFile, part: str, codes: Mapping[str, str]) -> Iterator[RowFormats]:
    rows: list[RowFormats] = [(0, {})]
    column = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        """A row or a cell that does not give its place follows the one before."""
        nonlocal column
        if tag == "c" or tag.endswith(":c"):
            column = _column_number(attributes.get("r", "").rstrip("0123456789")) or column + 1
            if code := codes.get(attributes.get("s", "0")):
                rows[-1][1][column] = code
        elif tag == "row" or tag.endswith(":row"):
            rows.append((int(attributes.get("r", rows[-1][0] + 1)), {}))
            column = 0

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    with archive.open(part) as xml:
        while chunk := xml.read(XML_CHUNK_BYTES):
            parser.Parse(chunk)
            yield from rows[:-1]
            del rows[:-1]
    yield from rows
