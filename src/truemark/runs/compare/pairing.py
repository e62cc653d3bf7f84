"""Comparing two snapshots: targets are paired by name, and cases by id."""

from collections import defaultdict
from collections.abc import Sequence
from typing import get_args

from truemark.runs.compare.comparison import Change, Comparison, Gap, Kind, TargetComparison
from truemark.runs.compare.grading import grading_differences, regrade_advice
from truemark.runs.compare.regression import Pair, Rule
from truemark.runs.compare.snapshot import Snapshot
from truemark.stats import paired

_WORST_FIRST = {kind: place for place, kind in enumerate(get_args(Kind))}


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
    """One for each old target, and for each new one that was not measured: neither may go unnoticed."""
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
        Pair(case, old.cases[case].results[target.old_name], new.cases[case].results[target.name])
        for case in shared
    ]
    by_slice: dict[str, list[Pair]] = defaultdict(list)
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


def _gap(pairs: Sequence[Pair]) -> Gap:
    """As in a run's score, every trial that was asked counts, so a case weighs as much as its repeats."""
    weights = [pair.new.asked for pair in pairs]
    test = paired([new.passed / new.asked - old.passed / old.asked for _, old, new in pairs], weights)
    old_score = sum(old.passed / old.asked * new.asked for _, old, new in pairs) / sum(weights)
    return Gap(len(pairs), old_score, sum(pair.new.passed for pair in pairs) / sum(weights), *test)


def _rule(old: Snapshot, new: Snapshot) -> Rule:
    new_names = {fingerprint: name for name, fingerprint in new.checks.items()}
    names = {
        name: name if new.checks.get(name) == fingerprint else new_names.get(fingerprint, name)
        for name, fingerprint in old.checks.items()
    }
    return Rule(new.max_drop, names)


def _vanished(old: Snapshot, new: Snapshot) -> list[Change]:
    """A preview leaves cases out on purpose."""
    gone = [] if new.is_preview else [case for case in old.cases if case not in new.cases]
    return [Change(case, "vanished", why="the case has vanished") for case in gone]


def _severity(change: Change) -> tuple[int, float]:
    return _WORST_FIRST[change.kind], -abs((change.new or 0) - (change.old or 0))
