from datetime import UTC, datetime

import pytest
from support.cli import numbered_cases, start, write_suite

from truemark import InputError, run
from truemark.records import (
    Attempt,
    ContentPart,
    Failure,
    Grade,
    Message,
    Passage,
    Reply,
    ToolCall,
    Trial,
    Usage,
)
from truemark.store import Label, Store
from truemark.store.schema import VERSION, store_version


@pytest.fixture
def store():
    run(write_suite(cases=numbered_cases(2, reply="ok"), targets=[{"name": "t", "model": "column:reply"}]))
    with Store() as store:
        yield store


def test_a_trial_comes_back_as_it_went_in_and_counts_once(store):
    attempts = (Attempt(0.5, "server", "boom"), Attempt(0.25))
    reply = Reply(
        "Дякую 🙂", "m-1", Usage(3, 4, 0.5), attempts, 0.75, "stop", "<think></think>Дякую 🙂", "heard"
    )
    grade = Grade(True, "fine", 0.9, "judge", Usage(1, None), {"votes": [90]}, "basis")
    failure = Failure("cut_off", "too long", "partial", attempts=attempts)
    trials = [Trial("q0", "t", 0, reply, {"contains": grade}), Trial("q1", "t", 0, failure)]
    stored = store.runs.get()
    store.trials.add(stored, trials)
    store.trials.add(stored, trials)
    assert list(store.trials.read(stored)) == trials
    assert abs(stored.started_at - datetime.now(UTC)).total_seconds() < 600


def test_a_structured_reply_comes_back_as_it_went_in(store):
    call = ToolCall("find_order", {"number": 7}, "call-1", "shipped")
    turns = (
        Message("user", "Where is it?", (ContentPart("image", "data:image/png;base64,AA=="),)),
        Message("assistant", tool_calls=(call,), native={"signature": "abc"}),
        Message("tool", "shipped", tool_call_id="call-1"),
    )
    passages = (Passage("Orders ship in a day.", "d1", "Shipping", {"rank": 1}),)
    reply = Reply("{}", data={}, passages=passages, tool_calls=(call,), turns=turns)
    stored = store.runs.get()
    store.trials.add(stored, [Trial("q0", "t", 0, reply)])
    assert [trial.outcome for trial in store.trials.read(stored, case_ids=["q0"])] == [reply]


def test_the_latest_label_stands_and_the_grade_is_untouched(store):
    stored = store.runs.get()
    store.labels.add(
        stored, [Label("q0", "t", 0, "contains", True), Label("q0", "t", 0, "contains", False, "no")]
    )
    assert store.labels.of(stored) == [Label("q0", "t", 0, "contains", False, "no")]
    assert {trial.state for trial in store.trials.read(stored)} == {"passed"}


def test_a_store_from_a_newer_release_is_refused(store):
    with store.database.write() as connection:
        connection.execute(store_version.update().values(version=VERSION + 1))
    with pytest.raises(InputError, match="upgrade truemark"):
        Store()


def test_several_runs_create_and_write_one_store_at_once():
    suite = write_suite(cases=numbered_cases(500, reply="ok"), targets=["column:reply"], repeats=2)
    processes = [start("run", suite) for _ in range(3)]
    outputs = [process.communicate(timeout=200) for process in processes]
    assert [process.returncode for process in processes] == [0, 0, 0], outputs
    with Store() as store:
        assert [len(store.trials.states(stored)) for stored in store.runs.all()] == [1000] * 3
