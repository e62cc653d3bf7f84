"""The two bounded queues behind the routes: work for the gate, and verdicts for the store."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from aiohttp import web

from truemark.errors import NotMeasured
from truemark.gate import Gate
from truemark.gate.guard import Judged
from truemark.web.hosting import log
from truemark.web.service.metrics import Metrics
from truemark.web.service.process import GateProcess, do, threads_for

MAX_WAITING = 256  # requests, unless --queue says otherwise
MAX_WAITING_BYTES = 256 * 2**20
MAX_UNWRITTEN = 10_000  # verdicts
MAX_UNWRITTEN_BYTES = 128 * 2**20
SECONDS_TO_RETRY = 5
SECONDS_TO_CATCH_UP = 15  # for each queue, at a stop

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Judging:
    """Hands jobs to the gate, off the event loop. A plain `Gate` works on threads of this process."""

    def __init__(self, gate: Gate | GateProcess, metrics: Metrics, *, record: bool, queue: int) -> None:
        self.metrics = metrics
        if isinstance(gate, Gate):
            self.settings, self._do = None, partial(do, gate)
            self._threads = ThreadPoolExecutor(threads_for(has_judge=bool(gate.second_opinions)))
        else:
            self.settings, self._do = gate.settings, partial(gate.do)
            self._threads = ThreadPoolExecutor(gate.threads)
        self._recorder = _Recorder(metrics) if record else None
        self._places, self._bytes = queue, 0
        self._behind: set[asyncio.Task[None]] = set()

    async def lifetime(self, _app: web.Application) -> AsyncIterator[None]:
        if self._recorder:
            self._recorder.start()
        yield
        if self._behind and (left := (await asyncio.wait(self._behind, timeout=SECONDS_TO_CATCH_UP))[1]):
            log.warning("Stopped with %s answers still to judge.", len(left))
            for task in left:
                task.cancel()
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._recorder:
            await asyncio.to_thread(self._recorder.stop)

    @contextmanager
    def place(self, size: int) -> Iterator[None]:
        """A place in the queue for a request of so many bytes, or else a 503."""
        if not self._places or self._bytes + size > MAX_WAITING_BYTES:
            raise web.HTTPServiceUnavailable(
                text="The gate has too many requests waiting. Try again shortly.",
                headers={"Retry-After": str(SECONDS_TO_RETRY)},
            )
        self._places, self._bytes = self._places - 1, self._bytes + size
        try:
            yield
        finally:
            self._places, self._bytes = self._places + 1, self._bytes - size

    def submit(
        self,
        job: Callable[Concatenate[Gate, Arguments], Result],
        *arguments: Arguments.args,
        **_: Arguments.kwargs,
    ) -> Future[Result]:
        return self._threads.submit(self._do, job, *arguments)

    async def run(
        self,
        job: Callable[Concatenate[Gate, Arguments], Result],
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Result:
        """A job that is cancelled before its turn is never done."""
        return await asyncio.wrap_future(self.submit(job, *arguments, **named))

    def after(self, future: Future[Any], job: Callable[..., None], *arguments: Any) -> None:
        """Do a job once another has ended, however that ends."""

        def follow(_ended: Future[Any]) -> None:
            with suppress(RuntimeError):  # the service has stopped
                self.submit(job, *arguments)

        future.add_done_callback(follow)

    def behind(self, work: Coroutine[Any, Any, None]) -> None:
        """Run a coroutine that no caller waits for."""
        task = asyncio.create_task(work)
        self._behind.add(task)
        task.add_done_callback(self._behind.discard)

    def report(self, judged: Sequence[Judged], size: int, seconds: float) -> None:
        """Count a request's verdicts, and have them recorded."""
        if judged:
            self.metrics.answered([each.verdict for each in judged], seconds)
            if self._recorder:
                self._recorder.add(judged, size)


class _Recorder:
    """Writes verdicts to the review queue, on a thread. Without one, the service loads no database code."""

    def __init__(self, metrics: Metrics) -> None:
        from truemark.web.handover import ReviewQueue

        self._store = ReviewQueue()
        self._metrics = metrics
        self._changed = threading.Condition()
        self._waiting: list[Judged] = []
        self._count = self._bytes = 0  # of those that wait or are being written
        self._is_stopping = False
        # A locked store must not keep the process from ending.
        self._writer = threading.Thread(target=self._write, daemon=True)

    def start(self) -> None:
        self._writer.start()

    def add(self, judged: Sequence[Judged], size: int) -> None:
        with self._changed:
            if self._count + len(judged) > MAX_UNWRITTEN or self._bytes + size > MAX_UNWRITTEN_BYTES:
                self._metrics.add("unrecorded", len(judged))
                return
            self._waiting += judged
            self._count, self._bytes = self._count + len(judged), self._bytes + size
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._is_stopping = True
            self._changed.notify()
        self._writer.join(SECONDS_TO_CATCH_UP)
        if self._count:
            log.error("Stopped with %s verdicts still to record: the store is busy.", self._count)

    def _write(self) -> None:
        with self._store:
            while True:
                with self._changed:
                    self._changed.wait_for(lambda: self._waiting or self._is_stopping)
                    batch, size, self._waiting = self._waiting, self._bytes, []
                if not batch:
                    return
                is_written = self._store_all(batch)
                with self._changed:
                    self._metrics.add("unrecorded", 0 if is_written else len(batch))
                    self._count, self._bytes = self._count - len(batch), self._bytes - size

    def _store_all(self, batch: list[Judged]) -> bool:
        try:
            self._store.add_all(batch)
        except Exception as error:  # another's message may quote the texts
            cause = error if isinstance(error, NotMeasured) else type(error).__name__
            log.error("Verdicts were not recorded. %s", cause)
            return False
        return True
