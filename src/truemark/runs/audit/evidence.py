"""What the audit reads from the store. Counting is left to the database, and few replies are fetched."""

import random
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from sqlalchemy import Select, distinct, func, select

from truemark.records import Case, Trial
from truemark.runs.summary import Summary
from truemark.store import Run, Store
from truemark.store.database import AnyRow
from truemark.store.schema.runs import cases, trials
from truemark.store.trials import MARKS, trial_from_row

SEED = 0
TRIALS_SAMPLED = 1000
FAILURES_READ = 20

_DECISIONS = {mark: decision for decision, mark in MARKS.items()}


@dataclass(frozen=True)
class Stake:
    """Of one target's trials, those that some checks decide because every other check passes them."""

    passed: int
    failed: int


@dataclass(frozen=True)
class Evidence:
    store: Store
    run: Run
    summary: Summary

    def failures(self, check: str) -> int:
        return sum(target.checks[check].failed for target in self.summary.targets)

    def passes(self, check: str) -> int:
        return sum(target.checks[check].passed for target in self.summary.targets)

    def failed_by(self, check: str) -> list[Trial]:
        """The first few trials that this check failed."""
        place = [planned.name for planned in self.run.plan.checks].index(check) + 1
        failed = func.substr(trials.c.marks, place, 1) == MARKS[False]
        query = select(trials).where(trials.c.run_id == self.run.id, failed).order_by(*trials.primary_key)
        return [trial_from_row(row) for row in self._rows(query.limit(FAILURES_READ))]

    def cases_failed_by(self, targets: Collection[str]) -> list[str]:
        """The cases that each of these targets failed, and that no try passed."""
        state, target = trials.c.state, trials.c.target
        query = select(trials.c.case_id).where(trials.c.run_id == self.run.id).group_by(trials.c.case_id)
        query = query.having(
            func.count().filter(state == "passed") == 0,
            func.count(distinct(target)).filter(state == "failed", target.in_(targets)) == len(targets),
        )
        return sorted(case for (case,) in self._rows(query))

    def cases_by_check(self) -> Counter[str]:
        query = select(cases.c.checks, func.count()).where(cases.c.run_id == self.run.id)
        counts: Counter[str] = Counter()
        for checks, count in self._rows(query.group_by(cases.c.checks)):
            counts.update(dict.fromkeys(checks, count))
        return counts

    def cases_of(self, some: Collection[Trial]) -> dict[str, Case]:
        planned = self.store.runs.cases(self.run, {trial.case for trial in some})
        return {each.case.id: each.case for each in planned}

    def stake(self, target: str, checks: Collection[str]) -> Stake:
        decided: Counter[bool | None] = Counter()
        for name, decisions, count in self._patterns:
            if name == target:
                decided[joint_decision(decisions, checks)] += count
        return Stake(decided[True], decided[False])

    @property
    def is_sampled(self) -> bool:
        return self._asked > TRIALS_SAMPLED

    @cached_property
    def sample(self) -> list[Trial]:
        """The trials of a seeded choice of cases, in a seeded order. In a small run, all of them."""
        chance, ids = random.Random(SEED), None
        if self.is_sampled:
            size = max(1, self.summary.cases * TRIALS_SAMPLED // self._asked)
            chosen = cases.c.position.in_(chance.sample(range(self.summary.cases), size))
            query = select(cases.c.id).where(cases.c.run_id == self.run.id, chosen)
            ids = [case for (case,) in self._rows(query)]
        # Cases may differ in their repeats, so the chosen ones can hold more than their share.
        found = list(islice(self.store.trials.read(self.run, case_ids=ids), 2 * TRIALS_SAMPLED))
        return chance.sample(found, len(found))

    def decided_by(self, check: str) -> list[Trial]:
        """The trials of the sample that this check passed or failed."""
        return [t for t in self.sample if check in t.grades and t.grades[check].passed is not None]

    @property
    def _asked(self) -> int:
        return sum(target.asked for target in self.summary.targets)

    @cached_property
    def _patterns(self) -> list[tuple[str, dict[str, bool | None], int]]:
        """How often each target got each combination of decisions."""
        columns = (trials.c.target, trials.c.marks)
        query = select(*columns, func.count()).where(trials.c.run_id == self.run.id).group_by(*columns)
        return [(target, dict(self._decisions(marks)), count) for target, marks, count in self._rows(query)]

    def _decisions(self, marks: str) -> Iterator[tuple[str, bool | None]]:
        for check, mark in zip(self.run.plan.checks, marks, strict=False):
            if mark in _DECISIONS:
                yield check.name, _DECISIONS[mark]

    def _rows(self, query: Select[*tuple[Any, ...]]) -> Sequence[AnyRow]:
        with self.store.database.read() as connection:
            return connection.execute(query).all()


def joint_decision(decisions: Mapping[str, bool | None], checks: Collection[str]) -> bool | None:
    """What these checks together decide of a trial; None unless its state rests on them alone."""
    theirs = [passed for name, passed in decisions.items() if name in checks]
    others_pass = all(passed for name, passed in decisions.items() if name not in checks)
    return all(theirs) if theirs and others_pass and None not in theirs else None
