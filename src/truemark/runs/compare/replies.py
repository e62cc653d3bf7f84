"""Fetching the replies of the cases that changed. A baseline file has none."""

from truemark.records import State
from truemark.runs.compare.comparison import Comparison
from truemark.runs.compare.snapshot import Snapshot
from truemark.store import Store


def add_replies(store: Store, comparison: Comparison, old: Snapshot, new: Snapshot, limit: int) -> None:
    """For each target's first `limit` changes. Of a case's repeats, one that shows the change is taken."""
    for target in comparison.targets:
        for change in target.changed[:limit]:
            states: tuple[State, State] = (
                ("failed", "passed") if change.kind == "better" else ("passed", "failed")
            )
            change.old_reply = _reply(store, old, target.old_name, change.case, states[0])
            change.new_reply = _reply(store, new, target.name, change.case, states[1])


def _reply(store: Store, side: Snapshot, target: str, case: str, preferred: State) -> str | None:
    if not side.is_stored:
        return None
    trials = store.trials.read(store.runs.get(side.source), target=target, case_ids=[case])
    replies = (trial for trial in trials if trial.state != "error")
    best = max(replies, key=lambda trial: trial.state == preferred, default=None)
    return best.outcome.text if best else None
