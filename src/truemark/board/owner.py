"""Which suite file's runs a board publishes, when the store has several suites of its name."""

from pathlib import Path
from typing import NamedTuple

from truemark.board.settings import Board
from truemark.errors import InputError
from truemark.runs.ownership import adoption_hint, asks_the_same, is_gone
from truemark.store import Run, Store
from truemark.store.boards import Ledger
from truemark.suite import load_suite


class Ownership(NamedTuple):
    """`runs` are the `owner` file's, newest first. `left_out` counts those of its namesakes, by file.

    There is no owner while the board has no `run` and the store no run.
    """

    owner: str | None
    runs: list[Run]
    left_out: dict[str, int]


def settle_owner(store: Store, board: Board, ledger: Ledger) -> Ownership:
    """The board follows a suite that was moved. A copy that asks the same only stands in for it."""
    runs: dict[str, list[Run]] = {}
    for run in reversed(store.runs.all(board.suite)):
        runs.setdefault(run.owner, []).append(run)
    known = ledger.known()
    before = str(Path(known.suite_id).resolve()) if known and known.suite_id else None
    owner = _named(board, runs) or _successor(before, runs) or before or _only(board, runs)
    if before and owner and owner != before and not _succeeds(board, owner, before, runs):
        owner = before
    own = runs.get(owner or "", [])
    if owner and owner != before:
        for former in [before] if before else _former_places(owner, runs, ledger):
            store.runs.hand_over(board.suite, former, owner)
            own = runs.pop(former, []) + own
        ledger.publish_runs_of(owner)
    left_out = {other: len(theirs) for other, theirs in runs.items() if other != owner}
    return Ownership(owner, sorted(own, key=lambda run: run.started_at, reverse=True), left_out)


def _succeeds(board: Board, file: str, before: str, runs: dict[str, list[Run]]) -> bool:
    """Whether the board passes from `before` to this file. Raises `InputError` for another suite.

    A suite that is gone may only be on another machine. So its place is taken only by a file whose runs all
    came later and asked the same.
    """
    if not (latest := _latest_full(runs.get(before, []))):
        return True
    made = [run for run in runs.get(file, ()) if not run.is_preview]
    if is_gone(file) or (is_gone(before) and not made):
        return False
    suite = load_suite(file, "plan")
    if not asks_the_same(suite, latest):
        raise InputError(
            f"The board '{board.key}' publishes the runs of {before}, and {file} is another suite. For a "
            f"board of its own, give this one a `name`. {adoption_hint(before, file)}"
        )
    return before in _predecessors(file, runs) and all(asks_the_same(suite, run) for run in made)


def _named(board: Board, runs: dict[str, list[Run]]) -> str | None:
    """The file in `run`, if it is there. Only `board weekly` needs it to be."""
    if board.run is None:
        return None
    files = [board.run, board.run / "suite.yaml", board.run / "suite.yml"]
    return next((name for file in files if (name := str(file.resolve())) in runs or file.is_file()), None)


def _successor(before: str | None, runs: dict[str, list[Run]]) -> str | None:
    """Where a suite that is gone went: to the one file that is still there, and began after it ended."""
    if before not in runs or not is_gone(before):
        return None
    later = [owner for owner in runs if not is_gone(owner) and before in _predecessors(owner, runs)]
    return later[0] if len(later) == 1 else None


def _only(board: Board, runs: dict[str, list[Run]]) -> str | None:
    present = [owner for owner in runs if not is_gone(owner)]
    beside = [owner for owner in present if Path(owner).parent == board.folder]
    if len(candidates := beside or present) > 1:
        raise InputError(
            f"The store has runs of several suites named '{board.suite}': {', '.join(candidates)}. "
            "Say in the board which one it publishes, as in `run: suite.yaml`."
        )
    return max(candidates or runs, key=lambda owner: runs[owner][-1].started_at, default=None)


def _predecessors(owner: str, runs: dict[str, list[Run]]) -> list[str]:
    """The suites that are gone, and made their last run before this one made its first."""
    return [
        other
        for other in runs
        if other != owner
        and is_gone(other)
        and (owner not in runs or runs[other][-1].started_at < runs[owner][0].started_at)
    ]


def _former_places(owner: str, runs: dict[str, list[Run]], ledger: Ledger) -> list[str]:
    """A new board must not take a deleted scratch copy for its suite's earlier place."""
    gone = _predecessors(owner, runs)
    if not gone or is_gone(owner) or ledger.seals():
        return gone
    suite = load_suite(owner, "plan")
    return [other for other in gone if (run := _latest_full(runs[other])) and asks_the_same(suite, run)]


def _latest_full(runs: list[Run]) -> Run | None:
    return next((run for run in reversed(runs) if not run.is_preview), None)
