"""Carry out the gate's actions around the caller's own functions, until an answer may be served."""

import re
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from inspect import signature
from typing import Any, Literal, NamedTuple

from truemark.errors import InputError
from truemark.gate.claims import BLAMED_BELOW
from truemark.gate.context import Context
from truemark.gate.evidence import Index, search_words
from truemark.gate.history import History
from truemark.gate.second_opinion import Exchange
from truemark.gate.sentences import blocks
from truemark.gate.verdict import Verdict, quoted

FALLBACK = "Sorry, I cannot give a reliable answer to that."
DOUBTFUL_SUPPORT = 0.5
MIN_TRIMMED_RELEVANCE = 0.5  # stricter than the default policy, since the part that answered may be gone

Generate = Callable[[str, Any, str], Awaitable[str | None] | str | None]
"""`generate(query, context, feedback)`. The feedback is text for the prompt, and is empty the first time."""
Retrieve = Callable[[str, Any], Any]
"""`retrieve(query, context)` gives the context to use in place of this one."""
HandOver = Callable[[str, Any, str, Verdict], Any]
"""`hand_over(query, context, response, verdict)`. One with a parameter `history` gets that too."""
Outcome = Literal["served", "abstained", "fallback"]
Call = Callable[..., Awaitable[Any]]

_ADVICE = {
    "regenerate_grounded": "Answer again, and state only what the context says.",
    "retry_specific": "Answer again with concrete facts from the context.",
    "retry_on_topic": "Answer the question that was asked.",
    "retrieve_more": "Answer again from the new context.",
}


class GuardOptions(Exchange, total=False):
    """The keyword arguments of `Gate.guard`. `Guard` has their defaults."""

    context: object
    retrieve: Retrieve | None
    hand_over: HandOver | None
    attempts: int
    fallback: str
    serve_review: bool
    drop_unsupported: bool


class Judged(NamedTuple):
    """A verdict with all that a person, or the gate, needs to judge the response again."""

    query: str | None
    context: object
    response: str | None
    verdict: Verdict
    history: History


@dataclass(frozen=True, slots=True)
class Guarded:
    """`text` is what to show the user. `trail[n]` is the verdict on `responses[n]`.

    `dropped` are the sentences that were taken out of the last answer to make `text`.
    """

    text: str
    outcome: Outcome
    trail: tuple[Verdict, ...]
    responses: tuple[str, ...]
    handed_over: bool = False
    dropped: tuple[str, ...] = ()


@dataclass
class Guard:
    """The guarding of one query. It waits only through `call`, so it serves sync and async callers alike."""

    call: Call
    check: Callable[..., Verdict | Awaitable[Verdict]]
    generate: Generate
    query: str
    context: object = None
    retrieve: Retrieve | None = None
    hand_over: HandOver | None = None
    attempts: int = 3
    fallback: str = FALLBACK
    serve_review: bool = False
    drop_unsupported: bool = False
    history: History = None
    id: Any = None
    metadata: Mapping[str, Any] | None = None
    _tried: list[tuple[str, Verdict]] = field(default_factory=list, init=False)

    async def run(self) -> Guarded:
        if self.attempts < 1:
            raise InputError(f"A guard needs at least one attempt, not {self.attempts}.")
        if isinstance(self.history, Iterator):  # each attempt reads it
            self.history = list(self.history)
        if self.context is None:
            await self._found_more()
        response, verdict = await self._attempt("")
        while not self._may_serve(verdict):
            if self.drop_unsupported and (served := await self._serve_the_rest(response, verdict)):
                return served
            if len(self._tried) >= self.attempts or not await self._can_try_again(verdict):
                return await self._give_up(response, verdict)
            response, verdict = await self._attempt(_feedback(verdict))
        return self._result(response, "served")

    async def _attempt(self, feedback: str) -> tuple[str, Verdict]:
        response = await self.call(self.generate, self.query, self.context, feedback)
        self._tried.append((response or "", await self._check(response)))
        return self._tried[-1]

    async def _check(self, response: str | None) -> Verdict:
        exchange = {"history": self.history, "id": self.id, "metadata": self.metadata}
        verdict: Verdict = await self.call(
            self.check, query=self.query, context=self.context, response=response, **exchange
        )
        return verdict

    async def _serve_the_rest(self, response: str, verdict: Verdict) -> Guarded | None:
        text, dropped = _trimmed(self.query or "", response, verdict)
        if not dropped:
            return None
        again = await self._check(text)
        is_relevant = again.scores.get("relevance", 1) >= MIN_TRIMMED_RELEVANCE
        if again.decision != "ACCEPT" or not again.claims or not is_relevant:
            return None
        self._tried.append((text, again))
        return replace(self._result(text, "served"), dropped=dropped)

    def _may_serve(self, verdict: Verdict) -> bool:
        is_doubted_answer = verdict.decision == "REVIEW" and verdict.failure_type != "abstained"
        return verdict.decision == "ACCEPT" or (self.serve_review and is_doubted_answer)

    async def _can_try_again(self, verdict: Verdict) -> bool:
        if verdict.next_action == "retrieve_more":
            return await self._found_more()
        return verdict.next_action in _ADVICE

    async def _found_more(self) -> bool:
        found = await self.call(self.retrieve, self.query, self.context) if self.retrieve else None
        self.context = found or self.context
        return bool(found)

    async def _give_up(self, response: str, verdict: Verdict) -> Guarded:
        """An honest "I don't know" beats the fallback, and needs no person."""
        handed_over = self.hand_over is not None and verdict.failure_type != "abstained"
        if self.hand_over is not None and handed_over:
            more = {"history": self.history} if _takes_history(self.hand_over) else {}
            await self.call(self.hand_over, self.query, self.context, response, verdict, **more)
        if declined := [text for text, each in self._tried if each.failure_type == "abstained"]:
            return self._result(declined[-1], "abstained", handed_over)
        return self._result(self.fallback, "fallback", handed_over)

    def _result(self, text: str, outcome: Outcome, handed_over: bool = False) -> Guarded:
        responses, trail = zip(*self._tried, strict=True)
        return Guarded(text, outcome, trail, responses, handed_over)


