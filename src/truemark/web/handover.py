"""Handing verdicts to people, through the queue that `truemark view` shows."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

from truemark.gate import Verdict
from truemark.store import Store
from truemark.store.queue import Queue, QueueItem


class ReviewQueue:
    """A `hand_over` for `Gate.guard`. `store` is a database URL or a folder, as for `Store`."""

    def __init__(self, store: str | Path | None = None) -> None:
        self._database = Store(store).database

    def __call__(self, query: str | None, context: object, response: str | None, verdict: Verdict) -> None:
        self.add_all([(query, context, response, verdict)])

    def add_all(self, judged: Iterable[tuple[str | None, object, str | None, Verdict]]) -> None:
        Queue(self._database).add(
            QueueItem(query or "", context, response or "", verdict.to_dict())
            for query, context, response, verdict in judged
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._database.close()
