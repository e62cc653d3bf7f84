"""The proxy's route: chat completions are judged as the mode says, and other paths pass through."""

import time
from dataclasses import dataclass
from typing import Literal

from aiohttp import web

from truemark.errors import InputError, TruemarkError
from truemark.gate.guard import FALLBACK
from truemark.inputs.fields import json_in
from truemark.web.hosting import RELAYING, Access, receive_body
from truemark.web.service.blocking import Blocked
from truemark.web.service.bodies import Chat, validated
from truemark.web.service.completions import MAX_ANSWER_BYTES, judge_copy
from truemark.web.service.exchange import Annotated, count_unjudged, without_our_field
from truemark.web.service.judging import Judging
from truemark.web.service.process import TOO_DEEP
from truemark.web.service.prompts import FIELD
from truemark.web.service.upstream import Upstream, relay, steps_of

MAX_CHAT_BYTES = 128 * 2**20

Mode = Literal["shadow", "annotate", "block"]

_READABLE_ENCODINGS = ("gzip", "deflate", "identity")
_OTHER_ANSWERS = (["responses"], ["completions"], ["messages"])
# The paths that give no model's answer. Providers keep adding others that do, so `block` passes only these.
_WITHOUT_ANSWERS = (
    *("models", "embeddings", "moderations", "rerank", "tokenize", "detokenize"),
    *("files", "uploads", "vector_stores", "fine_tuning", "audio", "images"),
)


@dataclass(frozen=True)
class ProxySettings:
    """`upstream` is as `base_url` gives it. `attempts` and `fallback` are for `block`."""

    upstream: str
    mode: Mode = "shadow"
    attempts: int = 3
    fallback: str = FALLBACK


class Proxy:
    def __init__(self, settings: ProxySettings, judging: Judging, access: Access) -> None:
        self._settings, self._judging = settings, judging
        self._upstream = Upstream(settings.upstream, access)

    def add_to(self, app: web.Application) -> None:
        app.router.add_route("*", "/v1/{path:(?!gate(?:/|$)).+}", self._handle, name=RELAYING)
        app.cleanup_ctx.append(self._upstream.lifetime)

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        steps = steps_of(request)
        try:
            if request.method != "POST" or steps != ["chat", "completions"]:
                return await self._pass_through(request, steps)
            body = await receive_body(request.clone(client_max_size=MAX_CHAT_BYTES))
            if self._settings.mode == "shadow":
                return await self._shadow(request, body)
            with self._judging.place(len(body)):
                return await self._read_and_answer(request, body)
        except RecursionError:
            raise InputError(TOO_DEEP) from None
        except ConnectionError:  # the caller has left
            return web.Response()

    async def _pass_through(self, request: web.Request, steps: list[str]) -> web.StreamResponse:
        if self._settings.mode == "block" and not set(steps[:1]) & set(_WITHOUT_ANSWERS):
            raise web.HTTPForbidden(
                text="The gate cannot judge what this path gives, so it blocks it. "
                "Use POST /v1/chat/completions."
            )
        if request.method == "POST" and steps in _OTHER_ANSWERS:
            self._judging.metrics.count("cause", "other_path")
        headers = self._upstream.headers_for(request, is_same_body=True)
        async with self._upstream.call(
            request, headers, request.content if request.body_exists else None
        ) as reply:
            return await relay(request, reply)

    async def _read_and_answer(self, request: web.Request, body: bytes) -> web.StreamResponse:
        if (data := json_in(body)) is None:
            raise InputError("The body is not valid JSON.")
        validated(data, Chat)
        exchange = request, body, data, without_our_field(body, data), self._upstream, self._judging
        if self._settings.mode == "annotate":
            return await Annotated(*exchange).respond()
        return await Blocked(
            *exchange, attempts=self._settings.attempts, fallback=self._settings.fallback
        ).respond()

    async def _shadow(self, request: web.Request, body: bytes) -> web.StreamResponse:
        # Most requests lack the word, and are not even parsed here.
        sent = without_our_field(body, json_in(body)) if f'"{FIELD}"'.encode() in body else body
        headers = self._upstream.headers_for(request, is_same_body=sent is body)
        if offered := headers.get("Accept-Encoding"):
            readable = (each for each in offered.split(",") if each.strip().startswith(_READABLE_ENCODINGS))
            headers["Accept-Encoding"] = ",".join(readable).strip() or "identity"
        answer = bytearray()

        def copy(chunk: bytes) -> None:
            if len(answer) <= MAX_ANSWER_BYTES:
                answer.extend(chunk)

        async with self._upstream.call(request, headers, sent) as reply:
            try:
                return await relay(request, reply, copy)
            finally:  # also when the caller has left, as clients do once they have read the last event
                if reply.status == 200:
                    encoding, is_whole = reply.headers.get("Content-Encoding", ""), reply.content.at_eof()
                    self._judging.behind(self._judge_behind(body, answer, encoding, is_whole))

    async def _judge_behind(self, body: bytes, answer: bytearray, encoding: str, is_whole: bool) -> None:
        judging, started, size = self._judging, time.perf_counter(), len(body) + len(answer)
        try:
            with judging.place(size):
                judged = await judging.run(judge_copy, body, bytes(answer), encoding, is_whole)
        except web.HTTPServiceUnavailable:
            judging.metrics.count("cause", "busy")
        except TruemarkError as error:
            count_unjudged(judging, error)
        else:
            if judged is None:
                judging.metrics.count("cause", "unfinished")
            else:
                judging.report(judged, len(body), time.perf_counter() - started)
