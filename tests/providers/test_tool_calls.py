"""Tools, turns and images in each wire format."""

import json
from dataclasses import replace

import pytest
from support.asking import ask, ask_all, request
from support.model_server import ModelServer, Response, chat, in_turn, refusal, says
from support.sdk_types import faults_in

from truemark.providers.replies import as_tool_calls
from truemark.records import ContentPart, Message, Tool, ToolCall

FORMATS = ["openai", "responses", "anthropic", "gemini", "ollama"]
FIND = Tool("find", "Finds an order.", {"type": "object", "properties": {"n": {"type": "integer"}}})
ASKED = replace(request("Where is it?", system="Be brief."), tools=(FIND, Tool("now", "", {})))
PNG, LINK = "data:image/png;base64,aGVsbG8=", "https://shop.example/a.webp?size=2"


def after(reply, *results):
    """The request that follows a reply's calls. A result of "no" is an error."""
    answers = [
        Message("tool", result, tool_call_id=call.id, is_error=result == "no")
        for call, result in zip(reply.tool_calls, results, strict=True)
    ]
    stored = [Message.from_json(json.loads(json.dumps(turn.to_json()))) for turn in reply.turns]
    return replace(ASKED, turns=(*stored, *answers))


def agent(call):
    if call.results:
        return says(call, " and ".join(call.results))
    return says(call, "", ("find", {"n": 1}), ("find", {"n": 2}))


@pytest.fixture
def server():
    with ModelServer(agent) as server:
        yield server


@pytest.mark.parametrize("format", FORMATS)
def test_parallel_calls_and_their_results_make_the_round_trip(server, format):
    first = ask(server.target_in(format), ASKED)
    assert (first.text, [call.arguments for call in first.tool_calls]) == ("", [{"n": 1}, {"n": 2}])
    assert len({call.id for call in first.tool_calls} - {None}) == 2
    last = ask(server.target_in(format), after(first, "sent", "no"))
    assert (last.text, last.tool_calls, last.turns[0].content) == ("sent and no", (), "sent and no")
    assert [faults_in(call.body, call.format) for call in server.calls] == [[], []]

    said, sent = agent(server.calls[0]).body, server.calls[1].turns
    if format == "anthropic":
        assert [sent[1]["content"], len(sent)] == [said["content"], 3]
        marks = [(block["tool_use_id"], block.get("is_error")) for block in sent[2]["content"]]
        assert marks == [("id_0_0", None), ("id_0_1", True)]
    elif format == "gemini":
        assert [sent[1], len(sent)] == [said["candidates"][0]["content"], 3]
        assert [part["functionResponse"] for part in sent[2]["parts"]] == [
            {"name": "find", "response": {"output": "sent"}},
            {"name": "find", "response": {"error": "no"}},
        ]
    elif format == "responses":
        assert (sent[1:4], server.calls[1].body["store"]) == (said["output"], False)
        assert [item["call_id"] for item in sent[4:]] == ["id_0_0", "id_0_1"]
    else:
        assert sent[2]["tool_calls"] == said["choices"][0]["message"]["tool_calls"]
        assert [turn["tool_call_id"] for turn in sent[3:]] == ["id_0_0", "id_0_1"]


@pytest.mark.parametrize("format", FORMATS[:4])
@pytest.mark.parametrize("key", ["name", "role", "description"])
def test_a_wrong_key_does_not_pass_the_sdks_types(server, format, key):
    ask(server.target_in(format), ASKED)
    assert faults_in(json.loads(json.dumps(server.calls[0].body).replace(f'"{key}"', '"other"')), format)


@pytest.mark.parametrize("format", FORMATS)
def test_a_written_history_with_calls_and_images_is_sent_in_any_format(server, format):
    history = (
        Message("user", "This one.", (ContentPart("image", LINK), ContentPart("text", "This one."))),
        Message("assistant", "Looking.", tool_calls=(ToolCall("find", {"n": 1}),), native={"other": [1]}),
        Message("tool", "lost"),
        Message("assistant", "It is lost."),
    )
    asked = request("And this?", messages=history)
    case = replace(asked.case, parts=(ContentPart("text", "And this?"), ContentPart("image", PNG)))
    assert ask(server.target_in(format), replace(ASKED, case=case, prompt="Q: And this?")).text == "lost"
    [call] = server.calls
    assert faults_in(call.body, call.format) == []
    question = json.dumps(call.turns[-1])
    assert question.index("Q: And this?") < question.index("aGVsbG8=")
    assert LINK in json.dumps(call.body)
    assert format != "gemini" or "thoughtSignature" in call.turns[1]["parts"][1]


def test_images_keep_their_places_among_the_texts(server):
    parts = (ContentPart("text", "A:"), ContentPart("image", PNG), ContentPart("text", "B:"))
    asked = request("A:\nB:")
    ask(server.target(), replace(asked, case=replace(asked.case, parts=parts), prompt="Compare. A:\nB:"))
    assert [part.get("text") for part in server.calls[0].prompt] == ["Compare. ", "A:", None, "B:"]


