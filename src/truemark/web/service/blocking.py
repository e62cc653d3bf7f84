"""The mode `block`: the caller gets only text that the gate has cleared.

What is served is built from fields that are known. Others, such as reasoning, may hold the withheld text.
"""

import asyncio
import time
from collections import defaultdict
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import aiohttp
from aiohttp import web

from truemark.errors import TruemarkError
from truemark.gate import Verdict
from truemark.gate.analysis import MAX_RESPONSE_CHARACTERS
from truemark.gate.guard import Guard, Outcome, call_awaiting, outcome_of
from truemark.gate.sentences import Splitter
from truemark.inputs.fields import dig, json_in, list_at, text_at
from truemark.web.service.completions import CALLS, Choice, clear, forget, part_of, wants_json
from truemark.web.service.exchange import ENVELOPE, Exchange, count_unjudged, encoded
from truemark.web.service.prompts import FIELD

# A verdict's reason and claims quote the answer.
_WITHOUT_TEXT = tuple(name for name in Verdict.__slots__ if name not in ("reason", "claims"))
_OF_A_SERVED_TEXT = ("annotations",)
_ANEW = "Write the whole answer anew, in the language of the question, and do not mention this message."


class _Settled(Exception):
    """The attempt is the last, whatever the guard would say."""


@dataclass
class _Held:
    """What is known of one choice, and kept from the caller. `verdict` is text if the gate gave none."""

    verdict: Verdict | str | None = None
    cleared: str = ""
    has_shown_text: bool = False
    others: list[dict[str, Any]] = field(default_factory=list)
    logprobs: list[Any] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    length: int = 0
    has_a_sentence: bool = False
    splitter: Splitter = field(default_factory=Splitter)
    key: str = field(default_factory=lambda: uuid4().hex)
    job: Future[Any] | None = None

    @property
    def passes(self) -> bool:
        return self.verdict is None or self.outcome != "fallback"

    @property
    def outcome(self) -> Outcome:
        return outcome_of(self.verdict) if isinstance(self.verdict, Verdict) else "fallback"


