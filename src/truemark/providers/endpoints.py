"""One attempt at what is not a chat model: an HTTP endpoint, a transcriber, a function or a column."""

import base64
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from truemark.inputs import usercode
from truemark.providers.chat import turns_of
from truemark.providers.prices import price
from truemark.providers.responses import Remedy, Response, RetryableFailure, count_at, dig, refusal, text_at
from truemark.providers.spec import BodyTemplate, ModelSpec, key_of
from truemark.records import Columns, Failure, Message, Passage, Reply, Request, ToolCall, Usage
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
_LANGUAGE_CODE = re.compile(r"([a-z]{2})([-_].*)?")


def _format_of(audio: Path) -> str:
    return audio.suffix.lower().removeprefix(".")


def _upload(audio: Path) -> tuple[str, str, bytes]:
    """A file's name, content type and bytes. The name is ours: the real one could give the answer away."""
    if _format_of(audio) not in AUDIO_TYPES:
        raise ValueError(f"{audio.name} is not one of {', '.join(AUDIO_TYPES)}.")
    if audio.stat().st_size > MAX_AUDIO_BYTES:
        raise ValueError(f"{audio.name} is larger than {MAX_AUDIO_BYTES // 2**20} MB.")
    return f"audio.{_format_of(audio)}", AUDIO_TYPES[_format_of(audio)], audio.read_bytes()


def _form_fields(body: dict[str, Any]) -> list[tuple[str, str]]:
    return [(name, as_text(value)) for name, value in body.items() if value is not None]


def _steps(path: str | None) -> list[str | int]:
    """`$.choices[0].text` and `choices.0.text` are the same path."""
    steps = re.findall(r"[^.\[\]'\"]+", (path or "").removeprefix("$"))
    return [int(step) if re.fullmatch(r"-?[0-9]+", step) else step for step in steps]


class Endpoint:
    """The user's own service. Without a `reply` path, the whole response is the reply."""

    def __init__(self, spec: ModelSpec, address: "Address") -> None:
        self._spec = spec
        self._address = address
        self._body = BodyTemplate(spec.body)
        self._key = key_of(spec)

    async def attempt(self, request: Request) -> Reply | Failure | RetryableFailure:
        response = await self._post(request)
        return self.read(response) if isinstance(response, Response) else response

    async def _post(self, request: Request) -> Response | RetryableFailure:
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

    def read(self, response: Response) -> Reply | Failure | RetryableFailure:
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
            return RetryableFailure(Failure("server", message), Remedy.RETRY if data is None else Remedy.NONE)
        reply = _reply(value, transcript)
        is_whole_json = not steps and isinstance(data, dict | list)
        return replace(reply, data=data) if isinstance(reply, Reply) and is_whole_json else reply


def _has(data: Any, steps: list[str | int]) -> bool:
    """Whether the path ends at a null, which is an empty reply, rather than nowhere."""
    parent = dig(data, *steps[:-1])
    return isinstance(parent, dict) and steps[-1] in parent


def _outline(response: Response, data: Any) -> str:
    return f"Its fields are: {', '.join(data)}." if isinstance(data, dict) else f"It reads: {response.text}"


class Transcriber:
    """OpenAI's `audio/transcriptions`, which compatible servers offer too."""

    def __init__(self, spec: ModelSpec, address: "Address") -> None:
        self._spec = spec
        self._address = address

    async def attempt(self, request: Request) -> Reply | Failure | RetryableFailure:
        assert request.case.audio
        response = await self._address.post_form(self._fields(request), "file", _upload(request.case.audio))
        if isinstance(response, RetryableFailure):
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


def _reply(value: Any, transcript: str | None = None) -> Reply | Failure:
    """Text as it is, and other JSON data as JSON."""
    text = as_text(value)
    if not text.strip():
        return Failure("empty", "The reply is empty.", transcript=transcript)
    return Reply(text, transcript=transcript, data=value if isinstance(value, dict | list) else None)


def _checked(reply: Reply) -> Reply | Failure:
    """A function's own `Reply`, if it is one that can be stored and read back."""
    if not reply.text.strip():
        return _reply(reply.text, reply.transcript)
    if not reply.is_structured:
        return reply
    given: dict[str, Any] = {}
    for name, record in (("passages", Passage), ("tool_calls", ToolCall), ("turns", Message)):
        items = getattr(reply, name) or ()
        if not isinstance(items, list | tuple) or not all(isinstance(item, record) for item in items):
            return Failure(
                "crash", f"A reply's `{name}` must be a list of truemark.records.{record.__name__}."
            )
        given[name] = tuple(items)
    given["turns"] = tuple(Message.from_json(turn.to_json()) for turn in given["turns"])
    return replace(reply, **given)


class PythonFunction:
    def __init__(self, spec: ModelSpec, folder: Path, timeout: float) -> None:
        self._function = usercode.load(spec.subject, folder, "case")
        self._timeout = timeout

    async def attempt(self, request: Request) -> Reply | Failure:
        value = await usercode.call(self._function, usercode.columns_of(request.case), timeout=self._timeout)
        if isinstance(value, Failure):
            return value
        if isinstance(value, Reply):
            return _checked(value)
        if isinstance(value, str | int | float | dict | list | None):
            return _reply(value)
        return Failure("crash", f"The function returned {type(value).__name__}. Return the reply's text.")


class CollectedReplies:
    """A column of replies that were collected earlier."""

    def __init__(self, spec: ModelSpec) -> None:
        self._column = spec.subject

    async def attempt(self, request: Request) -> Reply | Failure:
        return _reply(request.case.columns.get(self._column))
