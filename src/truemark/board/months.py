"""A month: its runs, the scores that count, and their figures. Sealed, its text is an edition."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import orjson
from pydantic import TypeAdapter

from truemark.board.figures import Row, rows_of
from truemark.board.scores import RunRecord, Sample, ScoredRun
from truemark.errors import InputError

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Month:
    """`previous` is the hash of the edition that was sealed before this one."""

    format: int = FORMAT
    suite: str
    month: str
    by: tuple[str, ...]
    sealed_on: date | None = None
    previous: str | None = None
    runs: list[RunRecord] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)

    @cached_property
    def runs_by_id(self) -> dict[str, RunRecord]:
        return {run.id: run for run in self.runs}

    def text(self) -> str:
        return _JSON.dump_json(self).decode()


_JSON = TypeAdapter(Month)


def aggregate(suite: str, month: str, by: Sequence[str], scored: Iterable[ScoredRun]) -> Month:
    """For each target, row and week only the latest run is kept, so that repeating one gains no weight."""
    runs = []
    latest: dict[tuple[str, tuple[str, ...], str], tuple[RunRecord, list[Sample]]] = {}
    for run in scored:
        runs.append(run.record)
        week = run.record.week
        for sample in run.samples:
            slot = (sample.series.target, sample.series.values, week)
            if slot not in latest or _age(latest[slot][0]) < _age(run.record):
                latest[slot] = (run.record, [])
            if latest[slot][0] is run.record:  # An imported run may hold both metrics for one row.
                latest[slot][1].append(sample)
    samples = [sample for slot in sorted(latest) for sample in latest[slot][1]]
    rows = rows_of(samples, {run.id: run for run in runs})
    return Month(
        suite=suite, month=month, by=tuple(by), runs=sorted(runs, key=_age), rows=rows, samples=samples
    )


def read_month(text: str) -> Month:
    """Raises `ValueError` for text that is no month."""
    data = orjson.loads(text)
    refuse_newer_format(data, "An edition")
    return _JSON.validate_python(data)


def refuse_newer_format(data: object, subject: str) -> None:
    version = data.get("format") if isinstance(data, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise InputError(
            f"{subject} has format {version}, and this truemark reads up to {FORMAT}. Upgrade it."
        )


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _age(run: RunRecord) -> tuple[object, ...]:
    """Imported runs may have a date and no time. Then `run-10` is taken to follow `run-9`."""
    return run.at, len(run.id), run.id
