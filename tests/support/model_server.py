"""A real HTTP server in a thread that plays a model provider, scripted request by request."""

import asyncio
import inspect
import json
import threading
import time
from dataclasses import dataclass, field

from aiohttp import web


@dataclass
class Call:
    """One request as the server saw it. `in_flight` counts this one; refused calls leave at once."""

    number: int
    path: str
    headers: dict
    body: object
    in_flight: int
    at: float

    @property
    def prompt(self):
        """The last message of an OpenAI, Anthropic or Gemini request."""
        if "contents" in self.body:
            return self.body["contents"][-1]["parts"][0]["text"]
        return self.body["messages"][-1]["content"]


@dataclass
class Response:
    """`body` is JSON data, or text or bytes to send as they are. `drip` sends spaces that often."""

    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    drip: float | None = None


HANG = Response(delay=3600)


def chat(text, *, finish="stop", model="scripted-1", delay=0):
    """A reply in OpenAI's shape."""
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    return Response({"model": model, "choices": [choice], "usage": usage}, delay=delay)


def refusal(status, message="refused", *, retry_after=None, **fields):
    """An error in OpenAI's shape."""
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return Response({"error": {"message": message, **fields}}, status, headers)


def in_turn(*answers):
    """A script that gives these answers in order, and then the last one for ever."""
    return lambda call: answers[min(call.number, len(answers) - 1)]


class ModelServer:
    """`script` is text, a `Response`, or a function (sync or async) from a `Call` to either."""

    def __init__(self, script="ok"):
        self.script = script
        self.calls = []
        self.peak = 0
        self._in_flight = 0

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def target(self, name="local", **settings):
        """A suite's entry for a target or judge on this server."""
        return {"name": name, "model": f"openai:{name}", "base_url": f"{self.url}/v1", **settings}

    async def ok_once_full(self, calls):
        """For a script: an answer that waits until this many calls have been in flight at once."""
        deadline = time.monotonic() + 30
        while self.peak < calls and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        return chat("ok", delay=0.1)  # Time for a call too many to arrive.

    async def _start(self):
        app = web.Application(client_max_size=2**28)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.05, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def _handle(self, request):
        body = await _body_of(request)
        self._in_flight += 1
        self.peak = max(self.peak, self._in_flight)
        call = Call(
            len(self.calls), request.path_qs, request.headers, body, self._in_flight, time.monotonic()
        )
        self.calls.append(call)
        try:
            answer = self.script(call) if callable(self.script) else self.script
            if inspect.isawaitable(answer):
                answer = await answer
            return await _send(request, chat(answer) if isinstance(answer, str) else answer)
        finally:
            self._in_flight -= 1


async def _body_of(request):
    """JSON data, or a form's fields with each file as (name, content type, bytes)."""
    if request.content_type != "multipart/form-data":
        return await request.json()
    return {
        name: part if isinstance(part, str) else (part.filename, part.content_type, part.file.read())
        for name, part in (await request.post()).items()
    }


async def _send(request, answer):
    if answer.delay:
        await asyncio.sleep(answer.delay)
    if answer.drip:
        stream = web.StreamResponse(status=answer.status)
        await stream.prepare(request)
        while True:
            await stream.write(b" ")
            await asyncio.sleep(answer.drip)
    body, headers = answer.body, answer.headers
    if not isinstance(body, str | bytes):
        body, headers = json.dumps(body), {"Content-Type": "application/json", **headers}
    return web.Response(body=body, status=answer.status, headers=headers)
