"""Calling a user's function so that whatever it does fails only that call."""

import asyncio
import inspect
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from copy import deepcopy
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from truemark.records import Case, Columns, Failure
from truemark.usercode.loading import Function, describe

Result = TypeVar("Result")

# Set once we have stopped waiting for some function, which may still be at work.
left_running = threading.Event()


def columns_of(case: Case) -> Columns:
    """A copy of the case's columns that the user's function is free to change."""
    columns = Columns({key: deepcopy(value) for key, value in case.columns.items()})
    if case.messages:
        columns["messages"] = [{"role": turn.role, "content": turn.content} for turn in case.messages]
    if case.audio:
        columns["audio"] = str(case.audio)
    return columns


async def call(function: Function, *arguments: Any, timeout: float) -> Any:
    """What the function returns, or a `crash` or `timeout` Failure. It may be sync or async."""
    try:
        async with asyncio.timeout(timeout) as deadline:
            value = await in_thread(_guarded, function, *arguments)
        if inspect.isawaitable(value):
            left = (deadline.when() or 0) - asyncio.get_running_loop().time()
            value = await _await(value, left, again=partial(function, *arguments))
    except TimeoutError:
        left_running.set()
        return Failure("timeout", f"The function did not return within {timeout:g} s.")
    except asyncio.CancelledError:
        left_running.set()
        raise
    return value


def in_thread(function: Callable[..., Result], *arguments: Any) -> "asyncio.Future[Result]":
    """Start at once, however many others are at work, on a thread that cannot keep the process alive."""
    return asyncio.wrap_future(_threads.submit(function, *arguments))


def _guarded(function: Function, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except BaseException as error:
        return Failure("crash", describe(error))


async def _await(awaitable: Awaitable[Any], timeout: float, again: Callable[[], Awaitable[Any]]) -> Any:
    """Await on the loop that user code shares, since a module's async client works on one loop only.

    A coroutine that blocks holds up the others there. Those get a second go, each on a loop of its own.
    """
    shared = _UserLoop.shared()
    job = _Job(awaitable)
    try:
        return await asyncio.wait_for(shared.run(job), timeout)
    except TimeoutError:
        blocker = await shared.blocker()
        began_in_time = job.waited is not None and job.waited < timeout / 10
        if began_in_time and blocker in (None, job.task):
            raise
    return await asyncio.wait_for(in_thread(_run_alone, again), timeout)


def _run_alone(start: Callable[[], Awaitable[Any]]) -> Any:
    with closing(_new_loop()) as loop:
        return loop.run_until_complete(_Job(start()).run())


def _new_loop() -> asyncio.AbstractEventLoop:
    """A loop on which a stuck `asyncio.to_thread` cannot keep the process from exiting."""
    loop = asyncio.new_event_loop()
    loop.set_default_executor(_threads)
    return loop


class _Job:
    """A user's coroutine, and how long it had to wait before it began."""

    def __init__(self, awaitable: Awaitable[Any]) -> None:
        self._awaitable = awaitable
        self._created = time.monotonic()
        self.waited: float | None = None
        self.task: asyncio.Task[Any] | None = None

    async def run(self) -> Any:
        self.waited, self.task = time.monotonic() - self._created, asyncio.current_task()
        try:
            return await self._awaitable
        except BaseException as error:
            return Failure("crash", describe(error))


class _UserLoop:
    """An event loop in a daemon thread, replaced when a coroutine blocks it."""

    _current: "_UserLoop | None" = None
    _PING_SECONDS = 0.1

    def __init__(self) -> None:
        self._loop = _new_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    @classmethod
    def shared(cls) -> "_UserLoop":
        cls._current = cls._current or cls()
        return cls._current

    def run(self, job: _Job) -> "asyncio.Future[Any]":
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(job.run(), self._loop))

    async def blocker(self) -> "asyncio.Task[Any] | None":
        """The task that keeps this loop from turning, if one does."""
        suspect = asyncio.current_task(self._loop)
        if suspect is None:
            return None
        await asyncio.sleep(self._PING_SECONDS)
        if asyncio.current_task(self._loop) is suspect and _UserLoop._current is self:
            _UserLoop._current = None
        return suspect


class _DaemonThreads(ThreadPoolExecutor):
    """Reused threads that, unlike the standard pool's, cannot keep the process from exiting."""

    def __init__(self) -> None:
        super().__init__()
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = SimpleQueue()
        self._idle = threading.Semaphore(0)

    def submit(self, function: Function, /, *arguments: Any, **keywords: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self._jobs.put((future, partial(function, *arguments, **keywords)))
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._work, daemon=True).start()
        return future

    def _work(self) -> None:
        while True:
            future, job = self._jobs.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except BaseException as error:
                    future.set_exception(error)
            self._idle.release()


_threads = _DaemonThreads()
