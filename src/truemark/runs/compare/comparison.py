"""Comparing two snapshots: whether they were graded alike, and what changed in each target and case."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import get_args

from truemark.errors import FELL_SHORT, FINE, NOT_MEASURED
from truemark.records import State
from truemark.runs.compare.regression import CasePair, Change, ChangeKind, RegressionRule
from truemark.runs.compare.snapshot import Snapshot
from truemark.stats import paired
from truemark.store import Store

_WORST_FIRST = {kind: place for place, kind in enumerate(get_args(ChangeKind))}

MAX_NAMED = 5


@dataclass(frozen=True, slots=True)
class Gap:
    """The score over the cases that both runs have, and a paired test of its change."""

    cases: int
    old_score: float
    new_score: float
    delta: float
    interval: tuple[float, float]
    p_value: float
    cases_to_settle: int | None


@dataclass(kw_only=True)
class TargetComparison:
    """A target has a `gap` unless it has a `cause`. `changed` is worst first; `added` are the new cases.

    `means` holds the old and the new mean of each check that gives scores.
    """

    name: str
    old_name: str
    cause: str | None = None
    gap: Gap | None = None
    slices: dict[str, Gap] = field(default_factory=dict)
    means: dict[str, tuple[float, float]] = field(default_factory=dict)
    changed: list[Change] = field(default_factory=list)
    added: list[str] = field(default_factory=list)

    @property
    def regressed(self) -> list[str]:
        return [change.case for change in self.changed if change.kind in ("regressed", "vanished")]

    @property
    def undecided(self) -> list[str]:
        return [change.case for change in self.changed if change.kind == "undecided"]

    @property
    def exit_code(self) -> int:
        if self.cause or self.undecided:
            return NOT_MEASURED
        return FELL_SHORT if self.regressed else FINE


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """`old` and `new` are run ids or file names. `new_targets` had nothing to be paired with.

    `differences` are the reasons why the two are not comparable, and `advice` says what to do about them.
    """

    old: str
    new: str
    regression: str
    differences: list[str]
    advice: str | None
    targets: list[TargetComparison]
    new_targets: list[str]

    @property
    def exit_code(self) -> int:
        return max(target.exit_code for target in self.targets)


def compare(old: Snapshot, new: Snapshot) -> Comparison:
    """The new side's `max_drop` and `regression` apply."""
    shared = [case for case in new.cases if case in old.cases]
    differences = grading_differences(old, new, shared)
    targets = _paired_targets(old, new)
    paired_names = {target.name for target in targets}
    for target in targets:
        target.cause = target.cause or ("the runs are not comparable" if differences else None)
        if target.cause is None:
            _measure(target, old, new, shared)
    return Comparison(
        old=old.source,
        new=new.source,
        regression=new.regression,
        differences=differences,
        advice=regrade_advice(old, new) if differences and shared else None,
        targets=targets,
        new_targets=[name for name in new.targets if name not in paired_names],
    )


def _paired_targets(old: Snapshot, new: Snapshot) -> list[TargetComparison]:
    """A comparison for each old target, and for each new target that was not measured."""
    if len(old.targets) == len(new.targets) == 1:
        old_names = {new.targets[0]: old.targets[0]}
    else:
        old_names = {name: name for name in (*old.targets, *new.unmeasured)}
    targets = [TargetComparison(name=name, old_name=old_name) for name, old_name in old_names.items()]
    for target in targets:
        if target.name not in new.targets:
            target.cause = "the new run does not have this target"
        elif target.name in new.unmeasured:
            target.cause = f"in the new run it is {new.unmeasured[target.name]}"
        elif target.old_name in old.unmeasured:
            target.cause = f"in the old run it is {old.unmeasured[target.old_name]}"
    return targets


