"""Two runs, case by case: the comparison, and a row for each case and target."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, get_args

from truemark.records import Trial
from truemark.report.comparison import ComparisonText, describe
from truemark.runs.compare import Change, Comparison, Snapshot, TargetComparison, compare, snapshot_of
from truemark.runs.compare.comparison import shared_cases, vanished_cases
from truemark.runs.compare.regression import ChangeKind
from truemark.store import Run, Store

MAX_TRIES_SHOWN = 20
# In the order of the rows. A case is `flipped` if its result changed where no verdict can be given.
KINDS = ("flipped", *get_args(ChangeKind), "added", "other")
CHANGED = frozenset(KINDS) - {"vanished", "added", "other"}


class CaseRow(NamedTuple):
    kind: str
    case: str
    target: TargetComparison
    change: Change | None = None


@dataclass(frozen=True)
class ComparedRuns:
    """`counts` has the rows by kind and target, and `tries` the first confirming trials of each row."""

    comparison: Comparison
    described: ComparisonText
    rows: list[CaseRow]
    counts: Counter[tuple[str, str]]
    tries: dict[tuple[str, str], list[Trial]]


def compare_runs(store: Store, old_run: Run, new_run: Run) -> ComparedRuns:
    old, new = snapshot_of(store, old_run), snapshot_of(store, new_run)
    comparison = compare(old, new)
    targets = [t for t in comparison.targets if t.old_name in old.targets and t.name in new.targets]
    rows = [row for target in targets for row in _changes(old, new, target)]
    listed = {(row.case, row.target.name) for row in rows}
    for case in new.cases:
        kind = "other" if case in old.cases else "added"
        rows += (CaseRow(kind, case, target) for target in targets if (case, target.name) not in listed)
    rows.sort(key=lambda row: KINDS.index(row.kind))
    tries: dict[tuple[str, str], list[Trial]] = defaultdict(list)
    for trial in store.confirming.read(new_run):
        if len(earlier := tries[trial.case, trial.target]) < MAX_TRIES_SHOWN:
            earlier.append(trial)
    counts = Counter((row.kind, row.target.name) for row in rows)
    return ComparedRuns(comparison, describe(comparison, limit=0), rows, counts, dict(tries))


def _changes(old: Snapshot, new: Snapshot, target: TargetComparison) -> Iterator[CaseRow]:
    if not target.cause:
        yield from (CaseRow(change.kind, change.case, target, change) for change in target.changed)
        return
    flips = sorted(_flips(old, new, target), key=lambda change: change.kind == "better")
    yield from (CaseRow("flipped", change.case, target, change) for change in flips)
    yield from (CaseRow("vanished", case, target) for case in vanished_cases(old, new))


def _flips(old: Snapshot, new: Snapshot, target: TargetComparison) -> Iterator[Change]:
    """By graded trials alone, so that an outage flips nothing."""
    for case in shared_cases(old, new):
        before, after = old.cases[case].results[target.old_name], new.cases[case].results[target.name]
        if before.graded and after.graded:
            was, now = before.passed / before.graded, after.passed / after.graded
            if now != was:
                yield Change(case, "worse" if now < was else "better", old=was, new=now)
