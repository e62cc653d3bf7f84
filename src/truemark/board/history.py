"""A board's months: the sealed ones from their editions, and the open ones from their runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from functools import cached_property
from itertools import chain

from truemark.board.months import Month, aggregate, digest, read_month
from truemark.board.scores import ScoredRun
from truemark.board.settings import Board
from truemark.board.stored import RunReader, require_columns
from truemark.board.weeks import month_of, sealing_day
from truemark.errors import InputError, NotMeasured
from truemark.store import Run, Store
from truemark.store.boards import Ledger, Seal

WAIT_FOR_BOARD = 1800.0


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

    def seal_due(self, today: date) -> list[str]:
        due = [month for month in self.open_months() if sealing_day(month) <= today]
        for month in due:
            seals = self.ledger.seals()
            previous = seals[-1].hash if seals else None
            text = replace(self.month(month), sealed_on=today, previous=previous).text()
            self.ledger.add_edition(Seal(month, len(seals) + 1, digest(text)), text)
        return due

    @cached_property
    def _stored_runs(self) -> dict[str, list[Run]]:
        runs = self._store.runs.all(self.board.suite)
        if newest := next((run for run in runs if not run.is_preview), None):
            require_columns((planned.case for planned in self._store.runs.cases(newest)), self.board.by)
        by_month = defaultdict(list)
        for run in runs:
            by_month[month_of(run.started_at)].append(run)
        return by_month


@contextmanager
def open_history(store: Store, board: Board) -> Iterator[History]:
    """The board's history, which no other process changes meanwhile. The store remembers the board."""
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
