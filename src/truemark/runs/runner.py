"""Running trials: asking each target, grading its replies, and storing the results as they come."""

import asyncio
import inspect
import time
from collections.abc import Awaitable, Callable, Collection, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any, Self
from uuid import uuid4

from truemark.checks import Check, CheckContext
from truemark.checks.turns import grade_turns
from truemark.errors import InputError, NotMeasured, Problem, quote
from truemark.providers import Budget, ProviderPool
from truemark.providers.judges import NoRuling, Panel, Question, Ruling
from truemark.providers.secrets import hidden
from truemark.records import TRANSCRIPT, Case, Failure, Grade, Reply, Request, Trial
from truemark.runs.changes import FilesRead, files_read
from truemark.runs.expected import classes_of
from truemark.runs.responder import Responder
from truemark.store import Plan, Store
from truemark.store.pairwise import Pair
from truemark.suite import Example, Prompt, Suite, SuiteCheck, case_fingerprint
from truemark.suite.agents import reports_calls
from truemark.templates import Template, as_text
from truemark.waiting import for_each, gather

BATCH_SECONDS = 0.05


class TrialRunner:
    """Runs trials: calls the target, then grades the reply. It holds the suite's open connections.

    The `proven` targets have replied before, so cases that fail at the start do not stop them.
    """

    def __init__(self, suite: Suite, plan: Plan, budget: Budget, proven: Collection[str] = ()) -> None:
        self.suite = suite
        self.budget = budget
        self.models = {target.name: target.model for target in suite.targets}
        self.judges: Panel | None = None
        self._pool = ProviderPool(suite.folder, suite.limits, budget)
        self._proven = proven
        self._whole_trials = Budget(budget.limit if suite.agent.has_tools or suite.agent.user else None)
        self._paid_checks: set[str] = set()
        self._responders: dict[str, Responder] = {}
        self._fingerprints = {check.name: check.basis for check in plan.checks}
        # Each is a UUID, since services may insist on one. Counting costs less than drawing each anew.
        stem = str(uuid4())[:-12]
        self._trial_ids = (f"{stem}{number:012x}" for number in count())
        self._reports_calls = {target.name: reports_calls(target.settings) for target in plan.targets}
        self._classes = classes_of(suite) if any(check.classes for check in plan.checks) else {}
        # From the plan, because in a regrade the suite's prompts may no longer be those that were sent.
        self._prompts = {
            target.name: Prompt(
                None if target.system is None else Template(target.system), Template(target.prompt)
            )
            for target in plan.targets
        }

    async def __aenter__(self) -> Self:
        if self.suite.judges:
            self.judges = Panel([self._pool.connect(judge) for judge in self.suite.capped_judges])
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._pool.__aexit__()

    async def verify_examples(self) -> None:
        """Raises `InputError` if a check gets one wrong, and `NotMeasured` if the judges gave no grade."""
        wrong: list[Problem] = []
        unanswered: list[Problem] = []

        async def verify(job: tuple[SuiteCheck, Example]) -> None:
            check, example = job
            grade = await self.apply(check, self.context(example.case, example.outcome))
            if grade.passed == example.passes:
                return
            wanted = (
                f"The check '{check.name}' must {'pass' if example.passes else 'fail'} {quote(example.reply)}"
            )
            did = {True: "passed it", False: "failed it", None: "could not decide"}[grade.passed]
            problem = Problem(hidden(f"{wanted}, but {did}: {grade.reason}"), self.suite.path, example.line)
            judged = self.asks_judges(check, example.case)
            (unanswered if grade.passed is None and judged else wrong).append(problem)

        jobs = ((check, example) for check in self.suite.checks for example in check.examples)
        await for_each(jobs, verify, at_once=self.suite.settings.concurrency)
        if wrong:
            raise InputError(*sorted(wrong, key=lambda problem: problem.line or 0))
        if unanswered:
            raise NotMeasured(f"No judge graded the examples, so no target was called.\n{unanswered[0]}")

    async def run_pending(
        self,
        done: Container[tuple[str, str, int]],
        on_trial: Callable[[Trial], Awaitable[None]],
    ) -> None:
        """Run every trial whose case, target and repeat are not `done`, for all targets at once."""

        def pending(target: str) -> Iterator[tuple[Case, int]]:
            for case in self.suite.cases:
                for repeat in range(case.repeats):
                    if (case.id, target, repeat) in done:
                        continue
                    if self.stopped(target) or self.budget.is_spent:
                        return
                    yield case, repeat

        async def run(target: str, job: tuple[Case, int]) -> None:
            case, repeat = job
            if trial := await self.run_trial(case, target, repeat):
                await on_trial(trial)

        at_once = self.suite.settings.concurrency
        await gather(for_each(pending(name), partial(run, name), at_once=at_once) for name in self.models)

    async def run_trial(self, case: Case, target: str, repeat: int) -> Trial | None:
        """None if the budget cut it short, or we stopped calling the target before its turn came."""
        request = self.suite.request(self._prompts[target], case, next(self._trial_ids))
        outcome = await self.ask(request, target)
        if isinstance(outcome, Failure):
            never_asked = self.stopped(target) and not outcome.attempts
            unaffordable = self.budget.is_spent and outcome.message.endswith(self.budget.refusal.message)
            if never_asked or unaffordable:
                return None
            return Trial(case.id, target, repeat, outcome, id=request.trial_id)
        grades = await self.grade(self._context(case, request, outcome, target))
        return Trial(case.id, target, repeat, outcome, grades, request.trial_id)

    async def ask(self, request: Request, target: str) -> Reply | Failure:
        if target not in self._responders:
            suite = self.suite
            self._responders[target] = Responder(self._pool, self.models[target], suite.agent, suite.folder)
            if target in self._proven:
                self._responders[target].has_replied_before()
        if self._whole_trials.limit is None:
            return await self._responders[target].ask(request)
        return await self._ask_if_affordable(request, target)

    async def _ask_if_affordable(self, request: Request, target: str) -> Reply | Failure:
        """A trial of many calls waits until those under way can finish, since half of one is money lost."""
        if not await self._whole_trials.reserve(target):
            return self.budget.refusal
        cost = 0.0
        try:
            outcome = await self._responders[target].ask(request)
            cost = sum(usage.cost or 0.0 for usage in (outcome.usage, outcome.user_usage) if usage)
            return outcome
        finally:
            self._whole_trials.settle(target, cost)
            self._whole_trials.spent = self.budget.spent

    def stopped(self, target: str) -> Failure | None:
        """The failure that made us stop calling this target."""
        responder = self._responders.get(target)
        return responder.stopped if responder else None

    def files_read(self) -> FilesRead:
        return files_read(self.suite)

    def context(
        self, case: Case, reply: Reply, target: str | None = None, trial_id: str = ""
    ) -> CheckContext:
        """For a reply that was not asked for just now: a stored one, or without a `target`, a made-up one."""
        try:
            request = self.suite.request(self._prompts[target or next(iter(self._prompts))], case, trial_id)
        except ValueError:  # An example need not have the columns that the prompt uses.
            request = Request(case, as_text(case.columns.get("input")))
        return self._context(case, request, reply, target)

    def _context(self, case: Case, request: Request, reply: Reply, target: str | None) -> CheckContext:
        if reply.transcript is not None:
            request = replace(request, prompt=request.prompt.replace(TRANSCRIPT, reply.transcript))
        reports = target is None or reply.reports_calls or self._reports_calls[target]
        return CheckContext(case, request, reply, self.judges, self.suite.settings.timeout, reports)

    async def grade(
        self, context: CheckContext, earlier: Mapping[str, Grade] | None = None
    ) -> dict[str, Grade]:
        """A grade from each check that applies. An earlier decision on the same basis is kept."""
        standing = {grade.basis: grade for grade in (earlier or {}).values() if grade.passed is not None}
        of_case = case_fingerprint(context.case)
        grades = {}
        for check in self.suite.checks_for(context.case):
            basis = self._fingerprints[check.name] + of_case
            grades[check.name] = standing.get(basis) or (await self.apply(check, context)).with_basis(basis)
            if classes := self._classes.get(check.name):
                grades[check.name] = classes.labelled(check, context, grades[check.name])
        return grades

    async def ask_judges(self, question: Question[str], case: Case) -> Ruling[str] | NoRuling:
        assert self.judges
        return await self.judges.ask(question, case)

    def asks_judges(self, check: SuiteCheck, case: Case) -> bool:
        return bool(self.suite.judges) and check.for_case(case).needs_judges() is not False

    async def apply(self, check: SuiteCheck, context: CheckContext) -> Grade:
        """One check's grade. A check that calls a model by itself, and says what that cost, is charged."""
        if check.name in self._paid_checks and self.budget.is_spent:
            return Grade(None, self.budget.refusal.message)
        grade = await self._grade_by(check, context)
        if grade.usage and grade.usage.cost and not self.asks_judges(check, context.case):
            self._paid_checks.add(check.name)
            self.budget.spent += grade.usage.cost
        return grade

    async def _grade_by(self, check: SuiteCheck, context: CheckContext) -> Grade:
        """A check that raises has not decided."""
        try:
            filled = check.for_case(context.case)
            if context.reply.turns and filled.holds_in != "last":
                return await grade_turns(filled.holds_in, context, partial(_valid_grade, filled))
            return await _valid_grade(filled, context)
        except Exception as error:
            return Grade(None, f"The check raised {type(error).__name__}: {error}")


