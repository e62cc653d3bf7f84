"""How many calls may be in flight to one endpoint with one key."""

import asyncio
from collections import deque

SLOWEST_RECOVERY = 64


class Limiter:
    """A first-come, first-served limit that falls to what the server has room for, and climbs back.

    It climbs by one after a number of answers. That number doubles each time a climb is refused, and halves
    each time one is not, so a fixed limit is seldom probed and a passing squeeze is soon forgotten.
    """

    def __init__(self, ceiling: int) -> None:
        self._ceiling = ceiling
        self._in_flight = 0
        self._entered = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self.restore()

    def restore(self) -> None:
        """Forget the refusals so far: they were one target's own trouble, and no lack of room."""
        self.limit = self._ceiling
        self._answers = 0
        self._answers_per_climb = 2
        self._has_climbed = True

    @property
    def is_lowered(self) -> bool:
        return self.limit < self._ceiling

    async def enter(self, *, again: bool = False) -> int | None:
        """Wait for a slot, first in line if the call has had one before. Returns a mark for `was_alone`."""
        if self._in_flight < self.limit and not self._waiting:
            self._in_flight += 1
        else:
            await self._queue(again)
        self._entered += 1
        return self._entered if self._in_flight == 1 else None

    async def _queue(self, again: bool) -> None:
        turn = asyncio.get_running_loop().create_future()
        (self._waiting.appendleft if again else self._waiting.append)(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.leave()
            raise

    def leave(self) -> None:
        self._in_flight -= 1
        while self._waiting and self._in_flight < self.limit:
            turn = self._waiting.popleft()
            if not turn.done():
                self._in_flight += 1
                turn.set_result(None)

    def was_alone(self, mark: int | None) -> bool:
        """Whether no other call has been in flight since this one entered."""
        return mark == self._entered

    def refused(self) -> None:
        """There was no room for the call that holds a slot now, beside the others."""
        self.limit = max(1, min(self.limit, self._in_flight - 1))
        if self._has_climbed:
            self._answers_per_climb = min(2 * self._answers_per_climb, SLOWEST_RECOVERY)
        self._answers, self._has_climbed = 0, False

    def answered(self) -> None:
        self._answers += 1
        if self.is_lowered and self._answers >= self._answers_per_climb:
            if self._has_climbed:
                self._answers_per_climb = max(1, self._answers_per_climb // 2)
            self.limit += 1
            self._answers, self._has_climbed = 0, True
