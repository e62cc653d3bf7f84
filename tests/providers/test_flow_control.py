import socket
from collections import Counter

import pytest
from support.asking import ask, ask_all, numbered
from support.model_server import HANG, ModelServer, Response, chat, in_turn, refusal

from truemark.records import Failure

RESERVED = refusal(403, "max estimated cost of operation exceeds your available quota")
NO_MONEY = refusal(429, "You exceeded your quota", type="insufficient_quota")


def kinds(result):
    return Counter(outcome.kind if isinstance(outcome, Failure) else "reply" for outcome in result.outcomes)


def room_for(calls, refused, delay=0.02):
    return lambda call: refused if call.in_flight > calls else chat("ok", delay=delay)


@pytest.mark.parametrize("refused", [RESERVED, NO_MONEY, refusal(429), refusal(402, retry_after=0.1)])
@pytest.mark.parametrize(("room", "targets"), [(3, 1), (3, 3), (1, 1)])
def test_a_server_with_little_room_still_answers_every_call(refused, room, targets):
    with ModelServer(room_for(room, refused, delay=0.005)) as server:
        results = ask_all([server.target(f"m{n}") for n in range(targets)], numbered(52), concurrency=32)
    assert [(kinds(result), result.stopped) for result in results] == [({"reply": 52}, None)] * targets
    assert len(server.calls) < 52 * targets + 60


def test_quota_that_is_slow_to_come_back_is_not_taken_for_no_money():
    free_at = 0

    def lagging(call):
        nonlocal free_at
        if call.at < free_at:
            return RESERVED
        free_at = call.at + 0.05
        return "ok"

    with ModelServer(lagging) as server:
        [result] = ask_all([server.target()], numbered(10))
    assert kinds(result) == {"reply": 10}


def test_waiting_behind_a_lowered_limit_does_not_spend_the_deadline():
    with ModelServer(room_for(1, RESERVED, delay=0.1)) as server:
        [result] = ask_all([server.target()], numbered(32), concurrency=32, timeout=2.5)
    assert kinds(result) == {"reply": 32}


def test_the_limit_recovers_after_a_squeeze():
    def squeezed(call):
        if call.number == 76:  # The last 60 calls begin here.
            server.peak = 0
        if call.number >= 76:
            return server.ok_once_full(9)
        return refusal(429) if call.number < 16 else chat("ok", delay=0.02)

    with ModelServer(squeezed) as server:
        ask_all([server.target()], numbered(120), concurrency=16)
    assert max(call.in_flight for call in server.calls[16:20]) < 4
    assert max(call.in_flight for call in server.calls[-60:]) > 8


def test_targets_share_a_limit_only_with_the_same_key(monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "another-key")
    for second, peak in [({}, 4), ({"api_key_env": "OTHER_KEY"}, 8)]:
        with ModelServer(lambda _, peak=peak: server.ok_once_full(peak)) as server:
            ask_all([server.target("a"), server.target("b", **second)], numbered(4), concurrency=4)
        assert server.peak == peak


def test_the_servers_wait_holds_back_every_call():
    with ModelServer(lambda call: refusal(429, retry_after=0.5) if call.number < 2 else "ok") as server:
        [result] = ask_all([server.target()], numbered(4), concurrency=2)
    assert server.calls[2].at - server.calls[0].at >= 0.5
    assert [attempt.error for attempt in result.outcomes[0].attempts] == ["rate_limit", None]


