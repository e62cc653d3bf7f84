"""People's labels. They are stored beside grades and never replace one."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import select

from truemark.store.database import Database
from truemark.store.plans import Run
from truemark.store.schema.runs import labels


@dataclass(frozen=True, slots=True)
class Label:
    """What a person says that a check should decide about a trial's reply.

    It holds the right decision, not "the grade was wrong", so it stays true after a regrade.
    """

    case: str
    target: str
    repeat: int
    check: str
    passes: bool
    note: str = ""


_FIELDS = ("case_id", "target", "repeat", "check_name", "passes", "note")


class Labels:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, run: Run, given: Iterable[Label]) -> None:
        shared = {"run_id": run.id, "made_at": datetime.now(UTC)}
        with self._database.write() as connection:
            for label in given:
                values = (label.case, label.target, label.repeat, label.check, label.passes, label.note)
                connection.execute(labels.insert(), shared | dict(zip(_FIELDS, values, strict=True)))

    def of(self, run: Run) -> list[Label]:
        """The latest label for each trial and check."""
        query = select(*(labels.c[name] for name in _FIELDS)).where(labels.c.run_id == run.id)
        with self._database.read() as connection:
            latest = {row[:4]: Label(*row) for row in connection.execute(query.order_by(labels.c.id))}
        return list(latest.values())
