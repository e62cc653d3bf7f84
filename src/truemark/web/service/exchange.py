"""One chat request whose answer the proxy reads and writes anew, as `annotate` and `block` do."""

import json
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
from aiohttp import web

from truemark.errors import InputError, TruemarkError
from truemark.gate import Verdict
from truemark.inputs.fields import dig, json_in, list_at, text_at
from truemark.providers.streams import DONE
from truemark.web.hosting import as_relayed, error_body, log
from truemark.web.service.completions import MAX_ANSWER_BYTES, Choice, Chunk, Completion, judge
from truemark.web.service.judging import Judging
from truemark.web.service.prompts import FIELD
from truemark.web.service.upstream import Upstream, chunks_of, headers_for_new_body, wait_for_the_end

SECONDS_OF_SILENCE = 10
ENVELOPE = ("id", "object", "created", "model", "system_fingerprint", "service_tier")


def encoded(data: Any) -> bytes:
    """Unlike orjson, this keeps half an emoji."""
    return json.dumps(data, separators=(",", ":"), ensure_ascii=False).encode(errors="backslashreplace")


def without_our_field(body: bytes, data: Any) -> bytes:
    """The body itself if its `data` lacks the field. An annotated message brings it back, as history."""
    holders = [
        each for each in (data, *list_at(data, "messages")) if isinstance(each, dict) and FIELD in each
    ]
    for holder in holders:
        del holder[FIELD]
    return encoded(data) if holders else body


def count_unjudged(judging: Judging, error: TruemarkError) -> str:
    is_a_fault = not isinstance(error, InputError)
    judging.metrics.count("cause", "fault" if is_a_fault else "unreadable")
    if is_a_fault:
        log.error("An answer was not judged. %s", error)
    return str(error)


class _UpstreamError(Exception):
    """The upstream's own refusal, which the caller gets as it is."""

    def __init__(self, status: int, body: bytes) -> None:
        self.status, self.body = status, body


class Exchange:
    """`body` is the request as it came, `data` its JSON, and `sent` what the upstream is to get."""

    def __init__(
        self, request: web.Request, body: bytes, data: Any, sent: bytes, upstream: Upstream, judging: Judging
    ) -> None:
        self.request, self.body, self.data, self.sent = request, body, data, sent
        self.judging = judging
        self.completion = Completion()
        self.is_stream = False
        self._upstream = upstream
        self._headers: Mapping[str, str] = {}
        self._stream: web.StreamResponse | None = None
        self._last_sent = time.monotonic()

    async def answer(self) -> web.StreamResponse:
        raise NotImplementedError

    async def respond(self) -> web.StreamResponse:
        """Once a stream has begun, an error can only be its last event."""
        try:
            return await self._answer_within_limits()
        except _UpstreamError as error:
            if not self._stream:
                return self.whole(error.body, error.status)
            failure = dig(json_in(error.body), "error") or error_body(error.status, "The upstream refused.")
        except web.HTTPError as error:
            if not self._stream:
                raise
            failure = error_body(error.status, error.text or error.reason)
        return await self.fail(failure)

    async def _answer_within_limits(self) -> web.StreamResponse:
        try:
            return await self.answer()
        except InputError as error:
            raise web.HTTPBadGateway(text=f"The upstream's answer cannot be read. {error}") from None
        except RecursionError:
            raise web.HTTPBadGateway(text="The exchange's JSON is nested too deeply.") from None

    @asynccontextmanager
    async def asking(self, body: bytes) -> AsyncIterator[aiohttp.ClientResponse]:
        headers = self._upstream.headers_for(self.request)
        headers["Accept-Encoding"] = "identity"  # a packed stream would come in bursts
        if body is not self.sent:  # or the upstream would repeat its first answer
            headers.popall("Idempotency-Key", None)
        async with self._upstream.call(self.request, headers, body, unpack=True) as reply:
            self._headers, self.completion = headers_for_new_body(reply), Completion()
            if reply.status >= 300:
                raise _UpstreamError(reply.status, await self.read(reply))
            is_asked_for = bool(self.data.get("stream")) and reply.content_type != "application/json"
            self.is_stream = bool(self._stream) or is_asked_for or reply.content_type == "text/event-stream"
            yield reply

    async def read(self, reply: aiohttp.ClientResponse) -> bytes:
        return b"".join([chunk async for chunk in _bounded(reply)])

    async def batches(self, reply: aiohttp.ClientResponse) -> AsyncIterator[Iterator[Chunk]]:
        """The chunks that arrive together, up to the stream's end. Each is taken in as it is read."""
        async for received in _bounded(reply):
            yield self.completion.feed(received)
            if self.completion.is_done or self.completion.error:
                await wait_for_the_end(reply)
                return
            if time.monotonic() - self._last_sent > SECONDS_OF_SILENCE:
                await self.write(b": waiting\n\n")
        yield self.completion.feed(b"")

    async def verdicts(self, answers: Sequence[Choice]) -> Sequence[Verdict | str]:
        """A verdict on each, or else why there is none."""
        started, name = time.perf_counter(), text_at(self.completion.last, "id")
        try:
            texts = [choice.text for choice in answers]
            judged = await self.judging.run(judge, self.body, name, texts) if texts else []
        except TruemarkError as error:
            return [count_unjudged(self.judging, error)] * len(answers)
        self.judging.report(judged, len(self.body), time.perf_counter() - started)
        return [each.verdict for each in judged]

    def whole(self, body: bytes, status: int = 200) -> web.StreamResponse:
        return as_relayed(web.Response(body=body, status=status, headers=self._headers))

    def chunk(self, index: int, delta: dict[str, Any], **more: Any) -> dict[str, Any]:
        envelope = {key: value for key, value in self.completion.last.items() if key in ENVELOPE}
        return envelope | {"choices": [{"index": index, "delta": delta, "finish_reason": None} | more]}

    async def send(self, data: dict[str, Any]) -> web.StreamResponse:
        return await self.write(_event(encoded(data)))

    async def write(self, data: bytes) -> web.StreamResponse:
        if not self._stream:
            self._stream = as_relayed(web.StreamResponse(headers=self._headers))
            await self._stream.prepare(self.request)
        await self._stream.write(data)
        self._last_sent = time.monotonic()
        return self._stream

    async def fail(self, error: Any = None) -> web.StreamResponse:
        """End a stream that was not finished. Clients take a stream that just stops for a whole one."""
        self.judging.metrics.count("cause", "unfinished")
        unfinished = error_body(502, "The upstream's stream ended before its answer did.")
        return await self.send({"error": error or self.completion.error or unfinished})

    async def end(self, finishing: list[dict[str, Any]], usage_chunk: dict[str, Any]) -> web.StreamResponse:
        """Usage comes last, on a chunk of its own if it came on one: clients take it from the last chunk."""
        if usage_chunk.get("choices"):
            finishing[-1]["usage"] = usage_chunk["usage"]
        elif usage_chunk:
            finishing.append(usage_chunk)
        return await self.write(b"".join(map(_event, [*map(encoded, finishing), DONE.encode()])))


