"""Comparing two snapshots: whether they were graded alike, and what changed in each target and case."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import get_args

from truemark.errors import FELL_SHORT, FINE, NOT_MEASURED, listed
from truemark.records import State
from truemark.runs.compare.regression import CasePair, Change, ChangeKind, RegressionRule
from truemark.runs.compare.snapshot import Snapshot, TargetResult
from truemark.runs.compare.suspects import PASS_RATE, Samples, Suspects
from truemark.stats import paired
from truemark.store import Store

_WORST_FIRST = {kind: place for place, kind in enumerate(get_args(ChangeKind))}

MAX_NAMED = 5


@dataclass(frozen=True, slots=True)
class Gap:
    """The pass rate or a check's mean over the cases that both runs have, and a paired test of its change."""

    measure: str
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

    `gap` is in the pass rate, and `mean_gaps` in each check that gives scores. `slices` are in the main one
    of these. `fallen` are the measures in which the suite as a whole regressed, with one-sided p-values.
    """

    name: str
    old_name: str
    cause: str | None = None
    gap: Gap | None = None
    mean_gaps: dict[str, Gap] = field(default_factory=dict)
    slices: dict[str, Gap] = field(default_factory=dict)
    fallen: dict[str, float] = field(default_factory=dict)
    changed: list[Change] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    confirming_calls: int = 0
    confirming_cost: float = 0.0
    is_collected: bool = False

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
    `mean_check` names the check whose mean is the suite's headline figure, if that is not the pass rate.
    """

    old: str
    new: str
    regression: str
    max_drop: float
    mean_check: str | None
    differences: list[str]
    advice: str | None
    targets: list[TargetComparison]
    new_targets: list[str]

    @property
    def exit_code(self) -> int:
        return max(target.exit_code for target in self.targets)


def compare(old: Snapshot, new: Snapshot) -> Comparison:
    """The new side's `max_drop`, `regression` and confirming tries apply."""
    shared = shared_cases(old, new)
    differences = _grading_differences(old, new, shared)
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
        max_drop=new.max_drop,
        mean_check=_mean_check(old, new),
        differences=differences,
        advice=_regrade_advice(old, new) if differences and shared else None,
        targets=targets,
        new_targets=[name for name in new.targets if name not in paired_names],
    )


def suspects_to_confirm(old: Snapshot, new: Snapshot) -> dict[str, Suspects]:
    """By target, the cases to ask again. Tries that are added to them are added to the new side too."""
    shared = shared_cases(old, new)
    targets = [] if _grading_differences(old, new, shared) else _paired_targets(old, new)
    rules = {target.name: _rule(target, old, new, shared) for target in targets if not target.cause}
    return {name: rule.suspects for name, rule in rules.items() if rule.needs_confirming}


def _paired_targets(old: Snapshot, new: Snapshot) -> list[TargetComparison]:
    """A comparison for each old target, and for each new target that was not measured."""
    if len(old.targets) == len(new.targets) == 1:
        old_names = {new.targets[0]: old.targets[0]}
    else:
        # A preview may leave targets out on purpose.
        previewed = [name for name in old.targets if name in new.targets] if new.is_preview else []
        old_names = {name: name for name in (*(previewed or old.targets), *new.unmeasured)}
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
    rule = _rule(target, old, new, shared)
    scores = {name: cases for name, cases in rule.by_measure.items() if name != PASS_RATE}
    by_slice: dict[str, list[CasePair]] = defaultdict(list)
    for pair in rule.pairs:
        for name in new.cases[pair.case].slices:
            by_slice[name].append(pair)
    main = scores.get(rule.main_measure, {})
    for name, pairs in sorted(by_slice.items()):
        scored = [main[pair.case] for pair in pairs if pair.case in main]
        target.slices[name] = _mean_gap(rule.main_measure, scored) if scored else _gap(pairs)
    target.gap = _gap(rule.pairs)
    target.mean_gaps = {name: _mean_gap(name, list(cases.values())) for name, cases in scores.items()}
    target.fallen = rule.fallen
    vanished = (Change(case, "vanished", why="the case has vanished") for case in vanished_cases(old, new))
    target.changed = sorted([*rule.changes(), *vanished], key=_severity)
    target.added = [case for case in new.cases if case not in old.cases]
    target.confirming_calls = sum(tries.calls for tries in rule.tries.values())
    target.confirming_cost = sum(tries.known_cost for tries in rule.tries.values())
    target.is_collected = rule.is_collected


