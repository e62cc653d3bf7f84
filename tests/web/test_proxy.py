"""What holds in every mode, and the modes shadow and annotate."""

import gzip
import json
import os
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import openai
import pytest
from click.testing import CliRunner
from support.cli import wait_until
from support.proxying import (
    BAD,
    BREAK,
    CALL,
    DONE,
    GOOD,
    HANG,
    KEY,
    MESSAGES,
    REQUEST,
    WAYS,
    Raw,
    as_asked,
    ask,
    chunk,
    counted,
    event,
    official,
    proxy,
    upstream,
    whole,
    words,
)
from support.web import ANSWER, Held, command, metrics

from truemark.cli.commands.serve import serve
from truemark.gate import Gate
from truemark.store.queue import Queue
from truemark.web.service.upstream import base_url

MODES = ("shadow", "annotate", "block")
CHAT = "/v1/chat/completions"
STREAMED = REQUEST | {"stream": True}


@pytest.mark.parametrize("mode", MODES)
def test_the_official_client_gets_a_good_answer_in_each_way(mode):
    with proxy(mode, GOOD) as client:
        for way in WAYS:
            got = ask(client.openai, way)
            [choice] = got["choices"]
            assert (choice["message"]["content"], choice["finish_reason"]) == (GOOD, "stop")
            assert got["usage"]["total_tokens"] == 15
            note = choice["message"].get("truemark")
            assert (
                note is None
                if mode == "shadow"
                else (note["decision"], note["id"]) == ("ACCEPT", "chatcmpl-1")
            )
        wait_until(lambda: counted(client, "decisions", "ACCEPT") == 3)
        assert {(call.path, call.headers["Authorization"]) for call in client.seen} == {
            ("/base/v1/chat/completions", f"Bearer {KEY}")
        }


@pytest.mark.parametrize("mode", MODES)
def test_a_turn_of_only_tool_calls_passes_with_its_reasoning(mode):
    with proxy(mode, {"reasoning_content": "Look it up.", "tool_calls": [CALL]}) as client:
        for way in WAYS:
            [choice] = ask(client.openai, way)["choices"]
            message = choice["message"]
            assert CALL["function"].items() <= message["tool_calls"][0]["function"].items()
            assert (message["content"], message["reasoning_content"]) == (None, "Look it up.")
            assert (choice["finish_reason"], "truemark" in message) == ("tool_calls", False)
        assert metrics(client)["truemark_latency_seconds_count",] == 0


def shadowed_answers():
    """The upstream's answer, and the counter that it must raise."""
    two = as_asked(STREAMED | {"stream_options": True}, [GOOD, BAD]).pieces
    plain, rejected = as_asked(REQUEST, [BAD]).pieces[0], ("decisions", "REJECT")
    unreadable = "unjudged_answers", "unreadable"
    headers = [("Set-Cookie", "a=1"), ("Set-Cookie", "b=2"), ("x-request-id", "r1"), ("Cache-Control", "x")]
    packed = gzip.compress(b"".join(two))
    yield Raw([b": hello\r\n\r\n", two[0][:9], two[0][9:], b":\n\n", *two[1:], b"after"], headers), rejected
    yield Raw([packed[:50], packed[50:]], {"Content-Encoding": "gzip"}), rejected
    yield Raw([zlib.compress(plain)], {"Content-Encoding": "deflate"}), rejected
    yield Raw([b"\x1b\x00"], {"Content-Encoding": "br"}), unreadable
    yield Raw([b"\xff{not JSON"], {"Content-Type": "text/html"}), unreadable
    yield as_asked(REQUEST, ["word " * 30_000]), unreadable
    yield Raw(words(BAD)), ("unjudged_answers", "unfinished")


def test_shadow_changes_no_byte_and_judges_what_it_can():
    answers, counters = zip(*shadowed_answers(), strict=True)
    body = b' {"messages" : ' + json.dumps(MESSAGES).encode() + b', "top_p": 1.00, "user": "truemark"}'
    with proxy("shadow", *(answer for answer in answers for _ in range(2))) as client:
        for counter in counters:
            before = counted(client, *counter)
            direct, relayed = (each.post(CHAT, body, {"X-Mine": "1"}) for each in (client.upstream, client))
            assert (relayed.status, relayed.body) == (direct.status, direct.body)
            assert {*direct.headers.items()} ^ {*relayed.headers.items()} <= {
                ("Date", each.headers["Date"]) for each in (direct, relayed)
            }
            wait_until(lambda: counted(client, *counter) == before + 1)  # noqa: B023
        assert {call.body for call in client.seen} == {body}
        assert len({frozenset(call.headers.items()) for call in client.seen}) == 1


