"""A user's function is never called twice for one trial."""

import asyncio
import threading

from truemark.inputs import usercode


def test_a_blocked_loop_repeats_no_call_and_starts_none_late():
    refunds, started, blocking, released = [], threading.Event(), threading.Event(), threading.Event()

    async def refund(order):
        refunds.append(order)
        started.set()
        await asyncio.sleep(3600 if order == "held up" else 0)
        return "done"

    async def block():
        blocking.set()
        released.wait(120)

    async def scenario():
        held_up = asyncio.create_task(usercode.call(refund, "held up", timeout=5))
        await asyncio.to_thread(started.wait, 60)
        blocker = asyncio.create_task(usercode.call(block, timeout=120))
        await asyncio.to_thread(blocking.wait, 60)
        failures = await asyncio.gather(held_up, usercode.call(refund, "queued", timeout=2))
        later = await usercode.call(refund, "later", timeout=60)
        released.set()
        await blocker
        return failures, later

    try:
        failures, later = asyncio.run(scenario())
    finally:
        released.set()
        usercode.left_running.clear()
    assert [failure.kind for failure in failures] == ["timeout", "timeout"]
    assert all("blocked the event loop" in failure.message for failure in failures)
    assert (later, refunds) == ("done", ["held up", "later"])
