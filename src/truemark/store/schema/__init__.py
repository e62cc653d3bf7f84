"""Every table of the store. Any change to them needs a higher `VERSION` and a migration from the last."""

from truemark.store.schema import board, queue, runs
from truemark.store.schema.base import metadata, store_version

VERSION = 1

__all__ = ["VERSION", "board", "metadata", "queue", "runs", "store_version"]
