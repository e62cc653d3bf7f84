"""What the methodology page says, taken from the real settings and runs."""

from collections import Counter
from datetime import date
from typing import Any, NamedTuple

from truemark.board.figures import MAIN_JUDGE_SHARE
from truemark.board.site.contents import Site
from truemark.board.site.marks import stated_changes
from truemark.board.weeks import GRACE
from truemark.checks.translation import PROMPT_VERSION, TASK


class _Change(NamedTuple):
    """`trends` is how many trends it is marked on."""

    day: date
    text: str
    trends: int


def methodology(site: Site) -> dict[str, Any]:
    """The settings are those of the newest counted run."""
    counted = [run for month in site.months for run in month.runs if not run.cause]
    return {
        "newest": next((run for run in reversed(counted) if not run.imported), None),
        "imported": sum(run.imported for run in counted),
        "judges": Counter(judge.name for result in site.results for judge in result.row.judges).most_common(),
        "changes": _changes(site),
        "metrics": {series.metric for series in site.trends},
        "modes": {result.columns.get("mode") for result in site.results},
        "prompt": TASK.format(source="[source language]", target="[target language]"),
        "prompt_version": PROMPT_VERSION,
        "grace_days": GRACE.days,
        "main_share": MAIN_JUDGE_SHARE,
    }


def _changes(site: Site) -> list[_Change]:
    """Newest first. Those that the board file states are listed even before there is a trend."""
    marks = (mark for trend in site.trends.values() for mark in trend.marks if mark.kind == "method")
    marked = Counter((mark.day, mark.text) for mark in marks)
    stated = {(mark.day, mark.text) for mark in stated_changes(site.board)}
    return sorted((_Change(*change, marked[change]) for change in {*marked, *stated}), reverse=True)
