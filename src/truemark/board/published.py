"""`data.json` and `data.csv`: what a site says, for programs."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel

from truemark.board.figures import Row
from truemark.board.months import Month, refuse_newer_format
from truemark.errors import InputError
from truemark.store.boards import Notice, Seal
from truemark.tables import write_csv

GENERATOR = "truemark"
_CSV_FIELDS = (
    *("metric", "n", "errors", "weeks", "median", "mean", "mean_low", "mean_high"),
    *("min", "max", "p10", "p90", "judges", "sealed", "indexed", "hidden", "page"),
)
# No `by` column may take one of these names.
ROW_FIELDS = ("month", "interval", *_CSV_FIELDS)


class Published(BaseModel):
    """`months` lists every month that has a file of scores, sealed or not."""

    format: int
    generator: str
    suite: str
    by: list[str]
    months: list[str]
    editions: list[Seal]
    notices: list[Notice]
    gaps: list[dict[str, str]]
    rows: list[dict[str, Any]]


def read_published(folder: Path) -> Published:
    try:
        data = orjson.loads((folder / "data.json").read_bytes())
        refuse_newer_format(data, f"The site in {folder}")
        return Published.model_validate(data)
    except InputError:
        raise
    except (OSError, ValueError):
        raise InputError(f"{folder} has no data.json as `truemark board build` writes it.") from None


def scores_file(month: str) -> str:
    return f"scores/{month}.json"


def row_data(month: Month, row: Row) -> dict[str, Any]:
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

    stream = io.StringIO(newline="")
    write_csv(stream, header, map(cells, rows))
    return stream.getvalue()
