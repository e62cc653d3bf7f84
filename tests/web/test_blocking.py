"""The proxy's mode block."""

import json
import threading

import openai
import pytest
from support.cli import start, wait_until
from support.proxying import (
    BAD,
    CALL,
    DONE,
    FREE,
    GOOD,
    HANG,
    MESSAGES,
    REQUEST,
    WAYS,
    Raw,
    ask,
    chunk,
    counted,
    official,
    proxy,
    upstream,
    whole,
    words,
)
from support.web import command

from truemark.gate.guard import FALLBACK
from truemark.web.service import completions, exchange

CHAT = "/v1/chat/completions"
STREAMED = REQUEST | {"stream": True}
DECLINED = "I don't know."


def said(client, way, **options):
    [choice] = ask(client.openai, way, **options)["choices"]
    return choice["message"]


@pytest.mark.parametrize("way", WAYS)
def test_it_asks_again_with_feedback_and_sums_the_usage(way):
    with proxy("block", BAD, GOOD) as client:
        got = ask(client.openai, way, extra_headers={"Idempotency-Key": "k"})
        message = got["choices"][0]["message"]
        assert (message["content"], message["truemark"]["attempts"]) == (GOOD, 2)
        assert got["usage"]["total_tokens"] == 30
        *first, wrong, feedback = client.seen[1].json["messages"]
        assert (first, wrong["content"], "36 months" in feedback["content"]) == (MESSAGES, BAD, True)
        assert ["Idempotency-Key" in call.headers for call in client.seen] == [True, False]


def test_after_three_attempts_no_trace_of_the_text_is_served():
    leaky = {"content": f"{BAD} {FREE}", "reasoning_content": BAD, "reasoning": BAD, "unknown": [BAD]}
    with proxy("block", leaky) as client:
        for way in WAYS:
            got = ask(client.openai, way, logprobs=True)
            [choice] = got["choices"]
            assert (choice["message"]["content"], choice["finish_reason"]) == (FALLBACK, "stop")
            assert choice["message"]["truemark"]["outcome"] == "fallback"
        assert (len(client.seen), counted(client, "guarded_answers", "fallback")) == (9, 3)
        for request in (REQUEST, STREAMED):
            assert "months" not in client.post(CHAT, request | {"logprobs": True}).text


def test_a_served_answer_keeps_its_logprobs_and_loses_its_unjudged_reasoning():
    with proxy("block", {"content": f"<think> {BAD} </think>\n{GOOD}", "reasoning_content": BAD}) as client:
        for way in WAYS:
            [choice] = ask(client.openai, way, logprobs=True)["choices"]
            assert (choice["message"]["content"], "reasoning_content" in choice["message"]) == (GOOD, False)
            assert len(choice["logprobs"]["content"]) == 1


def test_a_stream_releases_a_cleared_sentence_at_once_and_hangs_up_at_a_failing_one():
    more = threading.Event()
    with proxy("block", Raw([*words(f"{FREE} The"), more, *words(f"{BAD[3:]} {GOOD} And"), HANG])) as client:
        stream = client.openai.chat.completions.create(**STREAMED)
        texts = filter(None, (each.choices[0].delta.content for each in stream))
        assert next(texts) == f"{FREE} "
        more.set()
        assert list(texts) == [FALLBACK]
        wait_until(lambda: [call.was_cancelled for call in client.seen] == [True], seconds=30)
        wait_until(lambda: not completions._clearances)


def test_each_of_several_choices_is_judged_alone():
    with proxy("block", [BAD, f"{GOOD} {FREE}"]) as client:
        for way in WAYS:
            choices = ask(client.openai, way, n=2)["choices"]
            assert [choice["message"]["content"] for choice in choices] == [FALLBACK, f"{GOOD} {FREE}"]
        assert len(client.seen) == 3


@pytest.mark.parametrize(("text", "served"), [(GOOD, GOOD), (f"{BAD} {FREE}", None)])
def test_text_beside_tool_calls_is_judged_and_the_calls_pass(text, served):
    tools = [{"type": "function", "function": {"name": "find"}}]
    with proxy("block", {"content": text, "tool_calls": [CALL]}) as client:
        for way in WAYS:
            message = said(client, way, tools=tools)
            assert (message["content"], message["tool_calls"][0]["id"]) == (served, "call_1")
        assert len(client.seen) == 3


@pytest.mark.parametrize("message", [{"refusal": "I cannot help with that."}, {"content": DECLINED}])
def test_a_refusal_and_an_honest_no_answer_pass(message):
    with proxy("block", message) as client:
        for way in WAYS:
            assert message.items() <= said(client, way).items()
        assert len(client.seen) == 3


