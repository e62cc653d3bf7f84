"""Writing a site's pages, downloads and sitemap. A build and a reader's check write them alike."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from datetime import date
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from jinja2 import BytecodeCache, Environment
from jinja2.bccache import Bucket

from truemark.board.months import (
    FORMAT,
    GENERATOR,
    SITE_FORMAT,
    BuiltFrom,
    Month,
    Published,
    as_csv,
    digest,
    row_data,
    scores_as_csv,
    scores_file,
)
from truemark.board.scale import JUDGES_PROMPT
from truemark.board.scores import CHECKS, LANGUAGE_COLUMNS
from truemark.board.settings import Board
from truemark.board.site import naming
from truemark.board.site.charts import bars, shade, shades, trend_chart
from truemark.board.site.contents import Site, SiteRow, languages, scales
from truemark.board.site.files import ARCHIVE
from truemark.board.site.gaps import MissedWeeks, merged_gaps
from truemark.board.site.marks import Grading, notice_mark, stated_changes
from truemark.board.weeks import GRACE, sealing_day, weeks_of
from truemark.report.pages import environment, stylesheet
from truemark.store.boards import Notice, Seal

MONTHS_ON_A_ROW_PAGE = 12
# The sitemap protocol's limit for one file.
ADDRESSES_PER_SITEMAP = 50_000

# Takes a file's name and text.
Write = Callable[[str, str], None]
# Takes a page's address, its text and the date of its newest result. Gives the date for the sitemap.
LastChange = Callable[[str, str, date | None], date]

_FILTERS = (
    *(naming.percent, naming.column_name, naming.plainly),
    *(naming.month_name, naming.day_name, naming.week_days),
    *(bars, shade, shades, scales, merged_gaps, languages, sealing_day, weeks_of, scores_file),
)


class SiteWriter:
    """Takes the months one by one, so that only one month's scores are in memory."""

    def __init__(self, write: Write) -> None:
        self._write = write
        self._months: list[Month] = []
        self._grading = Grading()

    def add_month(self, month: Month) -> None:
        for series, text in scores_as_csv(month):
            self._write(naming.row_file(series, month.by, month.month, "csv"), text)
        self._grading.add(month)
        self._months.append(replace(month, samples=[]))

    def site(
        self,
        board: Board,
        seals: Sequence[Seal],
        notices: Sequence[Notice],
        week: str,
        late_weeks: Collection[str],
    ) -> Site:
        return Site(board, self._months, self._grading, seals, notices, week, late_weeks)

    def write_pages(self, site: Site, last_change: LastChange) -> None:
        pages = _Pages(site, self._write, last_change)
        pages.overviews()
        pages.pairs_trends_and_rows()
        pages.downloads()
        pages.sitemap()


def layout(site: Site) -> str:
    """A fingerprint of all that shapes the pages, other than the site's own data."""
    tags = {(c, trend.columns[c]) for trend in site.trends.values() if trend.pair for c in LANGUAGE_COLUMNS}
    return digest("\n".join([_code(), *(naming.value_name(*tag) for tag in sorted(tags))]))[:16]


@cache
def _code() -> str:
    board = Path(__file__).parents[1]
    paths = [
        *board.rglob("*.py"),
        *board.glob("site/templates/*"),
        *board.parent.glob("report/templates/base.*"),
    ]
    texts = sorted(path.read_text("utf-8") for path in paths)
    return digest("\n".join([version("truemark"), JUDGES_PROMPT, *texts]))


class _Change(NamedTuple):
    """`trends` is how many trends it is marked on."""

    day: date
    text: str
    trends: int


def methodology(site: Site) -> dict[str, Any]:
    """The settings are those of the newest counted run."""
    counted = [run for month in site.months for run in month.runs if not run.cause]
    judges: Counter[str] = Counter()
    for result in site.results:
        judges.update({judge.name: judge.figures.n for judge in result.row.judges})
    judged = (result.row.judges for result in site.results if result.scale.kind != "chrF")
    return {
        "newest": next((run for run in reversed(counted) if not run.imported), None),
        "imported": sum(run.imported for run in counted),
        "judges": judges.most_common(),
        "judged": any(judge.name != CHECKS for of_row in judged for judge in of_row),
        "changes": _changes(site),
        "modes": {result.columns.get("mode") for result in site.results},
        "prompt": JUDGES_PROMPT,
        "grace_days": GRACE.days,
    }


def _changes(site: Site) -> list[_Change]:
    """Newest first. Those that the board file states are listed even before there is a trend."""
    marks = (mark for trend in site.trends.values() for mark in trend.marks if mark.kind == "method")
    marked = Counter((mark.day, mark.text) for mark in marks)
    stated = {(mark.day, mark.text) for mark in stated_changes(site.board)}
    return sorted((_Change(*change, marked[change]) for change in {*marked, *stated}), reverse=True)


def _newest(results: Iterable[SiteRow]) -> date | None:
    """None if none of them is indexed."""
    return max((result.changed_on for result in results if result.indexed), default=None)