def test_shadow_waits_for_no_verdict_and_skips_past_its_queue():
    held = Held()
    with proxy("shadow", GOOD, gate=Gate(nli=False, scorers=[held]), queue=2) as client:
        assert [client.post(CHAT, REQUEST).status for _ in range(5)] == [200] * 5
        wait_until(lambda: counted(client, "unjudged_answers", "busy") == 3)
        held.released.set()
        wait_until(lambda: counted(client, "decisions", "ACCEPT") == 2)


@pytest.mark.parametrize("mode", ["annotate", "block"])
def test_past_the_queue_a_request_is_told_to_retry_before_the_upstream_is_paid(mode):
    held = Held()
    with (
        proxy(mode, GOOD, gate=Gate(nli=False, scorers=[held]), queue=1) as client,
        ThreadPoolExecutor() as pool,
    ):
        first = pool.submit(client.post, CHAT, REQUEST)
        assert held.entered.wait(60)
        for refused in (client.post(CHAT, REQUEST), client.post("/v1/gate", ANSWER)):
            assert (refused.status, refused.headers["Retry-After"]) == (503, "5")
        held.released.set()
        assert (first.result().status, len(client.seen)) == (200, 1)
        assert client.post(CHAT, REQUEST).status == 200


class Broken(Gate):
    def measure(self, analysis):
        raise RuntimeError(analysis.response)


@pytest.mark.parametrize("mode", MODES)
def test_a_fault_in_the_gate_breaks_no_answer_and_never_lets_block_serve(mode, caplog):
    with proxy(mode, f"{GOOD} {GOOD}", gate=Broken(nli=False)) as client:
        for way in WAYS:
            message = ask(client.openai, way)["choices"][0]["message"]
            assert (GOOD in json.dumps(message)) == (mode != "block")
            assert mode == "shadow" or "RuntimeError" in message["truemark"]["error"]
        wait_until(lambda: counted(client, "unjudged_answers", "fault") == 3)
    assert "RuntimeError" in caplog.text
    assert GOOD not in caplog.text


@pytest.mark.parametrize("mode", ["shadow", "annotate"])
def test_tokens_flow_before_their_sentence_ends(mode):
    more = threading.Event()
    with proxy(mode, Raw([*words("The"), more, *words(" kettle"), chunk({}, "stop"), DONE])) as client:
        stream = client.openai.chat.completions.create(**STREAMED)
        assert next(stream).choices[0].delta.content == "The"
        more.set()
        assert [each.choices[0].finish_reason for each in stream].count("stop") == 1


def test_annotate_gives_each_choice_its_verdict_and_takes_it_back_as_history():
    with proxy("annotate", [GOOD, BAD]) as client:
        for way in WAYS:
            messages = [choice["message"] for choice in ask(client.openai, way, n=2)["choices"]]
            assert [(each["content"], each["truemark"]["decision"]) for each in messages] == [
                (GOOD, "ACCEPT"),
                (BAD, "REJECT"),
            ]
        assert messages[1]["truemark"]["claims"][0]["unsupported"] == ["36"]
        ask(client.openai, "plain", messages=[*MESSAGES, messages[0], MESSAGES[1]])
        assert b"truemark" not in client.seen[-1].body


@pytest.mark.parametrize("mode", MODES)
def test_an_explicit_context_is_judged_by_and_never_reaches_the_upstream(mode, store):
    ours = {"context": [{"id": "terms", "text": BAD}], "id": 7, "metadata": {"user": "u1"}}
    with proxy(mode, BAD, record=True) as client:
        for way in WAYS:
            got = ask(client.openai, way, extra_body={"truemark": ours, "top_k": 3}, user="half \N{SNOWMAN}")
            assert got["choices"][0]["message"]["content"] == BAD
            assert client.seen[-1].json.keys() & {"truemark", "top_k"} == {"top_k"}
        wrong = client.post(CHAT, REQUEST | {"truemark": {"contxt": "a"}, "user": "\ud83d"})
        assert (
            wrong.status == 200 if mode == "shadow" else "'truemark.contxt'" in wrong.json["error"]["message"]
        )
    verdicts = [
        item.verdict for item in Queue(store.database).items(labelled=False) if item.verdict["id"] == 7
    ]
    assert [(v["decision"], v["metadata"], v["claims"][0]["evidence"]["passage"]) for v in verdicts] == [
        ("ACCEPT", {"user": "u1"}, "terms")
    ] * 3


