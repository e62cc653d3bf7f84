"""What a summary says besides the score: cost, time, retrieval, fields and classes."""

import csv
import json
import random
import time
from pathlib import Path

import pytest
from support.agents import calling, one_trial
from support.cli import numbered_cases, write_suite
from support.comparing import command
from support.model_server import chat, in_turn, refusal

import truemark
from truemark import Passage, Reply
from truemark.checks.limits import MaxCost, latency
from truemark.records import ToolCall, Usage
from truemark.store import Store

PRICE = {"input": 1000, "output": 1000}


def test_a_function_is_not_slowed_by_a_check_that_holds_the_event_loop(monkeypatch):
    def waits(case):
        time.sleep(0.05 * int(case["input"]))
        return Reply("ok", usage=Usage(cost=0))

    def slowly(*arguments, grade=MaxCost.grade):
        time.sleep(0.0 if int(arguments[1].columns["input"]) else 1.0)
        return grade(*arguments)

    monkeypatch.setattr(MaxCost, "grade", slowly)
    result = truemark.run(cases=numbered_cases(2), targets=[waits], checks=[{"max_cost": 1}])
    assert 0.05 <= result.rows()[1]["seconds"] < 0.9


def test_tools_count_in_the_latency_of_a_trial_that_had_a_retry(server):
    def find():
        time.sleep(0.3)

    server.script = in_turn(refusal(500), calling(("find", {})), chat("ok"))
    assert latency(one_trial(targets=[server.target()], tools=[find]).outcome) >= 0.3


def test_a_wait_for_a_rate_limit_is_not_the_models_slowness(server):
    server.script = in_turn(refusal(429, retry_after=1), chat("ok"))
    checks = [{"max_seconds": 0.9}, {"max_cost": 0.015}]
    path = write_suite(cases=numbered_cases(1), targets=[server.target(price=PRICE)], checks=checks)
    target = command("run", path, "--json").target
    assert (target["passed"], target["p95_seconds"] < 0.9) == (1, True)
    with Store() as store:
        [trial] = store.trials.read(store.runs.get())
    assert trial.outcome.seconds >= 1
    tighter = [{"max_seconds": 1e-6}, {"max_cost": 0.0149}]
    write_suite(cases=numbered_cases(1), targets=[server.target(price=PRICE)], checks=tighter)
    assert [each["failed"] for each in command("regrade", "--json").target["checks"].values()] == [1, 1]


