"""Reading a run a page at a time, however many trials it has and however long its replies are."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import func, select, tuple_

from truemark.records import State, Trial
from truemark.store.database import Database
from truemark.store.filters import SAME_CASE, Conditions, Filter
from truemark.store.plans import Run
from truemark.store.schema.runs import cases, trials
from truemark.store.trials import trial_from_row

GLIMPSE_LENGTH = 280
WORST_FIRST: tuple[State, ...] = ("failed", "ungraded", "error", "passed")


class TrialKey(NamedTuple):
    case: str
    target: str
    repeat: int


@dataclass(frozen=True, slots=True)
class Glimpse:
    """The first of `count` repeats that ended in one state. `reply` is the start of `length` characters."""

    key: TrialKey
    state: State
    count: int
    reply: str
    length: int
    error_kind: str | None
    error_message: str | None
    grades: Mapping[str, Mapping[str, Any]]


class Browsing:
    def __init__(self, database: Database, run: Run, wanted: Filter | None = None) -> None:
        self._database = database
        self._run = run
        is_sqlite = database.url.get_backend_name() == "sqlite"
        wanted = wanted or Filter()
        columns = self._column_names() if wanted.q else []
        self._wanted = Conditions(run, wanted, columns, like_ignores_case=is_sqlite)

    def case_ids(self, skip: int, most: int) -> list[str]:
        query = select(cases.c.id).where(self._wanted.on_cases()).order_by(cases.c.position)
        with self._database.read() as connection:
            return list(connection.scalars(query.offset(skip).limit(most)))

    def glimpses(self, case_ids: Collection[str]) -> list[Glimpse]:
        """One for each case, target and state, whatever the filter."""
        of_run = trials.c.run_id == self._run.id
        alike = (trials.c.case_id, trials.c.target, trials.c.state)
        groups = select(*alike, func.min(trials.c.repeat).label("repeat"), func.count().label("trials"))
        firsts = groups.where(of_run, trials.c.case_id.in_(case_ids)).group_by(*alike).subquery()
        key = [firsts.c.case_id, firsts.c.target, firsts.c.repeat]
        reply = (func.substr(trials.c.reply, 1, GLIMPSE_LENGTH), func.length(trials.c.reply))
        why = (trials.c.error_kind, trials.c.error_message, trials.c.grades)
        query = select(*key, firsts.c.state, firsts.c.trials, *reply, *why)
        query = query.where(
            of_run, trials.c.case_id.in_(case_ids), *(trials.c[column.name] == column for column in key)
        )
        with self._database.read() as connection:
            rows = connection.execute(query)
            return [Glimpse(TrialKey(case, target, repeat), *rest) for case, target, repeat, *rest in rows]

    def trial(self, key: TrialKey) -> Trial | None:
        query = select(trials).where(trials.c.run_id == self._run.id, trials.c.case_id == key.case)
        query = query.where(trials.c.target == key.target, trials.c.repeat == key.repeat)
        with self._database.read() as connection:
            row = connection.execute(query).first()
        return trial_from_row(row) if row else None

    def beside(self, key: TrialKey | None, *, forward: bool) -> TrialKey | None:
        """The nearest trial after or before this one that the filter lets through; without one, the first."""
        order = (cases.c.position, trials.c.target, trials.c.repeat)
        query = select(cases.c.id, *order[1:]).join(trials, SAME_CASE).where(self._wanted.on_trials())
        query = query.order_by(*(column.asc() if forward else column.desc() for column in order))
        with self._database.read() as connection:
            if key:
                here = select(cases.c.position).where(cases.c.run_id == self._run.id, cases.c.id == key.case)
                position = connection.scalar(here)
                place, start = tuple_(*order), (position, key.target, key.repeat)
                # The plain bound on the position is the one that an index can use.
                ahead = (cases.c.position >= position) & (place > start)
                behind = (cases.c.position <= position) & (place < start)
                query = query.where(ahead if forward else behind)
            row = connection.execute(query.limit(1)).first()
        return TrialKey(*row) if row else None

    def _column_names(self) -> list[str]:
        first = select(cases.c.cells).where(cases.c.run_id == self._run.id).order_by(cases.c.position)
        with self._database.read() as connection:
            return list(connection.scalar(first.limit(1)) or ())
