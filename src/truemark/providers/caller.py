"""The deadline, the retries and the decision to stop calling, for every kind of target and judge."""

import asyncio
import random
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Protocol

from truemark.providers.limiter import Limiter
from truemark.providers.refusals import Remedy, Setback
from truemark.providers.secrets import Redactor
from truemark.records import ANSWERED_BADLY, Attempt, Failure, Reply, Request

MOST_ATTEMPTS = 20
FAULT_WAITS = (0.15, 0.3, 0.6)
RATE_WAITS = (0.25, 0.5, 1, 2, 4, 8, 16, 32)  # Together they outlast a per-minute limit.
SETTLING_WAITS = (0.1, 0.4)
CROWDED_WAIT = 0.05
CASES_BEFORE_STOPPING = 5
CALLS_BEFORE_STOPPING = 20  # For a few cases with many repeats.


@dataclass(frozen=True, slots=True)
class Limits:
    timeout: float
    max_tokens: int
    concurrency: int


class Caller(Protocol):
    """A target or judge that is ready to be asked."""

    @property
    def name(self) -> str: ...

    @property
    def stopped(self) -> Failure | None:
        """Why it is no longer called, if so."""

    async def ask(self, request: Request) -> Reply | Failure: ...


class Target(Protocol):
    async def attempt(self, request: Request) -> Reply | Failure | Setback:
        """Try once. A `Failure` is final, while a `Setback` says what might help."""


class Streak:
    """The different cases that have failed with no answer to any call since they began.

    A few cases that are always refused do not add up to a streak while the others are being answered.
    """

    def __init__(self) -> None:
        self.answers = 0
        self._cases: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self._cases)

    @property
    def calls(self) -> int:
        return self._cases.total()

    def answered(self) -> None:
        self.answers += 1
        self._cases.clear()

    def failed(self, case: str, answers_at_start: int) -> None:
        if answers_at_start == self.answers:
            self._cases[case] += 1


@dataclass(slots=True)
class _Call:
    """`spent` is the time in attempts and in waits between them, and not in the queue for a slot."""

    request: Request
    timeout: float
    spent: float = 0.0
    faults: int = 0
    answers_at_start: int = 0
    attempts: list[Attempt] = field(default_factory=list)

    def can_wait(self, seconds: float) -> bool:
        return self.spent + seconds < self.timeout and len(self.attempts) < MOST_ATTEMPTS


