"""Asking targets and judges directly, the way a run does."""

import asyncio
from pathlib import Path
from types import SimpleNamespace

from truemark import CheckContext
from truemark.providers import Limits, ModelSpec, ProviderPool
from truemark.providers.judges import Panel
from truemark.records import Case, Columns, Reply, Request
from truemark.runs.responder import Responder


def request(prompt="hello", *, system=None, messages=(), audio=None, **columns):
    return Request(
        Case(prompt, Columns(input=prompt, **columns), messages=messages, audio=audio), prompt, system
    )


def numbered(count):
    return [request(str(number)) for number in range(count)]


def connected(targets, use, *, connect=Responder, folder=Path(), timeout=60, concurrency=8):
    """What `await use(callers)` returns. `connect` makes a caller of the pool and a model."""

    async def main():
        async with ProviderPool(folder, Limits(timeout, 2000, concurrency)) as pool:
            return await use([connect(pool, ModelSpec.model_validate(target)) for target in targets])

    return asyncio.run(main())


async def by_workers(job, items, concurrency):
    """`await job(item)` for each item, in their order."""
    queue, results = iter(enumerate(items)), {}

    async def work():
        for number, item in queue:
            results[number] = await job(item)

    await asyncio.gather(*(work() for _ in range(concurrency)))
    return [results[number] for number in sorted(results)]


def ask_all(targets, requests, *, concurrency=8, **limits):
    """For each target, its `outcomes` and whether it was `stopped`."""

    async def one(caller):
        outcomes = await by_workers(caller.ask, requests, concurrency)
        return SimpleNamespace(outcomes=outcomes, stopped=caller.stopped)

    return connected(
        targets, lambda callers: asyncio.gather(*map(one, callers)), concurrency=concurrency, **limits
    )


def ask(target, question=None, **limits):
    return ask_all([target], [question or request()], **limits)[0].outcomes[0]


def grade_all(check, replies, *, judges=(), case=None, timeout=60, workers=8, **limits):
    """A check's grade for each reply, each as the reply to a case of its own unless `case` is given."""

    def use(callers):
        panel = Panel(callers) if callers else None

        def grade(pair):
            case, reply = pair
            return check.grade(
                case, reply, CheckContext(case, Request(case, ""), Reply(reply), panel, timeout)
            )

        pairs = [
            (case or asked.case, reply) for asked, reply in zip(numbered(len(replies)), replies, strict=True)
        ]
        return by_workers(grade, pairs, workers)

    return connected(judges, use, connect=ProviderPool.connect, timeout=timeout, **limits)
