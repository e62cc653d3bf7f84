"""The step between a trial and single calls: it makes whichever calls one reply takes."""

from dataclasses import replace

from truemark.providers import Caller, Deadline, ModelSpec, ProviderPool
from truemark.records import TRANSCRIPT, Failure, Reply, Request, total_usage


class Responder:
    """Gets a model's replies: by one call, or for audio by transcribing and then asking."""

    def __init__(self, pool: ProviderPool, model: ModelSpec) -> None:
        self._model = pool.connect(model)
        self._transcriber = pool.connect(model.transcribe, transcribes=True) if model.transcribe else None

    @property
    def stopped(self) -> Failure | None:
        """The failure after which it makes no more calls."""
        return self._model.stopped or (self._transcriber.stopped if self._transcriber else None)

    async def ask(self, request: Request) -> Reply | Failure:
        """All its calls share one deadline."""
        if stopped := self.stopped:
            return stopped
        deadline = Deadline(self._model.timeout)
        if self._transcriber and request.case.audio:
            return await self._transcribe_and_ask(self._transcriber, request, deadline)
        return await self._model.ask(request, deadline)

    async def _transcribe_and_ask(
        self, transcriber: Caller, request: Request, deadline: Deadline
    ) -> Reply | Failure:
        heard = await transcriber.ask(request, deadline)
        if isinstance(heard, Failure):
            transcript = "" if heard.kind == "empty" else None
            return replace(heard, message=f"Transcription: {heard.message}", transcript=transcript)
        words = heard.text.strip()
        prompt = request.prompt.replace(TRANSCRIPT, words)
        outcome = await self._model.ask(
            Request(replace(request.case, audio=None), prompt, request.system), deadline
        )
        usage, attempts = total_usage([heard.usage, outcome.usage]), heard.attempts + outcome.attempts
        return replace(outcome, transcript=words, usage=usage, attempts=attempts)
