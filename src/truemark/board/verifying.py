"""Detecting tampering, in the store and in a published site.

A site's files are made again from its scores and compared, so no list of digests has to be trusted.
"""

import math
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date
from html import unescape
from pathlib import Path
from typing import Any

from jinja2 import TemplateError

from truemark.board.history import chain_is_whole
from truemark.board.months import (
    BuiltFrom,
    Month,
    Published,
    SiteFile,
    as_csv,
    digest,
    parse_file,
    read_month,
    row_data,
    scores_file,
)
from truemark.board.scores import rows_of
from truemark.board.settings import Board
from truemark.board.site import SiteWriter, layout
from truemark.board.site.files import ARCHIVE, MANIFEST, SiteFiles, is_site, manifest, open_site
from truemark.errors import FELL_SHORT, FINE, NOT_MEASURED, InputError
from truemark.report.wording import points
from truemark.store import Store
from truemark.store.boards import Ledger, Seal

# Machines differ in the last digits of the functions behind an interval.
TOLERANCE = 1e-6
# From a site's first month to the week in which it was built.
MAX_YEARS = 100

# What files that were tampered with can raise, when they are taken for what they should be.
_NONSENSE = (LookupError, TypeError, ValueError, ArithmeticError, StopIteration, TemplateError)

_PAGES = (".html", ".htm", ".xhtml", ".shtml")
_DOWNLOADS = (".csv", ".json", ".xml", ".zip")
# The files of release 0.1.0, the only one that wrote no site.json, besides those that data.json names.
_FIRST_RELEASE = "0.1.0"
_FIRST_FILES = re.compile(r"(index|all|methodology)\.html|style\.css|robots\.txt|sitemap(-\d+)?\.xml")

# Every release marks these figures so, which lets any other release find them.
_HEADLINE = re.compile(r'data-figure="(\w+)">([^<]*)<')
_MEDIAN_AND_MEAN = re.compile(r'<b>([\d.]+)[†*]?</b>(?: <small>mean |</td><td class="figure">)([\d.]+)')
_SITEMAP_ENTRY = re.compile(r"<loc>([^<]*)</loc><lastmod>([^<]*)<")


@dataclass
class Verification:
    """`head` is the newest edition's hash, which vouches for all before it.

    `files` of a site were checked in full. `others` are in its folder and no part of it, such as CNAME.
    Of a site `built_by` another release, some files are `unchecked`, and some that it lists may be `absent`.
    For a store, `unchecked` are the site's pages that are not as it last built them.
    """

    editions: int = 0
    rows: int = 0
    head: str | None = None
    faults: list[str] = field(default_factory=list)
    files: int = 0
    others: list[str] = field(default_factory=list)
    built_by: str | None = None
    unchecked: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        """A forger can claim another release, so what could not be checked never passes."""
        if self.faults:
            return FELL_SHORT
        return NOT_MEASURED if self.unchecked or self.absent else FINE

    @property
    def intact(self) -> bool:
        return self.exit_code == FINE


def verify_store(store: Store, board: Board, folder: Path | None = None) -> Verification:
    """Check the chain of editions and recompute their figures; and that it built the site in `folder`."""
    ledger = Ledger(store.database, board.key)
    verified = Verification()
    for month in read_chain(ledger.seals(), ledger.edition, verified):
        recompute(month, verified)
    if (known := ledger.known()) and not chain_is_whole(known.head, ledger.seals()):
        verified.faults.append("The store no longer holds every edition that it sealed.")
    if folder:
        verified.faults += [
            f"The site has {what}, which the store lacks." for what in missing_from_store(ledger, folder)
        ]
        verified.unchecked = _not_as_last_built(ledger, folder)
    return verified


def _not_as_last_built(ledger: Ledger, folder: Path) -> list[str]:
    """No edition vouches for settings or unsealed months, but the store has a digest of each page."""
    with open_site(folder) as files:

        def digests(name: str) -> set[str]:
            text = files.text(name)
            return set(map(digest, {text, text.replace("\r\n", "\n")}))

        pages = ledger.page_dates()
        return sorted(name for name in pages.keys() & files.names if pages[name].digest not in digests(name))


def verify_site(folder: Path) -> Verification:
    """What any reader can do, with the site's folder or its archive."""
    if folder.exists() and not is_site(folder):
        raise _no_site(folder)
    with open_site(folder) as files:
        return _SiteCheck(files).run()


def read_published(folder: Path) -> Published:
    try:
        with open_site(folder) as files:
            return parse_file(Published, files.read(Published.FILE), folder)
    except InputError:
        raise
    except ValueError:
        raise _no_site(folder) from None


def _no_site(folder: Path) -> InputError:
    return InputError(f"{folder} has no data.json as `truemark board build` writes it.")


