"""The published formats: a month, which once sealed is an edition, and the site's JSON and CSV files."""

import hashlib
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import orjson
from pydantic import BaseModel, TypeAdapter

from truemark.board.scores import MonthRow, RunRecord, Sample, ScoredRun, Series, rows_of
from truemark.errors import InputError
from truemark.store.boards import Notice, Seal
from truemark.tables import write_csv

# Of an edition and data.json.
FORMAT = 1
# Of site.json. A board's settings are in it, so a new setting raises it.
SITE_FORMAT = 1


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
    rows: list[MonthRow] = field(default_factory=list)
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
    _refuse_newer_format(data, "An edition", FORMAT)
    return _JSON.validate_python(data)


def _refuse_newer_format(data: object, subject: str, newest: int) -> None:
    version = data.get("format") if isinstance(data, dict) else None
    if isinstance(version, int) and version > newest:
        raise InputError(
            f"{subject} has format {version}, and this truemark reads up to {newest}. Upgrade truemark."
        )


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _age(run: RunRecord) -> tuple[object, ...]:
    """Imported runs may have a date and no time. Then `run-10` is taken to follow `run-9`."""
    return run.at, len(run.id), run.id


GENERATOR = "truemark"
_CSV_FIELDS = (
    *("metric", "n", "errors", "weeks", "median", "mean", "mean_low", "mean_high"),
    *("min", "max", "p10", "p90", "judges", "sealed", "indexed", "hidden", "page"),
)
# No `by` column may take one of these names.
ROW_FIELDS = ("month", "interval", *_CSV_FIELDS)


class Published(BaseModel):
    """`months` lists every month that has a file of scores, sealed or not."""

    FILE: ClassVar = "data.json"
    NEWEST_FORMAT: ClassVar = FORMAT

    format: int
    generator: str
    suite: str
    by: list[str]
    months: list[str]
    editions: list[Seal]
    notices: list[Notice]
    gaps: list[dict[str, str]]
    rows: list[dict[str, Any]]


class BuiltFrom(BaseModel):
    """site.json: what else than scores and notices shaped the pages, so that a reader can make them again.

    `layout` is a fingerprint of the code that wrote them, in `week`.
    """

    FILE: ClassVar = "site.json"
    NEWEST_FORMAT: ClassVar = SITE_FORMAT

    format: int
    release: str
    layout: str
    week: str
    late_weeks: list[str]
    board: dict[str, Any]


SiteFile = TypeVar("SiteFile", Published, BuiltFrom)


def parse_file(model: type[SiteFile], content: bytes, place: Path) -> SiteFile:
    """Raises `ValueError` for content that is not such a file."""
    data = orjson.loads(content)
    _refuse_newer_format(data, str(place / model.FILE), model.NEWEST_FORMAT)
    return model.model_validate(data)


def scores_file(month: str) -> str:
    return f"scores/{month}.json"


def row_data(month: Month, row: MonthRow) -> dict[str, Any]:
    """The part of a published row that follows from its month's scores."""
    return {
        "month": month.month,
        "target": row.series.target,
        **dict(zip(month.by, row.series.values, strict=True)),
        "metric": row.series.metric,
        **asdict(row.figures),
        "weeks": len(row.weeks),
        "judges": [
            {"name": judge.name, "share": judge.share, **asdict(judge.figures)} for judge in row.judges
        ],
        "sealed": month.sealed_on is not None,
    }


def as_csv(by: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    header = ["month", "target", *by, *_CSV_FIELDS]

    def cells(row: Mapping[str, Any]) -> list[Any]:
        judges = "; ".join(f"{judge['name']} {judge['share']:.1%}" for judge in row["judges"])
        flat = {**row, "mean_low": row["interval"][0], "mean_high": row["interval"][1], "judges": judges}
        return [flat[column] for column in header]

    return _csv(header, map(cells, rows))


_SCORE_FIELDS = ("week", "run", "segment", "score", "judge", "error")


def scores_as_csv(month: Month) -> Iterator[tuple[Series, str]]:
    """Each row's individual scores. There are many, and few distinct cells, so each is escaped once."""

    @cache
    def cell(value: str | float | None) -> str:
        return _csv([], [[value]]).strip("\r\n") if value not in (None, "") else ""

    kept = [place for place, column in enumerate(month.by) if column not in _SCORE_FIELDS]
    header = _csv(["target", *(month.by[place] for place in kept), *_SCORE_FIELDS], [])
    weeks = {run.id: run.week for run in month.runs}
    lines: dict[Series, list[str]] = defaultdict(list)
    for sample in month.samples:
        target, values, _ = sample.series
        start = ",".join(map(cell, [target, *(values[n] for n in kept), weeks[sample.run], sample.run]))
        lines[sample.series] += [
            f"{start},{cell(segment)},{cell(value)},{cell(judge)},{cell(error)}\r\n"
            for segment, value, judge, error in sample.scores
        ]
    return ((series, header + "".join(lines[series])) for series in lines)


def _csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    stream = io.StringIO(newline="")
    write_csv(stream, header, rows)
    return stream.getvalue()
