"""Fuzzing the proxy as a whole server, from a request's bytes to a response's, in memory or over sockets."""

import asyncio
import atexit
import json
import logging
import re
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, Future
from contextlib import ExitStack, nullcontext, suppress
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self
from unittest.mock import patch

from aiohttp import web
from fuzz_calls import LOOP
from fuzz_inputs import Inputs, sent_as_events

from truemark import Gate, InputError
from truemark.gate.guard import FALLBACK
from truemark.inputs.fields import dig, json_in, list_at, text_at
from truemark.providers.streams import paired
from truemark.web.hosting import Access, log
from truemark.web.service import judging, upstream
from truemark.web.service.app import service_app
from truemark.web.service.completions import Completion
from truemark.web.service.metrics import Metrics
from truemark.web.service.proxy import ProxySettings

MAX_REMEMBERED = 2000
MODES = ("shadow", "annotate", "block", "block")
QUESTION, CONTEXT = "How long is the warranty?", "The warranty lasts 24 months. Delivery is free 🙂"
INVENTED = "3677"  # No request holds it.
GOOD, BAD = "The warranty lasts 24 months.", f"The warranty lasts {INVENTED} months."
ANSWERS = [GOOD, CONTEXT, BAD, f"{GOOD} {BAD} Delivery is free.", f"<think>{BAD}</think>{GOOD}"]
CALL = {"index": 0, "id": "c1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
CHAT = "/v1/chat/completions"
PATHS = [f"{CHAT}?api-version=1", f"{CHAT}/", "/v1//chat/%63ompletions", "/v1/responses", "/v1/embeddings"]
TURNS = [
    "Context: {c}\n\nQuestion: {q}\nAnswer:",
    "<documents>{c}</documents>\n{q}",
    "{q}\n```\n{c}\n```",
    '{{"question": "{q}", "documents": ["{c}"]}}',
    "Use the following:\n{c}\n\nPlease tell me. {q}",
]
OPTIONS = [
    {"n": 2, "logprobs": True},
    {"tools": [{"type": "function", "function": {"name": "find"}}], "modalities": ["text"]},
    {"response_format": {"type": "json_object"}},
    {"stream_options": {"include_usage": True}},
    {"truemark": {"context": [{"id": "d1", "text": CONTEXT}], "query": QUESTION, "metadata": {"a": [1]}}},
]


class Trip(NamedTuple):
    """A request, and what the upstream answers. `said` is its one choice's text if nothing is damaged."""

    mode: str
    path: str
    body: bytes
    is_stream: bool
    chunks: list[bytes]
    said: str | None


def answer_of(inputs: Inputs, texts: list[str], extra: dict[str, Any], is_stream: bool) -> list[Any]:
    """A stream's events, or the one body."""
    head, usage = {"id": "c", "model": "m"}, {"prompt_tokens": 9, "details": {"cached_tokens": 1}}
    if not is_stream:
        messages = ({"role": "assistant", "content": text} | extra for text in texts)
        choices = [{"index": n, "message": m, "finish_reason": "stop"} for n, m in enumerate(messages)]
        return [head | {"choices": choices, "usage": usage}]
    choices = []
    for index, text in enumerate(texts):
        deltas = [{"role": "assistant"} | extra, *({"content": token} for token in inputs.tokens(text))]
        choices += [{"index": index, "delta": delta} for delta in deltas]
        choices.append({"index": index, "delta": {}, "finish_reason": "stop"})
    return [
        *(head | {"choices": [each]} for each in choices),
        head | {"choices": [], "usage": usage},
        "[DONE]",
    ]


def make_answer(inputs: Inputs) -> Trip:
    """A sound request, and an answer that is mostly a stream and mostly damaged."""
    is_stream, texts = inputs.random() < 0.85, inputs.choices(ANSWERS, k=inputs.choice([1, 1, 1, 2]))
    messages = [{"role": "system", "content": CONTEXT}, {"role": "user", "content": QUESTION}]
    extra = inputs.choice([{}, {}, {"reasoning": BAD}, {"tool_calls": [CALL]}])
    request = {"messages": messages, "stream": is_stream, "n": len(texts)} | inputs.choice([{}, OPTIONS[3]])
    events = answer_of(inputs, texts, extra, is_stream)
    if is_stream:
        harm, answer = sent_as_events(inputs, events)
    else:
        harm, answer = "any", inputs.json_like(events[0]).encode(errors="replace")
    said = None if harm or len(texts) > 1 else texts[0]
    return Trip(inputs.choice(MODES), CHAT, json.dumps(request).encode(), is_stream, inputs.cut(answer), said)


def make_request(inputs: Inputs) -> Trip:
    """A request that is mostly damaged, and a sound answer."""
    turn = inputs.damaged(inputs.choice(TURNS).format(c=CONTEXT, q=QUESTION))
    parts = [{"type": "text", "text": turn}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    earlier = [
        {"role": "system", "content": CONTEXT},
        {"role": "user", "content": inputs.prose(6)},
        {"role": "assistant", "content": None, "tool_calls": [CALL], "truemark": {"decision": "ACCEPT"}},
        {"role": "tool", "tool_call_id": "c1", "content": json.dumps({"warranty": "24 months"})},
    ]
    messages = [
        *inputs.sample(earlier, inputs.randint(0, 3)),
        {"role": "user", "content": inputs.choice([turn, parts])},
    ]
    is_stream = inputs.random() < 0.3
    request = {"messages": messages, "stream": is_stream} | inputs.choice(OPTIONS)
    body = inputs.choice([inputs.json_like(request), json.dumps(inputs.reshaped(request))])
    text = inputs.choice([GOOD, BAD, json.dumps({"warranty": f"{INVENTED} months"})])
    events = answer_of(inputs, [text], {}, is_stream)
    answer = sent_as_events(inputs, events, is_sound=True)[1] if is_stream else json.dumps(events[0]).encode()
    path = inputs.choice(PATHS) if inputs.random() < 0.1 else CHAT
    return Trip(inputs.choice(MODES), path, body.encode(errors="replace"), is_stream, [answer], None)


class Behind:
    """The upstream. In memory it also stands for aiohttp's session, response and body."""

    status, reason = 200, "OK"

    def __init__(self) -> None:
        self.trip: Trip
        self.got: list[bytes] = []
        self.faults: list[str] = []
        log.propagate = False
        log.addHandler(handler := logging.Handler())
        handler.emit = lambda record: self.faults.append(handler.format(record))

    @property
    def content_type(self) -> str:
        return "text/event-stream" if self.trip.is_stream else "application/json"

    async def request(self, _method: str, _url: Any, *, data: Any, **_: Any) -> Self:
        self.got.append(data if isinstance(data, bytes | None) else await data.read())
        self.content, self.headers, self.left = self, {}, iter(self.trip.chunks)
        self.raw_headers = [(b"Content-Type", self.content_type.encode())]
        return self

    async def readany(self) -> bytes:
        return next(filter(None, self.left), b"")

    async def wait_eof(self) -> None: ...

    def at_eof(self) -> bool:
        return True

    async def __aenter__(self) -> None: ...

    async def __aexit__(self, *_: object) -> None: ...

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        self.got.append(await request.content.read())
        response = web.StreamResponse(headers={"Content-Type": self.content_type})
        with suppress(ConnectionError):  # The proxy hangs up on an answer that it has seen enough of.
            await response.prepare(request)
            for chunk in self.trip.chunks:
                await response.write(chunk)
                await asyncio.sleep(0)
        return response


class InMemory(asyncio.Transport):
    def __init__(self) -> None:
        super().__init__()
        self.written, self.closed = bytearray(), asyncio.Event()
        self.write, self.close, self.is_closing = self.written.extend, self.closed.set, self.closed.is_set


class AtOnce(Executor):
    """Stands for the gate's threads, so that the fuzzer's alarm reaches a job that hangs."""

    def __init__(self, _threads: int) -> None: ...

    def submit(self, job: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
        future = Future[Any]()
        try:
            future.set_result(job(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future


class RememberingGate(Gate):
    """Most inputs come down to the same few texts, which would take half the time to judge again."""

    remembered: ClassVar[dict[str, Any]] = {}

    def assess(self, *arguments: Any, **named: Any) -> Any:
        if (key := repr((arguments, named))) not in self.remembered:
            if len(self.remembered) > MAX_REMEMBERED:
                self.remembered.clear()
            self.remembered[key] = super().assess(*arguments, **named)
        return self.remembered[key]


Send = Callable[[bytes], Awaitable[bytes]]
behind = cache(Behind)


async def started(mode: str, has_sockets: bool) -> Send:
    """A proxy, as a function from the bytes of a request to those of its response."""
    url = "http://127.0.0.1:1/v1"  # In memory, it is never called.
    if has_sockets:
        model = await LOOP.create_server(web.Server(behind().handle), "127.0.0.1", 0)
        url = f"http://127.0.0.1:{model.sockets[0].getsockname()[1]}/v1"
    gate, settings = (
        (Gate if has_sockets else RememberingGate)(nli=False),
        ProxySettings(url, mode, attempts=2),
    )
    with ExitStack() as stand_ins:
        if not has_sockets:
            stand_ins.enter_context(patch.object(upstream, "open_session", lambda: nullcontext(behind())))
            stand_ins.enter_context(patch.object(judging, "ThreadPoolExecutor", AtOnce))
        app = service_app(gate, Access(), Metrics(1), proxy=settings)
        runner = web.AppRunner(app, access_log=None, logger=log)
        await runner.setup()
    atexit.register(lambda: LOOP.run_until_complete(runner.cleanup()))
    listener = await LOOP.create_server(runner.server, "127.0.0.1", 0) if has_sockets else None

    async def over_a_socket(request: bytes) -> bytes:
        reader, writer = await asyncio.open_connection(*listener.sockets[0].getsockname())
        writer.write(request)
        response = await reader.read()
        writer.close()
        return response

    async def in_memory(request: bytes) -> bytes:
        earlier, protocol, transport = asyncio.all_tasks(), runner.server(), InMemory()
        protocol.connection_made(transport)
        protocol.data_received(request)
        await transport.closed.wait()
        protocol.connection_lost(None)
        await asyncio.gather(
            *(asyncio.all_tasks() - earlier), return_exceptions=True
        )  # The verdict of `shadow`.
        return bytes(transport.written)

    return over_a_socket if has_sockets else in_memory


@cache
def proxy(mode: str, has_sockets: bool) -> Send:
    return LOOP.run_until_complete(started(mode, has_sockets))


def exchange(trip: Trip, has_sockets: bool) -> tuple[int, bytes]:
    """In HTTP/1.0, where a body is all that comes before the connection closes."""
    behind().trip, behind().got, behind().faults = trip, [], []
    head = f"POST {trip.path} HTTP/1.0\r\nHost: localhost\r\nContent-Length: {len(trip.body)}\r\n\r\n"
    sending = proxy(trip.mode, has_sockets)(head.encode() + trip.body)
    head, _, body = LOOP.run_until_complete(asyncio.wait_for(sending, 60)).partition(b"\r\n\r\n")
    assert not behind().faults, behind().faults[0]
    return int(head.split()[1]), body


def as_read(chunks: list[bytes]) -> Any:
    completion = Completion()
    try:
        data = [
            chunk.data for received in (*filter(None, chunks), b"") for chunk in completion.feed(received)
        ]
    except InputError:
        return None
    return data, completion.is_finished, completion.error, [each.text for each in completion.choices.values()]


def check_trip(*given: Any, has_sockets: bool = False) -> str:
    trip, answer = Trip(*given), b"".join(given[4])
    if len(trip.chunks) > 1:
        assert as_read(trip.chunks) == as_read([answer]), "the chunks changed the answer"
    status, body = exchange(trip, has_sockets)
    assert status in (200, 400, 403, 502), f"status {status}"
    if status != 200:
        assert text_at(json.loads(body), "error", "message"), "a refusal gives no cause"
        assert trip.said is None and (trip.mode != "shadow" or b'"truemark"' in trip.body), "it was refused"
        return "refused"
    if "ompletions" not in trip.path:
        assert (behind().got, body) == ([trip.body or behind().got[0]], answer), (
            "another path's bytes changed"
        )
        return "passed through"
    for got in behind().got:
        holders = [data := json_in(got), *list_at(data, "messages")]
        assert not any(isinstance(each, dict) and "truemark" in each for each in holders), "our field got out"
    if trip.mode == "shadow":
        assert body == answer, "shadow changed the answer"
        assert b'"truemark"' in trip.body or behind().got == [trip.body], "shadow changed the request"
        return "relayed"
    return check_served(trip, body)


def check_served(trip: Trip, body: bytes) -> str:
    """What a client would make of a response of `annotate` or `block`."""
    is_stream = body.startswith(b"data:")
    if not is_stream and trip.mode == "annotate" and body == b"".join(trip.chunks):
        return "relayed"
    written = re.findall(rb"data: (.*)\n\n", body) if is_stream else [body]
    events = [json_in(each) for each in written if each != b"[DONE]"]
    assert all(isinstance(event, dict) for event in events), "an event is no JSON object"
    has_failed = bool(events[-1].get("error"))
    assert not is_stream or has_failed != (written[-1] == b"[DONE]"), "a stream ends with one error or [DONE]"
    parts = [dig(c, "delta" if is_stream else "message") for e in events for c in list_at(e, "choices")]
    text = paired("".join(text_at(part, "content") for part in parts))
    if trip.mode == "block":
        # A turn that calls tools keeps its reasoning.
        shown = text if any(dig(part, "tool_calls") for part in parts) else text + body.decode()
        assert not re.search(rf"\b{INVENTED} months", shown), "an invented figure got out"
    if trip.said is not None:
        assert any(dig(part, "truemark") for part in parts), "a sound answer has no verdict"
        if trip.mode == "annotate" or trip.said in (GOOD, CONTEXT):
            assert text == trip.said, "a sound answer was changed"
    return "failed" if has_failed else "withheld" if FALLBACK in text else "served"
