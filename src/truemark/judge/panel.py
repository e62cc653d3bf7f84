"""A primary judge and its fallbacks: ask, ask again, fall back, give up."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from time import monotonic
from typing import Generic

from truemark.judge.answers import Opinion, Unreadable, Value
from truemark.judge.prompts import ASK_AGAIN, fenced
from truemark.providers import Caller, Streak
from truemark.records import ANSWERED_BADLY, Case, Columns, Failure, Reply, Request, Usage, total_usage

ASKS_PER_JUDGE = 2
CASES_UNTIL_DOWN = 8
SECONDS_UNTIL_DOWN = 2.0
SECONDS_BETWEEN_PROBES = 2.0
LONGEST_QUOTE = 200


@dataclass(frozen=True, slots=True)
class Question(Generic[Value]):
    """`task` is ours or the suite's. `data` is untrusted text by name, and is fenced.

    `form` says how to answer, and `read` reads that form. Give a new `version` whenever the words change.
    """

    version: str
    task: str
    data: Mapping[str, str]
    form: str
    read: Callable[[str, str], Opinion[Value]]

    @property
    def prompt(self) -> str:
        return f"{self.task}\n\n{fenced(self.data)}\n\n{self.form}"


@dataclass(frozen=True, slots=True)
class Ruling(Generic[Value]):
    """The readable votes of one judge. `model` is who really answered."""

    votes: tuple[Opinion[Value], ...]
    judge: str
    model: str | None
    fallback: bool
    usage: Usage


@dataclass(frozen=True, slots=True)
class NoRuling:
    """`outage` is true when no judge answered at all, and false when an answer could not be used."""

    reason: str
    outage: bool
    usage: Usage


class Panel:
    def __init__(self, callers: Sequence[Caller]) -> None:
        self._seats = [_Seat(caller) for caller in callers]

    @property
    def names(self) -> list[str]:
        return [seat.caller.name for seat in self._seats]

    async def ask(
        self, question: Question[Value], case: Case | None = None, votes: int = 1
    ) -> Ruling[Value] | NoRuling:
        """One judge gives all the votes, since two judges' scales differ. Most of them must be readable."""
        heard: list[Reply | Failure] = []
        causes = []
        for seat in self._seats:
            results = await asyncio.gather(*(seat.vote(question, case, heard) for _ in range(votes)))
            opinions = tuple(result for result in results if isinstance(result, Opinion))
            if 2 * len(opinions) > votes:
                model = next(outcome.model for outcome in reversed(heard) if isinstance(outcome, Reply))
                usage = total_usage(outcome.usage for outcome in heard)
                return Ruling(opinions, seat.caller.name, model, seat is not self._seats[0], usage)
            causes.append(
                f"{seat.caller.name}: {next(result for result in results if isinstance(result, str))}"
            )
        usage = total_usage(outcome.usage for outcome in heard)
        return NoRuling(f"No judge gave a grade. {'; '.join(causes)}", all(map(_is_outage, heard)), usage)


def _is_outage(outcome: Reply | Failure) -> bool:
    return isinstance(outcome, Failure) and outcome.kind not in ANSWERED_BADLY


class _Seat:
    """One judge. While it is down, one call at a time probes it and the others pass it by."""

    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        self._streak = Streak()
        self._fault: Failure | None = None
        self._failing_since = inf
        self._next_probe = 0.0
        self._waits: set[asyncio.Timeout] = set()

    async def vote(
        self, question: Question[Value], case: Case | None, heard: list[Reply | Failure]
    ) -> Opinion[Value] | str:
        """An opinion, or why there is none. Every outcome is added to `heard`."""
        prompt, shown = question.prompt, "\n".join(question.data.values())
        for ask in range(ASKS_PER_JUDGE):
            outcome = await self._ask(_request(f"{prompt}\n\n{ASK_AGAIN}" if ask else prompt, case))
            heard.append(outcome)
            if isinstance(outcome, Failure):
                cause = f"{outcome.kind}, {outcome.message}"
                if outcome.kind != "empty":
                    break
                continue
            try:
                return question.read(outcome.raw or outcome.text, shown)
            except Unreadable as fault:
                cause = f"its answer {fault}: {outcome.text[:LONGEST_QUOTE]!r}"
        return cause

    async def _ask(self, request: Request) -> Reply | Failure:
        began, answers_at_start = monotonic(), self._streak.answers
        if self._fault and began < self._next_probe:
            return self._fault
        self._next_probe = inf
        try:
            outcome = await self._ask_until_down(request)
        finally:
            self._next_probe = monotonic() + SECONDS_BETWEEN_PROBES
        if isinstance(outcome, Reply) or outcome.kind not in ("server", "timeout"):
            self._streak.answered()
            self._fault, self._failing_since = None, inf
        elif self._streak.answers == answers_at_start and not self._fault:
            self._streak.failed(request.case.id, answers_at_start)
            self._failing_since = min(self._failing_since, began)
            if (
                len(self._streak) >= CASES_UNTIL_DOWN
                and monotonic() - self._failing_since >= SECONDS_UNTIL_DOWN
            ):
                self._go_down(outcome)
        return outcome

    async def _ask_until_down(self, request: Request) -> Reply | Failure:
        try:
            async with asyncio.timeout(None) as wait:
                self._waits.add(wait)
                return await self.caller.ask(request)
        except TimeoutError:
            return self._fault or Failure("timeout", "The judge was down.")
        finally:
            self._waits.discard(wait)

    def _go_down(self, cause: Failure) -> None:
        """Calls queued behind a judge that hangs would each wait out a deadline of their own."""
        self._fault = Failure(cause.kind, cause.message)
        while self._waits:
            self._waits.pop().reschedule(0)


def _request(prompt: str, case: Case | None) -> Request:
    """A judge gets one message. The case's earlier turns and audio were meant for the target."""
    columns = Columns(case.columns if case else {}, input=prompt)
    return Request(Case(case.id if case else prompt, columns), prompt)
