"""Loading a user's `file.py:function`, and calling it so that whatever it does fails only that call."""

import asyncio
import hashlib
import inspect
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from copy import deepcopy
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from types import ModuleType
from typing import Any

from truemark.errors import did_you_mean
from truemark.records import Case, Columns, Failure

Function = Callable[..., Any]

_loading = threading.RLock()
_folders: set[Path] = set()


def locate(reference: str, folder: Path) -> tuple[Path, str]:
    """The file and the function's name that `file.py:function` stands for."""
    file, _, name = (part.strip() for part in reference.rpartition(":"))
    if not file.endswith(".py") or not name.isidentifier():
        raise ValueError(f"'{reference}' does not name a function. Write it as file.py:function.")
    path = (folder / file).resolve()
    if not path.is_file():
        raise ValueError(f"There is no file {file}. Its path starts from the suite's folder.")
    return path, name


def source_digest(reference: str, folder: Path) -> str:
    """Changes when the function's file does."""
    return hashlib.sha256(locate(reference, folder)[0].read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def load(reference: str, folder: Path, *parameters: str) -> Function:
    """The function, which must accept these parameters by position. Raises `ValueError` with the cause."""
    path, name = locate(reference, folder)
    module = _module(path)
    function: Function | None = getattr(module, name, None)
    if not callable(function):
        known = [key for key, value in vars(module).items() if callable(value)]
        raise ValueError(f"{path.name} has no function '{name}'.{did_you_mean(name, known)}")
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError:
        raise ValueError(f"{reference} must be callable as {name}({', '.join(parameters)}).") from None
    return function


def _module(path: Path) -> ModuleType:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise ValueError(f"{path.name} cannot be read: {error.strerror}.") from None
    name = f"{path.stem}_{hashlib.sha256(bytes(path) + source).hexdigest()[:12]}"
    with _loading:
        if name in sys.modules:
            return sys.modules[name]
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        _admit_siblings(path.parent)
        sys.path.insert(0, str(path.parent))
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[name]
            raise ValueError(f"{path.name} failed to load: {_describe(error)}") from None
        finally:
            sys.path.remove(str(path.parent))
        return module


def _admit_siblings(folder: Path) -> None:
    """Let files import their neighbours, even if another suite's folder had neighbours of the same name."""
    others = _folders - {folder}
    neighbours = {entry.stem for entry in folder.iterdir()} if others else set()
    for name, module in list(sys.modules.items()):
        top = name.partition(".")[0]
        if top in neighbours and (file := getattr(module, "__file__", None)):
            homes = {other / entry for other in others for entry in (top, f"{top}.py")}
            if homes & {Path(file), *Path(file).parents}:
                del sys.modules[name]
    if folder not in _folders:
        _folders.add(folder)
        # Last, for imports made inside functions: a user's email.py must not hide the standard library's.
        sys.path.append(str(folder))


def _describe(error: BaseException) -> str:
    """The exception, and the first line of the user's code that it passed through."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
    own = [frame for frame in frames if Path(frame.filename).parent in _folders]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}".removesuffix(": ") + place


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
            value = await asyncio.wrap_future(_threads.submit(_guarded, function, *arguments))
        if inspect.isawaitable(value):
            left = (deadline.when() or 0) - asyncio.get_running_loop().time()
            value = await _await(value, left, again=partial(function, *arguments))
    except TimeoutError:
        return Failure("timeout", f"The function did not return within {timeout:g} s.")
    return value


def _guarded(function: Function, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except BaseException as error:
        return Failure("crash", _describe(error))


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
    alone = _threads.submit(lambda: asyncio.run(_Job(again()).run()))
    return await asyncio.wait_for(asyncio.wrap_future(alone), timeout)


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
            return Failure("crash", _describe(error))


class _UserLoop:
    """An event loop in a daemon thread, replaced when a coroutine blocks it."""

    _current: "_UserLoop | None" = None
    _PING_SECONDS = 0.1

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(_threads)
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
