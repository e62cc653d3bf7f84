import json
from dataclasses import astuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.asking import ask, request
from support.model_server import ModelServer, Response, chat, in_turn, refusal, says

from truemark.providers import ModelSpec, responses
from truemark.providers.chat import ChatModel
from truemark.providers.http import MAX_RESPONSE_BYTES
from truemark.providers.responses import Remedy, RetryableFailure
from truemark.records import Failure, Message, Reply, Usage

KEY = "sk-test-0123456789"
CONVERSATION = request("c", system="rules", messages=(Message("user", "a"), Message("assistant", "b")))


def read(body, status=200, kind="openai", headers=None):
    model = ChatModel(ModelSpec.model_validate({"model": f"{kind}:m", "base_url": "http://h"}), None, 2000)
    encoded = body if isinstance(body, bytes) else json.dumps(body).encode()
    return model.read(responses.Response(status, headers or {}, encoded))


def test_an_openai_request_has_a_cap_and_no_sampling_field():
    with ModelServer("Привіт") as server:
        reply = ask(server.target(), CONVERSATION)
    call = server.calls[0]
    assert (call.path, set(call.body)) == ("/v1/chat/completions", {"model", "messages", "max_tokens"})
    assert [turn["content"] for turn in call.body["messages"]] == ["rules", "a", "b", "c"]
    assert (reply.text, reply.model, reply.usage, reply.stop) == (
        "Привіт",
        "scripted-1",
        Usage(10, 5),
        "stop",
    )
    assert [attempt.error for attempt in reply.attempts] == [None]


def test_anthropic_is_asked_and_read_in_its_own_form(monkeypatch):
    blocks = [
        {"type": "thinking", "thinking": "hm"},
        {"type": "text", "text": "a"},
        {"type": "text", "text": "b"},
    ]
    usage = {
        "input_tokens": 1,
        "cache_read_input_tokens": 2,
        "cache_creation_input_tokens": 4,
        "output_tokens": 9,
    }
    with ModelServer(Response({"content": blocks, "stop_reason": "end_turn", "usage": usage})) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        reply = ask("anthropic:claude", CONVERSATION)
    call = server.calls[0]
    assert (call.path, call.headers["x-api-key"], call.headers["anthropic-version"]) == (
        "/v1/messages",
        KEY,
        "2023-06-01",
    )
    assert (call.body["system"], call.body["max_tokens"], len(call.body["messages"])) == ("rules", 2000, 3)
    assert (reply.text, reply.usage) == ("ab", Usage(7, 9))


def test_gemini_is_asked_and_read_in_its_own_form():
    candidate = {
        "content": {"parts": [{"text": "hm", "thought": True}, {"text": "a"}]},
        "finishReason": "STOP",
    }
    usage = {"promptTokenCount": 3, "candidatesTokenCount": 4, "thoughtsTokenCount": 5}
    with ModelServer(Response({"candidates": [candidate], "usageMetadata": usage})) as server:
        params = {"generationConfig": {"topK": 2}}
        reply = ask({"model": "gemini:flash", "base_url": server.url, "params": params}, CONVERSATION)
    call = server.calls[0]
    assert call.path == "/v1beta/models/flash:generateContent"
    assert [turn["role"] for turn in call.body["contents"]] == ["user", "model", "user"]
    assert call.body["generationConfig"] == {"maxOutputTokens": 2000, "topK": 2}
    assert call.body["systemInstruction"] == {"parts": [{"text": "rules"}]}
    assert (reply.text, reply.usage) == ("a", Usage(3, 9))


