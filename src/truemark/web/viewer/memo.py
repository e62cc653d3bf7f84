"""Keeping figures that take long to work out, and working them out while pages go on being served."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Generic, TypeVar

PATIENCE_SECONDS = 0.1

Value = TypeVar("Value")


@dataclass(frozen=True)
class Latest(Generic[Value]):
    """What is known so far. Unless it is current, `value` is an earlier one or None."""

    value: Value | None
    is_current: bool


@dataclass
class _Work(Generic[Value]):
    version: Hashable
    future: Future[Value]
    earlier: Value | None
    awaited_until: float


class Memo(Generic[Value]):
    """A value for each of the `most` keys that were last asked for, made again when its version changes."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._work: OrderedDict[Hashable, _Work[Value]] = OrderedDict()
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(2)

    def get(
        self, key: Hashable, version: Hashable, make: Callable[[], Value], *, patient: bool
    ) -> Latest[Value]:
        """A patient caller waits for this version. Any other waits a moment, and then takes what there is."""
        with self._lock:
            work = self._work.pop(key, None)
            if work is None or (work.version != version and (patient or work.future.done())):
                deadline = time.monotonic() + PATIENCE_SECONDS
                work = _Work(version, self._threads.submit(make), _best(work) if work else None, deadline)
            self._work[key] = work
            if len(self._work) > self._most:
                self._work.popitem(last=False)
        wait([work.future], None if patient else max(0, work.awaited_until - time.monotonic()))
        if not work.future.done():
            return Latest(work.earlier, is_current=False)
        if work.future.exception():
            work.version = object()  # the next caller tries again
        return Latest(work.future.result(), is_current=work.version == version)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)


def _best(work: _Work[Value]) -> Value | None:
    return work.future.result() if work.future.done() and not work.future.exception() else work.earlier
