"""Parquet, with its values as JSON would hold them."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import orjson

from truemark.errors import InputError, Problem
from truemark.tables.json_rows import parse_row
from truemark.tables.source import Source

BATCH_ROWS = 1024


def parquet_source(file: BinaryIO, path: Path | str) -> Source:
    return Source(parse_row, enumerate(_rows_as_json(file, path), 1))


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
