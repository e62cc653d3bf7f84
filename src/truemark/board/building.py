"""Building a board's site: seal what is due, write every file aside, and swap the folder in."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from pathlib import Path

from truemark.board.history import WAIT_FOR_BOARD, History, open_history
from truemark.board.months import digest, scores_file
from truemark.board.settings import Board
from truemark.board.site import Draft, SiteWriter, holds_site, replacing
from truemark.board.verifying import Verification, missing_from_store, read_chain, read_published
from truemark.board.weeks import day_of, week_of
from truemark.errors import InputError, NotMeasured
from truemark.store import Run, Store
from truemark.store.boards import Ledger, PageDate


@dataclass(frozen=True)
class Built:
    """`sealed` are the months that this build sealed, and `gaps` the cause for each week without a run.

    `too_late` are runs made after their month was sealed. `left_out` counts other folders' runs, by file.
    `scale_unused` is for a board that states a scale, and has only chrF.
    """

    out: Path
    rows: int
    indexed: int
    sealed: list[str]
    provisional: list[str]
    gaps: dict[str, str]
    too_late: list[str]
    left_out: dict[str, int]
    scale_unused: bool


def build(
    store: Store, board: Board, out: Path | None = None, *, now: datetime, trust_clock: bool = False
) -> Built:
    out = out or board.out
    folder_lock = store.database.lock(f"the folder {out.resolve()}", wait=WAIT_FOR_BOARD)
    with open_history(store, board) as history, folder_lock:
        require_replaceable(history, out)
        if not trust_clock and history.due(day_of(now)):
            history.require_plausible_clock(now)
        sealed = history.seal_due(day_of(now))
        with replacing(out) as draft:
            ledger, writer = history.ledger, SiteWriter(draft.write)
            late = _write_months(history, draft, writer)
            late_weeks = {week_of(run.started_at) for run in late}
            site = writer.site(board, ledger.seals(), ledger.notices(), week_of(now), late_weeks)
            dates = _PageDates(ledger, day_of(now))
            writer.write_pages(site, dates.last_change)
            ledger.set_page_dates(dates.changed)
    return Built(
        out=out,
        rows=len(site.results),
        indexed=sum(result.indexed for result in site.results),
        sealed=sealed,
        provisional=history.open_months(),
        gaps={gap.week: gap.cause for gap in site.gaps},
        too_late=[run.id for run in late],
        left_out=history.ownership.left_out,
        scale_unused=bool(board.scale) and {result.scale.kind for result in site.results} == {"chrF"},
    )


def require_replaceable(history: History, out: Path) -> None:
    """A lost, empty or outdated store must not wipe out what was published."""
    if not holds_site(out):
        return
    missing = missing_from_store(history.ledger, out)
    held = {*history.open_months(), *(seal.month for seal in history.ledger.seals())}
    missing = missing or [f"results for {month}" for month in read_published(out).months if month not in held]
    if missing:
        more = f" and {len(missing) - 1} more" if missing[1:] else ""
        raise InputError(
            f"The site in {out} has {missing[0]}{more}, which this store does not hold. "
            "It was left as it is. Restore the store, or set TRUEMARK_STORE to the one that built it."
        )


def _write_months(history: History, draft: Draft, writer: SiteWriter) -> list[Run]:
    """Returns the runs that came too late for their month's edition."""
    verified, late = Verification(), []
    edition = lru_cache(maxsize=1)(history.ledger.edition)
    for month in read_chain(history.ledger.seals(), edition, verified):
        draft.write(scores_file(month.month), edition(month.month))
        writer.add_month(month)
        late += history.too_late_for(month)
    if verified.faults:
        raise NotMeasured(
            "\n".join([*verified.faults, "Nothing was published. Restore the store from a backup."])
        )
    for month in map(history.month, history.open_months()):
        draft.write(scores_file(month.month), month.text())
        writer.add_month(month)
    return late


class _PageDates:
    def __init__(self, ledger: Ledger, today: date) -> None:
        self._known = ledger.page_dates()
        self._today = today
        self.changed: dict[str, PageDate] = {}

    def last_change(self, address: str, html: str, newest: date | None) -> date:
        """The date of the page's `newest` result until its text changes, and then the date of the change."""
        known, html_digest = self._known.get(address), digest(html)
        if known is None or known.digest != html_digest:
            day = self._today if known or newest is None else min(newest, self._today)
            known = self.changed[address] = PageDate(html_digest, day)
        return known.changed_on