def test_a_base_url_gets_only_the_key_that_it_names(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-the-usual-key")
    monkeypatch.setenv("LOCAL_KEY", KEY)
    with ModelServer() as server:
        ask(server.target())
        ask(server.target(api_key_env="LOCAL_KEY"))
    assert [call.headers.get("Authorization") for call in server.calls] == [None, f"Bearer {KEY}"]


@pytest.mark.parametrize(
    ("key", "answer"),
    [
        (KEY, refusal(401, f"Bad key {KEY}")),
        (KEY, chat(f"Your key is {KEY}")),
        (KEY, refusal(400, "x" * 480 + KEY)),
        ("opensesame", refusal(401, "Bad key opensesame")),
    ],
)
def test_an_echoed_key_is_removed(monkeypatch, key, answer):
    monkeypatch.setenv("LOCAL_KEY", key)
    with ModelServer(answer) as server:
        outcome = repr(ask(server.target(api_key_env="LOCAL_KEY")))
    assert key[:7] not in outcome
    assert "[hidden]" in outcome


def test_a_redirect_is_not_followed():
    with ModelServer() as elsewhere, ModelServer(Response("", 307, {"Location": elsewhere.url})) as server:
        assert "redirect" in ask(server.target()).message
    assert not elsewhere.calls


def test_a_wrong_base_url_gets_advice():
    assert "usually ends in /v1" in read({"detail": "Not Found"}, 404).failure.message


def test_a_refused_name_for_the_cap_is_swapped():
    wrong_name = refusal(400, "no", code="unsupported_parameter", param="max_tokens")
    with ModelServer(in_turn(wrong_name, "ok")) as server:
        assert ask(server.target(max_tokens=50)).text == "ok"
    assert server.calls[1].body["max_completion_tokens"] == 50
    assert "max_tokens" not in server.calls[1].body


def test_half_an_emoji_can_be_stored():
    with ModelServer("ok \ud83d") as server:
        assert ask(server.target()).text == "ok ?"


def test_an_endless_body_is_refused():
    with ModelServer(Response(b" " * (MAX_RESPONSE_BYTES + 1))) as server:
        assert "larger than" in ask(server.target()).message


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("<think>hm</think>\nyes", "yes"),
        ("hm</think>yes", "yes"),
        ("Use <think> and </think> tags", "Use <think> and </think> tags"),
        ([{"type": "thinking", "text": "hm"}, {"type": "text", "text": "yes"}], "yes"),
    ],
)
def test_only_leading_thinking_is_removed(content, text):
    assert read(chat(content).body).text == text


@pytest.mark.parametrize(
    ("kind", "body", "error"),
    [
        ("openai", chat(None, finish="length").body, "cut_off"),
        ("openai", chat("half a", finish="length").body, "cut_off"),
        ("openai", chat("<think>on and on").body, "cut_off"),
        ("openai", chat(" \n").body, "empty"),
        ("openai", chat("<think>hm</think>").body, "empty"),
        ("openai", chat(None, finish="tool_calls").body, "empty"),
        ("openai", chat("", finish="content_filter").body, "blocked"),
        ("openai", chat("text", finish="unheard_of").body, "server"),
        ("openai", {"choices": [{"message": {"content": None, "refusal": "No."}}]}, "blocked"),
        ("anthropic", {"content": [], "stop_reason": "refusal"}, "blocked"),
        ("anthropic", {"content": [], "stop_reason": "model_context_window_exceeded"}, "cut_off"),
        ("gemini", {"promptFeedback": {"blockReason": "SAFETY"}}, "blocked"),
        ("gemini", {"candidates": [{"finishReason": "MAX_TOKENS"}]}, "cut_off"),
        ("gemini", {"candidates": [{"finishReason": "STOP"}]}, "empty"),
    ],
)
def test_a_reply_that_is_not_whole_is_a_final_error(kind, body, error):
    failure = read(body, kind=kind)
    assert failure.kind == error
    assert error != "cut_off" or "Raise max_tokens" in failure.message


def gemini_quota(quota):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "17.25s"}]
    return [{"error": {"code": 429, "message": "Check your plan and billing details.", "details": details}}]