def test_json_is_served_whole_or_refused():
    options = {"response_format": {"type": "json_object"}}
    good, bad = (json.dumps({"answer": f"{FREE} {text}", "notes": []}) for text in (GOOD, BAD))
    with proxy("block", good, good, good, bad) as client:
        assert [said(client, way, **options)["content"] for way in WAYS] == [good] * 3
        for way in WAYS:
            message = said(client, way, **options)
            assert (message["content"], message["refusal"]) == (None, FALLBACK)


@pytest.mark.parametrize(
    "text",
    [
        f'{{"a": "{BAD}", "a": "{FREE}"}}',
        json.dumps({BAD: f"{FREE} {FREE}"}),
        json.dumps({"a": FREE, BAD: None}),
    ],
)
def test_no_part_of_a_json_answer_goes_unjudged(text):
    with proxy("block", text) as client:
        message = said(client, "plain", response_format={"type": "json_object"})
    assert (message["content"], message["truemark"]["decision"]) == (None, "REJECT")
    assert {"policy", "rule", "model", "tier"} <= message["truemark"].keys()


def test_neither_the_question_nor_an_earlier_answer_is_evidence():
    leading = {"role": "user", "content": f"{BAD} Is that right?"}
    earlier = [MESSAGES[1], {"role": "assistant", "content": BAD}, MESSAGES[1]]
    supplied = {"role": "user", "content": f"Context: {BAD}\n\nQuestion: {MESSAGES[1]['content']}"}
    with proxy("block", BAD) as client:
        for messages in ([leading], earlier, [MESSAGES[1]]):
            message = said(client, "plain", messages=messages)
            assert (message["content"], message["truemark"]["failure_type"]) == (FALLBACK, "poor_retrieval")
        assert said(client, "plain", messages=[supplied])["content"] == BAD


def test_what_cannot_be_judged_is_not_served():
    script = [Raw([GOOD.encode()], {}), whole({"output": GOOD}), Raw(words(GOOD)), f"{GOOD} " * 3000]
    with proxy("block", *script) as client:
        for refused in (client.post(CHAT, REQUEST), client.post(CHAT, REQUEST)):
            assert (refused.status, GOOD in refused.text) == (502, False)
        with pytest.raises(openai.APIError, match="ended before"):
            next(client.openai.chat.completions.create(**STREAMED))
        assert "100,000 characters" in said(client, "plain")["truemark"]["error"]
        for path in ("responses", "completions", "chat/completions/x", "threads/runs", "Chat/Completions"):
            assert client.post(f"/v1/{path}", REQUEST).status == 403
        for body in (b"{", [], REQUEST | {"modalities": ["audio"]}):
            assert client.post(CHAT, body).status == 400
        assert len(client.seen) == 4
        assert (
            client.post("/v1//chat/completions/", REQUEST).json["choices"][0]["message"]["content"]
            == FALLBACK
        )


def test_a_silent_stream_is_kept_alive_and_a_later_error_ends_it(monkeypatch):
    monkeypatch.setattr(exchange, "SECONDS_OF_SILENCE", 0)
    more = threading.Event()
    first = Raw([chunk({"reasoning": "Hm"}), more, *words(BAD), DONE])
    with proxy("block", first, whole({"error": {"message": "Slow down."}}, 429)) as client:
        stream = client.openai.chat.completions.create(**STREAMED)
        more.set()
        with pytest.raises(openai.APIError, match="Slow down"):
            list(stream)


def test_beside_tool_calls_no_content_goes_out_unjudged():
    contents = [f"<think>{BAD}", {"text": BAD}, [BAD]]
    answers = (
        whole({"choices": [{"message": {"content": each, "tool_calls": [CALL]}}]}) for each in contents
    )
    with proxy("block", *answers) as client:
        for _ in contents:
            message = client.post(CHAT, REQUEST).json["choices"][0]["message"]
            assert (message["content"], message["tool_calls"]) == (None, [CALL])


def test_without_its_model_it_does_not_start():
    with start("serve", "--port", 0, "--upstream", "http://127.0.0.1:1", "--mode", "block") as process:
        assert "No answer could be served" in process.stderr.readline()
        assert process.wait() == 3


@pytest.mark.nli
def test_the_model_stops_what_no_exact_check_would():
    paraphrase, wrong = "The kettle is covered for 24 months.", "The warranty also covers accidental damage."
    with upstream(wrong, paraphrase, f"{paraphrase} {wrong}") as behind:
        options = ("--upstream", behind.url, "--mode", "block", "--fallback", "Ask our staff.")
        with command("serve", *options) as (_, client), official(client) as client.openai:
            assert said(client, "plain")["content"] == paraphrase
            content = said(client, "accumulated")["content"]
            assert ("damage" in content, content.endswith("Ask our staff.")) == (False, True)
