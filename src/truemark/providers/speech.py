"""A chat model that hears: audio is transcribed first, and both calls share one deadline."""

from dataclasses import replace

from truemark.providers.caller import RetryingCaller
from truemark.records import Failure, Reply, Request, total_usage

TRANSCRIPT = "⟦transcript⟧"
"""Stands in an audio case's prompt where the words that were heard belong."""


class ListeningCaller:
    def __init__(self, ears: RetryingCaller, chat: RetryingCaller) -> None:
        self.name = chat.name
        self._ears = ears
        self._chat = chat

    @property
    def stopped(self) -> Failure | None:
        return self._chat.stopped or self._ears.stopped

    async def ask(self, request: Request) -> Reply | Failure:
        if self.stopped:
            return self.stopped
        if request.case.audio is None:
            return await self._chat.ask(request)
        heard = await self._ears.ask(request)
        if isinstance(heard, Failure):
            transcript = "" if heard.kind == "empty" else None
            return replace(heard, message=f"Transcription: {heard.message}", transcript=transcript)
        words = heard.text.strip()
        prompt = request.prompt.replace(TRANSCRIPT, words)
        written = Request(replace(request.case, audio=None), prompt, request.system)
        outcome = await self._chat.ask(written, spent=heard.seconds)
        usage, attempts = total_usage([heard.usage, outcome.usage]), heard.attempts + outcome.attempts
        return replace(outcome, transcript=words, usage=usage, attempts=attempts)
