"""Stored runs and their cases."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import lru_cache
from itertools import count, islice
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import Connection, Text, bindparam, func, select, type_coerce

from truemark.errors import InputError
from truemark.records import Case, Columns, Message
from truemark.store.database import AnyRow, Database, execute_many
from truemark.store.plans import CaseOutline, Plan, PlannedCase
from truemark.store.schema import boards, cases, labels, runs, summaries, trials

CASES_PER_WRITE = 500


@dataclass(frozen=True, slots=True)
class Run:
    """`stopped` holds the kind of refusal for which we stopped calling a target; `halted`, why all stopped.

    `finished_at` is when calling last ended, and is None while it goes on or after the process was killed.
    """

    id: str
    suite: str
    path: str
    plan: Plan
    started_at: datetime
    only: tuple[str, ...] = ()
    finished_at: datetime | None = None
    stopped: Mapping[str, str] = field(default_factory=dict)
    halted: str | None = None
    revision: int = 0
    suite_id: str | None = None

    @property
    def owner(self) -> str:
        """The suite file that it counts for: the one that made it, unless it was handed over."""
        return os.path.realpath(self.suite_id or self.path)  # A link may stand where a folder was.

    @property
    def is_preview(self) -> bool:
        return bool(self.only)


_RUN_FIELDS = tuple(item.name for item in fields(Run))
_REVISE = runs.update().where(runs.c.id == bindparam("run")).values(revision=runs.c.revision + 1)


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, run: Run, planned: Iterable[PlannedCase]) -> None:
        row = {name: getattr(run, name) for name in _RUN_FIELDS} | {"spent": 0}
        with self._database.write() as connection:
            connection.execute(runs.insert(), row)
            _add_cases(connection, run, planned)

    def update(self, run: Run, **changes: Any) -> Run:
        with self._database.write() as connection:
            revise(connection, run.id, **changes)
        return self.get(run.id)

    def hand_over(self, suite: str, owner: str, heir: str) -> int:
        """Make one suite file's runs, and its boards, another's. Returns how many runs those are."""
        owned = runs.c.id.in_([run.id for run in self.all(suite) if run.owner == owner])
        published = (boards.c.suite == suite, boards.c.suite_id == owner)
        with self._database.write() as connection:
            connection.execute(boards.update().where(*published).values(suite_id=heir))
            return connection.execute(runs.update().where(owned).values(suite_id=heir)).rowcount

    def spent(self, run: Run) -> float:
        """US dollars for every call made for this run, by any command."""
        with self._database.read() as connection:
            return _spent(connection, run.id)

    def add_spent(self, run: Run, dollars: float) -> bool:
        """False if the run is not stored yet."""
        with self._database.write() as connection:
            total = _spent(connection, run.id) + dollars
            update = runs.update().where(runs.c.id == run.id).values(spent=total)
            return bool(connection.execute(update).rowcount)

    def all(self, suite: str | None = None) -> list[Run]:
        """Every run, or those of one suite, newest first."""
        query = select(*runs.c[_RUN_FIELDS]).order_by(runs.c.started_at.desc())
        with self._database.read() as connection:
            rows = connection.execute(query if suite is None else query.where(runs.c.suite == suite))
            return [_run(row) for row in rows]

    def get(self, run_id: str | None = None) -> Run:
        """The run whose id is or starts with `run_id`; without one, the latest."""
        query = select(*runs.c[_RUN_FIELDS]).where(runs.c.id.startswith(run_id or "", autoescape=True))
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(runs.c.started_at.desc()).limit(2)).all()
        if not rows and not run_id:
            raise InputError("There are no runs yet. Start one with: truemark run SUITE")
        if not rows:
            raise InputError(f"There is no run '{run_id}'. List them with: truemark runs")
        if run_id and len(rows) > 1:
            raise InputError(f"Several runs start with '{run_id}'. Give more of the id; see: truemark runs")
        return _run(rows[0])

    def cases(self, run: Run, ids: Collection[str] | None = None) -> Iterator[PlannedCase]:
        """A run's cases, or only those with these ids, in the suite's order."""
        columns = cases.c[
            "id", "cells", "tags", "repeats", "messages", "audio", "slices", "checks", "answer_key"
        ]
        query = select(*columns).where(cases.c.run_id == run.id)
        query = query if ids is None else query.where(cases.c.id.in_(ids))
        for row in self._database.stream(query.order_by(cases.c.position)):
            case_id, cells, tags, repeats, messages, audio, slices, checks, answer_key = row
            has_parts = bool(messages) and messages[-1].pop("is_input", False)
            turns = list(map(Message.from_json, messages))
            parts = turns.pop().parts if has_parts else ()
            path = Path(audio) if audio else None
            case = Case(case_id, Columns(cells), tuple(tags), repeats, tuple(turns), path, parts=parts)
            yield PlannedCase(case, tuple(slices), tuple(checks), answer_key)

    def outline(self, run: Run) -> Iterator[CaseOutline]:
        lists = (type_coerce(column, Text) for column in cases.c["slices", "checks"])
        query = select(cases.c.id, cases.c.repeats, *lists, cases.c.answer_key).order_by(cases.c.position)
        for case_id, repeats, slices, checks, key in self._database.stream(query.filter_by(run_id=run.id)):
            yield CaseOutline(case_id, repeats, _names(slices), _names(checks), key)

    def case_ids_at(self, run: Run, positions: Collection[int]) -> list[str]:
        query = select(cases.c.id).where(cases.c.run_id == run.id, cases.c.position.in_(positions))
        with self._database.read() as connection:
            return list(connection.scalars(query))

    def cases_by_check(self, run: Run) -> Counter[str]:
        """How many cases each check applies to."""
        query = select(cases.c.checks, func.count()).where(cases.c.run_id == run.id)
        counts: Counter[str] = Counter()
        with self._database.read() as connection:
            for checks, number in connection.execute(query.group_by(cases.c.checks)):
                counts.update(dict.fromkeys(checks, number))
        return counts

    def delete_unlabelled(self, run: Run, *, dry_run: bool) -> int | None:
        """Delete a run and count its trials. Returns None, deleting nothing, if it has labels."""
        with self._database.write() as connection:
            if connection.scalar(select(func.count()).where(labels.c.run_id == run.id)):
                return None
            number = connection.scalar(select(func.count()).where(trials.c.run_id == run.id))
            if not dry_run:
                connection.execute(runs.delete().where(runs.c.id == run.id))
            return number

    def claim(self, run: Run) -> AbstractContextManager[None]:
        """Be the only process that writes this run's trials."""
        return self._database.lock(lock_name(run.id))

    def is_running(self, run: Run) -> bool:
        return run.finished_at is None and self._database.is_locked(lock_name(run.id))

    def kept_summary(self, run: Run, stamp: str) -> Any | None:
        query = select(summaries.c.summary).where(summaries.c.run_id == run.id, summaries.c.stamp == stamp)
        with self._database.read() as connection:
            return connection.scalar(query)

    def keep_summary(self, run: Run, stamp: str, summary: object) -> None:
        with self._database.write() as connection:
            row = {"run_id": run.id, "stamp": stamp, "summary": summary}
            connection.execute(self._database.upsert(summaries), row)


