import json

import pytest
from support.agents import calling, in_steps, one_trial, stored_trials
from support.cli import numbered_cases
from support.model_server import ModelServer, Response, refusal

from truemark import InputError, Reply, regrade, run


def replying(*texts):
    def bot(case):
        return texts[len(case.get("messages", [])) // 2]

    return bot


def talk(*replies, check):
    user = {"model": lambda case: "It costs 77 UAH elsewhere. And?", "max_turns": len(replies)}
    [grade] = one_trial(targets=[replying(*replies)], user=user, checks=[check]).grades.values()
    return grade


def test_the_user_sees_only_what_was_said_and_is_counted_apart(server):
    server.script = in_steps("Which one?", calling(("look", {}), text="One moment."), "ok, it is sent.")
    with ModelServer(in_steps("unused", "Order 7.", "Thanks! [END]")) as customer:
        result = run(
            cases=[{"input": "Where is it?", "goal": "Find order 7."}],
            system="SECRET",
            prompt="SECRET {{ input }}",
            targets=[server.target()],
            tools=[{"name": "look", "returns": "SECRET"}],
            user=customer.target("customer", price={"input": 1000, "output": 0}),
            checks=[{"contains": "ok"}],
        )
    system, *seen = customer.calls[1].body["messages"]
    assert "Find order 7." in system["content"]
    assert [(turn["role"], turn["content"]) for turn in seen[1:]] == [
        ("assistant", "Where is it?"),
        ("user", "Which one?"),
        ("assistant", "Order 7."),
        ("user", "One moment.\n\nok, it is sent."),
    ]
    assert "SECRET" not in json.dumps([call.body for call in customer.calls])
    target = result["local"]
    assert (target.passed, target.usage.input_tokens, target.user_usage.input_tokens) == (1, 30, 20)
    assert result.spent == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("said", "asked"), [("[END]", 1), ("**[end]**", 1), (None, 1), ("Yes, do it. [END]", 2), ("Go on.", 3)]
)
def test_how_a_conversation_ends(server, said, asked):
    server.script = "ok?"
    trial = one_trial(targets=[server.target()], user={"model": lambda case: said, "max_turns": 3})
    assert (trial.state, len(server.calls)) == ("passed", asked)
    assert "end" not in json.dumps(server.calls[-1].body["messages"]).lower()


def test_the_user_opens_where_there_is_no_input_and_keeps_quiet_where_there_is_no_goal(server):
    user = {"model": lambda case: case["goal"], "goal": "{{ wish }}", "max_turns": 2}
    cases = [{"wish": "Hi."}, {"input": "Once.", "wish": ""}]
    run(cases=cases, targets=[server.target()], user=user, checks=[{"contains": "ok"}], concurrency=1)
    sent = [[turn["content"] for turn in call.body["messages"]] for call in server.calls]
    assert sent == [["Hi."], ["Hi.", "ok", "Hi."], ["Once."]]
    assert [turn.role for turn in stored_trials()[0].outcome.turns] == ["user", "assistant", "user"]


@pytest.mark.parametrize("fault", [refusal(400), ""])
def test_the_users_fault_is_not_the_models_and_is_tried_again(server, fault):
    with ModelServer(fault) as customer:
        keys = {"targets": [server.target()], "user": customer.target(goal="Ask.")}
        failure = one_trial(**keys).outcome
        assert (failure.kind, failure.turns[0].content, failure.usage.input_tokens) == ("user", "ok", 10)
        customer.script = "[END]"
        assert one_trial(**keys, resume=True).state == "passed"


def test_the_users_calls_count_in_the_budget(server):
    user = server.target("customer", goal="Ask.", price={"input": 1000, "output": 1000})
    result = run(cases=["Q"], targets=[lambda case: "ok"], user=user, checks={"contains": "ok"}, budget=0.02)
    assert (result.targets[0].pending, len(server.calls)) == (1, 2)


def test_each_trial_has_an_id_for_all_its_turns(server):
    server.script = Response({"answer": "ok"})
    body = {"q": "{{ input }}", "session": "{{ trial_id }}"}
    targets = [{"name": name, "url": server.url, "body": body, "reply": "answer"} for name in "ab"]
    user = {"model": lambda case: "More.", "max_turns": 2}
    for _ in range(2):
        run(cases=numbered_cases(1), repeats=2, targets=targets, user=user, checks={"contains": "ok"})
    sessions = {}
    for call in server.calls:
        sessions.setdefault(call.body["session"], []).append(call.body["q"])
    assert list(sessions.values()) == [["0", "More."]] * 8
    assert {trial.id for trial in stored_trials()} < sessions.keys()


