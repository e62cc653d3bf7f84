"""What each file format hands to the reader: raw rows, and the way to turn one into cells."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from truemark.records import Columns

Parse = Callable[[Any], Columns | None]
"""Gives a raw row's cells, or None if it is empty, or raises `ValueError`. It can be pickled."""


class Source(NamedTuple):
    """Each raw row comes with its line. A row that could not even be split off is a `ValueError`."""

    parse: Parse
    raw_rows: Iterable[tuple[int, Any]]