def test_a_limit_per_window_of_time_is_waited_out():
    windows = Counter()

    def five_a_window(call):
        windows[call.at // 0.2] += 1
        return "ok" if windows[call.at // 0.2] <= 5 else refusal(429)

    with ModelServer(five_a_window) as server:
        [result] = ask_all([server.target()], numbered(30), concurrency=16)
    assert kinds(result) == {"reply": 30}


@pytest.mark.parametrize(
    ("refused", "kind"),
    [
        (RESERVED, "quota"),
        (NO_MONEY, "quota"),
        (refusal(401), "auth"),
        (refusal(404), "request"),
        (refusal(429, retry_after=86400), "rate_limit"),
    ],
)
def test_a_target_that_is_always_refused_is_stopped_and_its_neighbour_finishes(refused, kind):
    with ModelServer(lambda call: refused if call.body["model"] == "bad" else "ok") as server:
        bad, good = ask_all([server.target("bad"), server.target("good")], numbered(200))
    assert (bad.stopped.kind, kinds(bad), kinds(good)) == (kind, {kind: 200}, {"reply": 200})
    assert bad.outcomes[-1] == bad.stopped
    assert len(server.calls) < 300


def test_money_that_runs_out_midway_stops_the_target():
    with ModelServer(lambda call: "ok" if call.number < 5 else RESERVED) as server:
        [result] = ask_all([server.target()], numbered(52))
    assert kinds(result) == {"reply": 5, "quota": 47}
    assert "exceeds your available quota" in result.stopped.message


def test_a_server_that_is_not_there_is_stopped():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        [result] = ask_all([{"model": "openai:m", "base_url": url}], numbered(500))
    assert result.stopped.message == f"Cannot connect to {url}: Connection refused."


@pytest.mark.parametrize(
    ("refused", "kind", "count"),
    [
        (refusal(500), "server", 3),
        (RESERVED, "quota", 3),
        (refusal(400, code="context_length_exceeded"), "request", 20),
        (refusal(403, "Input was flagged by moderation"), "blocked", 20),
    ],
)
def test_cases_that_are_always_refused_do_not_stop_the_target(refused, kind, count):
    with ModelServer(lambda call: refused if int(call.prompt) < count else "ok") as server:
        [result] = ask_all([server.target()], numbered(40))
    assert (kinds(result), result.stopped) == ({"reply": 40 - count, kind: count}, None)


def test_a_passing_fault_is_retried_a_few_times_on_record():
    with ModelServer(in_turn(refusal(503), Response("<html>", 502), "ok", refusal(500))) as server:
        assert [attempt.error for attempt in ask(server.target()).attempts] == ["server", "server", None]
        assert len(ask(server.target()).attempts) == 4


def test_the_server_may_forbid_a_retry():
    with ModelServer(Response("no", 500, {"x-should-retry": "false"})) as server:
        assert len(ask(server.target()).attempts) == 1


@pytest.mark.parametrize("script", [HANG, Response(drip=0.1), in_turn(refusal(500), HANG)])
def test_one_deadline_covers_silence_dripping_and_retries(script):
    with ModelServer(script) as server:
        failure = ask(server.target(), timeout=1)
    assert (failure.kind, failure.message) == ("timeout", "No whole reply within 1 s.")
    assert 0.9 < failure.seconds < 10


def test_a_stopped_target_gives_its_neighbour_the_whole_limit_back():
    def script(call):
        return refusal(403, "no access") if call.body["model"] == "barred" else chat("ok", delay=0.2)

    with ModelServer(script) as server:
        barred, fine = ask_all([server.target("barred"), server.target("fine")], numbered(60))
    assert (barred.stopped.kind, kinds(fine)) == ("auth", {"reply": 60})
    last = max(call.number for call in server.calls if call.body["model"] == "barred")
    assert max(call.in_flight for call in server.calls[last:][:16]) >= 6


@pytest.mark.parametrize("status", [402, 429])
def test_an_empty_wallet_is_not_waited_for(status):
    with ModelServer(refusal(status, "no credit", type="insufficient_quota", retry_after=25)) as server:
        [result] = ask_all([server.target()], numbered(52))
    assert result.stopped.kind == "quota"
    assert server.calls[-1].at - server.calls[0].at < 20


def test_one_case_with_many_repeats_stops_on_a_bad_key_too():
    with ModelServer(refusal(401)) as server:
        [result] = ask_all([server.target()], numbered(1) * 200, concurrency=1)
    assert (result.stopped.kind, len(server.calls)) == ("auth", 20)


def test_the_server_may_forbid_waiting_out_a_rate_limit():
    with ModelServer(Response("slow down", 429, {"x-should-retry": "false"})) as server:
        assert (ask(server.target(), concurrency=1).kind, len(server.calls)) == ("rate_limit", 1)


def test_a_cap_that_is_too_small_for_any_reply_is_a_cut_off():
    words = "Could not finish the message because max_tokens or model output limit was reached."
    with ModelServer(refusal(400, words)) as server:
        assert ask(server.target()).kind == "cut_off"
