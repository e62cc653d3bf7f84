"""Read a chat completion, whole or chunk by chunk, and the proxy's jobs for the gate on it."""

import json
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from truemark.errors import InputError
from truemark.gate import Clearance, Gate
from truemark.gate.guard import Judged
from truemark.inputs.fields import dig, json_in, list_at, text_at
from truemark.providers.replies import CLOSING, OPENING, text_of
from truemark.providers.streams import EventParser, begins_an_object, paired
from truemark.web.service.bodies import Chat, validated
from truemark.web.service.prompts import Prompt, read_prompt

MAX_ANSWER_BYTES = 32 * 2**20
MAX_CHOICES = 128
MAX_KEY_CHARACTERS = 200  # of those above a value in a JSON answer
MIN_PROSE_WORDS = 4
CALLS = ("tool_calls", "function_call")
_THOUGHTS = re.compile(rf"(?s)\A(?:\s*{OPENING}.*?{CLOSING})++")


@dataclass
class Choice:
    """One of a completion's answers, as far as it has come."""

    index: int
    calls_tools: bool = False
    is_refusal: bool = False
    has_text: bool = False
    finish: str = ""
    _pieces: list[str] = field(default_factory=list)
    _undecided: str = ""
    _half_emoji: str = ""

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    @property
    def needs_verdict(self) -> bool:
        """An answer with nothing in it needs one too, and is rejected as empty."""
        is_declined = self.is_refusal or self.finish == "content_filter"
        return self.has_text or not (self.calls_tools or is_declined)

    def add(self, sent: dict[str, Any], *, is_whole: bool) -> str:
        """Gives the text that this adds to the answer."""
        part = part_of(sent, is_whole=is_whole)
        self.calls_tools |= any(map(part.get, CALLS))
        self.is_refusal |= bool(part.get("refusal"))
        self.finish = text_at(sent, "finish_reason") or self.finish
        piece = text_of(part.get("content")) or text_at(part, "audio", "transcript")
        piece, self._half_emoji = paired(self._half_emoji + piece), ""
        if not is_whole and "\ud800" <= piece[-1:] <= "\udbff":
            piece, self._half_emoji = piece[:-1], piece[-1]
        if piece := piece if self._pieces else self._after_thinking(piece):
            self._pieces.append(piece)
            self.has_text |= not piece.isspace()
        return piece

    def _after_thinking(self, piece: str) -> str:
        """Some models begin their content with their reasoning, between tags."""
        start = self._undecided + piece
        rest = _THOUGHTS.sub("", start).lstrip()
        if rest.startswith(OPENING):
            self._undecided = OPENING + rest.removeprefix(OPENING)[-len(CLOSING) :]
        elif OPENING.startswith(rest):
            self._undecided = rest
        else:
            return rest if CLOSING in start else start
        return ""


def part_of(sent: dict[str, Any], *, is_whole: bool) -> dict[str, Any]:
    """A choice's message, or in a stream its delta."""
    part = sent.get("message" if is_whole else "delta")
    return part if isinstance(part, dict) else {}


class Added(NamedTuple):
    """A choice in one chunk or body, also as it was `sent` there, and the `text` that this adds to it."""

    choice: Choice
    sent: dict[str, Any]
    text: str


class Chunk(NamedTuple):
    """An event of a stream: its data as it was `written` and as parsed, and what it `added`."""

    written: str
    data: dict[str, Any]
    added: list[Added]


@dataclass
class Completion:
    """`last` is the last body or chunk that had choices, and `usage_chunk` the last that had usage.

    Its methods raise `InputError` for an answer that is past a limit.
    """

    choices: dict[int, Choice] = field(default_factory=dict)
    last: dict[str, Any] = field(default_factory=dict)
    usage_chunk: dict[str, Any] = field(default_factory=dict)
    error: Any = None
    is_done: bool = False
    _parser: EventParser = field(default_factory=EventParser)

    @property
    def is_finished(self) -> bool:
        is_over = self.is_done or all(choice.finish for choice in self.choices.values())
        return bool(self.choices) and is_over and not self.error

    @property
    def answers(self) -> list[Choice]:
        return [choice for _, choice in sorted(self.choices.items()) if choice.needs_verdict]

    def add(self, data: Any, *, is_whole: bool = False) -> list[Added]:
        """Take a chunk or a whole body."""
        self.is_done |= is_whole
        self.error = self.error or dig(data, "error")
        if isinstance(dig(data, "usage"), dict):
            self.usage_chunk = dict(data)
        added = []
        for place, sent in enumerate(list_at(data, "choices")):
            given = None if is_whole else dig(sent, "index")
            index = given if type(given) is int and given >= 0 else place
            if max(index, place) >= MAX_CHOICES:
                raise InputError(f"The answer has over {MAX_CHOICES} choices.")
            if isinstance(sent, dict):
                choice = self.choices.get(index) or self.choices.setdefault(index, Choice(index))
                added.append(Added(choice, sent, choice.add(sent, is_whole=is_whole)))
                self.last, self.error = data, self.error or sent.get("error")
        return added

    def feed(self, received: bytes) -> Iterator[Chunk]:
        """Take a stream's next bytes, or none at its end, and give its chunks up to any error."""
        for event in self._parser.feed(received) if received else self._parser.close():
            data = json_in(event.data)
            if "error" in (event.name, dig(data, "object")) and not dig(data, "error"):
                self.error = self.error or {"message": text_at(data, "message") or "The upstream failed."}
            elif data is None and begins_an_object(event.data):
                self.error = self.error or {"message": "An event of the upstream's stream is broken."}
            elif isinstance(data, dict) and not self.error:
                added = self.add(data)
                if not self.error:
                    yield Chunk(event.data, data, added)
        self.is_done |= self._parser.is_done


