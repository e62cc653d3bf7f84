"""Every question asked stays in the denominator, and a broken run never looks like a bad model."""

import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.cli import numbered_cases, truemark, write_suite
from support.comparing import command
from support.model_server import HANG, ModelServer, Response, chat, refusal

from truemark import run

QUOTA = "max estimated cost of operation exceeds your available quota"
# Cases whose input says how their trial ends.
SCRIPTED = """
def bot(case):
    if case["input"] == "error":
        raise RuntimeError("down")
    return case["input"]

def check(case, reply):
    return {"passed": 1, "failed": 0, "ungraded": float("nan")}[reply]
"""


def scripted_suite(states, **keys):
    Path("scripted.py").write_text(SCRIPTED)
    cases = [{"id": f"q{n}", "input": state} for n, state in enumerate(states)]
    keys = {"targets": ["python:scripted.py:bot"], "checks": [{"python": "scripted.py:check"}]} | keys
    return write_suite(cases=cases, **keys)


def test_errors_stay_in_the_denominator(server):
    server.script = lambda call: refusal(500, "boom") if int(call.prompt) < 3 else "ok"
    result = truemark("run", write_suite(cases=numbered_cases(40), targets=[server.target()]), "--json")
    expected = {"name": "local", "status": "ok", "asked": 40, "passed": 37, "failed": 0, "errors": 3}
    expected |= {"ungraded": 0, "pending": 0, "score": 0.925, "rank": 1, "error_kinds": {"server": 3}}
    assert result.code == 0
    assert {key: result.target[key] for key in expected} == expected
    assert result.target["interval"] == pytest.approx([0.801, 0.974], abs=1e-3)
    assert truemark("show", "--json").target == result.target
    assert "37/40" in truemark("show").out


def test_an_outage_is_broken_and_the_other_targets_finish(server):
    server.script = lambda call: "ok" if call.number < 5 else refusal(403, QUOTA)
    with ModelServer() as healthy:
        suite = write_suite(cases=numbered_cases(52), targets=[server.target("poor"), healthy.target("rich")])
        result = truemark("run", suite)
    assert result.code == 3
    assert result.out.count(QUOTA) == 1
    assert "truemark run suite.yaml --resume" in result.out
    poor, rich = truemark("show", "--json").json["targets"]
    assert (poor["status"], poor["score"], poor["interval"], poor["rank"]) == ("broken", None, None, None)
    assert (poor["passed"], poor["errors"] + poor["pending"]) == (5, 47)
    assert (rich["score"], rich["rank"]) == (1, 1)


def test_a_server_with_room_for_three_answers_everything(server):
    server.script = lambda call: refusal(403, QUOTA) if call.in_flight > 3 else chat("ok", delay=0.02)
    summary = run(write_suite(cases=numbered_cases(52), targets=[server.target()], concurrency=32))
    assert summary["local"].passed == 52


def test_an_empty_cut_off_reply_cannot_pass(server):
    server.script = chat(None, finish="length")
    suite = write_suite(cases=["hi"], targets=[server.target()], checks=[{"not_contains": "sorry"}])
    target = run(suite)["local"]
    assert target.error_kinds == {"cut_off": 1}
    assert "max_tokens" in target.error_groups[0].message


@pytest.mark.parametrize("hang", [HANG, Response(drip=0.3)])
def test_a_hang_fails_only_its_own_trial(server, hang):
    server.script = lambda call: hang if call.prompt == "0" else "ok"
    target = run(write_suite(cases=numbered_cases(10), targets=[server.target()], timeout=5))["local"]
    assert (target.passed, target.error_kinds) == (9, {"timeout": 1})


def test_the_process_exits_though_a_function_never_returns():
    Path("bots.py").write_text(
        "import os, time\ndef stuck(case):\n    print('noise'); os.system('echo noise'); time.sleep(9999)"
    )
    suite = write_suite(cases=["hi"], targets=["python:bots.py:stuck"], timeout=1)
    began = time.monotonic()
    assert truemark("run", suite, "--json").target["error_kinds"] == {"timeout": 1}
    assert time.monotonic() - began < 60


def test_each_repeat_is_a_real_call_and_flakiness_shows(server):
    server.script = lambda call: "no" if call.number == 2 else "ok"
    target = run(write_suite(cases=numbered_cases(1), targets=[server.target()], repeats=5))["local"]
    assert len(server.calls) == 5
    assert [(flaky.case, flaky.passed, flaky.asked) for flaky in target.flaky] == [("q0", 4, 5)]
    assert target.pass_k[3] == pytest.approx(0.4)