@pytest.mark.parametrize(
    ("status", "body", "kind", "remedy"),
    [
        (200, {"error": {"code": 502, "message": "upstream"}}, "server", Remedy.RETRY),
        (200, {"error": {"code": 429, "message": "upstream"}}, "rate_limit", Remedy.SLOW_DOWN),
        (200, {"choices": [{"message": {"content": "ha"}, "error": {"code": 500}}]}, "server", Remedy.RETRY),
        (200, chat("ha", finish="error").body, "server", Remedy.RETRY),
        (200, b"<html>Sign in</html>", "server", Remedy.RETRY),
        (502, b"", "server", Remedy.RETRY),
        (529, {"error": {"type": "overloaded_error"}}, "server", Remedy.RETRY),
        (501, {"error": "no"}, "request", Remedy.NONE),
        (429, {"error": {"code": "rate_limit_exceeded"}}, "rate_limit", Remedy.SLOW_DOWN),
        (429, {"error": {"type": "insufficient_quota"}}, "quota", Remedy.FEWER_CALLS),
        (
            429,
            {"error": {"details": {"error_code": "enforced_spend_limit_reached"}}},
            "quota",
            Remedy.FEWER_CALLS,
        ),
        (429, gemini_quota("RequestsPerMinute"), "rate_limit", Remedy.SLOW_DOWN),
        (429, gemini_quota("RequestsPerDay"), "quota", Remedy.FEWER_CALLS),
        (402, {"error": {"type": "billing_error"}}, "quota", Remedy.FEWER_CALLS),
        (
            402,
            {"error": {"metadata": {"limit_source": "openrouter_in_flight_budget"}}},
            "quota",
            Remedy.SLOW_DOWN,
        ),
        (
            403,
            {"error": "max estimated cost of operation exceeds your available quota"},
            "quota",
            Remedy.FEWER_CALLS,
        ),
        (403, {"error": {"message": "Region not supported"}}, "auth", Remedy.FEWER_CALLS),
        (403, {"error": {"metadata": {"flagged_input": "..."}}}, "blocked", Remedy.NONE),
        (400, {"error": {"details": [{"reason": "API_KEY_INVALID"}]}}, "auth", Remedy.STOP),
        (
            400,
            {"error": {"message": "You have reached your specified API usage limits."}},
            "quota",
            Remedy.STOP,
        ),
        (400, {"error": {"code": "content_filter"}}, "blocked", Remedy.NONE),
        (400, {"error": {"code": "context_length_exceeded"}}, "request", Remedy.NONE),
        (429, {"error": {"message": "Request too large for gpt-5"}}, "request", Remedy.NONE),
        (404, {"error": "model not found"}, "request", Remedy.STOP),
    ],
)
def test_errors_are_told_apart_by_their_fields(status, body, kind, remedy):
    setback = read(body, status)
    assert (setback.failure.kind, setback.remedy) == (kind, remedy)


@pytest.mark.parametrize(
    ("headers", "body", "wait"),
    [
        ({"retry-after-ms": "1500", "Retry-After": "9"}, {}, 1.5),
        ({"Retry-After": "0.5"}, {}, 0.5),
        ({"Retry-After": "-3"}, {}, 0),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, {}, 0),
        ({"Retry-After": "inf"}, {}, None),
        ({}, gemini_quota("PerMinute"), 17.25),
    ],
)
def test_wait_hints_are_read_in_every_form(headers, body, wait):
    assert read(body, 429, headers=headers).wait == wait


def test_messages_that_differ_only_by_request_id_are_equal():
    first, second = (read({"error": {"message": f"Failed (req_{n}abc)"}}, 500).failure for n in (1, 2))
    assert first.message == second.message == "HTTP 500: Failed (…)"


FIELDS = """choices message content finish_reason usage prompt_tokens completion_tokens total_tokens cost
error code type text details metadata candidates parts usageMetadata promptTokenCount stop_reason model
retryDelay"""
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.just("text"),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS.split()), inner, max_size=5)
    ),
    max_leaves=12,
)
NEARLY_REPLIES = st.fixed_dictionaries(
    {
        "choices": st.tuples(st.fixed_dictionaries({"message": st.fixed_dictionaries({"content": JSON})})),
        "content": st.lists(JSON, max_size=2),
        "candidates": JSON,
        "usage": JSON,
    }
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    JSON | NEARLY_REPLIES | st.binary(max_size=20),
    st.sampled_from([200, 200, 400, 429, 500]),
    st.sampled_from(["openai", "anthropic", "gemini"]),
    st.text(max_size=8),
)
def test_any_body_is_read_as_a_reply_or_an_error(body, status, kind, hint):
    result = read(body, status, kind, {"Retry-After": hint})
    outcome = result.failure if isinstance(result, RetryableFailure) else result
    assert isinstance(outcome, Failure) or (
        isinstance(outcome, Reply) and status == 200 and outcome.text.strip()
    )
    assert all(number is None or number >= 0 for number in astuple(outcome.usage))


def gemini(stop):
    return {"candidates": [{"content": {"parts": [{"text": "Lima"}]}, "finishReason": stop}]}


@pytest.mark.parametrize(
    ("kind", "body", "error"),
    [
        ("ollama", chat("Lima Lima Lima", finish=None).body, "cut_off"),
        ("openai", chat("Lima Lima", finish=None).body | {"system_fingerprint": "fp_ollama"}, "cut_off"),
        ("openai", chat("Lima", finish=None).body, None),
        ("gemini", gemini(None), "cut_off"),
        ("gemini", gemini("ESCALATION"), "blocked"),
        ("anthropic", {"content": [], "stop_reason": "schema_enforcement_failed"}, "empty"),
    ],
)
def test_what_the_model_left_unfinished_is_neither_graded_nor_asked_again(kind, body, error):
    assert getattr(read(body, kind=kind), "kind", None) == error