def _measure(target: TargetComparison, old: Snapshot, new: Snapshot, shared: Sequence[str]) -> None:
    pairs = [
        CasePair(case, old.cases[case].results[target.old_name], new.cases[case].results[target.name])
        for case in shared
    ]
    by_slice: dict[str, list[CasePair]] = defaultdict(list)
    for pair in pairs:
        for name in new.cases[pair.case].slices:
            by_slice[name].append(pair)
    target.gap = _gap(pairs)
    target.slices = {name: _gap(by_slice[name]) for name in sorted(by_slice)}
    rule = _rule(old, new)
    target.means = rule.means(pairs)
    changes = rule.by_suite(pairs) if new.regression == "paired" else rule.by_case(pairs)
    target.changed = sorted([*changes, *_vanished(old, new)], key=_severity)
    target.added = [case for case in new.cases if case not in old.cases]


def _gap(pairs: Sequence[CasePair]) -> Gap:
    """As in a run's score, every trial that was asked counts, so a case weighs as much as its repeats."""
    weights = [pair.new.asked for pair in pairs]
    test = paired([new.passed / new.asked - old.passed / old.asked for _, old, new in pairs], weights)
    old_score = sum(old.passed / old.asked * new.asked for _, old, new in pairs) / sum(weights)
    return Gap(len(pairs), old_score, sum(pair.new.passed for pair in pairs) / sum(weights), *test)


def _rule(old: Snapshot, new: Snapshot) -> RegressionRule:
    new_names = {fingerprint: name for name, fingerprint in new.checks.items()}
    names = {
        name: name if new.checks.get(name) == fingerprint else new_names.get(fingerprint, name)
        for name, fingerprint in old.checks.items()
    }
    return RegressionRule(new.max_drop, names)


def _vanished(old: Snapshot, new: Snapshot) -> list[Change]:
    """A preview leaves cases out on purpose."""
    gone = [] if new.is_preview else [case for case in old.cases if case not in new.cases]
    return [Change(case, "vanished", why="the case has vanished") for case in gone]


def _severity(change: Change) -> tuple[int, float]:
    return _WORST_FIRST[change.kind], -abs((change.new or 0) - (change.old or 0))


def grading_differences(old: Snapshot, new: Snapshot, shared: Sequence[str]) -> list[str]:
    """In sentences. A check's name and place do not count, nor does a check that no shared case meets."""
    if not shared:
        return ["They have no case id in common."]
    return list(_changed_checks(old, new, shared)) or list(_changed_cases(old, new, shared))


def regrade_advice(old: Snapshot, new: Snapshot) -> str:
    if not old.is_stored:
        return (
            "If the change is meant, make a new baseline from a run that you trust: "
            f"truemark regrade RUN, then truemark show RUN --save {shlex.quote(old.source)}"
        )
    both = f" (and {new.source}, if it is not up to date)" if new.is_stored else ""
    return f"To grade both with the suite's present checks: truemark regrade {old.source}{both}"


def _changed_checks(old: Snapshot, new: Snapshot, shared: Sequence[str]) -> Iterator[str]:
    before, after = _checks_in_use(old, shared), _checks_in_use(new, shared)
    gone = {name for name, fingerprint in before.items() if fingerprint not in after.values()}
    come = {name for name, fingerprint in after.items() if fingerprint not in before.values()}
    if (gone or come) and old.judges != new.judges:
        yield "The judges differ."
    for names, what in ((gone & come, "changed"), (gone - come, "removed"), (come - gone, "added")):
        if names:
            yield f"Checks {what}: {_named(sorted(names))}."


def _checks_in_use(snapshot: Snapshot, shared: Sequence[str]) -> dict[str, str]:
    combinations = {snapshot.cases[case].checks for case in shared}
    return {name: snapshot.checks[name] for names in combinations for name in names}


def _changed_cases(old: Snapshot, new: Snapshot, shared: Sequence[str]) -> Iterator[str]:
    switched, rekeyed = [], []
    for case in shared:
        before, after = old.cases[case], new.cases[case]
        if {old.checks[name] for name in before.checks} != {new.checks[name] for name in after.checks}:
            switched.append(case)
        elif before.answer_key != after.answer_key:
            rekeyed.append(case)
    if switched:
        yield f"Other checks now apply (a tag, `when` or `unless` changed) to: {_named(switched)}."
    if rekeyed:
        yield f"The cells that checks read, such as `expected`, changed in: {_named(rekeyed)}."


def _named(names: Collection[str]) -> str:
    more = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
    return ", ".join(list(names)[:MAX_NAMED]) + more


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
