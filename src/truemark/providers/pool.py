"""Connecting models, so that they share one HTTP session and each server's concurrency limit."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from truemark.providers.audio import Transcriber
from truemark.providers.budget import Budget, max_cost
from truemark.providers.caller import Caller, Limiter, Provider
from truemark.providers.chat import ChatModel
from truemark.providers.hosts import auth_headers, call_url, key_of
from truemark.providers.local import CollectedReplies, PythonFunction
from truemark.providers.spec import ModelSpec

if TYPE_CHECKING:
    import aiohttp


@dataclass(frozen=True, slots=True)
class Limits:
    timeout: float
    max_tokens: int | None
    concurrency: int


class ProviderPool:
    def __init__(self, folder: Path, limits: Limits, budget: Budget | None = None) -> None:
        self._budget = budget or Budget()
        self._folder = folder
        self._limits = limits
        self._session: aiohttp.ClientSession | None = None
        self._limiters: dict[Hashable, Limiter] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._session:
            await self._session.close()

    def connect(self, spec: ModelSpec, *, transcribes: bool = False) -> Caller:
        """Makes no call. The spec must be free of `problems`."""
        provider, limiter = self._local(spec) if spec.is_local else self._remote(spec, transcribes)
        return Caller(
            spec.name,
            provider,
            limiter,
            spec.redactor(),
            self._limits.timeout,
            is_local=spec.is_local,
            budget=self._budget,
            max_cost=partial(max_cost, spec, spec.token_cap(self._limits.max_tokens)),
        )

    def _local(self, spec: ModelSpec) -> tuple[Provider, Limiter]:
        limiter = Limiter(self._limits.concurrency)
        if spec.kind == "column":
            return CollectedReplies(spec), limiter
        return PythonFunction(spec, self._folder, self._limits.timeout), limiter

    def _remote(self, spec: ModelSpec, transcribes: bool) -> tuple[Provider, Limiter]:
        from truemark.providers import http

        self._session = self._session or http.open_session()
        url = spec.url or call_url(spec, "audio/transcriptions" if transcribes else "chat/completions")
        address = http.Address(self._session, url, auth_headers(spec))
        limiter = self._limiters.setdefault((address.origin, key_of(spec)), Limiter(self._limits.concurrency))
        if spec.kind == "http":
            from truemark.providers.endpoints import Endpoint

            return Endpoint(spec, address), limiter
        if transcribes:
            return Transcriber(spec, address), limiter
        return ChatModel(spec, address, self._limits.max_tokens), limiter
