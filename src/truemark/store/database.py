"""The database behind a store: its address, transactions and locks, and what is particular to SQLite."""

import hashlib
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any, Protocol, TypeVar

import filelock
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Dialect,
    Engine,
    Integer,
    Row,
    Select,
    Table,
    UpdateBase,
    create_engine,
    event,
    literal_column,
    make_url,
    select,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

from truemark.errors import InputError, NotMeasured

AnyRow = Row[*tuple[Any, ...]]
Result = TypeVar("Result")

ROWS_PER_FETCH = 500
# `is_locked` holds a lock for an instant, so taking one waits a little.
WAIT_FOR_LOCK = 0.5
WAIT_FOR_RESTART = 120.0
WAIT_FOR_OTHER_WRITERS = 60.0

_LOOKS_LIKE_A_URL = re.compile(r"^[\w+]{2,}:|://|password=")
_ADVICE = (
    "TRUEMARK_STORE must be a folder, sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE. "
    "In a password, write @ as %40."
)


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
    def __init__(self, location: str | Path | None) -> None:
        self.url = _store_url(location)
        self._backend = _backend(self.url)
        self.name = self._backend.name

    @property
    def location(self) -> str:
        """What opens it again, from any working folder. It may hold a password."""
        return self._backend.engine.url.render_as_string(hide_password=False)

    def may_exist(self) -> bool:
        """False where connecting would create it."""
        return self._backend.may_exist()

    def prepare(self) -> None:
        """Do what must come before the first transaction."""
        with self._plain_errors():
            self._backend.prepare()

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

    def stream(self, query: Select[*tuple[Any, ...]]) -> Iterator[AnyRow]:
        """The query's rows, fetched a few at a time."""
        with self.read() as connection:
            for rows in connection.execute(query.execution_options(yield_per=ROWS_PER_FETCH)).partitions():
                yield from rows

    def upsert(self, table: Table) -> UpdateBase:
        """An insert that replaces the row with the same primary key."""
        insert = self._backend.insert(table)
        replaced = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
        statement: UpdateBase = insert.on_conflict_do_update(index_elements=table.primary_key, set_=replaced)
        return statement

    def in_disk_order(self, table: Table, condition: ColumnElement[bool]) -> ColumnElement[bool]:
        """The same condition, for a statement over many rows, which is quicker in this order than by key."""
        return self._backend.in_disk_order(table, condition)

    def retry_on_outage(self, work: Callable[[], Result]) -> Result:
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

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except (DBAPIError, OSError) as error:
            cause = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
            failure = Outage if self._backend.is_outage(error) else NotMeasured
            raise failure(f"The store {self.name} failed: {cause}") from error


def execute_many(connection: Connection, statement: UpdateBase, rows: Sequence[Mapping[str, Any]]) -> None:
    """As `connection.execute`, which takes longer over each row's values than SQLite does over the row."""
    if not connection.dialect.positional:
        connection.execute(statement, rows)
        return
    sql, converters = _compiled(statement, connection.dialect, tuple(rows[0]))
    columns = []
    for name, convert in converters:
        values = map(itemgetter(name), rows)
        columns.append(map(convert, values) if convert else values)
    connection.exec_driver_sql(sql, list(zip(*columns, strict=True)))


@lru_cache(maxsize=16)
def _compiled(statement: UpdateBase, dialect: Dialect, keys: tuple[str, ...]) -> tuple[str, list[Any]]:
    """The SQL, and each of its parameters with the function that makes a value fit for the driver."""
    compiled = statement.compile(dialect=dialect, column_keys=keys)
    types = ((name, compiled.binds[name].type.dialect_impl(dialect)) for name in compiled.positiontup or ())
    return compiled.string, [(name, kind.bind_processor(dialect)) for name, kind in types]


def _backend(url: URL) -> Backend:
    if url.drivername == "sqlite":
        return Sqlite(url)
    from truemark.store.postgres import Postgres

    return Postgres(url)


class Sqlite:
    insert = staticmethod(sqlite.insert)

    def __init__(self, url: URL) -> None:
        self._file = Path(url.database or "").absolute()
        self.name = str(self._file)
        # Each connection has a cache of its own, so the one used last is used again.
        self.engine = create_engine(
            url.set(database=self.name), connect_args={"timeout": WAIT_FOR_OTHER_WRITERS}, pool_use_lifo=True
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
        connection.execute("PRAGMA page_size = 16384")  # for a new file: a trial takes a kB or more
        connection.execute("PRAGMA cache_size = -12000")  # kB: holds the index of 100,000 trials


def _store_url(location: str | Path | None) -> URL:
    """No message repeats the location, since it may hold a password."""
    text = str(location or os.environ.get("TRUEMARK_STORE") or ".truemark")
    if not _LOOKS_LIKE_A_URL.search(text):
        return URL.create("sqlite", database=str(Path(text, "store.db").expanduser()))
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise InputError(_ADVICE) from None
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    if url.get_backend_name() in ("postgres", "postgresql") and "@" not in f"{url.host}{url.database}":
        return url.set(drivername="postgresql")
    raise InputError(_ADVICE)