def test_a_compatible_servers_own_fields_go_back_and_missing_ids_are_made(server):
    signed = {"function": {"name": "now", "arguments": ""}, "extra_content": {"google": "seal"}, "index": 0}
    message = {"content": None, "tool_calls": [signed, signed], "reasoning_details": [{"data": "x"}]}
    server.script = in_turn(Response({"choices": [{"message": message, "finish_reason": "stop"}]}), "ok")
    first = ask(server.target(), ASKED)
    ask(server.target(), after(first, "9:00", "9:01"))
    *_, turn, one, two = server.calls[1].turns
    assert [call["id"] for call in turn["tool_calls"]] == [one["tool_call_id"], two["tool_call_id"]]
    assert one["tool_call_id"] != two["tool_call_id"]
    assert turn["reasoning_details"] == [{"data": "x"}]
    assert turn["tool_calls"][0]["extra_content"] == {"google": "seal"}
    assert first.tool_calls[0].arguments == {}


def test_broken_arguments_are_kept_and_left_out_only_for_a_server_that_refuses_them(server):
    def script(call):
        if not call.results:
            return says(call, "", ("find", '{"n": '))
        arguments = call.turns[2]["tool_calls"][0]["function"]["arguments"]
        return "ok" if arguments == "{}" else refusal(400, "Expecting value: line 1 column 7")

    server.script = script
    first = ask(server.target(), ASKED)
    assert first.tool_calls[0].arguments == '{"n": '
    assert (ask(server.target(), after(first, "no")).text, len(server.calls)) == ("ok", 3)


@pytest.mark.parametrize(
    ("format", "whole", "bad"),
    [
        ("openai", '"finish_reason": "tool_calls"', '"finish_reason": "length"'),
        ("anthropic", '"stop_reason": "tool_use"', '"stop_reason": "max_tokens"'),
        ("anthropic", '"stop_reason": "tool_use"', '"stop_reason": "schema_enforcement_failed"'),
        ("gemini", "STOP", "MALFORMED_FUNCTION_CALL"),
        ("responses", '"error": null', '"incomplete_details": {"reason": "max_output_tokens"}'),
    ],
)
def test_a_call_that_was_cut_off_is_no_call(server, format, whole, bad):
    server.script = lambda call: Response(json.dumps(agent(call).body).replace(whole, bad))
    assert ask(server.target_in(format), ASKED).kind in ("cut_off", "empty")


def test_a_current_openai_model_gets_its_tools_through_responses(server):
    server.script = lambda call: says(call, "Looking.", ("now", {}))
    schema = {"name": "a", "schema": {"type": "object"}}
    params = {"reasoning_effort": "low", "max_completion_tokens": 70}
    params["response_format"] = {"type": "json_schema", "json_schema": schema}
    target = server.target("gpt-6-luna", params=params)
    assert ask(target, ASKED).text == ""  # Commentary is not the answer.
    ask(target)
    ask(server.target("gpt-6-luna", api="chat"), ASKED)
    ask(server.target("qwen"), ASKED)
    assert [call.format for call in server.calls] == ["responses", "openai", "openai", "openai"]
    body = server.calls[0].body
    assert (faults_in(body, "responses"), body["max_output_tokens"]) == ([], 70)
    assert (body["reasoning"], body["text"]["format"]["name"]) == ({"effort": "low"}, "a")


@pytest.mark.parametrize(
    ("model", "refused", "works"),
    [
        ("azure:my-deployment", refusal(400, "No tools here.", param="reasoning_effort"), "responses"),
        ("openai:gpt-6-luna", Response("Not Found", 404), "openai"),
    ],
)
def test_the_other_format_is_tried_once_when_the_name_misleads(server, model, refused, works):
    server.script = lambda call: agent(call) if call.format == works else refused
    [result] = ask_all([server.target(model=model)], [ASKED] * 3, concurrency=1)
    assert ([len(reply.tool_calls) for reply in result.outcomes], len(server.calls)) == ([2, 2, 2], 4)


def test_a_plain_reply_holds_no_turns(server):
    server.script = chat("ok")
    assert not ask(server.target()).is_structured


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
def test_a_call_that_is_too_deep_to_keep_is_an_error_and_is_not_forgotten(server, kind):
    deep = json.loads('{"n": ' * 250 + "1" + "}" * 250)
    server.script = lambda call: says(call, "Done.", ("find", deep))
    assert "nested more than 100 deep" in ask(server.target_in(kind), ASKED).message


def test_a_functions_own_records_are_read_as_other_calls_are():
    given = [ToolCall("now"), ToolCall("find", '{"n": 1}', 7)]
    assert as_tool_calls(given) == (ToolCall("now", {}), ToolCall("find", {"n": 1}, "7"))
    with pytest.raises(ValueError, match="needs a name"):
        as_tool_calls(ToolCall(None))
