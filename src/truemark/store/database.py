"""The database behind a store: its version, transactions and locks, alike on SQLite and PostgreSQL."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from sqlalchemy import URL, ColumnElement, Connection, Engine, Executable, Row, Table, inspect, select
from sqlalchemy.exc import DBAPIError

from truemark.errors import InputError, NotMeasured
from truemark.store.location import store_url
from truemark.store.schema import VERSION, metadata, store_version
from truemark.store.sqlite import WAIT_FOR_OTHER_WRITERS, Sqlite

AnyRow = Row[*tuple[Any, ...]]
Result = TypeVar("Result")

# Asking whether a lock is held takes it for an instant, so whoever really wants it waits a little.
WAIT_FOR_LOCK = 0.5
WAIT_FOR_RESTART = 120.0


class NoStore(InputError):
    """Nothing has been stored here yet."""


class Busy(InputError):
    """Another process holds the lock."""


class Outage(NotMeasured):
    """The database server is away, and may come back."""


class Backend(Protocol):
    name: str
    engine: Engine

    def insert(self, table: Table) -> Any: ...
    def may_exist(self) -> bool: ...
    def prepare(self) -> None: ...
    def begin_read(self, connection: Connection) -> None: ...
    def begin_write(self, connection: Connection) -> None: ...
    def lock(self, name: str, wait: float) -> AbstractContextManager[bool]: ...
    def in_disk_order(self, table: Table, condition: ColumnElement[bool]) -> ColumnElement[bool]: ...
    def is_outage(self, error: BaseException) -> bool: ...


class Database:
    def __init__(self, location: str | Path | None, *, create: bool) -> None:
        self.url = store_url(location)
        self._backend = _backend(self.url)
        try:
            self._check_version(create)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._backend.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection on which every query sees the same moment."""
        with self._plain_errors(), self._backend.engine.connect() as connection:
            self._backend.begin_read(connection)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction. Writers take turns, so what one has read stays true until it ends."""
        with self._plain_errors(), self._backend.engine.begin() as connection:
            self._backend.begin_write(connection)
            yield connection

    def upsert(self, table: Table) -> Executable:
        """An insert that replaces the row with the same primary key."""
        insert = self._backend.insert(table)
        replaced = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
        statement: Executable = insert.on_conflict_do_update(index_elements=table.primary_key, set_=replaced)
        return statement

    def in_disk_order(self, table: Table, condition: ColumnElement[bool]) -> ColumnElement[bool]:
        """The same condition, for a statement over many rows, which is quicker in this order than by key."""
        return self._backend.in_disk_order(table, condition)

    def patiently(self, work: Callable[[], Result]) -> Result:
        """Do work that is harmless to repeat, waiting out a restart of the server."""
        deadline = time.monotonic() + WAIT_FOR_RESTART
        while True:
            try:
                return work()
            except Outage:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.25)

    @contextmanager
    def lock(self, name: str, *, wait: float = WAIT_FOR_LOCK) -> Iterator[None]:
        """Exclude other processes, or raise `Busy`. The lock ends with its process, however that ends."""
        with ExitStack() as stack:
            with self._plain_errors():
                if not stack.enter_context(self._backend.lock(name, wait)):
                    raise Busy(f"Another process is working on {name}. Wait for it to end, or stop it.")
            yield

    def is_locked(self, name: str) -> bool:
        with self._plain_errors(), self._backend.lock(name, 0) as taken:
            return not taken

    def _check_version(self, create: bool) -> None:
        version = self._version()
        if version is None and not create:
            raise NoStore(f"There is no store at {self._backend.name}. Start with: truemark run SUITE")
        if (version or self._create_tables()) > VERSION:
            raise InputError(
                f"The store {self._backend.name} has format {version}, and this truemark reads up to "
                f"{VERSION}. It was left untouched: upgrade truemark to open it."
            )

    def _version(self) -> int | None:
        if not self._backend.may_exist():
            return None
        with self.read() as connection:
            exists = inspect(connection).has_table(store_version.name)
            return connection.scalar(select(store_version.c.version)) if exists else None

    def _create_tables(self) -> int:
        with self.lock("the store's tables", wait=WAIT_FOR_OTHER_WRITERS), self._plain_errors():
            if version := self._version():
                return version
            self._backend.prepare()
            with self.write() as connection:
                metadata.create_all(connection, checkfirst=False)
                connection.execute(store_version.insert().values(version=VERSION))
        return VERSION

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except (DBAPIError, OSError) as error:
            cause = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
            failure = Outage if self._backend.is_outage(error) else NotMeasured
            raise failure(f"The store {self._backend.name} failed: {cause}") from error


def _backend(url: URL) -> Backend:
    if url.drivername == "sqlite":
        return Sqlite(url)
    from truemark.store.postgres import Postgres

    return Postgres(url)
