"""A bench whose calls and checks run on a cluster's workers. Only this process writes to the store."""

import asyncio
import pickle
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self
from urllib.parse import urlsplit
from uuid import uuid4

from truemark.cluster import Cluster, KillsWorkers
from truemark.errors import InputError
from truemark.providers import TargetSpec
from truemark.records import Attempt, Case, Failure, Grade, Reply
from truemark.runs import remote_worker
from truemark.runs.bench import Bench
from truemark.store import Plan
from truemark.suite import Rule, Suite


class RemoteBench(Bench):
    """Python targets and checks go to any worker.

    Calls over HTTP all go through one, because lowering a limit after a refusal works only where every call
    in flight can be seen. If that worker dies, the next to answer takes its place.
    """

    def __init__(self, suite: Suite, plan: Plan, cluster: Cluster) -> None:
        super().__init__(suite, plan)
        self._cluster = cluster
        self._order = remote_worker.Order(uuid4().hex, pickle.dumps((_without_most_cases(suite), plan)))
        self._caller: str | None = None
        self._stopped: dict[str, Failure] = {}
        self._slots: dict[Hashable, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(suite.settings.concurrency)
        )

    async def __aenter__(self) -> Self:
        answers = await asyncio.to_thread(self._cluster.on_every_worker, remote_worker.prepare, self._order)
        if faults := [f"On the worker {worker}: {fault}" for worker, fault in answers.items() if fault]:
            await self.__aexit__()
            raise InputError(*faults)
        self._caller = min(answers, default=None)
        return self

    async def __aexit__(self, *exception: object) -> None:
        with suppress(Exception):  # a cluster that is gone has nothing left to close
            await asyncio.to_thread(self._cluster.on_every_worker, remote_worker.close, self._order.key)

    async def ask(self, case: Case, target: str) -> Reply | Failure:
        spec = self.targets[target]
        if spec.kind == "column":
            return await super().ask(case, target)
        try:
            outcome, stopped = await self._call(spec, remote_worker.ask, case, target)
        except KillsWorkers as error:
            return Failure("crash", str(error), attempts=(Attempt(0.0, "crash", str(error)),))
        if stopped:
            self._stopped[target] = stopped
        answer: Reply | Failure = outcome
        return answer

    async def apply(self, rule: Rule, case: Case, reply: str) -> Grade:
        judge = self.suite.judges[0] if self.asks_judges(rule, case) else None
        try:
            grade: Grade = await self._call(judge, remote_worker.apply, rule.name, case, reply)
        except KillsWorkers as error:
            return Grade(None, f"The check could not finish. {error}")
        return grade

    def stopped(self, target: str) -> Failure | None:
        return self._stopped.get(target)

    async def _call(self, callee: TargetSpec | None, step: Callable[..., Any], *arguments: Any) -> Any:
        if callee is None or callee.is_local:
            task = self._cluster.submit(remote_worker.compute, self._order, step, *arguments)
            return await asyncio.wrap_future(task)
        async with self._slots[_endpoint(callee)]:
            task = self._cluster.submit_near(self._caller, remote_worker.wait, self._order, step, *arguments)
            self._caller, result = await asyncio.wrap_future(task)
            return result


def _endpoint(spec: TargetSpec) -> Hashable:
    """Keys are the workers' own, so here the variable's name stands for the key."""
    return urlsplit(spec.url or spec.base_url or "").netloc or spec.kind, spec.api_key_env


def _without_most_cases(suite: Suite) -> Suite:
    """Cases travel with their trials. One for each check lets a worker prove that it has the same checks."""
    firsts = (next((case for case in suite.cases if rule.applies_to(case)), None) for rule in suite.rules)
    needed = {suite.cases[0].id, *(case.id for case in firsts if case)}
    return replace(
        suite,
        cases=[case for case in suite.cases if case.id in needed],
        settings=suite.settings.model_copy(update={"cases": None}),
        rules=[replace(rule, examples=()) for rule in suite.rules],
    )
