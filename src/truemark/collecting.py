"""Keeping the garbage collector out of the way of large jobs."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

OBJECTS_BETWEEN_COLLECTIONS = 30_000


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """At Python's default, the collector keeps walking the libraries and cases, which live to the end."""
    usual = gc.get_threshold()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
