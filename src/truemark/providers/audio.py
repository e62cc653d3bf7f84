"""Sending audio: a file as an upload, and one attempt at a transcription."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from truemark.inputs.fields import amount_at, count_at, dig
from truemark.providers.prices import audio_price, price
from truemark.providers.responses import RetryableFailure, refusal
from truemark.providers.spec import ModelSpec
from truemark.records import Failure, Reply, Request, Usage
from truemark.templates import as_text

if TYPE_CHECKING:
    from truemark.providers.http import Address

MAX_AUDIO_BYTES = 100 * 2**20
AUDIO_TYPES = {
    "wav": "audio/wav",
    "mp3": "audio/mpeg",
    "ogg": "audio/ogg",
    "flac": "audio/flac",
    "m4a": "audio/mp4",
    "webm": "audio/webm",
}
_LANGUAGE_CODE = r"([a-z]{2})([-_].*)?"


def audio_format(audio: Path) -> str:
    return audio.suffix.lower().removeprefix(".")


def audio_upload(audio: Path) -> tuple[str, str, bytes]:
    """A file's name, content type and bytes. The name is ours: the real one could give the answer away."""
    if audio_format(audio) not in AUDIO_TYPES:
        raise ValueError(f"{audio.name} is not one of {', '.join(AUDIO_TYPES)}.")
    if audio.stat().st_size > MAX_AUDIO_BYTES:
        raise ValueError(f"{audio.name} is larger than {MAX_AUDIO_BYTES // 2**20} MB.")
    return f"audio.{audio_format(audio)}", AUDIO_TYPES[audio_format(audio)], audio.read_bytes()


def form_fields(body: dict[str, Any]) -> list[tuple[str, str]]:
    return [(name, as_text(value)) for name, value in body.items() if value is not None]


class Transcriber:
    """OpenAI's `audio/transcriptions`, which compatible servers offer too."""

    def __init__(self, spec: ModelSpec, address: "Address") -> None:
        self._spec = spec
        self._address = address

    async def attempt(self, request: Request) -> Reply | Failure | RetryableFailure:
        assert request.case.audio
        address = self._address.for_trial(request.trial_id)
        response = await address.post_form(self._fields(request), "file", audio_upload(request.case.audio))
        if isinstance(response, RetryableFailure):
            return response
        data = response.json()
        if response.status >= 300 or not isinstance(dig(data, "text"), str):
            return refusal(response, data)
        usage = self._usage(data.get("usage"))
        if not data["text"].strip():
            return Failure("empty", "The transcript is empty.", usage=usage)
        return Reply(data["text"], usage=usage)

    def _usage(self, stated: Any) -> Usage:
        tokens = count_at(stated, "input_tokens"), count_at(stated, "output_tokens")
        usage = Usage(*tokens, amount_at(stated, "cost"))
        cost, seconds = price(self._spec, usage), amount_at(stated, "seconds")
        by_the_minute = self._spec.price and self._spec.price.minute is not None
        if seconds is not None and (cost is None or by_the_minute):
            cost = audio_price(self._spec, seconds)
        return replace(usage, cost=cost)

    def _fields(self, request: Request) -> list[tuple[str, str]]:
        fields = {
            "model": self._spec.subject,
            "temperature": self._spec.temperature,
            **(self._spec.params or {}),
        }
        code = re.fullmatch(_LANGUAGE_CODE, as_text(request.case.columns.get("source_language")).lower())
        if code and not fields.keys() & {"language", "languages"}:
            takes_list = self._spec.subject.startswith("gpt-transcribe")
            fields |= {"languages": [code[1]]} if takes_list else {"language": code[1]}
        lists = {name: fields.pop(name) for name, value in list(fields.items()) if isinstance(value, list)}
        return form_fields(fields) + [(f"{name}[]", as_text(item)) for name in lists for item in lists[name]]
