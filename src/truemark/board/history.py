"""A board's history: its sealed and open months."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import chain, pairwise

from truemark.board.months import Month, aggregate, digest, read_month
from truemark.board.owner import Ownership, settle_owner
from truemark.board.scores import ScoredRun
from truemark.board.settings import Board
from truemark.board.stored import RunReader, require_columns
from truemark.board.weeks import day_of, month_of, sealing_day
from truemark.errors import InputError, NotMeasured
from truemark.store import Run, Store
from truemark.store.boards import Ledger, Seal
from truemark.suite.paging import Cases

WAIT_FOR_BOARD = 1800.0
# A weekly job may pause for some months. After a longer silence, a wrong year is the likelier cause.
MAX_SILENCE = timedelta(days=240)


class History:
    def __init__(self, store: Store, board: Board) -> None:
        self.board = board
        self.ledger = Ledger(store.database, board.key)
        self._store = store
        self._reader = RunReader(store, board.by)

    def open_months(self) -> list[str]:
        """The months that have a run and no edition. One without any run stays free for imported history."""
        sealed = {seal.month for seal in self.ledger.seals()}
        return sorted({*self._stored_runs, *self.ledger.imported_months()} - sealed)

    def month(self, month: str) -> Month:
        if any(seal.month == month for seal in self.ledger.seals()):
            return read_month(self.ledger.edition(month))
        stored = map(self._reader.read, self._stored_runs.get(month, ()))
        return aggregate(self.board.suite, month, self.board.by, chain(stored, self.imported(month)))

    def imported(self, month: str) -> Iterator[ScoredRun]:
        return map(ScoredRun.from_text, self.ledger.imported(month))

    def due(self, today: date) -> list[str]:
        return [month for month in self.open_months() if sealing_day(month) <= today]

    def seal_due(self, today: date) -> list[str]:
        due = self.due(today)
        for month in due:
            seals = self.ledger.seals()
            previous = seals[-1].hash if seals else None
            text = replace(self.month(month), sealed_on=today, previous=previous).text()
            self.ledger.add_edition(Seal(month, len(seals) + 1, digest(text)), text)
        return due

    @cached_property
    def ownership(self) -> Ownership:
        return settle_owner(self._store, self.board, self.ledger)

    @property
    def runs(self) -> list[Run]:
        """The stored runs of the board's own suite, newest first."""
        return self.ownership.runs

    def too_late_for(self, edition: Month) -> list[Run]:
        """The runs of its month that were made after it was sealed."""
        return [run for run in self._stored_runs.get(edition.month, ()) if run.id not in edition.runs_by_id]

    def require_plausible_clock(self, now: datetime) -> None:
        """Sealing is for good, so the runs of the open months must lead up to `now` without a long gap."""
        if not self.runs:
            return
        sealed = {seal.month for seal in self.ledger.seals()}
        unsealed = [run for run in self.runs if month_of(run.started_at) not in sealed]
        since = (unsealed[-1] if unsealed else self.runs[0]).started_at
        moments = sorted(run.started_at for run in self._store.runs.all() if run.started_at >= since)
        for earlier, later in pairwise([*moments, now]):
            if later - earlier > MAX_SILENCE:
                raise NotMeasured(
                    f"The clock says {day_of(now)}, but the store holds no run between {day_of(earlier)} and "
                    f"{day_of(later)}. A wrong clock would seal a month for good, so nothing was done. "
                    "If the date is right, add --trust-clock."
                )

    @cached_property
    def _stored_runs(self) -> dict[str, list[Run]]:
        if newest := next((run for run in self.runs if not run.is_preview), None):
            require_columns(Cases(planned.case for planned in self._store.runs.cases(newest)), self.board.by)
        by_month = defaultdict(list)
        for run in self.runs:
            by_month[month_of(run.started_at)].append(run)
        return by_month


@contextmanager
def open_history(store: Store, board: Board) -> Iterator[History]:
    """The board's history, locked against other processes. A new board is recorded in the store."""
    with store.database.lock(f"the board {board.key}", wait=WAIT_FOR_BOARD):
        history = History(store, board)
        known = history.ledger.known()
        if known is None or (known.suite, tuple(known.by_columns)) != (board.suite, board.by):
            if known and (known.head or history.ledger.imported_months()):
                raise InputError(
                    f"The history of the board '{board.key}' is of the suite '{known.suite}' by "
                    f"[{', '.join(known.by_columns)}], and is never rewritten. Put that back, "
                    "or start another board by giving this one a `name` of its own."
                )
            history.ledger.remember(board.suite, board.by)
        if known and not chain_is_whole(known.head, history.ledger.seals()):
            raise NotMeasured(
                f"An edition of the board '{board.key}' was removed or replaced. "
                "Restore the store from a backup."
            )
        yield history


def chain_is_whole(head: str | None, seals: Sequence[Seal]) -> bool:
    """Whether the store still holds every edition up to the one that it sealed last."""
    return (head, len(seals)) == ((seals[-1].hash, seals[-1].number) if seals else (None, 0))