class _Pages:
    def __init__(self, site: Site, write: Write, last_change: LastChange) -> None:
        self._site = site
        self._write = write
        self._last_change = last_change
        self._templates = _templates(site)
        self._indexed: dict[str, date] = {}

    def overviews(self) -> None:
        site = self._site
        self._write("style.css", stylesheet(self._templates, "board.css"))
        newest = max((result.changed_on for result in site.results), default=date.max)
        latest = site.results[-1].month if site.results else None
        self._page("index.html", "index.html", newest, site.results, month=latest)
        self._page("all.html", "all.html", newest, site.results)
        self._page("methodology.html", "methodology.html", newest, site.results, **methodology(site))
        for month in site.months:
            results = site.results_in(month)
            changed = None if any(result.hidden for result in results) else _newest(results)
            self._page(f"months/{month.month}.html", "month.html", changed, results, month=month)

    def pairs_trends_and_rows(self) -> None:
        site = self._site
        charts = {s: trend_chart(trend, trend.results, site.last_month) for s, trend in site.trends.items()}
        for pair in site.pairs:
            results = [result for trend in pair.trends for result in trend.results]
            self._page(pair.page, "pair.html", _newest(results), results, pair=pair, trend_charts=charts)
        for series, trend in site.trends.items():
            results = trend.results
            self._page(trend.page, "trend.html", _newest(results), results, trend=trend, chart=charts[series])
            for count, result in enumerate(results, start=1):
                # Only the months up to its own, so that a sealed month's page stays as it is.
                chart = trend_chart(trend, results[:count][-MONTHS_ON_A_ROW_PAGE:], result.month.month)
                values = {"trend": trend, "result": result, "chart": chart}
                self._page(result.page, "row.html", _newest([result]), [result], **values)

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
            editions=list(site.seals),
            notices=list(site.notices),
            gaps=[{"week": gap.week, "cause": gap.cause} for gap in site.gaps],
            rows=rows,
        )
        built_from = BuiltFrom(
            format=SITE_FORMAT,
            release=version("truemark"),
            layout=layout(site),
            week=site.week,
            late_weeks=site.late_weeks,
            board=site.board.published(),
        )
        for file in (data, built_from):
            self._write(file.FILE, orjson.dumps(file.model_dump(), option=orjson.OPT_INDENT_2).decode())
        self._write("data.csv", as_csv(site.board.by, rows))

    def sitemap(self) -> None:
        entries = sorted(self._indexed.items())
        parts = [
            entries[n : n + ADDRESSES_PER_SITEMAP] for n in range(0, len(entries), ADDRESSES_PER_SITEMAP)
        ]
        render = self._templates.get_template("sitemap.xml").render
        if len(parts) == 1:
            self._write("sitemap.xml", render(outer="urlset", inner="url", entries=entries))
        else:
            index = []
            for number, part in enumerate(parts, start=1):
                self._write(f"sitemap-{number}.xml", render(outer="urlset", inner="url", entries=part))
                index.append((f"sitemap-{number}.xml", max(day for _, day in part)))
            self._write("sitemap.xml", render(outer="sitemapindex", inner="sitemap", entries=index))
        self._write("robots.txt", f"User-agent: *\nAllow: /\n\nSitemap: {self._site.board.url}sitemap.xml\n")

    def _page(
        self, address: str, template: str, changed: date | None, shown: Sequence[SiteRow], /, **values: Any
    ) -> None:
        """`changed` is None for a page that is not indexed, and otherwise the date of its newest result."""
        tested: dict[str, date] = {}
        for result in shown:
            target = result.row.series.target
            tested[target] = max(result.latest_run, tested.get(target, date.min))
        html = self._templates.get_template(template).render(
            address=address,
            root="../" * address.count("/"),
            indexed=changed is not None,
            tested=dict(sorted(tested.items())),
            **values,
        )
        self._write(address, html)
        last_change = self._last_change(address, html, changed)
        if changed:
            self._indexed[address] = last_change


class _Compiled(BytecodeCache):
    """Each site has an environment of its own, and a process compiles each template once."""

    def __init__(self) -> None:
        self._code: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._code.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key] = bucket.bytecode_to_string()


_COMPILED = _Compiled()


def _templates(site: Site) -> Environment:
    templates, board = environment(__package__), site.board
    templates.bytecode_cache = _COMPILED
    templates.filters.update(
        {function.__name__: function for function in _FILTERS},
        notice_mark=partial(notice_mark, board=board),
        system_name=partial(naming.system_name, board),
    )
    templates.tests["gap"] = lambda week: isinstance(week, MissedWeeks)
    templates.globals.update(
        site=site,
        board=board,
        site_title=board.title or f"{board.suite[:1].upper()}{board.suite[1:]} benchmark",
        hashes={seal.month: seal.hash for seal in site.seals},
        archive=ARCHIVE,
        value_name=naming.value_name,
        language_columns=LANGUAGE_COLUMNS,
        answer="translation" if board.has_pairs else "reply",
    )
    return templates