@pytest.mark.parametrize("raw", ["Bad schema", json.dumps({"error": {"message": "Bad schema"}})])
def test_a_gateways_error_shows_the_upstreams_words(raw):
    body = {"error": {"code": 400, "message": "Provider returned error", "metadata": {"raw": raw}}}
    assert "Provider returned error: Bad schema" in read(body, 400, "openrouter").failure.message


@pytest.mark.parametrize(
    ("model", "usage", "cost"),
    [
        (
            "openrouter:a/b",
            {"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 2}},
            2.01,
        ),
        ("openrouter:a/b", {"cost": 2, "is_byok": False, "cost_details": {"upstream_inference_cost": 2}}, 2),
        (
            "openai:gpt-6-luna",
            {
                "prompt_tokens": 2000,
                "completion_tokens": 0,
                "prompt_tokens_details": {"cache_write_tokens": 1000},
            },
            (1000 * 0.1 + 1000 * 0.125) / 1e6,
        ),
        (
            "anthropic:claude-haiku-4-5",
            {
                "output_tokens": 0,
                "cache_creation_input_tokens": 3000,
                "cache_creation": {"ephemeral_1h_input_tokens": 1000},
            },
            (2000 * 1.25 + 1000 * 2) / 1e6,
        ),
    ],
)
def test_every_charge_is_in_the_cost(model, usage, cost):
    body = chat("ok").body | {"content": [{"type": "text", "text": "ok"}], "usage": usage}
    response = responses.Response(200, {}, json.dumps(body).encode())
    assert ChatModel(ModelSpec(model=model), None, None).read(response).usage.cost == pytest.approx(cost)


@pytest.mark.parametrize(
    ("format", "params", "sent"),
    [
        ("openai", {"max_completion_tokens": 7}, {"max_completion_tokens": 7}),
        ("ollama", {"max_completion_tokens": 7}, {"max_tokens": 7}),
        ("anthropic", {"max_output_tokens": 7}, {"max_tokens": 7}),
        ("openai", {"max_tokens": None}, {}),
    ],
)
def test_a_cap_in_params_is_sent_under_a_name_that_the_server_reads(format, params, sent):
    with ModelServer(lambda call: says(call, "ok")) as server:
        ask(server.target_in(format, params=params, max_tokens=50))
    assert {key: value for key, value in server.calls[0].body.items() if "tokens" in key} == sent


@pytest.mark.parametrize(
    ("model", "usage", "cost"),
    [
        ("openai:gpt-4o", {"prompt_tokens": 2000, "prompt_tokens_details": {"cached_tokens": 1000}}, 0.00375),
        ("anthropic:claude-haiku-4-5", {"input_tokens": 1000, "cache_read_input_tokens": 1000}, 0.0011),
        ("gemini:gemini-2.5-flash", {"promptTokenCount": 2000, "cachedContentTokenCount": 1000}, 0.00033),
    ],
)
def test_tokens_from_the_providers_cache_cost_less(model, usage, cost):
    usage = usage | {"completion_tokens": 0, "output_tokens": 0, "candidatesTokenCount": 0}
    body = chat("ok").body | {"content": [], "usage": usage, "usageMetadata": usage}
    response = responses.Response(200, {}, json.dumps(body).encode())
    assert ChatModel(ModelSpec(model=model), None, None).read(response).usage.cost == pytest.approx(cost)


@pytest.mark.parametrize(("words", "error"), [(2000, None), (5000, "request")])
def test_a_reply_to_a_prompt_that_ollama_cut_is_not_graded(words, error):
    body = chat("ok").body | {"usage": {"prompt_tokens": 2051, "completion_tokens": 1}}
    model, response = ChatModel(ModelSpec(model="ollama:m"), None, None), json.dumps(body).encode()
    outcome = model.read(responses.Response(200, {}, response), request("word " * words))
    assert getattr(outcome, "kind", None) == error


def test_a_stream_is_refused_before_it_is_paid_for(tmp_path):
    assert "Delete `stream`" in ModelSpec(model="openai:m", params={"stream": True}).problems(tmp_path)[0]
