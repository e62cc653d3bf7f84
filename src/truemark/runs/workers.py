"""Working through a stream of jobs, a few at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any, TypeVar

Job = TypeVar("Job")


async def side_by_side(coroutines: Iterable[Coroutine[Any, Any, None]]) -> None:
    """The first to raise cancels the others, and its own exception is what the caller sees."""
    try:
        async with asyncio.TaskGroup() as group:
            for coroutine in coroutines:
                group.create_task(coroutine)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from errors.exceptions[0].__cause__


async def for_each(jobs: Iterable[Job], do: Callable[[Job], Awaitable[None]], *, at_once: int) -> None:
    """Jobs are drawn only as workers come free, so memory does not grow with their number."""
    stream = iter(jobs)

    async def worker() -> None:
        for job in stream:
            await do(job)

    await side_by_side(worker() for _ in range(at_once))
