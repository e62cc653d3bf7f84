"""The job that a scheduler calls: run if the week needs it, seal, build and prune."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from truemark.board.building import Built, build, require_replaceable
from truemark.board.history import SCORED_RUN, open_history
from truemark.board.pruning import Pruned, prune
from truemark.board.settings import Board
from truemark.board.stored import require_columns, why_uncounted
from truemark.board.weeks import month_of, week_of
from truemark.errors import InputError, NotMeasured
from truemark.runs.planning import changes, plan_of
from truemark.runs.summary import Summary
from truemark.store import Run, Store
from truemark.suite import Suite, load_suite

# A second job waits for the first, and then finds the week done.
WAIT_FOR_OTHER_JOB = 6 * 3600.0

# Starts a run of the suite, or resumes the one given.
Runner = Callable[[Suite, Store, Run | None], Summary]


@dataclass(frozen=True)
class Weekly:
    """`summary` is None if nothing was run. `cause` says why the week still has no counted run."""

    week: str
    summary: Summary | None
    cause: str | None
    built: Built
    pruned: Pruned


def run_weekly(
    store: Store, board: Board, runner: Runner, *, now: datetime, out: Path | None = None
) -> Weekly:
    """A run that fails does not stop the rest: its week is published as a gap."""
    if board.run is None:
        raise InputError("The board does not say which file to run. Add it, as in `run: suite.yaml`.")
    out, week = out or board.out, week_of(now)
    summary, cause = None, None
    with store.database.lock(f"the weekly run of {board.suite}", wait=WAIT_FOR_OTHER_JOB):
        with open_history(store, board) as history:
            require_replaceable(history, out)  # before a run is paid for
            imported = [
                SCORED_RUN.validate_json(body).record for body in history.ledger.imported(month_of(now))
            ]
        runs = [
            run
            for run in store.runs.all(board.suite)
            if week_of(run.started_at) == week and not run.is_preview
        ]
        done = any(run.week == week and not run.cause for run in imported)
        if not done and all(why_uncounted(store, run) for run in runs):
            suite = _suite(board, board.run)
            try:
                summary = runner(
                    suite, store, runs[0] if runs and not changes(runs[0], plan_of(suite)) else None
                )
                cause = why_uncounted(store, store.runs.get(summary.run))
            except NotMeasured as error:
                cause = str(error)
        built = build(store, board, out, now=now)
        return Weekly(week, summary, cause, built, prune(store, board.keep, now=now, suite=board.suite))


def _suite(board: Board, path: Path) -> Suite:
    suite = load_suite(path)
    if suite.name != board.suite:
        raise InputError(
            f"The board publishes '{board.suite}', but {path} is the suite '{suite.name}'. "
            "Make the names agree."
        )
    require_columns(suite.cases, board.by)
    return suite
