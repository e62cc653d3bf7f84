"""Deleting old raw runs, but none that a board or a person still needs."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from truemark.board.weeks import month_of
from truemark.store import Busy, Run, Store
from truemark.store.boards import Ledger, known_boards
from truemark.store.pruning import delete_unlabelled
from truemark.store.queue import Queue


@dataclass(frozen=True)
class Deleted:
    run: str
    suite: str
    trials: int


@dataclass(frozen=True)
class Spared:
    run: str
    suite: str
    why: str


@dataclass(frozen=True)
class Pruned:
    """`verdicts` counts the gate's verdicts that were deleted from the review queue."""

    deleted: list[Deleted] = field(default_factory=list)
    spared: list[Spared] = field(default_factory=list)
    verdicts: int = 0


def prune(
    store: Store, older_than: timedelta, *, now: datetime, suite: str | None = None, dry_run: bool = False
) -> Pruned:
    """A labelled trial keeps its whole run, since labels correct a score by the run's other trials."""
    boards = known_boards(store.database)
    sealed = {
        board.name: {seal.month for seal in Ledger(store.database, board.name).seals()} for board in boards
    }
    pruned = Pruned()
    for run in reversed(store.runs.all(suite)):
        if now - (run.finished_at or run.started_at) < older_than:
            continue
        month = month_of(run.started_at)
        waiting = [
            board.name for board in boards if board.suite == run.suite and month not in sealed[board.name]
        ]
        if waiting:
            pruned.spared.append(
                Spared(run.id, run.suite, f"the board '{waiting[0]}' has yet to seal {month}")
            )
        elif isinstance(outcome := _delete(store, run, dry_run), Deleted):
            pruned.deleted.append(outcome)
        else:
            pruned.spared.append(outcome)
    if suite is not None:
        return pruned
    return replace(pruned, verdicts=Queue(store.database).prune(now - older_than, dry_run=dry_run))


def _delete(store: Store, run: Run, dry_run: bool) -> Deleted | Spared:
    try:
        with store.runs.claim(run):
            trials = delete_unlabelled(store.database, run, dry_run=dry_run)
    except Busy:
        return Spared(run.id, run.suite, "it is in use")
    if trials is None:
        return Spared(run.id, run.suite, "people labelled trials in it")
    return Deleted(run.id, run.suite, trials)
