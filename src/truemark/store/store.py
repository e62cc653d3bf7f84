"""An open store, and its parts."""

from pathlib import Path
from typing import Self

from truemark.store.database import Database
from truemark.store.labels import Labels
from truemark.store.runs import Runs
from truemark.store.trials import Trials


class Store:
    """`location` is a database URL or a folder; by default `TRUEMARK_STORE`, or else `.truemark`."""

    def __init__(self, location: str | Path | None = None, *, create: bool = True) -> None:
        self.database = Database(location, create=create)
        self.runs = Runs(self.database)
        self.trials = Trials(self.database)
        self.labels = Labels(self.database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.database.close()