class Blocked(Exchange):
    def __init__(self, *exchange: Any, attempts: int, fallback: str) -> None:
        super().__init__(*exchange)
        self._most_attempts, self._fallback = attempts, fallback
        self._is_json = wants_json(self.data)
        self._held = defaultdict[int, _Held](_Held)
        self._usage: dict[str, Any] = {}
        self._attempts = self._opened = 0

    async def answer(self) -> web.StreamResponse:
        if "audio" in list_at(self.data, "modalities"):
            raise web.HTTPBadRequest(text="The gate cannot judge speech, so it blocks it. Ask for text.")
        guard = Guard(
            call_awaiting, lambda **_: self._first_verdict(), self._attempt, "", attempts=self._most_attempts
        )
        with suppress(_Settled):
            await guard.run()
        if self.is_stream:
            return await (self._finish_stream() if self.completion.is_finished else self.fail())
        return self._finish_whole()

    def _first_verdict(self) -> Verdict:
        """Only an answer that stands alone, and of which nothing has gone out, can be asked for again."""
        choices = list(self.completion.choices.values())
        verdict = self._held[choices[0].index].verdict if len(choices) == 1 else None
        if not isinstance(verdict, Verdict) or self._opened or choices[0].calls_tools:
            raise _Settled
        return verdict

    async def _attempt(self, _query: str, _context: object, feedback: str) -> str:
        body = self._asking_again(feedback) if feedback else self.sent
        self._held.clear()
        self._attempts += 1
        try:
            async with self.asking(body) as reply:
                await (self._read_stream(reply) if self.is_stream else self._read_whole(reply))
            self._usage = _summed(self._usage, self.completion.usage_chunk.get("usage", {}))
            if not self.completion.is_finished:
                raise _Settled
            await self._judge_the_rest()
        finally:
            for held in self._held.values():
                if held.job:
                    self.judging.after(held.job, forget, held.key)
        return ""

    def _asking_again(self, feedback: str) -> bytes:
        request = json_in(self.sent)
        [choice] = self.completion.choices.values()
        request["messages"] += [
            {"role": "assistant", "content": choice.text.strip() or "(no answer)"},
            {"role": "user", "content": f"{feedback} {_ANEW}"},
        ]
        return encoded(request)

    async def _read_whole(self, reply: aiohttp.ClientResponse) -> None:
        for choice, sent, _ in self.completion.add(json_in(await self.read(reply)), is_whole=True):
            self._held[choice.index] = _Held(others=[sent])

    async def _read_stream(self, reply: aiohttp.ClientResponse) -> None:
        # After a sentence fails, the rest matters only for calls, other choices or the usage.
        needs_the_rest = (
            any(self.data.get(key) for key in ("tools", "functions"))
            or self.data.get("n") not in (None, 1)
            or dig(self.data, "stream_options", "include_usage")
        )
        async for chunks in self.batches(reply):
            for chunk in chunks:
                for added in chunk.added:
                    await self._take(*added)
            for index, held in self._held.items():
                if held.has_a_sentence and not held.verdict and not self.completion.error:
                    await self._clear(held, is_last=False)
                    await self._show(index, held)
            if not needs_the_rest and not all(held.passes for held in self._held.values()):
                self.completion.is_done = True
                return

    async def _take(self, choice: Choice, sent: dict[str, Any], text: str) -> None:
        held = self._held[choice.index]
        delta = part_of(sent, is_whole=False)
        if text and not held.verdict and not self._is_json:
            held.unread.append(text)
            held.length += len(text)
            # The gate refuses a longer text at once, while splitting it would hold up every other stream.
            held.has_a_sentence |= held.length > MAX_RESPONSE_CHARACTERS or bool(held.splitter.add(text))
        held.logprobs += list_at(sent, "logprobs", "content")
        passing = {key: delta[key] for key in (*CALLS, "refusal") if delta.get(key)}
        if others := {k: v for k, v in delta.items() if v and k not in ("role", "content", *passing)}:
            held.others.append(others)
        if passing:
            if choice.calls_tools and not choice.needs_verdict:
                await self._send_others(choice, held)
            await self._send_delta(choice.index, passing)

    async def _clear(self, held: _Held, *, is_last: bool) -> None:
        started, text = time.perf_counter(), "".join(held.unread)
        start = None if held.job else (self.body, text_at(self.completion.last, "id"))
        held.unread, held.has_a_sentence = [], False
        held.job = self.judging.submit(clear, held.key, start, text, is_last)
        try:
            held.cleared, judged = await asyncio.wrap_future(held.job)
        except TruemarkError as error:
            held.verdict = count_unjudged(self.judging, error)
            return
        if judged:
            held.verdict = judged.verdict
            self.judging.report([judged], len(self.body), time.perf_counter() - started)

    async def _judge_the_rest(self) -> None:
        unread = []
        for choice in self.completion.answers:
            held = self._held[choice.index]
            if not held.job:
                unread.append(choice)
            elif not held.verdict:
                await self._clear(held, is_last=True)
        for choice, verdict in zip(unread, await self.verdicts(unread), strict=True):
            held = self._held[choice.index]
            held.verdict = verdict
            held.cleared = choice.text if held.passes else ""

    async def _show(self, index: int, held: _Held) -> None:
        # Sentences that came with a failing one stay unsent, so that the answer can still be asked for again.
        if held.cleared and (held.passes or held.has_shown_text):
            await self._send_delta(index, {"content": held.cleared})
            held.has_shown_text = True
        held.cleared = ""

    async def _send_delta(self, index: int, delta: dict[str, Any]) -> None:
        """Clients need each choice to begin with its role, and to begin in order."""
        while self._opened <= index:
            await self.send(self.chunk(self._opened, {"role": "assistant"}))
            self._opened += 1
        if delta:
            await self.send(self.chunk(index, delta))

    async def _send_others(self, choice: Choice, held: _Held) -> None:
        for delta in held.others:
            await self._send_delta(choice.index, _shown_of(delta, choice))
        held.others = []

    async def _finish_stream(self) -> web.StreamResponse:
        finishing = []
        for index, choice in sorted(self.completion.choices.items()):
            held = self._held[index]
            await self._show(index, held)
            if held.passes:
                await self._send_others(choice, held)
            await self._send_delta(index, {} if held.passes else self._in_its_place(choice))
            logprobs = {"content": held.logprobs} if held.passes and held.logprobs else None
            finish = _finish_of(choice, held)
            finishing.append(self.chunk(index, self._note(choice), finish_reason=finish, logprobs=logprobs))
        usage_chunk = {k: v for k, v in self.completion.usage_chunk.items() if k in (*ENVELOPE, "choices")}
        return await self.end(finishing, usage_chunk and usage_chunk | {"usage": self._usage})

    def _finish_whole(self) -> web.StreamResponse:
        completion = self.completion
        if completion.error:
            return self.whole(encoded({"error": completion.error}))
        if not completion.choices:
            self.judging.metrics.count("cause", "unreadable")
            raise web.HTTPBadGateway(text="The upstream's answer is no chat completion, so it is withheld.")
        passes = all(held.passes for held in self._held.values())
        kept = {key: value for key, value in completion.last.items() if passes or key in ENVELOPE}
        choices = [self._served(choice) for choice in completion.choices.values()]
        return self.whole(
            encoded(kept | {"choices": choices} | ({"usage": self._usage} if self._usage else {}))
        )

    def _served(self, choice: Choice) -> dict[str, Any]:
        held = self._held[choice.index]
        [sent] = held.others
        given = part_of(sent, is_whole=True)
        message = {"role": "assistant", "content": None}
        message |= {key: given[key] for key in (*CALLS, "refusal") if key in given}
        if held.passes:
            message |= _shown_of(given, choice) | {"content": choice.text if held.verdict else None}
        else:
            message |= self._in_its_place(choice)
        kept = {key: value for key, value in sent.items() if held.passes and key not in ("delta", "text")}
        ours = {"message": message | self._note(choice), "finish_reason": _finish_of(choice, held)}
        return {"index": choice.index, "logprobs": None} | kept | ours

    def _in_its_place(self, choice: Choice) -> dict[str, Any]:
        """A program that asked for JSON expects any other words as a refusal."""
        return {} if choice.calls_tools else {"refusal" if self._is_json else "content": self._fallback}

    def _note(self, choice: Choice) -> dict[str, Any]:
        held = self._held[choice.index]
        if not (verdict := held.verdict):
            return {}
        if isinstance(verdict, str):
            note = {"error": verdict}
        else:
            note = {key: getattr(verdict, key) for key in _WITHOUT_TEXT}
        outcome = "dropped" if choice.calls_tools and not held.passes else held.outcome
        self.judging.metrics.count("outcome", outcome)
        return {FIELD: {"outcome": outcome, "attempts": self._attempts, **note}}


def _shown_of(part: dict[str, Any], choice: Choice) -> dict[str, Any]:
    """A turn that calls tools keeps its reasoning, which providers want back with the results."""
    return {key: value for key, value in part.items() if choice.calls_tools or key in _OF_A_SERVED_TEXT}


def _finish_of(choice: Choice, held: _Held) -> str:
    """Not `content_filter` for the fallback, on which clients raise."""
    usual = "tool_calls" if choice.calls_tools else "stop"
    return choice.finish or usual if held.passes or choice.calls_tools else usual


def _summed(earlier: Any, later: Any) -> Any:
    """The usage of two calls."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {key: _summed(earlier.get(key), value) for key, value in later.items()}
    return earlier + later if {type(earlier), type(later)} <= {int, float} else later
