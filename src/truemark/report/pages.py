"""The Jinja environment that all pages share, and its filters."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from truemark.records import Failure, Reply
from truemark.report import wording
from truemark.report.charts import charts
from truemark.report.figure_tables import FigureTable, by_field, figure_tables
from truemark.report.screen import counted
from truemark.runs.summary import Counts, Summary, TargetSummary
from truemark.store.browsing import NO_CLASS
from truemark.templates import as_text


def environment(*packages: str) -> Environment:
    """Templates come from the `templates` folder of each of these packages, and then from the shared one."""
    pages = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (*packages, "truemark.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    pages.filters.update(
        share=wording.share,
        interval=wording.interval,
        rank=wording.rank,
        breakdown=wording.breakdown,
        spending=wording.spending,
        way_to_finish=wording.way_to_finish,
        points=wording.points,
        points_interval=wording.points_interval,
        passed_word=wording.passed_word,
        duration=wording.duration,
        cost_and_time=wording.cost_and_time,
        heat_map=heat_map,
        shade=shade,
        charts=charts,
        worded_tables=worded_tables,
        by_field=by_field,
        steps=steps,
        as_text=as_text,
        counted=counted,
        number="{:,}".format,
        moment="{:%Y-%m-%d %H:%M} UTC".format,
    )
    pages.globals.update(NO_CLASS=NO_CLASS)
    return pages


def stylesheet(pages: Environment, *names: str) -> str:
    """The base styles, followed by those in these files among the templates."""
    return "\n".join(pages.get_template(name).render() for name in ("base.css", *names))


MAX_HEAT_ROWS = 60
# The least share of passes for each shade, best first.
_SHADES = ((1.0, "all"), (0.9, "most"), (0.75, "many"), (0.5, "half"), (0.0, "few"))


def shade(share: float) -> str:
    return next(name for least, name in _SHADES if share >= least)


@dataclass(frozen=True)
class HeatCell:
    target: TargetSummary
    counts: Counts

    @property
    def shade(self) -> str:
        """A target without a score gets no colour that could be read as one."""
        if self.target.status != "ok" or not self.counts.asked:
            return "unscored"
        return shade(self.counts.passed / self.counts.asked)

    @property
    def worst(self) -> str:
        """The state of the replies that a reader would want first."""
        states = {"failed": self.counts.failed, "error": self.counts.errors, "ungraded": self.counts.ungraded}
        return next((state for state, count in states.items() if count), "")


@dataclass(frozen=True)
class HeatMap:
    """The rows with most failures come first, and `left_out` counts those past `MAX_HEAT_ROWS`."""

    targets: list[TargetSummary]
    rows: dict[str, list[HeatCell]]
    left_out: int


def heat_map(summary: Summary, by: Literal["slice", "check"]) -> HeatMap:
    targets = [*summary.ranked, *summary.unscored]
    columns = [target.slices if by == "slice" else target.checks for target in targets]
    names = sorted(columns[0], key=lambda name: -sum(column[name].failed for column in columns))
    rows = {
        name: [HeatCell(target, column[name]) for target, column in zip(targets, columns, strict=True)]
        for name in names[:MAX_HEAT_ROWS]
    }
    return HeatMap(targets, rows, len(names) - len(rows))


def worded_tables(summary: Summary) -> Iterator[FigureTable]:
    """The terminal's tables, but for fields and classes, of which a page has room for all."""
    targets = [replace(target, fields={}, confusion={}) for target in summary.targets]
    return figure_tables(replace(summary, targets=targets))


def steps(outcome: Reply | Failure) -> list[tuple[str, str]]:
    """The labelled turns between the input and the reply."""
    turns = list(wording.labelled_turns(outcome))
    return turns[:-1] if turns[-1:] == [("reply", outcome.text)] else turns