def outcome_of(verdict: Verdict) -> Outcome:
    """What the user gets if this verdict is the last. An honest "I don't know" is shown as it is."""
    if verdict.decision == "ACCEPT":
        return "served"
    return "abstained" if verdict.failure_type == "abstained" else "fallback"


def _takes_history(hand_over: HandOver) -> bool:
    with suppress(ValueError):  # a built-in such as `print` has no signature
        return "history" in signature(hand_over).parameters
    return False


def _feedback(verdict: Verdict) -> str:
    doubted = [claim for claim in verdict.claims if claim.support < DOUBTFUL_SUPPORT]
    lines = [f"Your last answer was not used. {verdict.reason}"]
    lines += [f"Not supported: {quoted(claim.text)}" for claim in doubted]
    return "\n".join([*lines, _ADVICE[verdict.next_action]])


def _trimmed(query: str, response: str, verdict: Verdict) -> tuple[str, tuple[str, ...]]:
    """The response without its failing sentences, and those. None go if one seems to be the answer itself."""
    failing = {claim.start for claim in verdict.claims if claim.support < BLAMED_BELOW or claim.unsupported}
    if not failing or len(failing) == len(verdict.claims):
        return response, ()
    kept, dropped, at, gap, skipped = "", [], 0, "", 0
    for block in blocks(response):
        # Of the gaps around a dropped sentence, the wider one stays.
        gap = max(gap, response[at : block.start], key=lambda text: (text.count("\n"), len(text)))
        at, text = block.end, response[block.start : block.end]
        item = re.match(rf"{block.numbered}(?=[.)]\s)", text)
        skipped = 0 if item and block.numbered <= 1 else skipped  # of the list's items so far
        if failing.isdisjoint(start for start, _ in block.pieces):
            renumbered = f"{block.numbered - skipped}{text[item.end() :]}" if item else text
            kept, gap = kept + gap + renumbered, ""
        else:
            dropped.append(text)
            skipped += bool(item)
    topic = Index(Context(None), query, response).topic
    left, lost = (topic.intersection(search_words(text)) for text in (kept, " ".join(dropped)))
    # An answer tends to come first, so the first claim goes only if the rest has more of the query's words.
    still_answers = left > lost if topic and verdict.claims[0].start in failing else left >= lost
    return (kept.lstrip(), tuple(dropped)) if still_answers else (response, ())


async def call_awaiting(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    result = function(*arguments, **keywords)
    return await result if isinstance(result, Awaitable) else result


async def call_blocking(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Never suspends, so the caller's functions run on the caller's thread with no event loop around them."""
    result = function(*arguments, **keywords)
    if isinstance(result, Coroutine):
        result.close()
        raise InputError("An async function was given to `guard`. Use `await gate.guard_async(...)`.")
    return result


def finish(guarding: Coroutine[Any, Any, Guarded]) -> Guarded:
    """The result of a guard that waits through `call_blocking`."""
    try:
        while True:
            guarding.send(None)
    except StopIteration as end:
        guarded: Guarded = end.value
        return guarded
