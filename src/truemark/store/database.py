"""Opening the database, its transactions and its locks."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
from sqlalchemy import URL, Connection, Row, Table, create_engine, event, inspect, make_url, select
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

from truemark.errors import InputError, NotMeasured
from truemark.store.schema import VERSION, metadata, store_version

AnyRow = Row[*tuple[Any, ...]]

WAIT_FOR_OTHER_WRITERS = 60.0
# Asking whether a lock is held takes it for an instant, so whoever really wants it waits a little.
WAIT_FOR_LOCK = 0.5


class NoStore(InputError):
    """Nothing has been stored here yet."""


class Busy(InputError):
    """Another process holds the lock."""


class Database:
    def __init__(self, location: str | Path | None, *, create: bool) -> None:
        self.url = _url(str(location or os.environ.get("TRUEMARK_STORE") or ".truemark"))
        self._file = Path(self.url.database or "").absolute()
        if not create and not self._file.exists():
            raise NoStore(f"There is no store at {self._file.parent}. Start with: truemark run SUITE")
        self._engine = create_engine(
            self.url.set(database=str(self._file)), connect_args={"timeout": WAIT_FOR_OTHER_WRITERS}
        )
        event.listen(self._engine, "connect", _prepare_sqlite)
        with self._plain_errors():
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._check_version()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection on which every query sees the same moment."""
        with self._plain_errors(), self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction: all of it is stored, or none."""
        with self._plain_errors(), self._engine.begin() as connection:
            # Taking the write lock first makes SQLite wait for other writers rather than fail midway.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def upsert(self, table: Table) -> sqlite.Insert:
        """An insert that replaces the row with the same primary key."""
        insert = sqlite.insert(table)
        replaced = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
        return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=replaced)

    @contextmanager
    def lock(self, name: str, *, wait: float = WAIT_FOR_LOCK) -> Iterator[None]:
        """Exclude other processes, or raise `Busy`. The lock ends with its process, however that ends."""
        digest = hashlib.sha256(name.encode()).hexdigest()[:16]
        lock = filelock.FileLock(self._file.with_name(f"{self._file.name}-work") / digest, thread_local=False)
        with self._plain_errors():
            try:
                lock.acquire(timeout=wait)
            except filelock.Timeout:
                raise Busy(f"Another process is working on {name}. Wait for it to end, or stop it.") from None
        try:
            yield
        finally:
            lock.release()

    def is_locked(self, name: str) -> bool:
        try:
            with self.lock(name, wait=0):
                return False
        except Busy:
            return True

    def _check_version(self) -> None:
        version = self._version() or self._create_tables()
        if version > VERSION:
            raise InputError(
                f"The store {self.url} has format {version}, and this truemark reads up to {VERSION}. "
                "It was left untouched: upgrade truemark to open it."
            )

    def _version(self) -> int | None:
        with self.read() as connection:
            exists = inspect(connection).has_table(store_version.name)
            return connection.scalar(select(store_version.c.version)) if exists else None

    def _create_tables(self) -> int:
        with self.lock("the store's tables", wait=WAIT_FOR_OTHER_WRITERS):
            if version := self._version():
                return version
            with self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            with self.write() as connection:
                metadata.create_all(connection, checkfirst=False)
                connection.execute(store_version.insert().values(version=VERSION))
        return VERSION

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, OSError) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            raise NotMeasured(f"The store {self.url} failed: {cause}") from error


def _url(location: str) -> URL:
    if "://" not in location:
        return URL.create("sqlite", database=str(Path(location, "store.db")))
    try:
        return make_url(location)
    except (ArgumentError, ValueError):
        raise InputError(
            "TRUEMARK_STORE is not a database URL such as postgresql://user@host/name."
        ) from None


def _prepare_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # transactions are begun by `read` and `write`
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = NORMAL")