def _event(data: bytes) -> bytes:
    return b"data: %b\n\n" % data


async def _bounded(reply: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in chunks_of(reply):
        if (size := size + len(chunk)) > MAX_ANSWER_BYTES:
            raise web.HTTPBadGateway(text=f"The upstream's answer is over {MAX_ANSWER_BYTES:,} bytes.")
        yield chunk


class Annotated(Exchange):
    """The answer as it is, with its verdict on the message, or on a stream's finishing chunk."""

    async def answer(self) -> web.StreamResponse:
        async with self.asking(self.sent) as reply:
            body = await (self._pass_on(reply) if self.is_stream else self.read(reply))
        return await (self._finish() if body is None else self._annotate(body))

    async def _notes(self) -> dict[int, dict[str, Any]]:
        answers = self.completion.answers
        return {
            choice.index: {FIELD: {"error": verdict} if isinstance(verdict, str) else verdict.to_dict()}
            for choice, verdict in zip(answers, await self.verdicts(answers), strict=True)
        }

    async def _annotate(self, body: bytes) -> web.StreamResponse:
        data = json_in(body)
        choices = self.completion.add(data, is_whole=True)
        if not choices or not all(isinstance(sent.get("message"), dict) for _, sent, _ in choices):
            self.judging.metrics.count("cause", "unreadable")
            return self.whole(body)
        notes = await self._notes()
        for choice, sent, _ in choices:
            sent["message"] |= notes.get(choice.index, {})
        return self.whole(encoded(data) if notes else body)

    async def _pass_on(self, reply: aiohttp.ClientResponse) -> None:
        """Only the finish reason and the usage wait for the verdict."""
        await self.write(b"")
        async for chunks in self.batches(reply):
            if events := b"".join(map(_without_its_ending, chunks)):
                await self.write(events)

    async def _finish(self) -> web.StreamResponse:
        if not self.completion.is_finished:
            return await self.fail()
        notes = await self._notes()
        finishing = [
            self.chunk(index, notes.get(index, {}), finish_reason=choice.finish or None)
            for index, choice in sorted(self.completion.choices.items())
        ]
        return await self.end(finishing, self.completion.usage_chunk)


def _without_its_ending(chunk: Chunk) -> bytes:
    """The event with no finish reason and no usage. Most have neither, and go on as they were written."""
    finished, has_usage = (
        [each.sent for each in chunk.added if each.sent.get("finish_reason")],
        chunk.data.get("usage"),
    )
    if has_usage and not chunk.added:
        return b""
    if not finished and not has_usage:
        return _event(chunk.written.replace("\n", " ").encode())
    for sent in finished:
        sent["finish_reason"] = None
    return _event(encoded(chunk.data | {"usage": None} if has_usage else chunk.data))
