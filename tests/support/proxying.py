"""The proxy in front of a scripted upstream, both on real sockets."""

import asyncio
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field

import openai
from aiohttp import web
from support.web import ANSWER, INVENTED, hosted, metrics

from truemark.gate import Gate
from truemark.web.hosting import Access, application
from truemark.web.service.app import service_app
from truemark.web.service.metrics import Metrics
from truemark.web.service.proxy import ProxySettings
from truemark.web.service.upstream import base_url

KEY = "sk-the-callers-own-key"
GOOD, BAD, FREE = ANSWER["response"], INVENTED["response"], "Delivery is free."
MESSAGES = [{"role": "system", "content": ANSWER["context"]}, {"role": "user", "content": ANSWER["query"]}]
REQUEST = {"model": "scripted", "messages": MESSAGES}
USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
CALL = {"id": "call_1", "type": "function", "function": {"name": "find", "arguments": '{"item": "kettle"}'}}
HEAD = {"id": "chatcmpl-1", "created": 1, "model": "scripted"}
DONE = b"data: [DONE]\n\n"
BREAK, HANG = object(), object()


@dataclass
class Raw:
    """`pieces` are bytes, an event to wait for, `BREAK` to drop the connection, or `HANG`."""

    pieces: list
    headers: object = field(default_factory=lambda: {"Content-Type": "text/event-stream"})
    status: int = 200


@dataclass
class Seen:
    method: str
    path: str
    headers: object
    body: bytes
    was_cancelled: bool = False
    connection: object = None

    @property
    def json(self):
        return json.loads(self.body)


def event(data):
    return f"data: {json.dumps(data)}\n\n".encode()


def chunk(delta, finish=None, index=0, **more):
    choice = {"index": index, "delta": delta, "finish_reason": finish, **more}
    return event(HEAD | {"object": "chat.completion.chunk", "choices": [choice]})


def words(text, index=0):
    first, *others = text.split(" ")
    return [chunk({"content": piece}, index=index) for piece in (first, *(f" {word}" for word in others))]


def whole(data, status=200, **headers):
    body = json.dumps(data).encode()
    headers |= {"Content-Type": "application/json", "Content-Length": str(len(body))}
    return Raw([body], headers, status)


def as_asked(request, messages):
    """A completion with a choice for each message, streamed if the request says so."""
    choices, pieces = [], []
    for index, given in enumerate(messages):
        message = {"content": given} if isinstance(given, str) else given
        text, calls = message.get("content"), message.get("tool_calls", ())
        token = {"token": text or "", "logprob": -1.0, "bytes": None, "top_logprobs": []}
        ending = {"logprobs": {"content": [token]} if request.get("logprobs") else None}
        finish = "tool_calls" if calls else "stop"
        sent = {"role": "assistant", "content": None} | message
        choices.append({"index": index, "message": sent, "finish_reason": finish, **ending})
        others = {key: value for key, value in message.items() if key not in ("content", "tool_calls")}
        pieces += [chunk({"role": "assistant"} | others, index=index), *(words(text, index) if text else ())]
        pieces += [chunk({"tool_calls": [call | {"index": 0}]}, index=index) for call in calls]
        pieces.append(chunk({}, finish, index, **ending))
    if not request.get("stream"):
        return whole(HEAD | {"object": "chat.completion", "choices": choices, "usage": USAGE})
    if request.get("stream_options"):
        pieces.append(event(HEAD | {"object": "chat.completion.chunk", "choices": [], "usage": USAGE}))
    return Raw([*pieces, DONE])


@contextmanager
def upstream(*script):
    """Answers in turn with each `Raw`, message, text or list of these two, and then with the last."""
    seen = []

    async def handle(request):
        seen.append(call := Seen(request.method, request.raw_path, request.headers, b""))
        call.connection = request.transport
        call.body = await request.content.read()
        answer = script[min(len(seen), len(script)) - 1]
        if not isinstance(answer, Raw):
            answer = as_asked(call.json, answer if isinstance(answer, list) else [answer])
        response = web.StreamResponse(status=answer.status, headers=answer.headers)
        try:
            for piece in answer.pieces:
                if isinstance(piece, threading.Event):
                    assert await asyncio.to_thread(piece.wait, 60)
                elif piece is HANG:
                    await asyncio.sleep(60)
                elif piece is BREAK:
                    request.transport.close()
                else:
                    await response.prepare(request)
                    await response.write(piece)
        except (asyncio.CancelledError, ConnectionError):
            call.was_cancelled = True
        return response

    app = application(Access(), None, cancels_for_leavers=True)
    app.middlewares.clear()
    app.on_response_prepare.clear()
    app.router.add_route("*", "/{path:.*}", handle)
    with hosted(app, Access()) as client:
        client.seen = seen
        yield client


@contextmanager
def proxy_to(url, mode, gate=None, token=None, **options):
    """A plain client, with the official one as `openai`."""
    access, settings = Access(token=token), ProxySettings(base_url(url), mode)
    app = service_app(gate or Gate(nli=False), access, Metrics(1), proxy=settings, **options)
    with hosted(app, access) as client, official(client, token) as client.openai:
        yield client


@contextmanager
def proxy(mode, *script, **options):
    """The same before a scripted `upstream`, whose calls are `seen`."""
    with upstream(*script) as behind, proxy_to(f"{behind.url}/base/v1", mode, **options) as client:
        client.upstream, client.seen = behind, behind.seen
        yield client


def official(client, token=None):
    headers = {"X-Truemark-Token": token} if token else {}
    http = openai.DefaultHttpxClient(verify=False, trust_env=False)  # loading certificates is slow
    return openai.OpenAI(
        base_url=f"{client.url}/v1", api_key=KEY, max_retries=0, default_headers=headers, http_client=http
    )


WAYS = ("plain", "streamed", "accumulated")


def ask(client, way, **options):
    """The completion as JSON data, however the client reads it."""
    completions, request = client.chat.completions, REQUEST | options
    if way == "plain":
        return completions.create(**request).model_dump()
    request["stream_options"] = {"include_usage": True}
    if way == "accumulated":
        with completions.stream(**request) as stream:
            return stream.get_final_completion().model_dump()
    choices, usage = {}, None
    for each in completions.create(**request, stream=True):
        usage = each.usage and each.usage.model_dump()
        for sent in each.choices:
            choice = choices.setdefault(sent.index, {"message": {"content": None}})
            choice |= sent.model_dump(include={"finish_reason", "logprobs"})
            for key, value in sent.delta.model_dump(exclude_none=True).items():
                earlier = choice["message"].get(key)
                choice["message"][key] = earlier + value if earlier else value
    return {"choices": [choice for _, choice in sorted(choices.items())], "usage": usage}


def counted(client, name, label):
    return metrics(client)[f"truemark_{name}_total", label]
