"""What is particular to a store in a SQLite file."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Integer,
    Table,
    create_engine,
    event,
    literal_column,
    select,
)
from sqlalchemy.dialects import sqlite

WAIT_FOR_OTHER_WRITERS = 60.0


class Sqlite:
    insert = staticmethod(sqlite.insert)

    def __init__(self, url: URL) -> None:
        self._file = Path(url.database or "").absolute()
        self.name = str(self._file)
        self.engine = create_engine(
            url.set(database=self.name), connect_args={"timeout": WAIT_FOR_OTHER_WRITERS}
        )
        event.listen(self.engine, "connect", self._configure)

    def may_exist(self) -> bool:
        return self._file.exists()

    def prepare(self) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    def begin_read(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def begin_write(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    @contextmanager
    def lock(self, name: str, wait: float) -> Iterator[bool]:
        digest = hashlib.sha256(name.encode()).hexdigest()[:16]
        lock = filelock.FileLock(Path(f"{self._file}-work", digest), thread_local=False)
        try:
            lock.acquire(timeout=wait)
        except filelock.Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()

    def in_disk_order(self, table: Table, condition: ColumnElement[bool]) -> ColumnElement[bool]:
        rowid = literal_column("rowid", Integer)
        return rowid.in_(select(rowid).select_from(table).where(condition).correlate(None))

    def is_outage(self, error: BaseException) -> bool:
        return False

    @staticmethod
    def _configure(connection: Any, _record: object) -> None:
        connection.isolation_level = None  # transactions are begun above, not by the driver
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA cache_size = -12000")  # kB: holds the index of 100,000 trials