def missing_from_store(ledger: Ledger, folder: Path) -> list[str]:
    """The editions and notices of a published site that the store does not hold."""
    published = read_published(folder)
    seals, notices = ledger.seals(), ledger.notices()
    return [
        *(f"an edition of {seal.month}" for seal in published.editions if seal not in seals),
        *(f"a notice about {notice.month}" for notice in published.notices if notice not in notices),
    ]


def read_chain(
    seals: Sequence[Seal], text_of: Callable[[str], str], verified: Verification
) -> Iterator[Month]:
    """The editions that can be read. What is wrong with their chain is added to `verified`."""
    for number, seal in enumerate(seals, start=1):
        text = text_of(seal.month)
        if digest(text) != seal.hash:
            verified.faults.append(f"{seal.month}: the edition does not match its hash, so it was altered.")
        elif month := _readable(seal.month, text, verified):
            if (month.previous, seal.number) != (verified.head, number):
                verified.faults.append(f"{seal.month}: an edition before it was removed or replaced.")
            yield month
        verified.editions, verified.head = number, seal.hash


def _readable(name: str, text: str, verified: Verification) -> Month | None:
    try:
        month = read_month(text)
    except InputError:
        raise
    except ValueError:
        verified.faults.append(f"{name}: its scores are missing or unreadable.")
        return None
    if month.month != name:
        verified.faults.append(f"{name}: its scores are those of {month.month}.")
    return month


def recompute(month: Month, verified: Verification) -> None:
    verified.rows += len(month.rows)
    try:
        rows = rows_of(month.samples, month.runs_by_id)
        follows = rows == month.rows or _agree(list(map(asdict, rows)), list(map(asdict, month.rows)))
    except (LookupError, ValueError, ArithmeticError, AssertionError):
        follows = False
    if not follows:
        verified.faults.append(f"{month.month}: its figures do not follow from its scores.")


class _SiteCheck:
    def __init__(self, files: SiteFiles) -> None:
        self._files = files
        self._verified = Verification()
        self._faults = self._verified.faults
        # Whether each file that a build would write is here as it would write it.
        self._same: dict[str, bool] = {}
        self._writer = SiteWriter(self._compare)
        self._rows: list[dict[str, Any]] = []

    def run(self) -> Verification:
        self._faults += self._files.faults
        published = self._read(Published)
        built_from = self._read(BuiltFrom) if BuiltFrom.FILE in self._files.names else None
        if published and not self._faults:
            try:
                self._check_scores(published)
                if not self._faults:
                    self._check_files(published, built_from)
            except InputError:
                raise
            except _NONSENSE:
                self._faults.append("data.json, site.json and the scores do not fit together.")
        return self._verified

    def _read(self, model: type[SiteFile]) -> SiteFile | None:
        try:
            return parse_file(model, self._files.read(model.FILE), self._files.place)
        except InputError:
            raise
        except ValueError:
            self._faults.append(f"{model.FILE} is missing or unreadable.")
            return None

    def _compare(self, name: str, text: str) -> None:
        self._same[name] = self._files.holds(name, text.encode())

    def _check_scores(self, published: Published) -> None:
        for month in self._months(published):
            recompute(month, self._verified)
            if not self._faults:
                self._same[scores_file(month.month)] = True
                self._writer.add_month(month)
                self._rows += [row_data(month, row) for row in month.rows]
        self._rows.sort(key=lambda row: row["month"])

    def _months(self, published: Published) -> Iterator[Month]:
        def text_of(month: str) -> str:
            return self._files.text(scores_file(month))

        yield from read_chain(published.editions, text_of, self._verified)
        for name in sorted(set(published.months) - {seal.month for seal in published.editions}):
            if provisional := _readable(name, text_of(name), self._verified):
                if provisional.sealed_on:
                    self._faults.append(f"{name}: its scores are sealed, but it is not among the editions.")
                yield provisional

    def _check_files(self, published: Published, built_from: BuiltFrom | None) -> None:
        listed = set(self._files.text(MANIFEST).splitlines())
        if built_from is None:
            self._same = {scores_file(month): True for month in published.months}
            self._verified.built_by = f"release {_FIRST_RELEASE}"
            ours = _first_release_files(published, listed | self._files.names)
        elif self._make_again(published, built_from):
            ours = set()
        else:
            self._verified.built_by = f"another build of truemark ({built_from.release:.20})"
            self._same = {name: same for name, same in self._same.items() if same or _is_scores(name)}
            self._same[BuiltFrom.FILE] = True  # It names its own release, and the rest was made from it.
            ours = listed
        if self._verified.built_by:
            self._check_figures(published)
        if built_from:
            self._check_archive({*self._same, *ours} - {MANIFEST, ARCHIVE}, listed)
        self._report(ours - self._same.keys())

    def _make_again(self, published: Published, built_from: BuiltFrom) -> bool:
        """Compare every file with the one that we would write. Returns whether the same code wrote them."""
        years = [int(name[:4]) for name in (*published.months, built_from.week)]
        if max(years) - min(years) > MAX_YEARS:
            raise ValueError
        board = Board.model_validate(built_from.board)
        site = self._writer.site(
            board, published.editions, published.notices, built_from.week, built_from.late_weeks
        )
        # Only the publisher's store knows when a page last changed, so those dates are taken as given.
        sitemaps = (self._files.text(name) for name in self._files.names if name.startswith("sitemap"))
        dates = {
            unescape(address).removeprefix(board.url): day
            for text in sitemaps
            for address, day in _SITEMAP_ENTRY.findall(text)
        }
        self._writer.write_pages(site, lambda address, *_: _day(dates.get(address, "")))
        return built_from.layout == layout(site)

    def _check_figures(self, published: Published) -> None:
        """What can be checked without making the pages again."""
        if len(self._rows) != len(published.rows):
            self._faults.append(
                f"data.json has {len(published.rows)} rows, and the scores make {len(self._rows)}."
            )
            return
        by_page = {row["page"]: right for right, row in zip(self._rows, published.rows, strict=True)}
        rows = zip(self._rows, published.rows, strict=True)
        if not all(_agree(right, {name: row.get(name) for name in right}) for right, row in rows):
            self._same[Published.FILE] = False
        self._compare("data.csv", as_csv(published.by, published.rows))
        for page in {*by_page, *(name for name in self._files.names if name.endswith(".html"))}:
            if not self._same.get(page) and not _shows_truly(page, self._files.text(page), by_page):
                self._same[page] = False

    def _check_archive(self, names: set[str], listed: set[str]) -> None:
        """A copy that was unpacked from the archive neither lists nor holds one."""
        has_archive = ARCHIVE in listed or ARCHIVE in self._files.names
        self._compare(MANIFEST, manifest([*names, ARCHIVE] if has_archive else names))
        if has_archive:
            self._same[ARCHIVE] = self._files.archive_holds(names)

    def _report(self, not_made: set[str]) -> None:
        """`not_made` are the files of another release's site that we could not make again."""
        verified, here = self._verified, self._files.names
        for name in sorted(name for name, same in self._same.items() if not same):
            if name not in here:
                self._faults.append(f"{name} was removed.")
            elif name == ARCHIVE:
                self._faults.append(f"{name} does not hold exactly the files beside it.")
            else:
                self._faults.append(f"{name} was altered: it does not follow from the scores.")
        for name in sorted(here - self._same.keys() - not_made):
            if _looks_like_results(name):
                self._faults.append(f"{name} was added: no build wrote it.")
            else:
                verified.others.append(name)
        verified.files = sum(self._same.values())
        verified.unchecked, verified.absent = sorted(not_made & here), sorted(not_made - here)


