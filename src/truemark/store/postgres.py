"""What is particular to a store in PostgreSQL."""

import hashlib
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import URL, ColumnElement, Connection, Engine, NullPool, Table, create_engine, func, select
from sqlalchemy.dialects import postgresql
from sqlalchemy.exc import DBAPIError, OperationalError

from truemark.errors import InputError, NotMeasured

CONNECTION_DEFAULTS = {"connect_timeout": "10", "client_encoding": "utf8"}
SECONDS_BETWEEN_TRIES = 0.05
# SQLSTATE classes: the connection failed, or the server is stopping or starting.
_OUTAGES = ("08", "57P")


class Postgres:
    insert = staticmethod(postgresql.insert)

    def __init__(self, url: URL) -> None:
        self.name = URL.create(
            "postgresql", url.username, None, url.host, url.port, url.database
        ).render_as_string()
        url = url.set(drivername="postgresql+psycopg", query={**CONNECTION_DEFAULTS, **url.query})
        try:
            self.engine = create_engine(url, pool_pre_ping=True)
        except ImportError:
            raise InputError("A PostgreSQL store needs truemark's `postgres` extra; install it.") from None
        self._lock_engine = create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT")
        self._held: set[_AdvisoryLock] = set()

    def may_exist(self) -> bool:
        return True

    def prepare(self) -> None:
        """The database is the user's to create."""

    def begin_read(self, connection: Connection) -> None:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    def begin_write(self, connection: Connection) -> None:
        for lock in list(self._held):
            lock.renew()
        connection.execute(select(func.pg_advisory_xact_lock(_key("writing"))))

    @contextmanager
    def lock(self, name: str, wait: float) -> Iterator[bool]:
        lock = _AdvisoryLock(self._lock_engine, name)
        try:
            if taken := lock.take(wait):
                self._held.add(lock)
            yield taken
        finally:
            self._held.discard(lock)
            lock.release()

    def in_disk_order(self, table: Table, condition: ColumnElement[bool]) -> ColumnElement[bool]:
        return condition  # the planner sees to it

    def is_outage(self, error: BaseException) -> bool:
        if not isinstance(error, OperationalError):
            return False
        state = getattr(error.orig, "sqlstate", None)
        return state is None or state.startswith(_OUTAGES)


class _AdvisoryLock:
    """A lock that lasts as long as its own connection, so a restart of the server ends it."""

    def __init__(self, engine: Engine, name: str) -> None:
        self._engine = engine
        self._name = name
        self._connection: Connection | None = None
        self._in_use = threading.Lock()

    def take(self, wait: float) -> bool:
        deadline = time.monotonic() + wait
        connection = self._engine.connect()
        while not connection.scalar(select(func.pg_try_advisory_lock(_key(self._name)))):
            if time.monotonic() >= deadline:
                connection.close()
                return False
            time.sleep(SECONDS_BETWEEN_TRIES)
        self._connection = connection
        return True

    def renew(self) -> None:
        with self._in_use:
            if self._connection is not None:
                with suppress(DBAPIError):
                    self._connection.execute(select(1))
                    return
                self.release()
            if not self.take(wait=1):
                raise NotMeasured(f"Another process took over {self._name} while the database was away.")

    def release(self) -> None:
        if self._connection is not None:
            # Closing alone would release it too, but not before this function returns.
            with suppress(DBAPIError):
                if not self._connection.invalidated:
                    self._connection.execute(select(func.pg_advisory_unlock_all()))
            self._connection.close()
            self._connection = None


def _key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"truemark {name}".encode()).digest()[:8], signed=True)
