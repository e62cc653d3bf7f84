"""Stored pairs: a judge's choice between a trial's reply and that of the target it is compared with."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import bindparam, select

from truemark.records import Grade
from truemark.store.database import Database
from truemark.store.runs import Run
from truemark.store.schema import pairwise_grades
from truemark.store.trials import grade_from_json, write_rows

Outcome = Literal["win", "tie", "loss"]


@dataclass(frozen=True, slots=True)
class Pair:
    """`outcome` is the target's, and None until the judge has answered in both orders.

    The grade's detail has `votes`: the judge's A, B or tie, with the target's reply as A and then as B.
    """

    case: str
    target: str
    repeat: int
    outcome: Outcome | None
    grade: Grade

    @property
    def passed(self) -> bool:
        """False if it was lost or left unjudged."""
        return self.outcome in ("win", "tie")

    @property
    def votes(self) -> list[str | None]:
        return list((self.grade.detail or {})["votes"])


class Pairs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, run: Run, judged: Sequence[Pair]) -> None:
        assert run.plan.pairwise
        shared = {"run_id": run.id, "against": run.plan.pairwise.against}
        rows = [
            shared
            | {"case_id": pair.case, "target": pair.target, "repeat": pair.repeat}
            | {"outcome": pair.outcome, "grade": pair.grade}
            for pair in run.plan.hidden(judged)
        ]
        write_rows(self._database, run, self._database.upsert(pairwise_grades), rows)

    def read(
        self, run: Run, *, target: str | None = None, case_ids: Collection[str] | None = None
    ) -> Iterator[Pair]:
        pairs = pairwise_grades.c
        columns = pairs["case_id", "target", "repeat", "outcome", "grade"]
        query = select(*columns).where(pairs.run_id == run.id)
        if target is not None:
            query = query.where(pairs.target == target)
        if case_ids is not None:
            query = query.where(pairs.case_id.in_(case_ids))
        for case, name, repeat, outcome, grade in self._database.stream(query):
            yield Pair(case, name, repeat, outcome, grade_from_json(grade))

    def keep_only(self, run: Run, bases: Mapping[str, str]) -> None:
        """Drop each pair that was not judged on the basis that its case now has."""
        outdated = {pair.case for pair in self.read(run) if pair.grade.basis != bases.get(pair.case)}
        if outdated:
            pairs = pairwise_grades.c
            of_case = pairs.run_id == bindparam("run"), pairs.case_id == bindparam("case")
            rows = [{"run": run.id, "case": case} for case in outdated]
            write_rows(self._database, run, pairwise_grades.delete().where(*of_case), rows)
