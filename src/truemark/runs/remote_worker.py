"""What a cluster's worker does for a `RemoteBench`: it keeps an ordinary bench open, and uses it."""

import asyncio
import pickle
import threading
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from truemark.errors import NotMeasured
from truemark.records import Case, Failure, Grade, Reply
from truemark.runs.bench import Bench
from truemark.runs.planning import plan_of
from truemark.store import Plan
from truemark.suite import Suite

Result = TypeVar("Result")
Step = Callable[..., Coroutine[Any, Any, Result]]

_benches: dict[str, Bench] = {}
_opening = threading.Lock()


@dataclass(frozen=True)
class Order:
    """The pickled suite and plan go with every task, so that a worker may join at any time."""

    key: str
    suite_and_plan: bytes


async def prepare(order: Order) -> None:
    """Raises if this worker cannot do the run."""
    await asyncio.to_thread(_bench, order)


async def close(key: str) -> None:
    if bench := _benches.pop(key, None):
        await asyncio.to_thread(_result, bench.__aexit__())


def compute(order: Order, step: Step[Result], *arguments: Any) -> Result:
    """Do a step in one of the worker's threads."""
    return _result(step(_bench(order), *arguments))


def wait(order: Order, step: Step[Result], *arguments: Any) -> tuple[str, Result]:
    """Do a step that only waits for the network, leaving the worker's thread to others. Says who did it."""
    from distributed import get_worker, secede

    secede()
    return get_worker().address, compute(order, step, *arguments)


async def ask(bench: Bench, case: Case, target: str) -> tuple[Reply | Failure, Failure | None]:
    return await bench.ask(case, target), bench.stopped(target)


async def apply(bench: Bench, check: str, case: Case, reply: str) -> Grade:
    return await bench.apply(next(rule for rule in bench.suite.rules if rule.name == check), case, reply)


def _bench(order: Order) -> Bench:
    with _opening:
        if order.key not in _benches:
            suite, plan = pickle.loads(order.suite_and_plan)
            if fault := _fault(suite, plan):
                raise NotMeasured(fault)
            _benches[order.key] = _result(Bench(suite, plan).__aenter__())
        return _benches[order.key]


def _fault(suite: Suite, plan: Plan) -> str | None:
    advice = f"Each worker needs the same files at {suite.folder}."
    for spec in (*suite.targets, *suite.judges):
        if problems := spec.problems(suite.folder):
            return f"{problems[0]} {advice}"
        if missing := spec.missing_key():
            return f"{missing} Workers read keys from their own environment."
    own = plan_of(suite)
    if (own.targets, own.checks) != (plan.targets, plan.checks):
        return f"The code or data of a target or check differs here. {advice}"
    return None


def _result(coroutine: Coroutine[Any, Any, Result]) -> Result:
    return asyncio.run_coroutine_threadsafe(coroutine, _loop()).result()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """Not the worker's own loop, which must stay free to answer the scheduler."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
