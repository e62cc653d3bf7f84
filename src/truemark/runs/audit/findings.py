"""What an audit reads from the store, and the findings that it makes of that."""

import random
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from truemark.records import Case, Trial
from truemark.runs.summary import Summary
from truemark.store import Run, Store
from truemark.store.plans import PlannedCase

MAX_EXCERPTS = 3

SEED = 0
TRIALS_SAMPLED = 1000
CASES_SAMPLED = 500


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A stored reply that is worth reading, and what was said of it."""

    case: str
    target: str
    repeat: int
    text: str
    reason: str


@dataclass(frozen=True, slots=True)
class Finding:
    """A reason for doubt. `message` is one sentence that can stand alone as a hint."""

    kind: str
    message: str
    advice: str
    check: str | None = None
    replies: tuple[Excerpt, ...] = ()


def excerpts(trials_and_reasons: Iterable[tuple[Trial, str]]) -> tuple[Excerpt, ...]:
    """The first few different replies."""
    different: dict[str, Excerpt] = {}
    for trial, reason in trials_and_reasons:
        text = trial.outcome.text
        different.setdefault(text, Excerpt(trial.case, trial.target, trial.repeat, text, reason))
        if len(different) == MAX_EXCERPTS:
            break
    return tuple(different.values())


def graded_by(check: str, trials: Iterable[Trial]) -> tuple[Excerpt, ...]:
    return excerpts((trial, trial.grades[check].reason) for trial in trials)


class Decided(NamedTuple):
    """Of a target's trials that every other check passed, how many the given checks passed and failed."""

    passed: int
    failed: int


@dataclass(frozen=True)
class AuditedRun:
    store: Store
    run: Run
    summary: Summary

    def failures(self, check: str) -> int:
        return sum(target.checks[check].failed for target in self.summary.targets)

    def passes(self, check: str) -> int:
        return sum(target.checks[check].passed for target in self.summary.targets)

    def cases_of(self, some: Collection[Trial]) -> dict[str, Case]:
        planned = self.store.runs.cases(self.run, {trial.case for trial in some})
        return {each.case.id: each.case for each in planned}

    def decided_alone(self, target: str, checks: Collection[str]) -> Decided:
        decided: Counter[bool | None] = Counter()
        for name, decisions, count in self._decision_counts:
            if name == target:
                decided[joint_decision(decisions, checks)] += count
        return Decided(decided[True], decided[False])

    @property
    def is_sampled(self) -> bool:
        return self._asked > TRIALS_SAMPLED

    @cached_property
    def sample(self) -> list[Trial]:
        """The trials of a seeded choice of cases, in a seeded order. In a small run, all of them."""
        chance, ids = random.Random(SEED), None
        if self.is_sampled:
            size = max(1, self.summary.cases * TRIALS_SAMPLED // self._asked)
            ids = self.store.runs.case_ids_at(self.run, chance.sample(range(self.summary.cases), size))
        # Cases may differ in their repeats, so the chosen ones can hold more than their share.
        found = list(islice(self.store.trials.read(self.run, case_ids=ids), 2 * TRIALS_SAMPLED))
        return chance.sample(found, len(found))

    @cached_property
    def sampled_cases(self) -> list[PlannedCase]:
        """A seeded choice of the run's cases. In a small run, all of them."""
        ids = None
        if self.summary.cases > CASES_SAMPLED:
            places = random.Random(SEED).sample(range(self.summary.cases), CASES_SAMPLED)
            ids = self.store.runs.case_ids_at(self.run, places)
        return list(self.store.runs.cases(self.run, ids))

    def decided_by(self, check: str) -> list[Trial]:
        """The trials of the sample that this check passed or failed."""
        return [t for t in self.sample if check in t.grades and t.grades[check].passed is not None]

    @property
    def _asked(self) -> int:
        return sum(target.asked for target in self.summary.targets)

    @cached_property
    def _decision_counts(self) -> list[tuple[str, dict[str, bool | None], int]]:
        return self.store.trials.decision_counts(self.run)


def joint_decision(decisions: Mapping[str, bool | None], checks: Collection[str]) -> bool | None:
    """Whether all these checks passed a trial. None unless they all decided and every other passed it."""
    theirs = [passed for name, passed in decisions.items() if name in checks]
    others_pass = all(passed for name, passed in decisions.items() if name not in checks)
    return all(theirs) if theirs and others_pass and None not in theirs else None