@pytest.mark.parametrize("mode", MODES)
def test_half_an_emoji_costs_neither_the_answer_nor_its_record(mode, store):
    messages = [
        MESSAGES[0],
        {"role": "tool", "content": "Cut off \ud83d"},
        {"role": "user", "content": "\ud83d"},
    ]
    with proxy(mode, GOOD, record=True) as client:
        got = client.post(CHAT, REQUEST | {"messages": messages, "truemark": {"id": "\ud83d"}})
        assert got.json["choices"][0]["message"]["content"] == GOOD
        assert client.seen[0].json["messages"] == messages
    assert Queue(store.database).size().waiting == 1


@pytest.mark.parametrize("mode", MODES)
def test_the_upstreams_errors_pass_through(mode):
    error = {"error": {"message": "Slow down.", "code": "rate_limit_exceeded"}}
    limited = whole(error, 429, **{"Retry-After": "7"})
    with proxy(
        mode, limited, limited, Raw([*words("The"), event(error)]), Raw([*words(BAD), BREAK])
    ) as client:
        for request in (REQUEST, STREAMED):
            got = client.post(CHAT, request)
            assert (got.status, got.json, got.headers["Retry-After"]) == (429, error, "7")
        with pytest.raises(openai.APIError, match="Slow down"):
            ask(client.openai, "streamed")
        with pytest.raises(Exception, match=r"broke off|incomplete|Connection error"):
            ask(client.openai, "streamed")


@pytest.mark.parametrize("mode", MODES)
def test_a_caller_who_leaves_cancels_the_upstream_call(mode):
    with proxy(mode, Raw([HANG]), Raw([*words(f"{GOOD} The"), HANG])) as client:
        with closing(client.connection()) as connection:
            connection.request("POST", CHAT, json.dumps(REQUEST))
            wait_until(lambda: client.seen)
        with client.openai.chat.completions.create(**STREAMED) as stream:
            next(stream)
        wait_until(lambda: [call.was_cancelled for call in client.seen] == [True, True], seconds=30)


@pytest.mark.parametrize("mode", MODES)
def test_other_paths_and_large_requests_pass(mode):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 9_000_000}}
    question = {"role": "user", "content": [{"type": "text", "text": ANSWER["query"]}, image]}
    with proxy(mode, whole({"id": "org/m"}), whole({"data": []}), GOOD) as client:
        assert client.openai.models.retrieve("org/m", extra_query={"v": "a b"}).id == "org/m"
        assert client.post("/v1/files", b"x" * 9_000_000).json == {"data": []}
        got = client.post(CHAT, REQUEST | {"messages": [MESSAGES[0], question]})
        assert got.json["choices"][0]["message"]["content"] == GOOD
        model, upload, _ = client.seen
        assert (model.method, model.path) == ("GET", "/base/v1/models/org%2Fm?v=a+b")
        assert (len(upload.body), upload.headers["Content-Length"]) == (9_000_000, "9000000")


def test_no_request_leaves_the_upstreams_base():
    with upstream(GOOD) as other:
        moved = Raw([b""], {"Location": f"{other.url}{CHAT}"}, 307)
        with proxy("shadow", moved) as client:
            for step in ("..", "%2e%2E", "%252e%252e", "..;x", "a/..%2f..", "..%5c"):
                assert client.get(f"/v1/{step}/admin").status in (400, 404)
            assert client.get("/admin").status == 404
            assert client.seen == []
            client.get(f"/v1//{other.url.removeprefix('http://')}/x", {"X-Original-URL": "/admin"})
            client.get(f"{other.url}/v1/models")
            with pytest.raises(openai.InternalServerError, match="redirects"):
                ask(client.openai, "plain")
            assert [call.path[:9] for call in client.seen] == ["/base/v1/"] * 3
            assert "X-Original-URL" not in client.seen[0].headers
        assert other.seen == []


