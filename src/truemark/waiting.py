"""Waiting for a coroutine from code that does not await."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


def wait_for(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """`asyncio.run`, also where a loop is already running, as in a notebook. Ctrl-C cancels it cleanly."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _on_another_thread(coroutine)
    return asyncio.run(coroutine)


def _on_another_thread(coroutine: Coroutine[Any, Any, Result]) -> Result:
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)

    async def result() -> Result:
        return await task

    def run() -> Result:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(result())

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(run).result()
        except KeyboardInterrupt:
            loop.call_soon_threadsafe(task.cancel)
            raise