@lru_cache(maxsize=1024)  # Most cases share theirs.
def _names(listed: str) -> tuple[str, ...]:
    return tuple(orjson.loads(listed))


def _spent(connection: Connection, run_id: str) -> float:
    if (spent := connection.scalar(select(runs.c.spent).where(runs.c.id == run_id))) is not None:
        return float(spent)
    rows = connection.execute(select(trials.c.cost, trials.c.judge_usage).where(trials.c.run_id == run_id))
    return float(sum((cost or 0) + sum(usage["cost"] or 0 for usage in judged) for cost, judged in rows))


def lock_name(run_id: str) -> str:
    return f"run {run_id}"


def revise(connection: Connection, run_id: str, **changes: Any) -> None:
    """Note that a run has changed. Every transaction that writes to a run calls this."""
    connection.execute(_REVISE, {"run": run_id, **changes})


def _add_cases(connection: Connection, run: Run, planned: Iterable[PlannedCase]) -> None:
    insert, positions = cases.insert(), count()
    for batch in _batches(planned):
        rows = [row | {"run_id": run.id, "position": next(positions)} for row in _case_rows(run, batch)]
        execute_many(connection, insert, rows)


def replan_cases(connection: Connection, run: Run, planned: Iterable[PlannedCase], *, texts: bool) -> None:
    """Change how the stored cases are graded and sliced, and perhaps their `texts`. Their order stays."""
    update = cases.update().where(cases.c.run_id == bindparam("run"), cases.c.id == bindparam("case"))
    for batch in _batches(planned):
        rows = _case_rows(run, batch) if texts else list(map(_grading, batch))
        for row in rows:
            row.update(run=run.id, case=row.pop("id"))
        execute_many(connection, update, rows)


def _batches(planned: Iterable[PlannedCase]) -> Iterator[list[PlannedCase]]:
    left = iter(planned)
    while batch := list(islice(left, CASES_PER_WRITE)):
        yield batch


def _grading(planned: PlannedCase) -> dict[str, Any]:
    slices, checks = planned.slices, planned.checks
    return {"id": planned.case.id, "slices": slices, "checks": checks, "answer_key": planned.answer_key}


def _run(row: AnyRow) -> Run:
    return Run(**{**row._asdict(), "plan": Plan.from_json(row.plan), "only": tuple(row.only)})


def _case_rows(run: Run, batch: list[PlannedCase]) -> list[dict[str, Any]]:
    """Every case enters the store through here, where it loses its secrets."""
    texts = run.plan.hidden([[_turns(each.case), each.case.columns] for each in batch])
    return [
        {
            **_grading(planned),
            "repeats": planned.case.repeats,
            "audio": planned.case.audio and str(planned.case.audio),
            "tags": planned.case.tags,
            "messages": messages,
            "cells": cells,
        }
        for planned, (messages, cells) in zip(batch, texts, strict=True)
    ]


def _turns(case: Case) -> list[dict[str, Any]]:
    """An input that is more than text is stored after the earlier turns."""
    turns = [turn.to_json() for turn in case.messages]
    if case.parts:
        turns.append(Message("user", parts=case.parts).to_json() | {"is_input": True})
    return turns
