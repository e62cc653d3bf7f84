"""Trying a run's checks again: which of them still can be, and what that cost."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import TypeVar

from truemark.errors import InputError
from truemark.records import Case, Grade, Usage
from truemark.runs.bench import Bench
from truemark.runs.planning import plan_of
from truemark.runs.workers import for_each
from truemark.store import Run
from truemark.suite import Rule, Suite, load_suite

Job = TypeVar("Job")


@dataclass
class Examiner:
    """`rules` are the checks that still grade as they did in the run, by name.

    Whoever cannot do a part of the audit adds a sentence to `not_done`.
    """

    bench: Bench
    rules: dict[str, Rule]
    not_done: list[str]
    judge_calls: int = 0
    usages: list[Usage] = field(default_factory=list)

    async def grade(self, check: str, replies: Sequence[tuple[Case, str]]) -> list[Grade]:
        rule = self.rules[check]

        async def apply(reply: tuple[Case, str]) -> Grade:
            grade = await self.bench.apply(rule, *reply)
            if grade.usage:
                self.count(grade, calls=rule.check_for(reply[0]).judge_calls())
            return grade

        return await self.each(replies, apply)

    async def each(self, jobs: Sequence[Job], grade: Callable[[Job], Awaitable[Grade]]) -> list[Grade]:
        """The jobs' grades in their order, as many at once as the suite allows."""
        grades: dict[int, Grade] = {}

        async def do(number: int) -> None:
            grades[number] = await grade(jobs[number])

        await for_each(range(len(jobs)), do, at_once=self.bench.suite.settings.concurrency)
        return [grades[number] for number in range(len(jobs))]

    def count(self, grade: Grade, calls: int = 1) -> None:
        if grade.usage:
            self.judge_calls += calls
            self.usages.append(grade.usage)


@asynccontextmanager
async def examiner_for(run: Run, not_done: list[str]) -> AsyncIterator[Examiner | None]:
    """None when the run's suite can no longer be loaded."""
    try:
        suite, judge_fault = _load(run)
    except InputError as error:
        not_done.append(f"No check or judge was tried, since the suite cannot be loaded: {error.problems[0]}")
        yield None
        return
    plan = plan_of(suite, asked_as=run.plan)
    present = {check.name: check.fingerprint for check in plan.checks}
    unchanged = {check.name for check in run.plan.checks if present.get(check.name) == check.fingerprint}
    not_done += (
        f"'{check.name}' was not tried: it, or its judge, is no longer in {run.path} as it was in this run. "
        "To audit the present checks, first: truemark regrade"
        for check in run.plan.checks
        if check.name not in unchanged
    )
    rules = [rule for rule in suite.rules if rule.name in unchanged]
    if judge_fault:
        not_done.append(f"No judge was asked anything: {judge_fault}")
        rules = [rule for rule in rules if not _uses_judges(suite, rule)]
        suite = replace(suite, judges=())
    async with Bench(suite, plan) as bench:
        yield Examiner(bench, {rule.name: rule for rule in rules}, not_done)


def _load(run: Run) -> tuple[Suite, str | None]:
    """The suite, and why its judges cannot be called, if that is all that is wrong with it."""
    try:
        return load_suite(run.path, "grade"), None
    except InputError as error:
        return load_suite(run.path, "plan"), error.problems[0].message


def _uses_judges(suite: Suite, rule: Rule) -> bool:
    case = next((case for case in suite.cases if rule.applies_to(case)), None)
    return case is None or rule.check_for(case).needs_judges() is not False
