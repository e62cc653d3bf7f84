"""Stored runs and their cases."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Executable, bindparam, select

from truemark.errors import InputError
from truemark.records import Case, Columns, Message
from truemark.store.database import AnyRow, Database
from truemark.store.plans import Plan, PlannedCase, Run
from truemark.store.schema.runs import cases, runs, summaries

CASES_PER_WRITE = 2000


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, run: Run, planned: Iterable[PlannedCase]) -> None:
        with self._database.write() as connection:
            connection.execute(runs.insert(), {column.name: getattr(run, column.name) for column in runs.c})
            replace_cases(connection, run.id, planned)

    def update(self, run: Run, **changes: Any) -> Run:
        with self._database.write() as connection:
            revise(connection, run.id, **changes)
        return self.get(run.id)

    def all(self, suite: str | None = None) -> list[Run]:
        """Every run, or those of one suite, newest first."""
        query = select(runs).order_by(runs.c.started_at.desc())
        with self._database.read() as connection:
            rows = connection.execute(query if suite is None else query.where(runs.c.suite == suite))
            return [_run(row) for row in rows]

    def get(self, run_id: str | None = None) -> Run:
        """The run whose id is or starts with `run_id`; without one, the latest."""
        query = select(runs).where(runs.c.id.startswith(run_id or "", autoescape=True))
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
        query = select(cases).where(cases.c.run_id == run.id)
        query = query if ids is None else query.where(cases.c.id.in_(ids))
        with self._database.read() as connection:
            for row in connection.execute(query.order_by(cases.c.position)).yield_per(500):
                yield _planned_case(row)

    def outline(self, run: Run) -> Iterator[tuple[str, int, tuple[str, ...], tuple[str, ...]]]:
        """Each case's id, repeats, slices and checks, without reading its text."""
        query = select(cases.c.id, cases.c.repeats, cases.c.slices, cases.c.checks)
        with self._database.read() as connection:
            rows = connection.execute(query.where(cases.c.run_id == run.id).order_by(cases.c.position))
            for case_id, repeats, slices, checks in rows.yield_per(2000):
                yield case_id, repeats, tuple(slices), tuple(checks)

    def claim(self, run: Run) -> AbstractContextManager[None]:
        """Be the only process that writes this run's trials."""
        return self._database.lock(f"run {run.id}")

    def is_running(self, run: Run) -> bool:
        return run.finished_at is None and self._database.is_locked(f"run {run.id}")

    def kept_summary(self, run: Run, stamp: str) -> Any | None:
        query = select(summaries.c.summary).where(summaries.c.run_id == run.id, summaries.c.stamp == stamp)
        with self._database.read() as connection:
            return connection.scalar(query)

    def keep_summary(self, run: Run, stamp: str, summary: object) -> None:
        with self._database.write() as connection:
            row = {"run_id": run.id, "stamp": stamp, "summary": summary}
            connection.execute(self._database.upsert(summaries), row)


def revise(connection: Connection, run_id: str, **changes: Any) -> None:
    """Note that a run has changed. Every transaction that writes to a run calls this."""
    connection.execute(
        runs.update().where(runs.c.id == run_id).values(revision=runs.c.revision + 1, **changes)
    )


def replace_cases(connection: Connection, run_id: str, planned: Iterable[PlannedCase]) -> None:
    connection.execute(cases.delete().where(cases.c.run_id == run_id))
    rows = (_case_row(run_id, position, case) for position, case in enumerate(planned))
    _in_batches(connection, cases.insert(), rows)


def replan_cases(connection: Connection, run_id: str, planned: Iterable[PlannedCase]) -> None:
    """Change how the stored cases are graded and sliced, leaving their texts and order as they are."""
    update = cases.update().where(cases.c.run_id == run_id, cases.c.id == bindparam("case_id"))
    _in_batches(connection, update, ({"case_id": each.case.id, **_grading(each)} for each in planned))


def _in_batches(connection: Connection, statement: Executable, rows: Iterator[dict[str, Any]]) -> None:
    while batch := list(islice(rows, CASES_PER_WRITE)):
        connection.execute(statement, batch)


def _grading(planned: PlannedCase) -> dict[str, Any]:
    return {"slices": planned.slices, "checks": planned.checks, "answer_key": planned.answer_key}


def _run(row: AnyRow) -> Run:
    return Run(**{**row._asdict(), "plan": Plan.from_json(row.plan), "only": tuple(row.only)})


def _case_row(run_id: str, position: int, planned: PlannedCase) -> dict[str, Any]:
    case = planned.case
    return {
        "run_id": run_id,
        "id": case.id,
        "position": position,
        "repeats": case.repeats,
        **_grading(planned),
        "audio": case.audio and str(case.audio),
        "tags": case.tags,
        "messages": [turn.to_json() for turn in case.messages],
        "cells": case.columns,
    }


def _planned_case(row: AnyRow) -> PlannedCase:
    _, case_id, _, repeats, slices, checks, answer_key, audio, tags, messages, cells = row
    turns = tuple(map(Message.from_json, messages))
    case = Case(case_id, Columns(cells), tuple(tags), repeats, turns, Path(audio) if audio else None)
    return PlannedCase(case, tuple(slices), tuple(checks), answer_key)