@pytest.mark.parametrize("columns", [80, 100])
def test_the_leaderboard_has_cost_and_time_and_fits(server, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    server.script = lambda call: chat("ok", delay=0.2 * (call.prompt == "0"))
    targets = [server.target("priced-model/terse", price=PRICE), server.target("unpriced"), "column:old"]
    out = command(
        "run", write_suite(cases=numbered_cases(10, old="ok"), targets=targets), "--markdown", "a.md"
    ).out
    top = 2 if columns == 100 else 8  # A narrow terminal gets a second table.
    header, priced, unpriced, collected = out.splitlines()[top : top + 4]
    assert header.split()[-3:] == ["cost", "median", "p95"]
    assert ("$0.1500" in priced, "unknown" in unpriced, collected.endswith("unknown")) == (True, True, True)
    assert (max(map(len, (header, priced))) <= columns, "failed  errors" in out) == (True, True)
    assert "| Cost | Median time | p95 time |" in Path("a.md").read_text()
    first, _, last = command("show", "--json").json["targets"]
    assert (first["p95_seconds"] >= 0.2, last["median_seconds"], last["usage"]["cost"]) == (True, None, None)


@pytest.mark.parametrize(
    ("check", "target", "message"),
    [
        ({"max_cost": 1}, "ollama:small", "The price of 'ollama:small' is unknown"),
        ({"max_cost": 1}, "column:input", "their cost is unknown"),
        ({"max_seconds": 1}, "column:input", "their time is unknown"),
        ({"max_seconds": "soon"}, "ollama:small", "is not a number"),
        ({"retrieves": "d1"}, "column:input", "reports no passages"),
        ({"max_seconds": 1, "examples": {"pass": ["quick"]}}, "ollama:small", "needs its `seconds`"),
    ],
)
def test_what_cannot_be_measured_is_refused(check, target, message):
    result = command(
        "run", write_suite(cases=numbered_cases(1), targets=[target], checks=[check]), "--dry-run"
    )
    assert (result.code, message in result.err) == (2, True), result.err


def test_examples_give_their_time_cost_and_passages_and_an_unknown_cost_is_ungraded():
    def example(**columns):
        return [{"reply": "ok", **columns}]

    checks = [
        {"max_seconds": 60, "examples": {"pass": example(seconds=0), "fail": example(seconds=61)}},
        {"max_cost": 0.01, "examples": {"pass": example(cost=0.01), "fail": example(cost=0.011)}},
        {"retrieves": [7], "examples": {"pass": example(passages=[3, 7]), "fail": example(passages=[])}},
    ]
    result = truemark.run(
        cases=["hi"], targets=[lambda _: Reply("ok", passages=[Passage("a", "7")])], checks=checks
    )
    assert (result.targets[0].ungraded, list(result.targets[0].undecided)) == (1, ["max_cost"])


def retriever(case):
    passages = [Passage("text", name) for name in case["found"].split()]
    calls = [ToolCall("search", {"q": case["input"]})]
    return case["reply"] and Reply(case["reply"], passages=passages, tool_calls=calls)


def test_retrieval_has_its_recall_and_rank_and_failures_their_source():
    rows = [
        ([1, 2], "2 9 1", "ok"),
        ("[1]", "9 9 1", "wrong"),
        ("1, 2", "9 9 9 1", "wrong"),
        (1.0, "", "ok"),
        ("1", "1", ""),
    ]
    cases = [{"input": f"q{n}", "ids": i, "found": f, "reply": r} for n, (i, f, r) in enumerate(rows)]
    checks = [{"retrieves": "{{ ids }}", "top_k": 3}, {"contains": "ok"}]
    result = truemark.run(cases=cases, targets=[retriever], checks=checks, max_errors=1)
    [target] = result.targets
    assert vars(target.retrieval["retrieves"]) == pytest.approx(
        {"asked": 5, "mean_recall": 2 / 5, "mean_reciprocal_rank": (1 + 1 / 3) / 5}
    )
    assert "2 from retrieval (1 answered well anyway), 1 from the answer" in str(result)
    command("show", "--csv", "run.csv")
    first = next(csv.DictReader(Path("run.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert json.loads(first["passage_ids"]) == ["2", "9", "1"]
    assert json.loads(first["tool_calls"])[0]["arguments"] == {"q": "q0"}


@pytest.mark.parametrize("reply", ["ok", Reply("ok", passages=[Passage("no id")])])
def test_a_target_that_reports_no_ids_is_not_scored(reply):
    result = truemark.run(cases=["a", "b"], targets=[lambda _: reply], checks=[{"retrieves": "d1"}])
    assert (result.exit_code, result.targets[0].score, result.targets[0].retrieval) == (3, None, {})


def test_each_field_of_an_expected_object_has_its_accuracy_over_all_trials():
    expected = {"vendor": "Acme", "items": [{"price": 2.5}]}
    replies = [json.dumps(expected), '```json\n{"vendor": "acme", "items": []}\n```', "No idea.", ""]
    cases = [{"input": f"q{n}", "expected": json.dumps(expected), "reply": r} for n, r in enumerate(replies)]
    path = write_suite(
        cases=cases, targets=["column:reply"], checks=[{"equals": "{{ expected }}"}], max_errors=1
    )
    assert command("run", path, "--json").target["fields"]["equals"] == {
        "vendor": {"asked": 4, "right": 2, "accuracy": 0.5},
        "items[0].price": {"asked": 4, "right": 1, "accuracy": 0.25},
    }
    assert "items[0].price 1/4 0.250" in " ".join(command("show").out.split())


@pytest.mark.parametrize(
    ("check", "form"),
    [
        ({"equals": "{{ expected }}"}, "{}"),
        ({"answer": "{{ expected }}"}, "Having read it all, the answer is **{}**."),
        ({"equals": "{{ expected }}", "path": "label"}, 'Sure: {{"label": "{}"}}'),
    ],
)
def test_the_confusion_matrix_keeps_errors_and_other_answers(check, form):
    classes, draw = ["billing", "refund", "shipping"], random.Random(1)
    truth = [draw.choice(classes) for _ in range(40)]
    given = [
        each if draw.random() < 0.5 else draw.choice(["billing", "refund", "weather", ""]) for each in truth
    ]
    cases = [
        {
            "input": f"q{n}",
            "expected": label.title() if n % 7 == 6 else label,
            "reply": said and form.format(said),
        }
        for n, (label, said) in enumerate(zip(truth, given, strict=True))
    ]
    path = write_suite(cases=cases, targets=["column:reply"], checks=[check], max_errors=1)
    [confusion] = command("run", path, "--json").target["confusion"].values()
    pairs = list(zip(truth, given, strict=True))
    for name, row in confusion["classes"].items():
        counts = [*row["given"].values(), row["other"], row["unanswered"]]
        assert counts == [pairs.count((name.lower(), said)) for said in (*classes, "weather", "")]
    scores = [2 * pairs.count((name, name)) / (truth.count(name) + given.count(name)) for name in classes]
    assert confusion["macro_f1"] == pytest.approx(sum(scores) / 3)
    assert command("regrade", "--json").json["grades_repeated"] == 0


@pytest.mark.parametrize(("replies", "has_matrix"), [("aaabbb", False), ("aabbbb", True)])
def test_a_perfect_matrix_is_printed_as_its_f1_alone(replies, has_matrix):
    cases = [{"input": f"q{n}", "expected": "ab"[n // 3], "reply": reply} for n, reply in enumerate(replies)]
    path = write_suite(cases=cases, targets=["column:reply"], checks=[{"equals": "{{ expected }}"}])
    printed = command("run", path).out
    assert "macro F1" in printed and ("expected \\ given" in printed) == has_matrix


def test_a_corrected_label_moves_in_the_matrix_and_unlike_answers_have_none():
    def confusion(verb, labels):
        cases = [
            {"id": f"q{n}", "input": "?", "expected": label, "reply": "c"} for n, label in enumerate(labels)
        ]
        path = write_suite(cases=cases, targets=["column:reply"], checks=[{"equals": "{{ expected }}"}])
        return command(*verb, path, "--json").target["confusion"]

    assert confusion(["run"], "aaabbb")["equals"]["classes"]["a"]["other"] == 3
    assert confusion(["regrade", "--suite"], "aaabbc")["equals"]["classes"]["a"]["given"]["c"] == 3
    assert confusion(["run"], "abcdef") == {}
