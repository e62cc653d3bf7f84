"""One attempt at an HTTP endpoint that is not a chat model: the user's own, or a transcription service."""

import base64
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from truemark.providers import hosts
from truemark.providers.body import BodyTemplate
from truemark.providers.dialects import turns_of
from truemark.providers.local import reply_of
from truemark.providers.prices import price
from truemark.providers.refusals import Remedy, Setback, refusal
from truemark.providers.spec import TargetSpec
from truemark.providers.wire import Response, count_at, dig, text_at
from truemark.records import Columns, Failure, Reply, Request, Usage
from truemark.templates import as_text

if TYPE_CHECKING:
    from truemark.providers.http import Address

LARGEST_AUDIO = 100 * 2**20
AUDIO_TYPES = {
    "wav": "audio/wav",
    "mp3": "audio/mpeg",
    "ogg": "audio/ogg",
    "flac": "audio/flac",
    "m4a": "audio/mp4",
    "webm": "audio/webm",
}
_LANGUAGE_CODE = re.compile(r"([a-z]{2})([-_].*)?")


def _format_of(audio: Path) -> str:
    return audio.suffix.lower().removeprefix(".")


def _upload(audio: Path) -> tuple[str, str, bytes]:
    """A file's name, content type and bytes. The name is ours: the real one could give the answer away."""
    if _format_of(audio) not in AUDIO_TYPES:
        raise ValueError(f"{audio.name} is not one of {', '.join(AUDIO_TYPES)}.")
    if audio.stat().st_size > LARGEST_AUDIO:
        raise ValueError(f"{audio.name} is larger than {LARGEST_AUDIO // 2**20} MB.")
    return f"audio.{_format_of(audio)}", AUDIO_TYPES[_format_of(audio)], audio.read_bytes()


def _form_fields(body: dict[str, Any]) -> list[tuple[str, str]]:
    return [(name, as_text(value)) for name, value in body.items() if value is not None]


def _steps(path: str | None) -> list[str | int]:
    """`$.choices[0].text` and `choices.0.text` are the same path."""
    steps = re.findall(r"[^.\[\]'\"]+", (path or "").removeprefix("$"))
    return [int(step) if re.fullmatch(r"-?[0-9]+", step) else step for step in steps]


class Endpoint:
    """The user's own service. Without a `reply` path, the whole response is the reply."""

    def __init__(self, spec: TargetSpec, address: "Address") -> None:
        self._spec = spec
        self._address = address
        self._body = BodyTemplate(spec.body)
        self._key = hosts.key_of(spec)

    async def attempt(self, request: Request) -> Reply | Failure | Setback:
        response = await self._post(request)
        return self.read(response) if isinstance(response, Response) else response

    async def _post(self, request: Request) -> Response | Setback:
        audio = request.case.audio
        values = Columns(request.case.columns, messages=turns_of(request), api_key=self._key)
        values |= {"prompt": "" if audio else request.prompt, "system": request.system or ""}
        values |= {"audio_base64": None, "audio_format": audio and _format_of(audio)}
        if audio and "audio_base64" in self._body.variables:
            values["audio_base64"] = base64.b64encode(_upload(audio)[2]).decode()
        elif audio:
            fields = _form_fields(self._body.fill(values))
            return await self._address.post_form(fields, self._spec.audio_field or "file", _upload(audio))
        return await self._address.post_json(self._body.fill(values))

    def read(self, response: Response) -> Reply | Failure | Setback:
        data = response.json()
        if response.status == 404:  # Here it may well mean "no answer to this question".
            return refusal(response, data).failure
        if response.status >= 300:
            return refusal(response, data)
        transcript = text_at(data, *_steps(self._spec.transcript)) if self._spec.transcript else None
        steps = _steps(self._spec.reply)
        value = dig(data, *steps) if steps else data if isinstance(data, str) else response.text
        if dig(data, "error") and not (steps and value):
            return refusal(response, data)
        if value is None and not _has(data, steps):
            message = f"The response has nothing at `reply: {self._spec.reply}`. {_outline(response, data)}"
            return Setback(Failure("server", message), Remedy.RETRY if data is None else Remedy.NONE)
        return reply_of(value, transcript)


def _has(data: Any, steps: list[str | int]) -> bool:
    """Whether the path ends at a null, which is an empty reply, rather than nowhere."""
    parent = dig(data, *steps[:-1])
    return isinstance(parent, dict) and steps[-1] in parent


def _outline(response: Response, data: Any) -> str:
    return f"Its fields are: {', '.join(data)}." if isinstance(data, dict) else f"It reads: {response.text}"


class Transcriber:
    """OpenAI's `audio/transcriptions`, which compatible servers offer too."""

    def __init__(self, spec: TargetSpec, address: "Address") -> None:
        self._spec = spec
        self._address = address

    async def attempt(self, request: Request) -> Reply | Failure | Setback:
        assert request.case.audio
        response = await self._address.post_form(self._fields(request), "file", _upload(request.case.audio))
        if isinstance(response, Setback):
            return response
        data = response.json()
        if response.status >= 300 or not isinstance(dig(data, "text"), str):
            return refusal(response, data)
        usage = Usage(count_at(data, "usage", "input_tokens"), count_at(data, "usage", "output_tokens"))
        usage = replace(usage, cost=price(self._spec, usage))
        if not data["text"].strip():
            return Failure("empty", "The transcript is empty.", usage=usage)
        return Reply(data["text"], usage=usage)

    def _fields(self, request: Request) -> list[tuple[str, str]]:
        fields = {
            "model": self._spec.subject,
            "temperature": self._spec.temperature,
            **(self._spec.params or {}),
        }
        code = _LANGUAGE_CODE.fullmatch(as_text(request.case.columns.get("source_language")).lower())
        if code and not fields.keys() & {"language", "languages"}:
            takes_list = self._spec.subject.startswith("gpt-transcribe")
            fields |= {"languages": [code[1]]} if takes_list else {"language": code[1]}
        lists = {name: fields.pop(name) for name, value in list(fields.items()) if isinstance(value, list)}
        return _form_fields(fields) + [(f"{name}[]", as_text(item)) for name in lists for item in lists[name]]
