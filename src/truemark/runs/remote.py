"""A runner whose calls and checks run on a cluster's workers. Only the coordinator writes to the store."""

import asyncio
import pickle
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Coroutine, Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit
from uuid import uuid4

from truemark.checks import CheckContext
from truemark.cluster import Cluster, KillsWorkers
from truemark.errors import InputError, NotMeasured
from truemark.inputs.usercode import forget_if_data_edited
from truemark.providers import Budget, ModelSpec
from truemark.providers.judges import NoRuling, Question, Ruling
from truemark.records import Attempt, Case, Failure, Grade, Reply, Request, Usage
from truemark.runs.changes import FilesRead
from truemark.runs.planning import plan_of
from truemark.runs.runner import TrialRunner
from truemark.runs.spending import max_trial_cost
from truemark.store import Plan
from truemark.suite import Suite, SuiteCheck
from truemark.waiting import BackgroundLoop

Result = TypeVar("Result")
Step = Callable[..., Coroutine[Any, Any, Result]]

_runners: dict[str, TrialRunner] = {}
_opening = threading.Lock()


@dataclass(frozen=True)
class _Job:
    """A run's pickled suite and plan. They go with every task, so that a worker may join at any time."""

    key: str
    suite_and_plan: bytes


class RemoteRunner(TrialRunner):
    """Python targets and checks go to any worker.

    Calls over HTTP all go through one, because lowering a limit after a refusal works only where every call
    in flight can be seen. If that worker dies, the next to answer takes its place. Workers only count what
    their calls cost; the budget is kept here, where their tasks leave.
    """

    def __init__(
        self, suite: Suite, plan: Plan, budget: Budget, proven: Collection[str], cluster: Cluster
    ) -> None:
        super().__init__(suite, plan, budget)
        self._cluster = cluster
        self._job = _Job(uuid4().hex, pickle.dumps((_without_most_cases(suite), plan, proven)))
        self._caller: str | None = None
        self._stopped: dict[str, Failure] = {}
        self._slots: dict[Hashable, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(suite.settings.concurrency)
        )

    async def __aenter__(self) -> Self:
        answers = await asyncio.to_thread(self._cluster.on_every_worker, _prepare, self._job)
        if faults := [f"On the worker {worker}: {fault}" for worker, fault in answers.items() if fault]:
            await self.__aexit__()
            raise InputError(*faults)
        self._caller = min(answers, default=None)
        return self

    async def __aexit__(self, *exception: object) -> None:
        with suppress(Exception):  # a cluster that is gone has nothing left to close
            await asyncio.to_thread(self._cluster.on_every_worker, _close, self._job.key)

    async def ask(self, request: Request, target: str) -> Reply | Failure:
        spec = self.models[target]
        if spec.kind == "column":
            return await super().ask(request, target)
        most = 0.0 if self.budget.limit is None else max_trial_cost(self.suite, spec, request)
        if not await self.budget.reserve(target, most):
            return self.budget.refusal
        user = self.suite.agent.user
        callee = user.model if user and spec.is_local else spec
        try:
            outcome, stopped = await self._call(callee, target, _ask, request, target)
        except KillsWorkers as error:
            return Failure("crash", str(error), attempts=(Attempt(0.0, "crash", str(error)),))
        if stopped:
            self._stopped[target] = stopped
        answer: Reply | Failure = outcome
        return answer

    async def apply(self, check: SuiteCheck, context: CheckContext) -> Grade:
        judge = self.suite.judges[0] if self.asks_judges(check, context.case) else None
        payer = (check.name,) if judge else None
        if payer and not await self.budget.reserve(payer):
            return Grade(None, self.budget.refusal.message)
        try:
            grade: Grade = await self._call(judge, payer, _apply, check.name, context)
        except KillsWorkers as error:
            return Grade(None, f"The check could not finish. {error}")
        return grade

    async def ask_judges(self, question: Question[str], case: Case) -> Ruling[str] | NoRuling:
        payer = ("pairwise",)
        if not await self.budget.reserve(payer):
            return NoRuling(self.budget.refusal.message, True, Usage())
        try:
            ruling: Ruling[str] | NoRuling = await self._call(
                self.suite.judges[0], payer, TrialRunner.ask_judges, question, case
            )
        except KillsWorkers as error:
            return NoRuling(f"The judge could not finish. {error}", True, Usage())
        return ruling

    def stopped(self, target: str) -> Failure | None:
        return self._stopped.get(target)

    def files_read(self) -> FilesRead:
        found = super().files_read()
        with suppress(Exception):  # a cluster that is gone has nothing to tell
            for answer in self._cluster.on_every_worker(_files_read, self._job.key).values():
                for key, files in answer.items() if isinstance(answer, dict) else ():
                    found[key] = files | found.get(key, {})
        return found

    async def _call(self, callee: ModelSpec | None, payer: Hashable, step: Step[Any], *arguments: Any) -> Any:
        """Settles the reservation of the `payer`, if there is one."""
        cost = 0.0
        try:
            result, cost = await self._submit(callee, step, *arguments)
        finally:
            if payer:
                self.budget.settle(payer, cost)
            else:
                self.budget.spent += cost
        return result

    async def _submit(self, callee: ModelSpec | None, step: Step[Any], *arguments: Any) -> Any:
        if callee is None or callee.is_local:
            task = self._cluster.submit(_compute, self._job, step, *arguments)
            return await asyncio.wrap_future(task)
        async with self._slots[_endpoint(callee)]:
            near = self._cluster.submit_near(self._caller, _wait, self._job, step, *arguments)
            self._caller, result = await asyncio.wrap_future(near)
            return result


