"""Each target's score, corrected for the errors that people's labels show in the checks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from truemark.runs.audit.evidence import Evidence, Stake, joint_decision
from truemark.runs.audit.labels import Labelled
from truemark.runs.summary import TargetSummary
from truemark.stats import Estimate, Interval, corrected_rate, wilson


@dataclass(frozen=True)
class Correction:
    """The score if `checks` graded as people do and the others stayed as they are; or what is `missing`."""

    target: str
    checks: tuple[str, ...]
    labels: int
    score: float | None
    corrected: float | None = None
    interval: Interval | None = None
    missing: str | None = None


def corrections(evidence: Evidence, labelled: list[Labelled]) -> Iterator[Correction]:
    """For each labelled check, and for all of them together. A check may err on one target's style only."""
    names = [c.name for c in evidence.run.plan.checks if any(c.name in each.labels for each in labelled)]
    groups = [(name,) for name in names] + [tuple(names)] * (len(names) > 1)
    for checks in groups:
        for target in evidence.summary.targets:
            pairs = list(_pairs([each for each in labelled if each.trial.target == target.name], checks))
            yield _correction(target, checks, evidence.stake(target.name, checks), pairs)


def _pairs(labelled: list[Labelled], checks: tuple[str, ...]) -> Iterator[tuple[bool, bool]]:
    """The checks' decision and people's, for each trial that rests on these checks and has all its labels."""
    for each in labelled:
        decision = joint_decision({name: grade.passed for name, grade in each.trial.grades.items()}, checks)
        labels = [each.labels.get(name) for name in checks if name in each.trial.grades]
        if decision is not None and None not in labels:
            yield decision, all(labels)


def _correction(
    target: TargetSummary, checks: tuple[str, ...], stake: Stake, pairs: list[tuple[bool, bool]]
) -> Correction:
    known = (target.name, checks, len(pairs), target.score)
    if target.score is None or target.interval is None:
        return Correction(*known, missing=f"a score: the target is {target.status}")
    if not stake.passed and not stake.failed:
        return Correction(*known, target.score, target.interval)
    rate = corrected_rate(stake.passed, stake.failed, pairs)
    if rate is None:
        return Correction(*known, missing=_lacking_labels(checks, stake, pairs))
    whole = _over_all_trials(rate, stake, target.asked, Estimate(target.score, target.interval))
    return Correction(*known, whole.value, whole.interval)


def _lacking_labels(checks: tuple[str, ...], stake: Stake, pairs: list[tuple[bool, bool]]) -> str:
    sides = ((True, "passed", stake.passed), (False, "failed on nothing else", stake.failed))
    labelled = {decision for decision, _ in pairs}
    lacking = [words for decision, words, count in sides if count and decision not in labelled]
    labels = "labels" if len(checks) == 1 else "all these checks' labels"
    return f"{labels} for some replies that {' and some that '.join(lacking)}"


def _over_all_trials(rate: Estimate, stake: Stake, asked: int, score: Estimate) -> Estimate:
    """From the corrected rate of the trials at stake to the score of all trials.

    The rate's interval knows only of those trials, and takes them to be independent. Whatever doubt the
    score's own interval holds beyond that (other checks, errors, repeats) is added to it, as a square.
    """
    size = stake.passed + stake.failed
    weight, graded = size / asked, stake.passed / size
    value = score.value + weight * (rate.value - graded)

    def reach(side: int) -> float:
        of_rate = weight * (rate.interval[side] - rate.value)
        counted_already = weight * (wilson(stake.passed, size)[side] - graded)
        return math.sqrt(of_rate**2 + max((score.interval[side] - score.value) ** 2 - counted_already**2, 0))

    low, value, high = (min(max(end, 0.0), 1.0) for end in (value - reach(0), value, value + reach(1)))
    return Estimate(value, (low, high))
