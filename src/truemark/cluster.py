"""A Dask cluster as an ordinary executor, with clear errors when it is missing, mismatched or lost."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import version
from typing import Any, Self, TypeVar

from truemark.errors import InputError, NotMeasured

Result = TypeVar("Result")

WAIT_FOR_SCHEDULER = 5
WAIT_FOR_FIRST_WORKER = 10
WAIT_FOR_LOST_WORKERS = 60


class KillsWorkers(NotMeasured):
    """Dask gave up on a task, because each worker that took it died."""


class Cluster(Executor):
    """Dask schedules the tasks, and runs a lost worker's tasks again elsewhere."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._client = _connect(address)
        self._closed = threading.Event()
        self._unfinished: set[Future[Any]] = set()
        self._loss: str | None = None

    def __enter__(self) -> Self:
        try:
            self._check_workers()
        except BaseException:
            self.shutdown()
            raise
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closed.set()
        # Closing can fail while Dask tries to reconnect, and must not hide why the work ended.
        with suppress(Exception):
            self._client.close(timeout=WAIT_FOR_SCHEDULER)

    @property
    def threads(self) -> dict[str, int]:
        """How many tasks each worker runs at once, by its address."""
        return dict(self._client.nthreads())

    def on_every_worker(
        self, function: Callable[..., Result], *arguments: Any
    ) -> dict[str, Result | Exception]:
        return dict(self._client.run(function, *arguments, on_error="return"))

    def submit(self, function: Callable[..., Result], /, *arguments: Any, **keywords: Any) -> Future[Result]:
        return self.submit_near(None, function, *arguments, **keywords)

    def submit_near(
        self, worker: str | None, function: Callable[..., Result], /, *arguments: Any, **keywords: Any
    ) -> Future[Result]:
        """Run it on this worker while that lives, or on any if it is None."""
        if self._loss or self._client.status != "running":
            raise NotMeasured(self._loss or self._scheduler_lost())
        place = {"workers": [worker], "allow_other_workers": True} if worker else {}
        # Without `pure=False`, Dask would merge the repeats of a case into one call.
        executor = self._client.get_executor(pure=False, **place)
        task = executor.submit(_Task(_own_version(), function, arguments, keywords))
        result: Future[Result] = Future()
        result.set_running_or_notify_cancel()
        self._unfinished.add(result)
        # A callback that held its own task would keep every result until the next garbage collection.
        task.add_done_callback(partial(self._settle, result))
        return result

    def _settle(self, result: Future[Result], task: Future[Result]) -> None:
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        if not self._claim(result):
            return
        try:
            result.set_result(task.result())
        except KilledWorker as error:
            result.set_exception(KillsWorkers(f"It killed {error.allowed_failures + 1} workers in a row."))
        except (CancelledError, CommClosedError):
            result.set_exception(NotMeasured(self._scheduler_lost()))
        except Exception as error:
            result.set_exception(error)

    def _claim(self, result: Future[Any]) -> bool:
        """True for the one thread that may settle it."""
        try:
            self._unfinished.remove(result)
        except KeyError:
            return False
        return True

    def _check_workers(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=WAIT_FOR_FIRST_WORKER)
        except TimeoutError:
            advice = f"Start one with: dask worker {self._address}"
            raise InputError(f"The scheduler at {self._address} has no workers. {advice}") from None
        versions = self.on_every_worker(version, "truemark")
        if others := {worker: found for worker, found in versions.items() if found != _own_version()}:
            raise InputError(
                *(_mismatch(f"The worker {w}", found, _own_version()) for w, found in others.items())
            )

    def _watch(self) -> None:
        """Fail the unfinished tasks when the scheduler or all workers are lost. Dask would wait for ever."""
        last_seen = time.monotonic()
        while not self._loss and not self._closed.wait(1):
            try:
                last_seen = time.monotonic() if self.threads else last_seen
            except Exception:
                self._loss = self._scheduler_lost()
            if time.monotonic() - last_seen > WAIT_FOR_LOST_WORKERS:
                self._loss = (
                    f"The scheduler at {self._address} has had no workers for {WAIT_FOR_LOST_WORKERS} s."
                )
        for result in list(self._unfinished):
            if self._loss and self._claim(result):
                result.set_exception(NotMeasured(self._loss))

    def _scheduler_lost(self) -> str:
        return f"The connection to the scheduler at {self._address} was lost."


class _Task:
    """A call whose arguments Dask does not search for futures, and that a late-joining worker checks."""

    def __init__(
        self, wanted: str, function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> None:
        self.__name__ = "truemark"
        self._parts = wanted, function, arguments, keywords

    def __call__(self) -> Any:
        wanted, function, arguments, keywords = self._parts
        if _own_version() != wanted:
            raise NotMeasured(_mismatch("A worker", _own_version(), wanted))
        return function(*arguments, **keywords)


def _connect(address: str) -> Any:
    try:
        import dask.config
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs truemark's `cluster` extra; install it.") from None
    # Dask logs a traceback for each fault that is reported here in a sentence.
    for logger in ("distributed", "distributed.client", "tornado.application"):
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    try:
        # Dask would keep the last thousand messages for debugging, each with its chunk of rows.
        with dask.config.set({"distributed.admin.low-level-log-length": 0}):
            return Client(address, timeout=WAIT_FOR_SCHEDULER, set_as_default=False)
    except (OSError, ValueError, TypeError):
        advice = "Start one with `dask scheduler`, and give its address, as in tcp://HOST:8786."
        raise InputError(f"No Dask scheduler answers at {address}. {advice}") from None


@cache
def _own_version() -> str:
    return version("truemark")


def _mismatch(who: str, found: object, wanted: str) -> str:
    has = f"truemark {found}" if isinstance(found, str) else "no truemark"
    return f"{who} has {has}, and this process has version {wanted}. Install the same version everywhere."