def _endpoint(spec: ModelSpec) -> Hashable:
    """Keys are the workers' own, so here the variable's name stands for the key."""
    return urlsplit(spec.url or spec.base_url or "").netloc or spec.kind, spec.api_key_env


def _without_most_cases(suite: Suite) -> Suite:
    """Cases travel with their trials. One for each check lets a worker prove that it has the same checks."""
    needed = {case.id for case in (suite.cases[0], *suite.first_cases.values())}
    return replace(
        suite.with_cases(needed),
        settings=suite.settings.model_copy(update={"cases": None}),
        checks=[replace(check, examples=()) for check in suite.checks],
    )


# What follows runs on the workers. Each keeps an ordinary runner open.


async def _prepare(job: _Job) -> None:
    """Raises if this worker cannot do the run."""
    await asyncio.to_thread(_runner, job)


async def _close(key: str) -> None:
    if runner := _runners.pop(key, None):
        await asyncio.to_thread(_background().run, runner.__aexit__())


def _files_read(key: str) -> FilesRead:
    return _runners[key].files_read()


def _compute(job: _Job, step: Step[Result], *arguments: Any) -> tuple[Result, float]:
    """Do a step in one of the worker's threads. Also returns what was spent since the last one ended."""

    async def charged(runner: TrialRunner) -> tuple[Result, float]:
        return await step(runner, *arguments), runner.budget.take_unreported()

    return _background().run(charged(_runner(job)))


def _wait(job: _Job, step: Step[Result], *arguments: Any) -> tuple[str, tuple[Result, float]]:
    """Do a step that only waits for the network, freeing the thread. Also returns the worker's address."""
    from distributed import get_worker, secede

    secede()
    return get_worker().address, _compute(job, step, *arguments)


async def _ask(runner: TrialRunner, request: Request, target: str) -> tuple[Reply | Failure, Failure | None]:
    return await runner.ask(request, target), runner.stopped(target)


async def _apply(runner: TrialRunner, name: str, context: CheckContext) -> Grade:
    check = next(check for check in runner.suite.checks if check.name == name)
    return await runner.apply(check, replace(context, judges=runner.judges))


def _runner(job: _Job) -> TrialRunner:
    with _opening:
        if job.key not in _runners:
            suite, plan, proven = pickle.loads(job.suite_and_plan)
            forget_if_data_edited(suite.folder)
            if fault := _fault(suite, plan):
                raise NotMeasured(fault)
            _runners[job.key] = _background().run(TrialRunner(suite, plan, Budget(), proven).__aenter__())
        return _runners[job.key]


def _fault(suite: Suite, plan: Plan) -> str | None:
    advice = f"Each worker needs the same files at {suite.folder}."
    for spec in suite.models:
        if problems := spec.problems(suite.folder):
            return f"{problems[0]} {advice}"
        if missing := spec.missing_key():
            return f"{missing} Workers read keys from their own environment."
    own = plan_of(suite)
    same_checks = [c.fingerprint for c in own.checks] == [c.fingerprint for c in plan.checks]
    if own.targets != plan.targets or not same_checks:
        return f"The code or data of a target or check differs here. {advice}"
    return None


@cache
def _background() -> BackgroundLoop:
    """Not the worker's own loop, which must stay free to answer the scheduler."""
    return BackgroundLoop()
