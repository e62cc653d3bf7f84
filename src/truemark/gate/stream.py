"""Let an answer through while it is being written, a sentence at a time.

`Clearance` is the blocking core, which reads no source and starts no thread. `Stream` feeds it from an
iterable, and keeps it off the event loop.
"""

from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Awaitable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from io import StringIO
from typing import TYPE_CHECKING, Any, Self, Unpack

from truemark.errors import InputError
from truemark.gate.analysis import MAX_RESPONSE_CHARACTERS, Analysis, Grounds
from truemark.gate.guard import FALLBACK, Outcome, outcome_of
from truemark.gate.second_opinion import NEVER_DRAWN, Assessment, Exchange
from truemark.gate.sentences import Finished, Splitter, fits
from truemark.gate.telemetry import emit
from truemark.gate.verdict import Measurements, Verdict
from truemark.text.sentences import Span

if TYPE_CHECKING:
    from truemark.gate.gate import Gate

MAX_HELD_SENTENCES = 3  # "Yes." may be in doubt until the sentences after it give the reason
MAX_REREADINGS = 8  # of the whole answer so far; past that, the rest waits for the end
_OF_THE_WHOLE_ANSWER = ("relevance", "context_quality")

Tokens = AsyncIterable[str | None] | Iterable[str | None]


class Clearance:
    """Takes an answer in chunks, and gives back the text that may be shown.

    Call `feed` with each chunk until `verdict` is set, and `finish` at the answer's end. If `outcome` is then
    `fallback`, show the fallback text. Calls may come from any thread, one at a time.
    """

    def __init__(
        self, gate: "Gate", *, query: str | None = None, context: object = None, **exchange: Unpack[Exchange]
    ) -> None:
        self.verdict: Verdict | None = None
        self.outcome: Outcome | None = None
        self._gate, self._query, self._context, self._exchange = gate, query, context, exchange
        self._text, self._splitter, self._finished = StringIO(), Splitter(), deque[Finished]()
        self._length = self._shown = self._cleared = 0
        # Only the last window is read again. `_earlier` is the attribution of all that came before it.
        self._window: list[Span] = []
        self._earlier = self._attribution = 1.0
        self._held = self._rereadings = self._outputs_kept = 0
        self._waits_for_the_end = False

    @property
    def response(self) -> str:
        """All that the model has said, shown or not."""
        return self._text.getvalue()

    def feed(self, chunk: str | None) -> str:
        """The text that this chunk lets through, which is often none."""
        return self.clear() if self.take(chunk) else ""

    def take(self, chunk: str | None) -> bool:
        """The quick half of `feed`: whether there is now a sentence for `clear`, the slow half, to read."""
        if not isinstance(chunk, str | None):
            raise InputError(f"A stream's tokens must be text, not {type(chunk).__name__}. Yield their text.")
        if chunk and not self.verdict:
            if self._length + len(chunk) > MAX_RESPONSE_CHARACTERS:
                raise InputError(f"The response is over {MAX_RESPONSE_CHARACTERS:,} characters.")
            self._text.seek(self._length)
            self._length += self._text.write(chunk)
            self._finished += () if self._waits_for_the_end else self._splitter.add(chunk)
        return bool(self._finished)

    def clear(self) -> str:
        while self._finished:
            block = self._finished.popleft()
            for sentence in block.pieces:
                self._read(sentence)
            if not (self._held or self.verdict or self._waits_for_the_end):
                self._cleared = block.next_start
        start, self._shown = self._shown, self._cleared
        return self._between(start, self._cleared)

    def finish(self) -> str:
        """The rest that may be shown. The verdict is that of `Gate.check` on the whole answer."""
        self._finished += self._splitter.add("", is_last=True)
        cleared = self.clear()
        if not self.verdict:
            [assessment] = self._gate.ask_opinions([self._assess(self.response)])
            self._end(assessment)
            self._cleared = self._cleared if self.outcome == "fallback" else self._length
        return cleared + self.clear()

    @cached_property
    def _grounds(self) -> Grounds:
        return Grounds(self._query, self._context, self._exchange.get("history"), self._gate.nli)

    def _between(self, start: int, end: int) -> str:
        self._text.seek(start)
        return self._text.read(end - start)

    def _assess(self, text: str, sentences: list[Span] | None = None) -> Assessment:
        analysis = Analysis(self._grounds, text, sentences=sentences)
        return self._gate.decide(analysis, self._exchange.get("id"), self._exchange.get("metadata"))

    def _read(self, sentence: Span) -> None:
        if self._held and not fits(self._window, sentence):
            self._reread()
        if self.verdict or self._waits_for_the_end:
            return
        if not fits(self._window, sentence):
            self._start_a_window()
        self._window.append(sentence)
        self._held += 1
        while len(self._grounds.outputs) > self._outputs_kept:  # those of this window, when it was shorter
            self._grounds.outputs.popitem()
        first = self._window[0][0]
        spans = [(start - first, end - first) for start, end in self._window]
        assessment = self._assess(self._between(first, sentence[1]), spans)
        measured = assessment.measured
        self._attribution = self._earlier * measured.scores.get("attribution", 0)
        verdict = self._so_far(measured)
        if verdict.decision == "ACCEPT":
            self._held = 0
            accepted = replace(assessment, verdict=verdict, draw=NEVER_DRAWN)
            self._waits_for_the_end = any(each.wants(accepted) for each in self._gate.second_opinions)
        elif self._held >= MAX_HELD_SENTENCES or measured.failures or "wrong_value" in measured.flags:
            self._reread()

    def _so_far(self, measured: Measurements) -> Verdict:
        """The policy's word on an answer that may yet come to the point."""
        scores = {name: score for name, score in measured.scores.items() if name not in _OF_THE_WHOLE_ANSWER}
        scores["attribution"] = self._attribution
        return self._gate.policy.decide(
            replace(measured, scores=scores, flags=measured.flags - {"abstained"})
        )

    def _start_a_window(self) -> None:
        self._window, self._earlier, self._outputs_kept = [], self._attribution, len(self._grounds.outputs)

    def _reread(self) -> None:
        """Before giving up, judge all the text so far: earlier numbers, or a judge, may clear the doubt."""
        self._rereadings += 1
        if self._rereadings > MAX_REREADINGS:
            self._waits_for_the_end = True
            return
        whole = replace(self._assess(self._between(0, self._window[-1][1])), draw=NEVER_DRAWN)
        [assessment] = self._gate.ask_opinions([whole])
        self._attribution = assessment.measured.scores.get("attribution", 0)
        if "ACCEPT" in (assessment.verdict.decision, self._so_far(assessment.measured).decision):
            self._held = 0
            self._start_a_window()
        elif assessment.verdict.failure_type == "abstained":
            self._waits_for_the_end = True
        else:
            self._end(assessment)

    def _end(self, assessment: Assessment) -> None:
        self.verdict, self.outcome = assessment.verdict, outcome_of(assessment.verdict)
        emit(assessment)