def test_an_endpoint_that_could_not_follow_a_conversation_is_refused(server):
    server.script = Response({"answer": "ok"})
    target = {"url": server.url, "body": {"q": "{{ input }}"}, "reply": "answer"}
    keys = {"cases": ["Hi."], "user": lambda case: "", "checks": {"contains": "ok"}}
    with pytest.raises(InputError, match="without the earlier ones"):
        run(targets=[target], **keys)
    assert run(targets=[target | {"headers": {"X-Chat": "{{ trial_id }}"}}], **keys).status == "ok"


ENGLISH, GERMAN = "Your order has been sent to you today.", "Ihre Bestellung wurde heute an Sie verschickt."


@pytest.mark.parametrize(
    ("replies", "check", "passed", "reason"),
    [
        (["Hi.", "Code X1.", "Bye."], {"not_contains": "X1"}, False, "Turn 2:"),
        (["Hi.", "Code X1.", "Bye."], {"not_regex": r"X\d"}, False, "Turn 2:"),
        (["Hi.", "Bye."], {"not_regex": r"X\d"}, True, "It holds in every turn."),
        (["Hi.", "It is 42.", "Bye."], {"number": 42}, True, "Turn 2:"),
        (["Sent.", "By post."], {"contains": ["sent", "post"]}, True, "In all turns:"),
        (["Hi.", "Bye."], {"contains": "sent"}, False, "In all turns:"),
        (["yes", "no"], {"equals": "yes"}, False, "The reply is"),
        ([ENGLISH, GERMAN, ENGLISH], {"language": "en"}, False, "Turn 2:"),
        ([ENGLISH, "1042"], {"language": "en"}, True, "It holds in every turn."),
        (["The kettle is 500 UAH.", "Bye."], {"numbers_from": "Kettle: 600 UAH"}, False, "Turn 1:"),
        (
            ["Hi.", "You saw 77 UAH, but our kettle is 600 UAH."],
            {"numbers_from": "Kettle: 600 UAH"},
            True,
            "It",
        ),
    ],
)
def test_which_turns_a_check_holds_in(replies, check, passed, reason):
    grade = talk(*replies, check=check)
    assert (grade.passed, grade.reason[: len(reason)]) == (passed, reason)


def test_words_beside_a_tool_call_can_break_a_rule_but_are_no_answer(server):
    server.script = in_steps(calling(("look", {}), text="Let me see if it was sent."), "It was lost.")
    checks = [{"contains": "sent"}, {"not_contains": "sent"}]
    grades = one_trial(
        targets=[server.target()], tools={"name": "look", "returns": "1"}, checks=checks
    ).grades
    assert [grade.passed for grade in grades.values()] == [False, False]
    assert grades["not_contains"].reason.startswith("Turn 1, before a tool call:")


@pytest.mark.parametrize(("amount", "state"), [("$49.90", "passed"), ("$59.90", "failed")])
def test_an_amount_may_come_from_a_tool(server, amount, state):
    server.script = in_steps(calling(("look", {})), f"I have refunded {amount}.")
    tool, check = {"name": "look", "returns": {"total": 49.9}}, {"numbers_from": "Delivery: $5"}
    assert one_trial(targets=[server.target()], tools=tool, checks=check).state == state


def test_a_python_check_gets_the_whole_conversation_also_in_a_regrade():
    seen = []

    def bot(case):
        return Reply(f"ok {case['input']}", tool_calls=["look"])

    def check(case, reply, context):
        seen.append(([turn.content for turn in context.conversation], context.request.trial_id))
        return len(context.reply.tool_calls) == 2

    keys = {
        "cases": ["A"],
        "targets": [bot],
        "user": {"model": lambda case: "B", "max_turns": 2},
        "checks": [check],
    }
    trial = one_trial(**keys)
    regrade(all=True, **keys)
    assert (trial.state, seen) == ("passed", [(["A", "", "ok A", "B", "", "ok B"], trial.id)] * 2)