class RetryingCaller:
    def __init__(
        self,
        name: str,
        target: Target,
        limiter: Limiter,
        redactor: Redactor,
        timeout: float,
        *,
        is_local: bool,
    ) -> None:
        self.name = name
        self.stopped: Failure | None = None
        self.timeout = timeout
        self._target = target
        self._limiter = limiter
        self._redactor = redactor
        self._is_local = is_local
        self._streak = Streak()
        self._lone_refusals = 0
        self._quiet_until = 0.0
        self._stopping = asyncio.Event()

    async def ask(self, request: Request, spent: float = 0.0) -> Reply | Failure:
        """`spent` is how much of the deadline an earlier step has used."""
        call = _Call(request, self.timeout, spent)
        while True:
            mark = await self._turn(again=bool(call.attempts))
            try:
                if self.stopped:
                    return replace(self.stopped, attempts=tuple(call.attempts), seconds=call.spent)
                result = await self._settled_attempt(call, mark)
                if not isinstance(result, Setback):
                    return self._finish(call, result)
                alone = self._limiter.was_alone(mark)
                if (wait := self._plan(call, result, alone=alone)) is None:
                    return self._give_up(call, result, alone=alone)
            finally:
                self._limiter.leave()
            call.spent += wait
            await self._sleep(wait)

    async def _turn(self, *, again: bool) -> int | None:
        """Take a slot, at a moment when the server has not asked for quiet."""
        while True:
            mark = await self._limiter.enter(again=again)
            quiet = self._quiet_until - monotonic()
            if quiet <= 0 or self.stopped:
                return mark
            self._limiter.leave()
            await self._sleep(quiet)

    async def _sleep(self, seconds: float) -> None:
        """Sleepers wake in random order, so that the same call is not always first to be refused."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds + random.uniform(0, CROWDED_WAIT))

    async def _settled_attempt(self, call: _Call, mark: int | None) -> Reply | Failure | Setback:
        """Quota that an ended call reserved can be slow to come back, so a lone refusal is confirmed."""
        result = await self._attempt(call)
        for wait in SETTLING_WAITS:
            if not isinstance(result, Setback) or result.remedy is not Remedy.FEWER_CALLS:
                break
            in_doubt = self._limiter.is_lowered and self._limiter.was_alone(mark) and not self._lone_refusals
            if not in_doubt or not call.can_wait(wait := max(wait, result.wait or 0)):
                break
            call.spent += wait
            await self._sleep(wait)
            result = await self._attempt(call)
        return result

    async def _attempt(self, call: _Call) -> Reply | Failure | Setback:
        if not call.attempts:
            call.answers_at_start = self._streak.answers
        began = monotonic()
        result: Reply | Failure | Setback
        try:
            # A Python function keeps its own deadline, so as not to pay for another that blocks.
            async with asyncio.timeout(None if self._is_local else call.timeout - call.spent):
                result = await self._target.attempt(call.request)
        except TimeoutError:
            result = Failure("timeout", f"No whole reply within {call.timeout:g} s.")
        except Exception as error:
            result = Failure("request", f"The call could not be made: {error}")
        seconds = monotonic() - began
        call.spent += seconds
        outcome = result.failure if isinstance(result, Setback) else result
        if isinstance(outcome, Failure):
            call.attempts.append(Attempt(seconds, outcome.kind, self._redactor.message(outcome.message)))
        else:
            call.attempts.append(Attempt(seconds))
        if isinstance(outcome, Reply) or outcome.kind in ANSWERED_BADLY:
            self._limiter.answered()
            self._streak.answered()
            self._lone_refusals = 0
        return result

    def _plan(self, call: _Call, setback: Setback, *, alone: bool) -> float | None:
        """How long to wait before trying again, or None to give up."""
        if self.stopped:
            return None
        wait = None
        if setback.remedy in (Remedy.SLOW_DOWN, Remedy.FEWER_CALLS):
            wait = self._make_room(setback, alone=alone)
        elif setback.remedy in (Remedy.RETRY, Remedy.RECONNECT) and call.faults < len(FAULT_WAITS):
            wait = max(FAULT_WAITS[call.faults], setback.wait or 0)
            call.faults += 1
        return wait if wait is not None and call.can_wait(wait) else None

    def _make_room(self, setback: Setback, *, alone: bool) -> float | None:
        wait = self._wait_when_alone(setback) if alone else max(CROWDED_WAIT, setback.wait or 0)
        self._limiter.refused()
        if wait is not None and (alone or setback.wait) and wait < self.timeout:
            self._quiet_until = max(self._quiet_until, monotonic() + wait)
        return wait

    def _wait_when_alone(self, setback: Setback) -> float | None:
        before, self._lone_refusals = self._lone_refusals, self._lone_refusals + 1
        if setback.remedy is Remedy.FEWER_CALLS or before >= len(RATE_WAITS):
            return None
        # The server's own figure is trusted, unless it keeps proving too short.
        return RATE_WAITS[before] if setback.wait is None else max(setback.wait, RATE_WAITS[before] / 8)

    def _give_up(self, call: _Call, setback: Setback, *, alone: bool) -> Reply | Failure:
        is_hopeless = setback.remedy in (Remedy.STOP, Remedy.RECONNECT)
        if is_hopeless or (alone and setback.remedy in (Remedy.SLOW_DOWN, Remedy.FEWER_CALLS)):
            self._streak.failed(call.request.case.id, call.answers_at_start)
        is_long = len(self._streak) >= CASES_BEFORE_STOPPING or self._streak.calls >= CALLS_BEFORE_STOPPING
        if is_long and not self.stopped:
            self.stopped = Failure(setback.failure.kind, call.attempts[-1].message)
            self._stopping.set()
            self._limiter.restore()
        return self._finish(call, setback.failure)

    def _finish(self, call: _Call, outcome: Reply | Failure) -> Reply | Failure:
        clean, attempts = self._redactor.text, tuple(call.attempts)
        text, model = clean(outcome.text), outcome.model and clean(outcome.model)
        transcript = outcome.transcript and clean(outcome.transcript)
        if isinstance(outcome, Failure):
            message = attempts[-1].message
            return Failure(
                outcome.kind, message, text, model, outcome.usage, attempts, call.spent, transcript
            )
        raw = outcome.raw and clean(outcome.raw)
        return Reply(text, model, outcome.usage, attempts, call.spent, outcome.stop, raw, transcript)
