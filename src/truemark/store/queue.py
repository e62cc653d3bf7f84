"""The review queue: gate verdicts with the texts that they judged, and people's labels of them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Select, func, select, tuple_

from truemark.store.database import Database
from truemark.store.schema import queue

_FOR_A_PERSON = 0
_PRIORITY_OF_DECISION = {"REVIEW": 1, "REJECT": 2, "ACCEPT": 3}
_ORDER = (queue.c.priority, queue.c.id)
_WAITING = queue.c.hallucinated.is_(None)


@dataclass(frozen=True, slots=True)
class QueueItem:
    """`verdict` is the gate's, as JSON data. `hallucinated` is a person's label, if one was given."""

    query: str
    context: Any
    response: str
    verdict: Mapping[str, Any]
    hallucinated: bool | None = None
    note: str = ""
    received_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    id: int | None = None

    @property
    def priority(self) -> int:
        if self.verdict["next_action"] == "human_review":
            return _FOR_A_PERSON
        return _PRIORITY_OF_DECISION[self.verdict["decision"]]


@dataclass(frozen=True, slots=True)
class QueueSize:
    waiting: int
    for_a_person: int
    labelled: int


_FIELDS = [queue.c[name] for name in QueueItem.__slots__]


class Queue:
    """Items come in this order: those for human review, then REVIEW, REJECT and ACCEPT; oldest first."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, items: Iterable[QueueItem]) -> None:
        names = {*QueueItem.__slots__, "priority"} - {"id"}
        if rows := [{name: getattr(item, name) for name in names} for item in items]:
            with self._database.write() as connection:
                connection.execute(queue.insert(), rows)

    def label(self, item: QueueItem, *, hallucinated: bool, note: str = "") -> None:
        with self._database.write() as connection:
            connection.execute(
                queue.update().where(queue.c.id == item.id).values(hallucinated=hallucinated, note=note)
            )

    def prune(self, before: datetime, *, dry_run: bool = False) -> int:
        """Delete the items that came before this time and have no label, and count them."""
        old = _WAITING & (queue.c.received_at < before)
        with self._database.write() as connection:
            count: int = connection.execute(select(func.count()).where(old)).scalar_one()
            if not dry_run:
                connection.execute(queue.delete().where(old))
        return count

    def get(self, item_id: int) -> QueueItem | None:
        return next(self._read(select(*_FIELDS).where(queue.c.id == item_id)), None)

    def items(self, *, labelled: bool, skip: int = 0, most: int | None = None) -> Iterator[QueueItem]:
        query = select(*_FIELDS).where(~_WAITING if labelled else _WAITING)
        return self._read(query.order_by(*_ORDER).offset(skip).limit(most))

    def around(self, item: QueueItem) -> tuple[int | None, int | None]:
        """The ids of the item before this one, and of the next that waits for a label."""
        place, here = tuple_(*_ORDER), (item.priority, item.id)
        before = select(queue.c.id).where(place < here).order_by(*(column.desc() for column in _ORDER))
        after = select(queue.c.id).where(place > here, _WAITING).order_by(*_ORDER)
        with self._database.read() as connection:
            return connection.scalar(before.limit(1)), connection.scalar(after.limit(1))

    def size(self) -> QueueSize:
        count = func.count()
        for_a_person = _WAITING & (queue.c.priority == _FOR_A_PERSON)
        query = select(count.filter(_WAITING), count.filter(for_a_person), count.filter(~_WAITING))
        with self._database.read() as connection:
            return QueueSize(*connection.execute(query).one())

    def _read(self, query: Select[*tuple[Any, ...]]) -> Iterator[QueueItem]:
        with self._database.read() as connection:
            for row in connection.execute(query.execution_options(yield_per=100)):
                yield QueueItem(*row)
