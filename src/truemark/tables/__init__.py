"""The one reader of users' tables and text files, and the one writer of CSV."""

from truemark.tables.cells import decimal_mark, is_blank, to_bool, to_list, to_number
from truemark.tables.dates import day_first, to_datetime
from truemark.tables.encoding import name_of, read_text
from truemark.tables.layouts import USUAL_COLUMNS, USUAL_NAMES, with_usual_names
from truemark.tables.reader import Chunk, Row, is_table, read_chunks, read_rows
from truemark.tables.writer import write_csv

__all__ = [
    "USUAL_COLUMNS",
    "USUAL_NAMES",
    "Chunk",
    "Row",
    "day_first",
    "decimal_mark",
    "is_blank",
    "is_table",
    "name_of",
    "read_chunks",
    "read_rows",
    "read_text",
    "to_bool",
    "to_datetime",
    "to_list",
    "to_number",
    "with_usual_names",
    "write_csv",
]
