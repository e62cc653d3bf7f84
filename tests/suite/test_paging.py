import json
import pickle
import tracemalloc
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cli import write_suite

from truemark import NotMeasured, regrade, run
from truemark.records import Case, Columns, Message
from truemark.store import Store
from truemark.suite import load_suite, paging
from truemark.suite.paging import Cases


@pytest.fixture
def on_file(monkeypatch):
    """All but the first few cases leave memory."""
    monkeypatch.setattr(paging, "CASES_PER_PAGE", 3)
    monkeypatch.setattr(paging, "MAX_BYTES_IN_MEMORY", 400)


def write_cases(rows):
    Path("cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def test_cases_read_back_as_they_were_added_and_edited(on_file):
    @given(st.lists(st.text(max_size=50), max_size=30))
    def holds(texts):
        turns = (Message("user", "Hello"),)
        listed = [Case(str(n), Columns(input=text), ("a",), 2, turns) for n, text in enumerate(texts)]
        cases = Cases(listed)
        assert list(cases) == [cases[n] for n in range(len(cases))] == listed
        assert list(pickle.loads(pickle.dumps(cases))) == listed
        assert (cases.trials, cases.has_turns) == (2 * len(texts), bool(texts))
        for case in cases.editing():
            case.columns["Size"] = case.columns["size"] = len(case.columns["INPUT"])
        assert [case.columns["size"] for case in cases] == list(map(len, texts))
        assert ("size" in cases.columns) == bool(texts)

    holds()


def test_what_loading_changes_in_a_case_holds_for_those_on_file(on_file):
    rows = "".join(f"q{n};18.999;2,5;It is 18999 euros.;contains: euros\n" for n in range(20))
    Path("cases.csv").write_text(f"input;ideal;weight;reply;checks\n{rows}")
    suite = write_suite(cases="cases.csv", targets=["column:reply"], checks=[{"number": "{{ expected }}"}])
    (target,) = run(suite).targets
    assert {name: counts.passed for name, counts in target.checks.items()} == {
        "number": 20,
        "own contains": 20,
    }


def test_a_regrade_finds_cases_that_were_shuffled_corrected_and_deleted(on_file):
    rows = [{"id": f"q{n}", "input": f"q{n}", "reply": f"city {n}", "expected": "x"} for n in range(20)]
    write_cases(rows)
    keys = {"cases": "cases.jsonl", "targets": ["column:reply"], "repeats": 2}
    run(write_suite(**keys, checks=[{"equals": "{{ expected }}"}]))
    write_cases(row | {"expected": row["reply"]} for row in Random(0).sample(rows, 15))
    (target,) = regrade().summary.targets
    assert (target.asked, target.passed, target.failed) == (40, 30, 10)
    with Store() as store:
        assert [case.id for case in store.runs.outline(store.runs.get())] == [row["id"] for row in rows]


def test_a_temporary_folder_that_cannot_be_written_is_named_as_the_cause(on_file, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", "missing")
    with pytest.raises(NotMeasured, match="TMPDIR"):
        run(
            cases=[{"input": "Why?", "reply": "ok"}] * 20,
            targets=["column:reply"],
            checks=[{"contains": "ok"}],
        )


def test_a_loaded_suite_holds_few_of_its_cases_in_memory():
    write_cases({"id": n, "input": "Why?", "reply": f"{n} " + "ok " * 3000} for n in range(3000))
    suite = write_suite(cases="cases.jsonl", targets=["column:reply"])
    load_suite(suite)
    tracemalloc.start()
    try:
        loaded = load_suite(suite)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(loaded.cases) == 3000
    assert held < Path("cases.jsonl").stat().st_size / 4
