"""Writing a site's pages, downloads and sitemap."""

from datetime import date
from typing import Any

import orjson
from jinja2 import Environment

from truemark.board import published
from truemark.board.months import FORMAT, digest
from truemark.board.site import charts, naming
from truemark.board.site.contents import Gap, Site, joined, languages
from truemark.board.site.folder import Draft
from truemark.board.site.marks import notice_mark
from truemark.board.site.methodology import methodology
from truemark.board.weeks import day_of, sealing_day
from truemark.report.html import environment, stylesheet
from truemark.store.boards import Ledger, PageDate

MONTHS_ON_A_ROW_PAGE = 12
# The sitemap protocol's limit for one file.
ADDRESSES_PER_SITEMAP = 50_000

_FILTERS = (
    *(naming.points, naming.percent, naming.column_name),
    *(naming.month_name, naming.day_name, naming.week_days),
    *(charts.bars, charts.shade, joined, languages, notice_mark, sealing_day, published.scores_file),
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
            chart = charts.trend_chart(trend.results, trend.marks, self._site.months[-1].month)
            changed = max((result.changed_on for result in trend.results if result.indexed), default=None)
            self._page(trend.page, "trend.html", changed, trend=trend, chart=chart)
            for count, result in enumerate(trend.results, start=1):
                # Only the months up to its own, so that a sealed month's page stays as it is.
                so_far = trend.results[:count][-MONTHS_ON_A_ROW_PAGE:]
                chart = charts.trend_chart(so_far, trend.marks, result.month.month)
                changed = result.changed_on if result.indexed else None
                self._page(result.page, "row.html", changed, trend=trend, result=result, chart=chart)

    def downloads(self) -> None:
        site = self._site
        rows = [
            published.row_data(result.month, result.row)
            | {"indexed": result.indexed, "hidden": result.hidden, "page": result.page}
            for result in site.results
        ]
        data = published.Published(
            format=FORMAT,
            generator=published.GENERATOR,
            suite=site.board.suite,
            by=list(site.board.by),
            months=[month.month for month in site.months],
            editions=self._seals,
            notices=list(site.notices),
            gaps=[{"week": gap.week, "cause": gap.cause} for gap in site.gaps],
            rows=rows,
        )
        self._draft.write("data.json", orjson.dumps(data.model_dump(), option=orjson.OPT_INDENT_2).decode())
        self._draft.write("data.csv", published.as_csv(site.board.by, rows))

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

        That date serves until the page's text first differs from what was published.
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
    templates.tests["gap"] = lambda week: isinstance(week, Gap)
    templates.globals.update(
        site=site,
        board=site.board,
        site_title=site.board.title or f"{site.board.suite[:1].upper()}{site.board.suite[1:]} benchmark",
        value_name=naming.value_name,
        shades=charts.SHADES,
    )
    return templates