def wants_json(request: Any) -> bool:
    return text_at(request, "response_format", "type") in ("json_object", "json_schema")


def as_prose(text: str) -> str:
    """A JSON answer with each of its values on a line. One that is no sentence has its keys before it.

    Objects are read as pairs, since the caller gets both values of a key that is repeated.
    """
    with suppress(ValueError, RecursionError):
        if isinstance(data := json.loads(text, object_pairs_hook=tuple), tuple | list):
            return "\n".join(_lines(data, ""))
    return text


def _lines(data: Any, key: str) -> Iterator[str]:
    if isinstance(data, tuple):
        for name, value in data:
            if _is_prose(name):  # it may claim something itself
                first, *others = list(_lines(value, "")) or [""]
                yield from (f"{name}: {first}".rstrip(": "), *others)
            else:
                yield from _lines(value, f"{key[-MAX_KEY_CHARACTERS:]} {name}".replace("_", " ").strip())
    elif isinstance(data, list):
        for value in data:
            yield from _lines(value, key)
    elif data not in (None, ""):
        yield f"{key}: {data}" if key and not _is_prose(str(data)) else str(data)


def _is_prose(text: str) -> bool:
    return len(text.split()) >= MIN_PROSE_WORDS


# The rest runs where the gate is, so that the event loop does not even parse what it only relays.

_clearances: dict[str, tuple[Prompt, Clearance]] = {}


def judge(gate: Gate, body: bytes, name: str, texts: Sequence[str]) -> list[Judged]:
    """`body` is the request, and `name` the completion's id."""
    request = json_in(body)
    validated(request, Chat)
    prompt = _prompt_of(request, name)
    responses = _mended(list(map(as_prose, texts)) if wants_json(request) else texts)
    given = {"history": prompt.history, "id": prompt.id, "metadata": prompt.metadata}
    assessments = gate.rescore(
        [gate.assess(prompt.query, prompt.context, each, **given) for each in responses]
    )
    return [
        Judged(prompt.query, prompt.context, response, assessment.verdict, prompt.history)
        for response, assessment in zip(responses, assessments, strict=True)
    ]


def judge_copy(gate: Gate, body: bytes, answer: bytes, encoding: str, is_whole: bool) -> list[Judged] | None:
    """`answer` is the upstream's bytes as they were relayed. None if the model did not finish it."""
    answer, completion = _unpacked(answer, encoding), Completion()
    if answer.removeprefix(BOM_UTF8).lstrip().startswith(b"{"):
        completion.add(json_in(answer), is_whole=True)
    else:
        for _ in chain(completion.feed(answer), completion.feed(b"")):
            pass
    if is_whole and not completion.choices and not completion.error:
        raise InputError("The upstream's answer is no chat completion.")
    if not completion.is_finished:
        return None
    return judge(gate, body, text_at(completion.last, "id"), [choice.text for choice in completion.answers])


def clear(
    gate: Gate, key: str, start: tuple[bytes, str] | None, text: str, is_last: bool
) -> tuple[str, Judged | None]:
    """Feed a stream's text. Gives what may be shown, and the verdict once there is one."""
    if start:
        prompt = _prompt_of(json_in(start[0]), start[1])
        _clearances[key] = prompt, Clearance(gate, **prompt._asdict())
    prompt, clearance = _clearances[key]
    shown = clearance.feed(_mended(text)) + (clearance.finish() if is_last else "")
    if not (verdict := clearance.verdict):
        return shown, None
    return shown, Judged(prompt.query, prompt.context, clearance.response, verdict, prompt.history)


def forget(_gate: Gate, key: str) -> None:
    _clearances.pop(key, None)


def _prompt_of(request: Any, name: str) -> Prompt:
    prompt = read_prompt(request)
    return Prompt(*_mended(prompt._replace(id=(name or None) if prompt.id is None else prompt.id)))


def _mended(data: Any) -> Any:
    """Text that was cut to a length may end in half an emoji, which no store takes."""
    return json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))


def _unpacked(answer: bytes, encoding: str) -> bytes:
    if encoding.lower() in ("", "identity"):
        return answer
    for window in (zlib.MAX_WBITS | 32, -zlib.MAX_WBITS):  # gzip or zlib, and then bare deflate
        try:
            return zlib.decompressobj(window).decompress(answer, MAX_ANSWER_BYTES)
        except zlib.error:
            continue
    raise InputError("The upstream's answer is packed in a way that cannot be read.")
