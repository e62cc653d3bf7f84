"""Runs killed at random moments. Set TRUEMARK_TEST_KILLS to try more moments than these."""

import os
import random
import time
from pathlib import Path

from support.cli import numbered_cases, start, wait_until, write_suite
from support.model_server import chat, refusal

from truemark import run
from truemark.records import Reply
from truemark.store import Store

CASES, REPEATS = 40, 2


def answer(call):
    """Each reply holds the number of its call, so that one asked for again differs from the one stored."""
    case = int(call.prompt)
    if case % 13 == 5:
        return refusal(400, "too long")
    return chat(f"{'wrong' if case % 3 == 0 else 'ok'} {call.number}", delay=0.01)


def totals(summary):
    target = summary["local"]
    counts = (target.asked, target.passed, target.failed, target.errors, target.ungraded, target.pending)
    return (*counts, target.status, target.score, target.interval, target.usage)


def stored_replies(name):
    """The replies of the suite's one run, or None if no run is stored yet."""
    with Store() as store:
        runs = [stored for stored in store.runs.all() if stored.suite == name]
        assert len(runs) <= 1
        # PostgreSQL lets go of a killed process's lock a moment after the process has ended.
        wait_until(lambda: not any(map(store.runs.is_running, runs)))
        trials = [trial for stored in runs for trial in store.trials.read(stored)]
    replies = {(t.case, t.repeat): t.outcome.text for t in trials if isinstance(t.outcome, Reply)}
    return replies if runs else None


def kill_at_random(process, server, chance, startup):
    """Either while it starts and prepares the store, or after some number of its calls."""
    if chance.random() < 0.3:
        time.sleep(chance.uniform(0.6, 1) * startup)
    else:
        calls = len(server.calls) + chance.randint(1, CASES * REPEATS * 2 // 3)
        wait_until(lambda: len(server.calls) >= calls or process.poll() is not None)
        time.sleep(chance.uniform(0, 0.04))
    process.kill()
    return process.wait() < 0


def test_a_killed_run_keeps_what_it_stored_and_resumes_to_the_totals_of_an_unbroken_one(server, monkeypatch):
    server.script = answer
    keys = {"cases": numbered_cases(CASES), "targets": [server.target()], "repeats": REPEATS}
    suite, began = write_suite(**keys, concurrency=4), time.monotonic()
    start("run", suite).communicate()
    startup, unbroken = server.calls[0].at - began, totals(run(suite))
    chance, kills, home = random.Random(0), 0, Path.cwd()
    while kills < int(os.environ.get("TRUEMARK_TEST_KILLS", 3)):
        name, kept = f"from-call-{len(server.calls)}", None
        (home / name).mkdir()
        monkeypatch.chdir(home / name)  # A new store, whose creation can be cut short too.
        write_suite(**keys, concurrency=4, name=name)
        for _ in range(chance.randint(1, 3)):
            with start("run", suite, *["--resume"] * (kept is not None)) as process:
                kills += kill_at_random(process, server, chance, startup)
            before, kept = kept or {}, stored_replies(name)
            assert before.items() <= (kept or {}).items()
        assert totals(run(suite, resume=kept is not None)) == unbroken
        assert (kept or {}).items() <= stored_replies(name).items()
