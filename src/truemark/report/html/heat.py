"""The rows of a heat map: how each target did in each slice, or on each check."""

from dataclasses import dataclass
from typing import Literal

from truemark.runs.summary import Counts, Summary, TargetSummary

MOST_ROWS = 60
# The least share of passes for each shade, best first.
_SHADES = ((1.0, "all"), (0.9, "most"), (0.75, "many"), (0.5, "half"), (0.0, "few"))


@dataclass(frozen=True)
class Cell:
    target: TargetSummary
    counts: Counts

    @property
    def shade(self) -> str:
        """A target without a score gets no colour that could be read as one."""
        if self.target.status != "ok" or not self.counts.asked:
            return "unscored"
        return next(shade for least, shade in _SHADES if self.counts.passed / self.counts.asked >= least)

    @property
    def worst(self) -> str:
        """The state of the replies that a reader would want first."""
        states = {"failed": self.counts.failed, "error": self.counts.errors, "ungraded": self.counts.ungraded}
        return next((state for state, count in states.items() if count), "")


@dataclass(frozen=True)
class HeatMap:
    """The rows with most failures come first, and `left_out` counts those past `MOST_ROWS`."""

    targets: list[TargetSummary]
    rows: dict[str, list[Cell]]
    left_out: int


def heat_map(summary: Summary, by: Literal["slice", "check"]) -> HeatMap:
    targets = [*summary.ranked, *summary.unscored]
    columns = [target.slices if by == "slice" else target.checks for target in targets]
    names = sorted(columns[0], key=lambda name: -sum(column[name].failed for column in columns))
    rows = {
        name: [Cell(target, column[name]) for target, column in zip(targets, columns, strict=True)]
        for name in names[:MOST_ROWS]
    }
    return HeatMap(targets, rows, len(names) - len(rows))