def test_the_token_travels_apart_from_the_callers_key():
    with proxy("shadow", GOOD, token="our-token") as client:
        for headers in ({}, {"Authorization": "Bearer our-token"}, {"X-Truemark-Token": "other"}):
            for refused in (client.post(CHAT, REQUEST, headers), client.get("/v1/models", headers)):
                assert (refused.status, "default_headers" in refused.json["error"]["message"]) == (401, True)
        assert client.seen == []
        ask(client.openai, "plain")
        both = {"Authorization": "Bearer our-token", "X-Truemark-Token": "our-token"}
        assert client.post(CHAT, REQUEST, both).status == 200
        assert [call.headers.get("Authorization") for call in client.seen] == [f"Bearer {KEY}", None]
        assert "our-token" not in str([call.headers for call in client.seen])
        for name, value in both.items():
            assert client.post("/v1/gate", ANSWER, {name: value}).status == 200


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ("http://localhost:8000", "http://localhost:8000/v1"),
        ("http://localhost:8000/", "http://localhost:8000"),
        ("https://llm.example/openai/v1/", "https://llm.example/openai/v1"),
        ("https://llm.example/v1/chat/completions", "https://llm.example/v1"),
    ],
)
def test_the_upstream_is_written_as_a_base_url(given, used):
    assert base_url(given) == used


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--upstream", "localhost:8000"], "base URL"),
        (["--upstream", "http://me:hidden@localhost/v1"], "no password"),
        (["--mode", "block"], "--upstream"),
        (["--upstream", "http://localhost", "--attempts", "2"], "--mode block"),
    ],
)
def test_bad_options_are_named(options, cause):
    error = str(CliRunner().invoke(serve, options, standalone_mode=False).exception)
    assert (cause in error, "hidden" in error) == (True, False)


def test_a_stop_finishes_a_stream_and_its_verdict_and_no_key_is_left_anywhere(store):
    more = threading.Event()
    with upstream(Raw([BREAK]), Raw([*words("The"), more, *words(BAD[3:]), DONE])) as behind:
        options = ("serve", "--no-nli", "--record", "--upstream", behind.url)
        with command(*options, env=os.environ | {"TRUEMARK_TOKEN": "our-token"}) as (process, client):
            failed = client.post(CHAT, REQUEST, {"Authorization": KEY, "X-Truemark-Token": "our-token"})
            assert (failed.status, KEY in failed.text) == (502, False)
            stream = official(client, "our-token").chat.completions.create(**STREAMED)
            process.terminate()
            more.set()
            assert "".join(each.choices[0].delta.content for each in stream) == BAD
            assert (process.communicate(), process.returncode) == (("", ""), 0)
    assert [item.verdict["decision"] for item in Queue(store.database).items(labelled=False)] == ["REJECT"]
    stored = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert (KEY.encode() in stored, b"our-token" in stored) == (False, False)


@pytest.mark.parametrize("mode", MODES)
def test_a_recorded_follow_up_keeps_its_history_and_can_be_drawn(mode, store):
    earlier = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello!"}]
    with proxy(mode, GOOD, record=True) as client:
        for way in WAYS[:2]:
            ask(client.openai, way, messages=[MESSAGES[0], *earlier, MESSAGES[1]])
        client.post("/v1/gate", ANSWER | {"history": earlier})
    recorded = Queue(store.database).items(labelled=False)
    assert [(item.history, item.chosen_by) for item in recorded] == [(earlier, None)] * 3


@pytest.mark.parametrize("mode", ["annotate", "block"])
def test_a_stream_with_a_part_missing_is_not_passed_off_as_whole(mode):
    faults = [
        b'data: {"choices": [{"delta": {"content": " not\n\n',
        b'event: error\ndata: {"message": "Overloaded"}\n\n',
        chunk({"content": "Hi"}, index=200),
    ]
    with proxy(
        mode, *(Raw([chunk({"content": "It"}), fault, *words(GOOD), DONE]) for fault in faults)
    ) as client:
        for cause in ("broken", "Overloaded", "128 choices"):
            with pytest.raises(openai.APIError, match=cause):
                ask(client.openai, "streamed")


def test_an_emoji_that_is_cut_between_two_chunks_is_served_whole():
    pieces = [*words(f"{GOOD} Delivery is free \ud83d"), chunk({"content": "\ude42"}, "stop"), DONE]
    with proxy("block", Raw(pieces)) as client:
        assert ask(client.openai, "streamed")["choices"][0]["message"]["content"].endswith("free 🙂")


def test_streams_share_a_connection_to_the_upstream(monkeypatch):
    monkeypatch.setattr("truemark.web.service.upstream.SECONDS_FOR_THE_END", 60)
    ends_late = threading.Event()
    with proxy("annotate", Raw([*words(GOOD), DONE, ends_late])) as client:
        stream = client.openai.chat.completions.create(**STREAMED)
        next(stream)
        threading.Timer(0.2, ends_late.set).start()
        list(stream)
        client.post(CHAT, STREAMED)
        assert client.seen[0].connection is client.seen[1].connection