async def _valid_grade(check: Check, context: CheckContext) -> Grade:
    grade = check.grade(context.case, context.reply.text, context)
    if type(grade) is not Grade and inspect.isawaitable(grade):
        grade = await grade
    if not isinstance(grade, Grade) or grade.passed not in (True, False, None):
        return Grade(None, "The check gave something other than a Grade of True, False or None.")
    if grade.score is not None and not 0 <= grade.score <= 1:
        return Grade(None, "The check gave a score that is not a number from 0 to 1.")
    return grade


class BatchWriter:
    """Stores trials, or pairs, in batches, on another thread, so that a busy database uses up no deadline.

    While a batch is being written, a worker that brings a trial waits. That bounds what a crash can lose, and
    the memory that a slow database can cost. On exit, even by an error, it stores what it holds.
    """

    def __init__(self, store: Store, write: Callable[[Sequence[Any]], None]) -> None:
        self._store = store
        self._write_batch = write
        self._waiting: list[Trial | Pair] = []
        self._due = 0.0
        self._is_ending = asyncio.Event()
        self._writer: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._is_ending.set()
        await self._written()

    async def add(self, finished: Trial | Pair) -> None:
        self._waiting.append(finished)
        if self._writer is None:
            self._due = time.monotonic() + BATCH_SECONDS
            self._writer = asyncio.create_task(self._write())
        elif time.monotonic() >= self._due:
            await self._written()

    async def _written(self) -> None:
        if self._writer is not None:
            await asyncio.shield(self._writer)

    async def _write(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._is_ending.wait(), self._due - time.monotonic())
        while self._waiting:
            batch, self._waiting = self._waiting, []
            await asyncio.to_thread(self._store.database.retry_on_outage, partial(self._write_batch, batch))
        # After a failed write this line is not reached, so every later `add` raises that error.
        self._writer = None
