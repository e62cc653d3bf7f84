"""One attempt at a chat model."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from truemark.providers import hosts
from truemark.providers.dialects import ASK, READ, Settings, outcome_of
from truemark.providers.prices import price
from truemark.providers.refusals import Remedy, Setback, refusal
from truemark.providers.spec import TargetSpec
from truemark.providers.wire import Response, dig, text_at
from truemark.records import Failure, Reply, Request

if TYPE_CHECKING:
    from truemark.providers.http import Address

OLD_CAP, NEW_CAP = "max_tokens", "max_completion_tokens"
_FIRST_AZURE_VERSION_WITH_NEW_CAP = "2024-09-01"


def cap_field(spec: TargetSpec) -> str:
    """OpenAI's reasoning models refuse the old name, while Ollama silently ignores the new one."""
    if spec.kind == "azure":
        version = hosts.api_version(spec)
        return OLD_CAP if version and version < _FIRST_AZURE_VERSION_WITH_NEW_CAP else NEW_CAP
    is_openai = spec.kind == "openai" and (
        hosts.at_own_address(spec) or hosts.OPENAI_MODEL.match(spec.subject)
    )
    return NEW_CAP if is_openai else OLD_CAP


class ChatModel:
    def __init__(self, spec: TargetSpec, address: "Address", max_tokens: int) -> None:
        self._spec = spec
        self._address = address
        self._dialect = hosts.HOSTS[spec.kind].dialect
        self._settings = Settings(
            spec.subject, spec.max_tokens or max_tokens, spec.temperature, cap_field(spec)
        )

    async def attempt(self, request: Request) -> Reply | Failure | Setback:
        if request.case.audio:
            return Failure("request", "A chat model cannot hear audio. Give the target a `transcribe` model.")
        settings = self._settings
        response = await self._post(request, settings)
        if isinstance(response, Response) and _refuses(response, settings.cap_field):
            self._settings = replace(
                settings, cap_field=NEW_CAP if settings.cap_field == OLD_CAP else OLD_CAP
            )
            response = await self._post(request, self._settings)
        return self.read(response) if isinstance(response, Response) else response

    async def _post(self, request: Request, settings: Settings) -> Response | Setback:
        body = ASK[self._dialect](request, settings)
        return await self._address.post_json(_merged(body, self._spec.params) if self._spec.params else body)

    def read(self, response: Response) -> Reply | Failure | Setback:
        data = response.json()
        if response.status == 404 and self._spec.base_url and "model" not in response.text.lower():
            setback = refusal(response, data)
            advice = "Check `base_url`: that of a compatible server usually ends in /v1."
            return replace(setback, failure=Failure("request", f"{setback.failure.message}. {advice}"))
        if response.status >= 300 or dig(data, "error") or dig(data, 0, "error"):
            return refusal(response, data)
        if dig(data, "choices", 0, "error"):
            return refusal(response, dig(data, "choices", 0))
        answer = READ[self._dialect](data)
        if answer is None:
            message = (
                f"HTTP {response.status}, but not a chat reply: {response.text.strip() or 'an empty body'}"
            )
            return Setback(Failure("server", message), Remedy.RETRY)
        if (cost := price(self._spec, answer.usage, answer.model)) is not None:
            answer.usage = replace(answer.usage, cost=cost)
        outcome = outcome_of(answer, self._settings.max_tokens)
        if isinstance(outcome, Failure) and answer.stop in ("error", "abort"):
            return Setback(outcome, Remedy.RETRY)
        return outcome


def _refuses(response: Response, field: str) -> bool:
    """Whether a server behind some other name wants the cap's other spelling."""
    if response.status != 400:
        return False
    error = dig(response.json(), "error")
    if text_at(error, "param") == field and text_at(error, "code") == "unsupported_parameter":
        return True
    return bool(re.search(rf"(?i:unsupported|unrecognized|unknown)[^.]{{0,40}}\b{field}\b", response.text))


def _merged(body: dict[str, Any], params: dict[str, Any]) -> dict[str, Any]:
    """The user's fields over ours, at any depth. A null removes the field, and either cap replaces ours."""
    if params.keys() & {OLD_CAP, NEW_CAP}:
        body = {key: value for key, value in body.items() if key not in (OLD_CAP, NEW_CAP)}
    for key, value in params.items():
        if value is None:
            body.pop(key, None)
        elif isinstance(value, dict) and isinstance(body.get(key), dict):
            body[key] = _merged(body[key], value)
        else:
            body[key] = value
    return body
