import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.comparing import MEASURE, bot, calls, command, scripted_suite

from truemark import assert_grounded

KETTLE = {"query": "What does the Nordik kettle cost?", "context": "The Nordik kettle costs 899 UAH."}


def run_pytest(*arguments):
    """The exit code, each test's outcome, and the output."""
    options = ["-rA", "-p", "no:cacheprovider", "--disable-plugin-autoload", "-p", "truemark", "-p", "xdist"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *arguments], capture_output=True, text=True, timeout=240
    )
    outcomes = re.findall(r"^(PASSED|FAILED|ERROR) \S+?::(\S+)", done.stdout, re.MULTILINE)
    return done.returncode, {name: outcome for outcome, name in outcomes}, done.stdout


@pytest.mark.nli
def test_assert_grounded_returns_the_verdict_or_raises_with_its_reason():
    assert assert_grounded(**KETTLE, response="The Nordik kettle costs 899 UAH.").decision == "ACCEPT"
    with pytest.raises(AssertionError, match=r"REJECT \(hallucination\).*2450"):
        assert_grounded(**KETTLE, response="The Nordik kettle costs 2450 UAH.", allow_review=True)


@pytest.mark.nli
def test_a_review_fails_unless_it_is_allowed():
    declined = KETTLE | {"query": "How long is its warranty?", "response": "I don't know."}
    with pytest.raises(AssertionError, match="REVIEW"):
        assert_grounded(**declined)
    assert assert_grounded(**declined, allow_review=True).decision == "REVIEW"


def test_loading_the_plugin_imports_nothing_else():
    code = "import sys, truemark.pytest_plugin; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"pytest", "pydantic", "sqlalchemy", "truemark.gate", "truemark.records"}


def test_only_a_case_whose_every_repeat_passed_is_a_passing_test():
    replies = {"good": "ok 1", "flaky": ["ok 1", "nope 1"], "down": "!", "unsure": "ok unmeasurable"}
    code, outcomes, output = run_pytest(scripted_suite(replies, checks=[{"contains": "ok"}, MEASURE]))
    assert code == 1
    assert outcomes == {f"{case}[bot]": "PASSED" if case == "good" else "FAILED" for case in replies}
    assert "reply: nope 1" in output
    assert len(calls()) == 5
    assert "preview" not in command("runs").out


def test_only_the_selected_cases_are_asked_in_one_run():
    code, outcomes, _ = run_pytest(scripted_suite({"a1": "ok", "a2": "ok", "zz": "no"}), "-k", "not zz")
    assert (code, len(outcomes), sorted(calls())) == (0, 2, ["a1", "a2"])
    assert command("runs").out.count("preview") == 1


def test_workers_ask_each_case_once():
    code, _, _ = run_pytest(scripted_suite({"a": "ok", "b": "ok", "c": "ok"}), "-n", "2")
    assert (code, sorted(calls())) == (0, ["a", "b", "c"])


def test_a_suite_is_collected_only_when_it_is_asked_for():
    scripted_suite({"a": "ok"})
    Path("tests").mkdir()
    Path("tests/test_other.py").write_text("def test_other(): pass")
    assert run_pytest()[1] == {"test_other": "PASSED"}
    Path("pytest.ini").write_text("[pytest]\ntestpaths = tests\ntruemark_suites = suite.yaml\n")
    assert run_pytest()[1] == {"test_other": "PASSED", "a[bot]": "PASSED"}


def test_a_faulty_suite_is_reported_with_its_line_and_no_traceback():
    code, _, output = run_pytest(scripted_suite({"a": "ok"}, checks=[{"contians": "ok"}]))
    assert code == 2
    assert re.search(r"suite.yaml:\d+: .*Did you mean 'contains'", output)
    assert "Traceback" not in output


def test_a_suite_that_only_compares_pairs_is_refused():
    keys = {"targets": [bot("a"), bot("b")], "judges": [bot("judge")], "checks": []}
    code, _, output = run_pytest(
        scripted_suite({"a": "ok"}, pairwise={"judge": "Kind.", "against": "a"}, **keys)
    )
    assert (code, "every test would pass" in output) == (2, True)
