"""Writing a site's pages, with their charts, and its downloads and sitemap."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Any, NamedTuple

import orjson
from jinja2 import Environment

from truemark.board.months import FORMAT, GENERATOR, Published, as_csv, digest, row_data, scores_file
from truemark.board.scores import BINS, MAIN_JUDGE_SHARE, MonthRow
from truemark.board.site import naming
from truemark.board.site.contents import (
    Mark,
    MissedWeeks,
    Site,
    SiteRow,
    languages,
    merged_gaps,
    notice_mark,
    stated_changes,
)
from truemark.board.site.folder import Draft
from truemark.board.weeks import GRACE, day_of, months_from, sealing_day
from truemark.report.html import environment, stylesheet
from truemark.store.boards import Ledger, PageDate
from truemark.translation.check import PROMPT_VERSION, TASK

MAX_MONTH_LABELS = 12
# The lowest mean of each shade of a matrix, from the best down.
SHADES = (90, 80, 70, 60, 45, 0)


class TrendColumn(NamedTuple):
    """One month of a trend. `marks` are the numbers of those drawn at it."""

    month: str
    x: float
    result: SiteRow | None
    labelled: bool
    marks: list[int]


@dataclass(frozen=True)
class TrendChart:
    """The scale runs from `floor` to 100."""

    columns: list[TrendColumn]
    marks: list[Mark]
    floor: int

    @property
    def step(self) -> float:
        return round(100 / len(self.columns), 2)

    @property
    def ticks(self) -> range:
        return range(self.floor, 101, 20 if self.floor < 60 else 10)

    @property
    def links(self) -> list[tuple[TrendColumn, TrendColumn]]:
        """No line crosses a month without a result."""
        return [(left, right) for left, right in pairwise(self.columns) if left.result and right.result]

    def y(self, score: float) -> float:
        return round(100 * (100 - score) / (100 - self.floor), 2)


class HistogramBar(NamedTuple):
    """A step of the distribution. `height`, and the part of it that `failed`, are in % of the tallest."""

    low: int
    high: int
    scores: int
    height: float
    failed: float


def trend_chart(results: Sequence[SiteRow], marks: Sequence[Mark], until: str) -> TrendChart:
    by_month = {result.month.month: result for result in results}
    months = list(months_from(min(by_month), until))
    shown = [mark for mark in marks if months[0] <= mark.month <= until]
    every = math.ceil(len(months) / MAX_MONTH_LABELS)
    columns = [
        TrendColumn(
            month,
            round(100 * (place + 0.5) / len(months), 2),
            by_month.get(month),
            place % every == 0,
            [number for number, mark in enumerate(shown, start=1) if mark.month == month],
        )
        for place, month in enumerate(months)
    ]
    lowest = min(min(result.row.figures.p10, result.row.figures.interval[0]) for result in results)
    return TrendChart(columns, shown, min(int(lowest // 20) * 20, 60))


def bars(row: MonthRow) -> list[HistogramBar]:
    counts = [row.histogram[0] + row.figures.errors, *row.histogram[1:]]
    width, tallest = 100 // BINS, max(counts)
    failed = round(100 * row.figures.errors / tallest, 1)
    return [
        HistogramBar(n * width, (n + 1) * width, count, round(100 * count / tallest, 1), 0 if n else failed)
        for n, count in enumerate(counts)
    ]


def shade(mean: float) -> int:
    return next(number for number, lowest in enumerate(SHADES) if mean >= lowest)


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


MONTHS_ON_A_ROW_PAGE = 12
# The sitemap protocol's limit for one file.
ADDRESSES_PER_SITEMAP = 50_000

_FILTERS = (
    *(naming.points, naming.percent, naming.column_name),
    *(naming.month_name, naming.day_name, naming.week_days),
    *(bars, shade, merged_gaps, languages, notice_mark, sealing_day, scores_file),
)


def write_site(site: Site, ledger: Ledger, draft: Draft) -> None:
    writer = _Writer(site, ledger, draft)
    writer.overviews()
    writer.trends_and_rows()
    writer.downloads()
    writer.sitemap()


class _Writer:
    def __init__(self, site: Site, ledger: Ledger, draft: Draft) -> None:
        self._site = site
        self._ledger = ledger
        self._draft = draft
        self._seals = ledger.seals()
        self._templates = _templates(site)
        self._templates.globals["hashes"] = {seal.month: seal.hash for seal in self._seals}
        self._dates = ledger.page_dates()
        self._changed: dict[str, PageDate] = {}
        self._indexed: dict[str, date] = {}

    def overviews(self) -> None:
        site = self._site
        self._draft.write("style.css", stylesheet(self._templates, "board.css"))
        newest = max((result.changed_on for result in site.results), default=day_of(site.now))
        latest = site.results[-1].month if site.results else None
        self._page("index.html", "index.html", newest, month=latest)
        self._page("all.html", "all.html", newest)
        self._page("methodology.html", "methodology.html", newest, **methodology(site))
        for month in site.months:
            results = site.results_in(month)
            changed = max((result.changed_on for result in results if result.indexed), default=None)
            self._page(f"months/{month.month}.html", "month.html", changed, month=month)

    def trends_and_rows(self) -> None:
        for trend in self._site.trends.values():
            chart = trend_chart(trend.results, trend.marks, self._site.months[-1].month)
            changed = max((result.changed_on for result in trend.results if result.indexed), default=None)
            self._page(trend.page, "trend.html", changed, trend=trend, chart=chart)
            for count, result in enumerate(trend.results, start=1):
                # Only the months up to its own, so that a sealed month's page stays as it is.
                so_far = trend.results[:count][-MONTHS_ON_A_ROW_PAGE:]
                chart = trend_chart(so_far, trend.marks, result.month.month)
                changed = result.changed_on if result.indexed else None
                self._page(result.page, "row.html", changed, trend=trend, result=result, chart=chart)

    def downloads(self) -> None:
        site = self._site
        rows = [
            row_data(result.month, result.row)
            | {"indexed": result.indexed, "hidden": result.hidden, "page": result.page}
            for result in site.results
        ]
        data = Published(
            format=FORMAT,
            generator=GENERATOR,
            suite=site.board.suite,
            by=list(site.board.by),
            months=[month.month for month in site.months],
            editions=self._seals,
            notices=list(site.notices),
            gaps=[{"week": gap.week, "cause": gap.cause} for gap in site.gaps],
            rows=rows,
        )
        self._draft.write("data.json", orjson.dumps(data.model_dump(), option=orjson.OPT_INDENT_2).decode())
        self._draft.write("data.csv", as_csv(site.board.by, rows))

    def sitemap(self) -> None:
        self._ledger.set_page_dates(self._changed)
        entries = sorted(self._indexed.items())
        parts = [
            entries[n : n + ADDRESSES_PER_SITEMAP] for n in range(0, len(entries), ADDRESSES_PER_SITEMAP)
        ]
        render = self._templates.get_template("sitemap.xml").render
        if len(parts) == 1:
            self._draft.write("sitemap.xml", render(outer="urlset", inner="url", entries=entries))
        else:
            index = []
            for number, part in enumerate(parts, start=1):
                self._draft.write(f"sitemap-{number}.xml", render(outer="urlset", inner="url", entries=part))
                index.append((f"sitemap-{number}.xml", max(day for _, day in part)))
            self._draft.write("sitemap.xml", render(outer="sitemapindex", inner="sitemap", entries=index))
        self._draft.write(
            "robots.txt", f"User-agent: *\nAllow: /\n\nSitemap: {self._site.board.url}sitemap.xml\n"
        )

    def _page(self, address: str, template: str, changed: date | None, /, **values: Any) -> None:
        """`changed` is None for a page that is not indexed, and otherwise the date of its newest result.

        The sitemap gives that date until the page's text changes, and then the date of the change.
        """
        root = "../" * address.count("/")
        html = self._templates.get_template(template).render(
            address=address, root=root, indexed=changed is not None, **values
        )
        self._draft.write(address, html)
        known, text = self._dates.get(address), digest(html)
        if known is None or known.digest != text:
            today = day_of(self._site.now)
            known = self._changed[address] = PageDate(text, today if known else min(changed or today, today))
        if changed:
            self._indexed[address] = known.changed_on


def _templates(site: Site) -> Environment:
    templates = environment(__package__)
    templates.filters.update({function.__name__: function for function in _FILTERS})
    templates.tests["gap"] = lambda week: isinstance(week, MissedWeeks)
    templates.globals.update(
        site=site,
        board=site.board,
        site_title=site.board.title or f"{site.board.suite[:1].upper()}{site.board.suite[1:]} benchmark",
        value_name=naming.value_name,
        shades=SHADES,
    )
    return templates
