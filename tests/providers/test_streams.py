import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.model_server import Response, events

from truemark.providers import ModelSpec, responses
from truemark.providers.endpoints import Endpoint
from truemark.providers.streams import Event, EventParser
from truemark.records import Passage, Reply, ToolCall

A, B = {"answer": "Hel"}, {"answer": "lo"}


def endpoint(**settings):
    return Endpoint(ModelSpec.model_validate({"url": "http://h", **settings}), None)


def read(answer, reader=None, **settings):
    reader = reader or endpoint(**settings)
    result = reader.read(responses.Response(200, answer.headers, answer.body.encode()))
    return getattr(result, "failure", result)


def lines(*items):
    return Response("".join(f"{json.dumps(item)}\n" for item in items))


def chunk(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(0, 70)), st.sampled_from(["\n", "\r\n", "\r"]))
def test_the_events_are_the_same_wherever_the_bytes_are_cut(cuts, newline):
    text = "\ufeffdata: привіт\u2028\ndata:  b\n\n: ping\n\nevent: e\nid: 1\ndata:c\n\ndata: d"
    body, parser = text.replace("\n", newline).encode(), EventParser()
    places = sorted(cuts)
    pieces = (body[start:end] for start, end in zip([0, *places], [*places, None], strict=True))
    found = [event for piece in pieces for event in parser.feed(piece)]
    assert (found, parser.close()) == ([Event("", "привіт\u2028\n b"), Event("e", "c")], [Event("", "d")])


@pytest.mark.parametrize(
    ("answer", "path"),
    [
        (events({"status": "searching"}, A, B, "[DONE]", A), "answer"),
        (Response(events(A, B).body.rstrip()), "answer"),
        (events(A, B, ("done", {"answer": "Hello"})), "answer"),
        (events({"answer": "H"}, A, {"answer": "Hello"}), "answer"),
        (events({"answer": "<think>"}, {"answer": "hm</think>"}, A, B), "answer"),
        (lines(A | {"done": False}, B | {"done": True}), "answer"),
        (events("Hel", ("ping", "1"), "lo", ("end", "bye")), None),
        (events('"Hel"', '"lo"'), None),
        (events(chunk(role="assistant"), chunk(content="Hel"), chunk("stop", content="lo")), None),
    ],
)
def test_a_stream_is_joined(answer, path):
    assert read(answer, reply=path).text == "Hello"


@pytest.mark.parametrize("text", ["data: the sales of May", "id: 7\nname: Ann\n", '{"a": 1}\n{"a": 2}\n'])
def test_text_that_only_looks_like_a_stream_is_text(text):
    assert read(Response(text)).text == text


@pytest.mark.parametrize("path", ["answer", None])
@pytest.mark.parametrize(
    ("last", "kind"),
    [
        ({"error": {"message": "Out of money", "type": "insufficient_quota"}}, "quota"),
        (("error", {"message": "You exceeded your quota"}), "quota"),
        (("error", "Rate limit reached"), "rate_limit"),
        ({"type": "error", "error": {"type": "overloaded_error"}}, "server"),
        ({"event": "error", "status": 401, "message": "no"}, "auth"),
        ({"error": "the load balancer failed"}, "server"),
        (chunk("length"), "cut_off"),
        (chunk("content_filter"), "blocked"),
    ],
)
def test_an_error_event_is_an_error_of_its_kind(path, last, kind):
    assert read(events(A, last, "[DONE]"), reply=path).kind == kind


@pytest.mark.parametrize(
    "answer",
    [
        Response(events(A, B).body[:-5]),
        Response(lines(A, B).body[:-4]),
        lines(A | {"done": False}, B | {"done": False}),
        events(A | chunk(content="Hel")),
        events({"type": "message_start"}, A),
        events(A, '{"answer": "l', B, "[DONE]"),
    ],
)
def test_a_stream_cut_short_is_not_a_reply(answer):
    failure = read(answer, reply="answer")
    assert (failure.kind, failure.text[:3]) == ("server", "Hel")


def test_an_endpoint_that_marks_its_ends_must_go_on_doing_so():
    reader = endpoint(reply="answer")
    assert isinstance(read(events(A, "[DONE]"), reader), Reply)
    assert "broke off" in read(events(A), reader).message


@pytest.mark.parametrize("path", ["text", None])
def test_a_stream_without_the_reply_says_which_fields_it_has(path):
    assert (
        "Set `reply` to the path of the answer. Its fields are: answer" in read(events(A), reply=path).message
    )


def test_passages_are_gathered_once_from_all_events():
    found = {"sources": [{"id": "d1", "text": "It costs $49."}]}
    reply = read(events(found, A, B | found, {"sources": ["More."]}), reply="answer", passages="sources")
    assert (reply.text, reply.passages) == ("Hello", (Passage("It costs $49.", "d1"), Passage("More.")))


def test_openais_fragments_become_calls():
    def piece(index, arguments, key=None, name=None):
        return chunk(
            tool_calls=[{"index": index, "id": key, "function": {"name": name, "arguments": arguments}}]
        )

    answer = events(
        piece(0, '{"n"', "a", "find"), piece(1, "", "b", "now"), piece(0, ": 1}"), chunk("tool_calls")
    )
    reply = read(answer, reply="choices[0].delta.content", tool_calls="choices[0].delta.tool_calls")
    assert (reply.text, reply.tool_calls) == ("", (ToolCall("find", {"n": 1}, "a"), ToolCall("now", {}, "b")))


def test_anthropics_fragments_become_calls():
    answer = events(
        {"index": 0, "content_block": {"type": "text", "text": ""}},
        {"index": 1, "content_block": {"type": "tool_use", "id": "a", "name": "find", "input": {}}},
        *({"index": 1, "delta": {"partial_json": piece}} for piece in ('{"n"', ": 1}")),
    )
    reply = read(answer, reply="delta.text", tool_calls="content_block")
    assert reply.tool_calls == (ToolCall("find", {"n": 1}, "a"),)


def test_a_later_event_may_bring_a_calls_result():
    answer = events({"tool": {"id": "a", "name": "now"}}, {"tool": {"id": "a", "result": "9:00"}}, A)
    assert read(answer, reply="answer", tool_calls="tool").tool_calls == (ToolCall("now", {}, "a", "9:00"),)


def test_an_emoji_that_is_cut_between_two_events_is_whole_again():
    assert read(events({"answer": "Hi \ud83d"}, {"answer": "\ude42"}), reply="answer").text == "Hi 🙂"


def test_json_lines_may_begin_with_a_byte_order_mark():
    assert read(Response("\ufeff" + lines(A, B).body), reply="answer").text == "Hello"