class Stream:
    """The text to show, for `async for`, or for a plain `for` over plain tokens.

    Once it is used up, `verdict` and `outcome` say how it ended, and `response` is all that was read.
    """

    def __init__(self, clearance: Clearance, tokens: Tokens, fallback: str = FALLBACK) -> None:
        if not isinstance(tokens, AsyncIterable | Iterable):
            raise InputError(f"A stream's tokens must be an iterable of text, not {type(tokens).__name__}.")
        self._clearance, self._tokens, self._fallback = clearance, tokens, fallback
        self._texts = self._awaited_texts()

    @property
    def verdict(self) -> Verdict | None:
        return self._clearance.verdict

    @property
    def outcome(self) -> Outcome | None:
        return self._clearance.outcome

    @property
    def response(self) -> str:
        return self._clearance.response

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        return await anext(self._texts)

    async def aclose(self) -> None:
        """Stop early, and close the tokens' source."""
        await self._texts.aclose()
        await _close(self._tokens)

    def __iter__(self) -> Iterator[str]:
        if not isinstance(self._tokens, Iterable):
            raise InputError("These tokens come asynchronously. Use `async for`.")
        try:
            for token in self._tokens:
                if text := self._clearance.feed(token):
                    yield text
                if self.verdict:
                    break
        finally:
            getattr(self._tokens, "close", bool)()
        yield from self._ending()

    async def _awaited_texts(self) -> AsyncGenerator[str, None]:
        from asyncio import to_thread  # slow to import, and a caller of `check` has no use for it

        source = aiter(self._tokens) if isinstance(self._tokens, AsyncIterable) else _awaited(self._tokens)
        try:
            async for token in source:
                if self._clearance.take(token) and (text := await to_thread(self._clearance.clear)):
                    yield text
                if self.verdict:
                    break
        finally:
            await _close(source)
            if source is not self._tokens:
                await _close(self._tokens)
        for text in await to_thread(self._ending):
            yield text

    def _ending(self) -> list[str]:
        texts = [self._clearance.finish(), self._fallback if self.outcome == "fallback" else ""]
        return [text for text in texts if text]


async def _awaited(tokens: Iterable[str | None]) -> AsyncIterator[str | None]:
    """A plain iterator may wait on a network, so it is read on a thread."""
    from asyncio import to_thread

    remaining, is_at_hand = iter(tokens), isinstance(tokens, str | list | tuple)
    end: Any = object()
    while (token := next(remaining, end) if is_at_hand else await to_thread(next, remaining, end)) is not end:
        yield token


async def _close(source: object) -> None:
    if close := getattr(source, "aclose", None) or getattr(source, "close", None):
        # After a cancellation, a plain generator may still be running on its thread.
        with suppress(ValueError):
            if isinstance(closing := close(), Awaitable):
                await closing