def _gap(pairs: Sequence[CasePair]) -> Gap:
    """As in a run's score, every trial that was asked counts, so a case weighs as much as its repeats."""
    rates = [(old.passed / old.asked, new.passed / new.asked, new.asked) for _, old, new in pairs]
    return _tested(PASS_RATE, *zip(*rates, strict=True))


def _mean_gap(check: str, cases: Sequence[Samples]) -> Gap:
    return _tested(check, *zip(*((fmean(old), fmean(new), len(new)) for old, new in cases), strict=True))


def _tested(measure: str, old: Sequence[float], new: Sequence[float], weights: Sequence[float]) -> Gap:
    test = paired([after - before for before, after in zip(old, new, strict=True)], weights)
    return Gap(measure, len(old), fmean(old, weights), fmean(new, weights), *test)


def _rule(target: TargetComparison, old: Snapshot, new: Snapshot, shared: Sequence[str]) -> RegressionRule:
    names, mean_check = _new_names(old, new), _mean_check(old, new)
    pairs = []
    for case in shared:
        before = _renamed(old.cases[case].results[target.old_name], names)
        after = new.cases[case].results[target.name]
        if mean_check in new.cases[case].checks:
            before, after = _errors_as_zeros(before, mean_check), _errors_as_zeros(after, mean_check)
        pairs.append(CasePair(case, before, after))
    return RegressionRule(
        pairs=pairs,
        max_drop=new.max_drop,
        main_measure=mean_check or PASS_RATE,
        tests_cases=new.regression != "paired",
        is_collected=target.name in new.collected,
        has_vanished_cases=bool(vanished_cases(old, new)),
        tries=new.tries.setdefault(target.name, {}),
    )


def _new_names(old: Snapshot, new: Snapshot) -> dict[str, str]:
    """What the new run calls each check of the old one that it has renamed."""
    names = {fingerprint: name for name, fingerprint in new.checks.items()}
    return {
        name: names[fingerprint]
        for name, fingerprint in old.checks.items()
        if fingerprint in names and new.checks.get(name) != fingerprint
    }


def _renamed(result: TargetResult, names: Mapping[str, str]) -> TargetResult:
    if not names:
        return result
    return replace(result, scores={names.get(name, name): scores for name, scores in result.scores.items()})


def _mean_check(old: Snapshot, new: Snapshot) -> str | None:
    return new.mean_check or (old.mean_check and _new_names(old, new).get(old.mean_check, old.mean_check))


def _errors_as_zeros(result: TargetResult, check: str) -> TargetResult:
    """As in the run's own mean. A fault on our side leaves such a run incomplete, so it is not compared."""
    if not (lost := result.asked - result.graded):
        return result
    scores = [0.0] * lost + result.scores.get(check, [])
    return replace(result, failed=result.failed + lost, scores=result.scores | {check: scores})


def vanished_cases(old: Snapshot, new: Snapshot) -> list[str]:
    """A preview leaves cases out on purpose."""
    return [] if new.is_preview else [case for case in old.cases if case not in new.cases]


def shared_cases(old: Snapshot, new: Snapshot) -> list[str]:
    return [case for case in new.cases if case in old.cases]


def _severity(change: Change) -> tuple[int, float]:
    return _WORST_FIRST[change.kind], -abs((change.new or 0) - (change.old or 0))


def _grading_differences(old: Snapshot, new: Snapshot, shared: Sequence[str]) -> list[str]:
    """In sentences. A check's name and place do not count, nor does a check that no shared case meets."""
    if not shared:
        return ["They have no case id in common."]
    return list(_changed_checks(old, new, shared)) or list(_changed_cases(old, new, shared))


def _regrade_advice(old: Snapshot, new: Snapshot) -> str:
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
            yield f"Checks {what}: {listed(sorted(names), MAX_NAMED)}."
    if edited := sorted(name for name, digest in old.files.items() if new.files.get(name, digest) != digest):
        yield f"Data that a check or judge reads has changed: {listed(edited, MAX_NAMED)}."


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
        yield f"Other checks now apply (a tag, `when` or `unless` changed) to: {listed(switched, MAX_NAMED)}."
    if rekeyed:
        yield f"The cells that checks read, such as `expected`, changed in: {listed(rekeyed, MAX_NAMED)}."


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
