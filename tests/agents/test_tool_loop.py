import asyncio
import json
import threading
from pathlib import Path

import pytest
from support.agents import TOOLS, calling, in_steps, one_trial, results_in, stored_trials
from support.cli import numbered_cases, write_suite
from support.model_server import Response, chat, in_turn, refusal

from truemark import InputError, Reply, ToolError, regrade, run
from truemark.runs.spending import estimate
from truemark.suite import load_suite

FIND = calling(("find_order", {"number": 7}))
NUMBER = {"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]}
PRICE = {"input": 1000, "output": 1000}


def find_order(number: int):
    """Looks an order up."""
    if number != 7:
        raise ToolError("No such order.")
    return {"total": 49.9}


def test_results_go_back_and_the_steps_add_up(server):
    server.script = in_steps(FIND, calling(("find_order", {"number": 8})), "ok")
    trial = one_trial(targets=[server.target(price=PRICE)], tools=[find_order])
    reply, [declared] = trial.outcome, server.calls[0].body["tools"]
    assert declared["function"]["description"] == "Looks an order up."
    assert results_in(server.calls[2]) == ['{"total":49.9}', "Error: No such order."]
    assert [(c.is_error, c.is_malformed) for c in reply.tool_calls] == [(False, False), (True, False)]
    assert [turn.role for turn in reply.turns] == ["assistant", "tool"] * 2
    assert (trial.state, reply.usage.input_tokens, len(reply.attempts)) == ("passed", 30, 3)
    assert reply.usage.cost == pytest.approx(0.045)
    assert reply.seconds > sum(attempt.seconds for attempt in reply.attempts)


def test_signed_thinking_goes_back_unchanged(server):
    blocks = [
        {"type": "thinking", "thinking": "", "signature": "abc"},
        {"type": "tool_use", "id": "t1", "name": "find_order", "input": {"number": 7}},
    ]
    server.script = in_turn(
        Response({"content": blocks, "stop_reason": "tool_use"}),
        Response({"content": [{"type": "text", "text": "ok"}], "stop_reason": "end_turn"}),
    )
    assert one_trial(targets=[server.target(model="anthropic:m")], tools=[find_order]).state == "passed"
    _, asking, answering = server.calls[1].body["messages"]
    assert (asking["content"], answering["content"][0]["tool_use_id"]) == (blocks, "t1")


def test_parallel_calls_run_side_by_side_and_answer_in_order(server):
    both = threading.Barrier(2, timeout=30)

    def slow(case):
        both.wait()
        return case["input"]

    async def quick(trial_id):
        await asyncio.to_thread(both.wait)
        return trial_id

    server.script = in_steps(calling(("slow", {}), ("quick", {})), "ok")
    trial = one_trial(targets=[server.target()], tools=[slow, quick])
    assert results_in(server.calls[1]) == ["Where is order 7?", trial.id]


@pytest.mark.parametrize("tool", [find_order, {"name": "find_order", "parameters": NUMBER, "returns": "x"}])
def test_the_models_mistakes_go_back_to_it_and_satisfy_no_check(server, tool):
    broken = ['{"number": 7', {"number": "seven"}, {}, "[7]"]
    server.script = in_steps(calling(*(("find_order", each) for each in broken), ("nope", {})), "ok")
    trial = one_trial(targets=[server.target()], tools=[tool], checks=[{"calls": "find_order"}])
    told = results_in(server.calls[1])
    assert [call.result for call in trial.outcome.tool_calls if call.is_malformed] == told
    for words, result in zip(["JSON", "number", "number", "JSON", "are: find_order"], told, strict=True):
        assert words in result
    assert (trial.state, trial.outcome.tool_calls[0].arguments) == ("failed", '{"number": 7')


def test_a_retry_runs_no_tool_twice(server):
    ran = []
    server.script = in_turn(calling(("pay", {})), refusal(500), chat("ok"))
    trial = one_trial(targets=[server.target()], tools=[{"name": "pay", "function": lambda: ran.append(1)}])
    assert (ran, len(trial.outcome.attempts), trial.state) == ([1], 3, "passed")


def test_a_tool_that_crashes_or_hangs_is_not_the_models_failure(server):
    mended = threading.Event()

    def look(case):
        if case["input"] == "1":
            mended.wait(60)
        return 1 / (mended.is_set() or int(case["input"]))

    server.script = in_steps(calling(("look", {})), "ok")
    keys = {"cases": numbered_cases(3), "targets": [server.target()], "tools": [look], "timeout": 4}
    keys |= {"checks": [{"contains": "ok"}], "max_errors": 1, "min_score": 0.9}
    result = run(**keys)
    assert (result["local"].error_kinds, result["local"].ceiling, result.exit_code) == ({"tool": 2}, 1, 3)
    crashed = stored_trials()[0]
    assert "ZeroDivisionError" in crashed.outcome.message
    assert (crashed.outcome.turns[0].tool_calls[0].name, crashed.outcome.usage.input_tokens) == ("look", 10)
    mended.set()
    assert run(**keys, resume=True)["local"].passed == 3
    assert stored_trials()[0].id != crashed.id


def test_the_steps_share_one_deadline():
    def agent(case, request):
        threading.Event().wait(0.3)
        return Reply("", tool_calls=[{"name": "find_order", "arguments": {"number": 7}}])

    failure = one_trial(targets=[agent], tools=[find_order], timeout=0.5).outcome
    assert failure.kind in ("timeout", "tool")  # On a busy machine, the time can run out in the tool.
    assert len(failure.attempts) <= 2


def test_running_out_of_steps_is_the_models_answer(server):
    server.script = FIND
    keys = {"targets": [server.target()], "tools": [find_order], "max_steps": 3}
    failure = one_trial(**keys).outcome
    assert failure.kind == "max_steps"
    assert [call.result is None for call in failure.tool_calls] == [False, False, True]
    one_trial(**keys, resume=True)
    assert len(server.calls) == 3


def test_canned_results_read_the_case_and_the_arguments(server):
    Path("cases.csv").write_text("input,status,total\nQ,sent,49.9\n")
    schema = {"properties": {"number": {}, "status": {}, "unit": {"default": "kg"}}}
    Path("schema.json").write_text(json.dumps(schema))
    tools = [
        {
            "name": "a",
            "parameters": {"file": "schema.json"},
            "returns": "{{ number }} {{ status }} {{ unit }}",
        },
        {"name": "b", "returns": {"total": "{{ total }}", "asked": "{{ arguments.x }}", "paid": True}},
    ]
    server.script = in_steps(calling(("a", {"number": 7, "status": "lost"}), ("b", {"x": "y"})), "ok")
    one_trial(cases="cases.csv", targets=[server.target()], tools=tools)
    assert results_in(server.calls[1]) == ["7 sent kg", '{"total": 49.9, "asked": "y", "paid": true}']


def test_a_cases_own_tools_are_offered_and_the_call_is_the_reply(server):
    tool = {"type": "function", "function": {"name": "find_order", "parameters": NUMBER}}
    wanted = [{"name": "find_order", "arguments": {"number": 7}}]
    cases = [
        {"input": "7", "tools": [tool], "wanted": wanted},
        {"input": '"7"', "tools": json.dumps([tool]), "wanted": json.dumps(wanted)},
    ]
    server.script = lambda call: calling(("find_order", f'{{"number": {call.prompt}}}'))
    run(cases=cases, targets=[server.target()], checks=[{"calls": "{{ wanted }}"}])
    assert [trial.state for trial in stored_trials()] == ["passed", "failed"]
    assert [call.body["tools"] for call in server.calls] == [[tool]] * 2


def test_targets_that_run_their_own_tools_are_not_looped(server):
    def own(case, request):
        return Reply("ok", tool_calls=["find_order"])

    server.script = Response({"answer": "ok", "calls": [{"name": "find_order", "arguments": {"number": 7}}]})
    service = {"name": "service", "url": server.url, "reply": "answer", "tool_calls": "calls"}
    result = run(cases=["Q"], targets=[own, service], tools=[find_order], checks=[{"calls": "find_order"}])
    assert [target.passed for target in result.targets] == [1, 1]
    assert [call.result for trial in stored_trials() for call in trial.outcome.tool_calls] == [None, None]


def test_a_trial_that_the_budget_cuts_short_stays_pending(server):
    server.script = in_steps(FIND, FIND, "ok")
    keys = {
        "cases": ["Q"],
        "targets": [server.target(price=PRICE)],
        "tools": [find_order],
        "checks": {"calls": "find_order"},
    }
    assert (run(**keys, budget=0.02)["local"].pending, len(server.calls)) == (1, 2)
    assert run(**keys, budget=9, resume=True)["local"].passed == 1


@pytest.mark.parametrize("edit", ["code", "data", "max_steps", "returns"])
def test_a_run_does_not_resume_with_other_tools_but_is_regraded_without_them(server, edit):
    code = TOOLS + "\ndef stock():\n    return open('stock.txt').read()\n"
    Path("tools.py").write_text(code)
    Path("stock.txt").write_text("3")
    server.script = in_steps(calling(("stock", {})), "ok")
    keys = {
        "cases": ["Q"],
        "targets": [server.target()],
        "tools": ["tools.py:stock", {"name": "a", "returns": "1"}],
    }
    run(write_suite(**keys))
    Path("tools.py").write_text(code.replace("read()", "readline()") if edit == "code" else code)
    Path("stock.txt").write_text("4" if edit == "data" else "3")
    keys["tools"][1]["returns"] = "2" if edit == "returns" else "1"
    with pytest.raises(InputError, match="cannot be resumed"):
        run(write_suite(**keys, max_steps=5 if edit == "max_steps" else 10), resume=True)
    Path("tools.py").unlink()
    write_suite(**keys, checks=[{"not_calls": "stock"}])
    assert [flip.after for flip in regrade().flips] == ["failed"]


def test_the_dry_run_bounds_steps_and_turns(server):
    keys = {"cases": numbered_cases(2), "targets": [server.target(price=PRICE)], "max_steps": 3}
    user = server.target("customer", goal="Ask.", max_turns=4)
    looping, talking = estimate(
        load_suite(write_suite(**keys, tools={"name": "a", "returns": "1"}, user=user))
    )
    [single] = estimate(load_suite(write_suite(**keys, tools={"name": "a"})))
    assert (looping.calls, talking.calls, talking.role, single.calls) == (24, 8, "user", 2)
    assert looping.most_cost > 12 * single.most_cost


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"tools": ["tools.py:find_ordr"]}, "Did you mean 'find_order'"),
        ({"tools": ["tools.py:find_order"] * 2}, "Two tools"),
        ({"tools": [{"name": "a", "return": "1"}]}, "Did you mean 'returns'"),
        ({"tools": [{"name": "a b"}]}, "needs a `name`"),
        ({"tools": [{"name": "a", "parameters": {"number": "int"}}]}, "Schema of an object"),
        ({"tools": [{"name": "a", "returns": "{{ status }}"}]}, "no column or argument"),
        ({"tools": [{"name": "a"}], "targets": ["column:input"]}, "No target would be offered"),
        (
            {"cases": [{"input": "Q", "tools": [{"name": "a", "parameters": {"type": "thing"}}]}]},
            "not a JSON",
        ),
        ({"cases": [{"input": "Q", "tools": [{"function": "tools.py:find_order"}]}]}, "not in a case"),
        (
            {"tools": ["tools.py:find_order"], "checks": {"not_calls": "find_ordr"}},
            "Did you mean 'find_order'",
        ),
        ({"user": "ollama:m"}, "`goal`"),
        ({"user": {"model": "ollama:m", "goal": "G", "max_turns": 0}}, "at least 1"),
        ({"user": {"model": "ollama:m", "goal": "G"}, "targets": ["column:input"]}, "cannot talk"),
        ({"user": "ollama:m", "cases": [{"id": "a", "input": "", "goal": ""}]}, "no input and no goal"),
    ],
)
def test_bad_settings_are_refused_with_their_line(keys, message):
    Path("tools.py").write_text(TOOLS)
    with pytest.raises(InputError, match=message) as raised:
        load_suite(write_suite(**{"cases": ["Q"], "targets": ["ollama:m"]} | keys))
    assert raised.value.problems[0].line
