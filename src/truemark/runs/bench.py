"""Doing one trial: ask the target, then grade the reply."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Self

from truemark.judge import Panel
from truemark.providers import Caller, Switchboard
from truemark.records import Case, Failure, Grade, Reply, Trial
from truemark.store import Plan
from truemark.suite import Rule, Suite, case_fingerprint


class Bench:
    """A suite's open connections. It is also the `Means` that checks are lent."""

    def __init__(self, suite: Suite, plan: Plan) -> None:
        self.suite = suite
        self.timeout = suite.settings.timeout
        self.targets = {target.name: target for target in suite.targets}
        self.judges: Panel | None = None
        self._switchboard = Switchboard(suite.folder, suite.limits)
        self._callers: dict[str, Caller] = {}
        self._fingerprints = {check.name: check.fingerprint for check in plan.checks}

    async def __aenter__(self) -> Self:
        await self._switchboard.__aenter__()
        if self.suite.judges:
            self.judges = Panel([self._switchboard.connect(judge) for judge in self.suite.capped_judges])
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._switchboard.__aexit__(None, None, None)

    async def perform(self, case: Case, target: str, repeat: int) -> Trial | None:
        """None if we stopped calling the target before this trial's turn came."""
        outcome = await self.ask(case, target)
        if isinstance(outcome, Failure):
            never_asked = self.stopped(target) and not outcome.attempts
            return None if never_asked else Trial(case.id, target, repeat, outcome)
        return Trial(case.id, target, repeat, outcome, await self.grade(case, outcome.text))

    async def ask(self, case: Case, target: str) -> Reply | Failure:
        if target not in self._callers:
            self._callers[target] = self._switchboard.connect(self.targets[target])
        return await self._callers[target].ask(self.suite.request(case))

    def stopped(self, target: str) -> Failure | None:
        """The refusal that made us stop calling this target."""
        caller = self._callers.get(target)
        return caller.stopped if caller else None

    async def grade(
        self, case: Case, reply: str, earlier: Mapping[str, Grade] | None = None
    ) -> dict[str, Grade]:
        """A grade from each check that applies. An earlier decision on the same basis is kept."""
        standing = {grade.basis: grade for grade in (earlier or {}).values() if grade.passed is not None}
        of_case = case_fingerprint(case)
        grades = {}
        for rule in self.suite.rules_for(case):
            basis = self._fingerprints[rule.name] + of_case
            grade = standing.get(basis)
            grades[rule.name] = grade or replace(await self.apply(rule, case, reply), basis=basis)
        return grades

    def asks_judges(self, rule: Rule, case: Case) -> bool:
        return bool(self.suite.judges) and rule.check_for(case).needs_judges() is not False

    async def apply(self, rule: Rule, case: Case, reply: str) -> Grade:
        """One check's grade. A check that raises or gives nonsense has not decided."""
        try:
            grade = rule.check_for(case).grade(case, reply, self)
            if inspect.isawaitable(grade):
                grade = await grade
        except Exception as error:
            return Grade(None, f"The check raised {type(error).__name__}: {error}")
        if not isinstance(grade, Grade) or grade.passed not in (True, False, None):
            return Grade(None, "The check gave something other than a Grade of True, False or None.")
        if grade.score is not None and not 0 <= grade.score <= 1:
            return Grade(None, "The check gave a score that is not a number from 0 to 1.")
        return grade