def _first_release_files(published: Published, names: set[str]) -> set[str]:
    pages = {row["page"] for row in published.rows}
    return {
        MANIFEST,
        Published.FILE,
        *filter(_FIRST_FILES.fullmatch, names),
        *(f"months/{month}.html" for month in published.months),
        *(f"{posixpath.dirname(page)}/index.html" for page in pages),
        *pages,
    }


def _is_scores(name: str) -> bool:
    """A row's scores are written alike by every release."""
    return name.startswith("results/") and name.endswith(".csv")


def _looks_like_results(name: str) -> bool:
    """A host's own files, such as CNAME, a logo or what is in .well-known, do not."""
    name = name.lower()
    return name != "404.html" and name.endswith(_PAGES if name.startswith(".") else _PAGES + _DOWNLOADS)


def _shows_truly(page: str, html: str, by_page: dict[str, dict[str, Any]]) -> bool:
    """Whether a row's headline figures are right, and the median and mean beside each link to a row."""
    if right := by_page.get(page):
        shown = _HEADLINE.findall(html)
        if not shown or any(text != _as_shown(right.get(name)) for name, text in shown):
            return False
    for after_link in html.split('href="')[1:]:
        linked = posixpath.normpath(posixpath.join(posixpath.dirname(page), after_link.partition('"')[0]))
        found = _MEDIAN_AND_MEAN.search(after_link.partition("</tr>")[0])
        right = by_page.get(linked)
        if found and right and found.groups() != (points(right["median"]), points(right["mean"])):
            return False
    return True


def _as_shown(figure: Any) -> str:
    return f"{figure:,}" if isinstance(figure, int) else points(figure)


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        return date.min


def _agree(one: Any, other: Any) -> bool:
    match one, other:
        case dict(), dict():
            return one.keys() == other.keys() and all(_agree(one[key], other[key]) for key in one)
        case list() | tuple(), list() | tuple():
            return len(one) == len(other) and all(map(_agree, one, other))
        case float(), float() | int():
            return math.isclose(one, other, abs_tol=TOLERANCE)
    return bool(one == other)
