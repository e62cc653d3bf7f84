"""Map a function over a stream of jobs on many cores, in order and with flat memory."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from itertools import islice
from typing import TypeVar

from truemark.errors import NotMeasured

Job = TypeVar("Job")
Result = TypeVar("Result")

JOBS_BEFORE_POOL = 2  # a small file is done before a pool would have started
JOBS_PER_WORKER = 3


def ordered_map(
    function: Callable[[Job], Result], jobs: Iterable[Job], executor: Executor, ahead: int
) -> Iterator[Result]:
    """Results in the order of the jobs. At most `ahead` jobs are drawn before their results are taken."""
    pending: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            pending.append(executor.submit(function, job))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def map_on_cores(
    function: Callable[[Job], Result], jobs: Iterable[Job], workers: int | None = None
) -> Iterator[Result]:
    """`ordered_map` on this machine, by default with a process for each core."""
    workers, remaining = workers or usable_cores(), iter(jobs)
    yield from map(function, islice(remaining, JOBS_BEFORE_POOL if workers > 1 else None))
    try:
        with ProcessPoolExecutor(workers, initializer=_follow_parent) as pool:
            yield from ordered_map(function, remaining, pool, workers * JOBS_PER_WORKER)
    except BrokenExecutor:
        raise NotMeasured("A worker process died, perhaps for lack of memory. Try fewer --workers.") from None


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""

    def exit_with(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=exit_with, args=[multiprocessing.parent_process()], daemon=True).start()
