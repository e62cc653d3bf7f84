import asyncio
import signal
import threading

import pytest

from truemark.waiting import wait_for


def in_a_notebook(coroutine):
    """A notebook's cell runs inside an event loop, which leaves Ctrl-C to raise KeyboardInterrupt."""

    async def cell():
        try:
            return wait_for(coroutine)
        except KeyboardInterrupt:
            return "interrupted"

    loop = asyncio.new_event_loop()
    try:
        return loop.run_until_complete(cell())
    finally:
        loop.close()


def test_waits_can_be_nested_and_leave_no_thread_behind():
    async def outer():
        return wait_for(asyncio.sleep(0, "inner"))

    before = set(threading.enumerate())
    assert in_a_notebook(outer()) == "inner"
    assert set(threading.enumerate()) <= before


def test_an_exception_reaches_the_caller():
    async def fails():
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        in_a_notebook(fails())


def test_ctrl_c_cancels_the_coroutine_and_waits_for_it_to_clean_up():
    cleaned = []

    async def work():
        try:
            await asyncio.sleep(0.2)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            await asyncio.sleep(3600)
        finally:
            await asyncio.sleep(0.05)
            cleaned.append(True)

    assert (in_a_notebook(work()), cleaned) == ("interrupted", [True])
