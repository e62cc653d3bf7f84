"""Keeping the garbage collector out of the way of large jobs."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

OBJECTS_BEFORE_FIRST_COLLECTION = 250_000  # loading the libraries makes over half as many, and no garbage
OBJECTS_BETWEEN_COLLECTIONS = 30_000


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """At Python's default, the collector keeps walking the libraries and cases, which live to the end."""

    def collect_sooner(*_: object) -> None:
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)

    usual = gc.get_threshold()
    if not 0 < usual[0] < OBJECTS_BETWEEN_COLLECTIONS:  # The program, or another thread, has seen to it.
        yield
        return
    gc.set_threshold(OBJECTS_BEFORE_FIRST_COLLECTION)
    gc.callbacks.append(collect_sooner)
    try:
        yield
    finally:
        gc.callbacks.remove(collect_sooner)
        gc.set_threshold(*usual)