def test_repeats_are_not_counted_as_new_cases():
    states = ["passed", "passed", "failed"]
    once, repeated = (run(scripted_suite(states, repeats=n)).targets[0].interval for n in (1, 5))
    assert repeated == pytest.approx(once, abs=0.08)


def test_nan_is_ungraded_and_reaches_no_output():
    result = truemark("run", scripted_suite(["passed", "failed", "ungraded"], max_errors=1), "--json")
    assert [result.target[state] for state in ("passed", "failed", "ungraded")] == [1, 1, 1]
    assert "NaN" not in result.out
    assert "could lift the score to 0.667" in truemark("show").out


def test_a_judge_outage_is_not_the_models_failure(server):
    server.script = refusal(503)
    cases = numbered_cases(3, response="Lima")
    keys = {"targets": ["column:response"], "judges": [server.target()], "checks": [{"judge": "Is right."}]}
    summary = run(write_suite(cases=cases, **keys))
    assert (summary.targets[0].ungraded, summary.targets[0].failed, summary.exit_code) == (3, 0, 3)


@pytest.mark.parametrize(
    ("last", "min_score", "code"),
    [
        ("failed", 0.9, 0),
        ("failed", 0.95, 1),
        ("error", 0.95, 1),
        ("ungraded", 0.95, 3),
        ("ungraded", 0.9, 0),
    ],
)
def test_ungraded_trials_that_could_change_the_outcome_leave_it_unmeasured(last, min_score, code):
    assert run(scripted_suite(["passed"] * 9 + [last], min_score=min_score)).exit_code == code


@pytest.mark.parametrize(("wins", "ranks"), [(6, [2, 1]), (5, [1, 1])])
def test_targets_that_a_paired_test_cannot_tell_apart_share_a_rank(wins, ranks):
    cases = [{"input": str(n), "a": "no" if n < wins else "ok", "b": "ok"} for n in range(40)]
    summary = run(write_suite(cases=cases, targets=["column:a", "column:b"]))
    assert [target.rank for target in summary.targets] == ranks


def test_branches_and_slices_have_their_own_counts():
    cases = [
        {"input": "1", "reply": "ok", "topic": "Price"},
        {"input": "2", "reply": "ok", "topic": "price ", "tags": "Formal", "repeats": 3},
        {"input": "3", "reply": "", "topic": "stock"},
    ]
    checks = [
        {"contains": "ok", "unless": {"tags": "formal"}},
        {"contains": "Sir", "when": {"tags": "formal"}},
    ]
    result = truemark("run", write_suite(cases=cases, targets=["column:reply"], checks=checks, max_errors=1))
    assert "by check: contains Sir 3 of 3" in result.out
    assert "topic=price 3 of 4" in result.out
    assert "no answers at all in: topic=stock" in result.out


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["passed", "failed", "error", "ungraded"]), min_size=1, max_size=30))
def test_every_trial_is_counted_once(states):
    target = run(scripted_suite(states, max_errors=0.5)).targets[0]
    counts = [states.count(state) for state in ("passed", "failed", "error", "ungraded")]
    assert [target.passed, target.failed, target.errors, target.ungraded, target.pending] == [*counts, 0]
    broken = counts[2] + counts[3] > len(states) / 2
    assert target.score == (None if broken else counts[0] / len(states))


def test_a_pattern_that_runs_away_costs_no_other_trial_its_deadline(server):
    check = {"regex": '^."(a|aa)+":'}
    server.script = lambda call: (
        '{"%s!": 1}' % ("a" * 60) if int(call.prompt) else chat('{"aa": 1}', delay=0.5)
    )
    keys = {"cases": numbered_cases(16), "concurrency": 16, "timeout": 10, "max_errors": 1}
    target = run(write_suite(targets=[server.target()], checks=[check], **keys))["local"]
    assert (target.passed, target.ungraded, target.errors) == (1, 15, 0)


def test_an_error_that_many_targets_share_is_printed_once_on_short_lines(server):
    server.script = refusal(400, "the prompt is too long")
    suite = write_suite(cases=["hi"], targets=[server.target(f"a-provider-model-{n}") for n in range(10)])
    lines = command("run", suite).out.splitlines()
    assert [line for line in lines if "too long" in line] == [
        "  10 x request: HTTP 400: the prompt is too long"
    ]
    assert max(map(len, lines)) < 120
