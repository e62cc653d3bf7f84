"""Storing trials as they finish."""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

from truemark.records import Trial
from truemark.store import Store

GATHER_SECONDS = 0.03


class Recorder:
    """Writes in batches, on another thread, so that a busy database spends no trial's deadline.

    While a batch is being written, a worker that brings a trial waits. That bounds what a crash can lose, and
    the memory that a slow database can cost. What has finished is stored on the way out, whatever the way.
    """

    def __init__(self, store: Store, write: Callable[[Sequence[Trial]], None]) -> None:
        self._store = store
        self._write_batch = write
        self._waiting: list[Trial] = []
        self._due = 0.0
        self._writer: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._written()

    async def add(self, trial: Trial) -> None:
        self._waiting.append(trial)
        if self._writer is None:
            self._due = time.monotonic() + GATHER_SECONDS
            self._writer = asyncio.create_task(self._write())
        elif time.monotonic() >= self._due:
            await self._written()

    async def _written(self) -> None:
        if self._writer is not None:
            await asyncio.shield(self._writer)

    async def _write(self) -> None:
        await asyncio.sleep(self._due - time.monotonic())
        while self._waiting:
            batch, self._waiting = self._waiting, []
            await asyncio.to_thread(self._store.database.retry_on_outage, partial(self._write_batch, batch))
        # After a failed write this line is not reached, so every later `add` raises that error.
        self._writer = None
