"""Turning specs into callers that share one HTTP session and each endpoint's limit."""

from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Self

from truemark.providers import hosts
from truemark.providers.caller import Caller, Limits, RetryingCaller, Target
from truemark.providers.chat import ChatModel
from truemark.providers.endpoint import Endpoint, Transcriber
from truemark.providers.limiter import Limiter
from truemark.providers.local import Column, PythonFunction
from truemark.providers.secrets import Redactor
from truemark.providers.spec import TargetSpec
from truemark.providers.speech import ListeningCaller

if TYPE_CHECKING:
    import aiohttp

    from truemark.providers.http import Address


class Switchboard:
    def __init__(self, folder: Path, limits: Limits) -> None:
        self._folder = folder
        self._limits = limits
        self._session: aiohttp.ClientSession | None = None
        self._limiters: dict[Hashable, Limiter] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._session:
            await self._session.close()

    def connect(self, spec: TargetSpec) -> Caller:
        """Makes no call. The spec must be free of `problems`."""
        caller = self._caller(spec)
        return (
            ListeningCaller(self._caller(spec.transcribe, transcribes=True), caller)
            if spec.transcribe
            else caller
        )

    def _caller(self, spec: TargetSpec, *, transcribes: bool = False) -> RetryingCaller:
        if spec.is_local:
            target, limiter = self._local(spec), Limiter(self._limits.concurrency)
        else:
            operation = "audio/transcriptions" if transcribes else "chat/completions"
            address = self._address(spec.url or hosts.call_url(spec, operation), spec)
            target = self._remote(spec, address, transcribes=transcribes)
            shared_by = (address.origin, hosts.key_of(spec))
            limiter = self._limiters.setdefault(shared_by, Limiter(self._limits.concurrency))
        redactor = Redactor(*spec.secrets())
        return RetryingCaller(
            spec.name, target, limiter, redactor, self._limits.timeout, is_local=spec.is_local
        )

    def _local(self, spec: TargetSpec) -> Target:
        return (
            Column(spec)
            if spec.kind == "column"
            else PythonFunction(spec, self._folder, self._limits.timeout)
        )

    def _remote(self, spec: TargetSpec, address: "Address", *, transcribes: bool) -> Target:
        if spec.kind == "http":
            return Endpoint(spec, address)
        return (
            Transcriber(spec, address) if transcribes else ChatModel(spec, address, self._limits.max_tokens)
        )

    def _address(self, url: str, spec: TargetSpec) -> "Address":
        from truemark.providers import http

        self._session = self._session or http.open_session()
        return http.Address(self._session, url, hosts.auth_headers(spec))
