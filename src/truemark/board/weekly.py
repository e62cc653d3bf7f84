"""The scheduled job: run if the week needs it, then seal, build and prune."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from truemark.board.building import Built, build, require_replaceable
from truemark.board.history import open_history
from truemark.board.pruning import Pruned, prune
from truemark.board.settings import Board
from truemark.board.stored import require_columns, why_uncounted
from truemark.board.weeks import month_of, week_of
from truemark.errors import InputError, NotMeasured
from truemark.runs.ownership import asks_the_same
from truemark.runs.summarizing import summarize
from truemark.runs.summary import Summary, faults_on_our_side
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
    store: Store,
    board: Board,
    runner: Runner,
    *,
    now: datetime,
    out: Path | None = None,
    trust_clock: bool = False,
) -> Weekly:
    """A run that fails does not stop the rest: its week is published as a gap."""
    if board.run is None:
        raise InputError("The board does not say which file to run. Add it, as in `run: suite.yaml`.")
    out, week = out or board.out, week_of(now)
    summary, cause = None, None
    with store.database.lock(f"the weekly run of {board.suite}", wait=WAIT_FOR_OTHER_JOB):
        with open_history(store, board) as history:
            require_replaceable(history, out)  # before a run is paid for
            if not trust_clock:
                history.require_plausible_clock(now)
            imported = {run.record.week for run in history.imported(month_of(now)) if not run.record.cause}
            owner = history.ownership.owner
            runs = [run for run in history.runs if week_of(run.started_at) == week]
        if week not in imported and all(why_uncounted(store, run) for run in runs):
            suite = _suite(board, board.run)
            try:
                summary = runner(suite, store, _to_resume(store, suite, runs))
                made = store.runs.get(summary.run)
                if made.owner != owner:  # A copy stood in for the board's suite.
                    made = store.runs.update(made, suite_id=owner)
                cause = why_uncounted(store, made)
            except NotMeasured as error:
                cause = str(error)
        built = build(store, board, out, now=now, trust_clock=True)
        pruned = prune(store, board.keep, now=now, suite=board.suite, owner=owner)
        return Weekly(week, summary, cause, built, pruned)


def _to_resume(store: Store, suite: Suite, this_week: list[Run]) -> Run | None:
    """The latest full run, unless too many of its calls failed for good, which no resume mends."""
    run = next((run for run in this_week if not run.is_preview), None)
    if run is None or not asks_the_same(suite, run):
        return None
    broken = (target for target in summarize(store, run).targets if target.status == "broken")
    return run if all(target.name in run.stopped or faults_on_our_side(target) for target in broken) else None


def _suite(board: Board, path: Path) -> Suite:
    suite = load_suite(path)
    if suite.name != board.suite:
        raise InputError(
            f"The board publishes '{board.suite}', but {path} is the suite '{suite.name}'. "
            "Make the names agree."
        )
    require_columns(suite.cases, board.by)
    return suite
