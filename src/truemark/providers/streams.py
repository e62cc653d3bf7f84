"""Reading a streamed response: its events as the bytes arrive, how it ended, and the pieces of one value."""

import re
from codecs import BOM_UTF8
from itertools import pairwise
from typing import Any, NamedTuple

from truemark.errors import InputError
from truemark.inputs.fields import dig, json_in, text_at
from truemark.providers.replies import MAX_CALLS
from truemark.providers.responses import Response

MAX_LINES = 500_000  # An event takes two or three.
DONE = "[DONE]"

_SSE_START = re.compile(rb"(\xef\xbb\xbf)?\s*(data|event|id|retry|):")
_OTHER_LINE = re.compile(rb"[\r\n](?!(data|event|id|retry|):|[ \t]*([\r\n]|\Z))")
_LINES_TYPE = re.compile(r"ndjson|jsonl|json-lines|stream\+json")
_END = re.compile(
    r"((message|stream|response|run|workflow|chat)[._-]?)?(done|end|stop|complete|finish)(e?d)?"
)
_ERROR = re.compile(r"(response\.|run_?)?(error|failed)")
# Streams that begin with one of these always say when they end.
_BEGINNINGS = ("message_start", "response.created")
_STOP_PATHS: tuple[tuple[str | int, ...], ...] = (
    ("choices", 0, "finish_reason"),
    ("candidates", 0, "finishReason"),
    ("delta", "stop_reason"),
    ("response", "incomplete_details", "reason"),
    ("done_reason",),
    ("finish_reason",),
    ("finishReason",),
)


class Event(NamedTuple):
    """`name` is empty if the stream gave none."""

    name: str
    data: str


class EventParser:
    """Takes server-sent events in bytes that are cut anywhere. Comments, `id` and `retry` are dropped.

    It `is_done` once an event says `[DONE]`, and gives neither that one nor any later.
    """

    def __init__(self) -> None:
        self.is_done = False
        self._line = bytearray()
        self._lines = 0
        self._ended_in_return = False
        self._name = ""
        self._data: list[str] = []

    def feed(self, chunk: bytes) -> list[Event]:
        """The events that these bytes complete. Raises `InputError` past the limit on lines."""
        if self.is_done or not chunk:
            return []
        # A line may end in "\r\n", and a chunk may end between the two.
        text = _with_line_feeds(chunk.removeprefix(b"\n") if self._ended_in_return else chunk)
        self._ended_in_return = chunk.endswith(b"\r")
        self._lines += text.count(b"\n")
        _check_lines(self._lines)
        ended, line_feed, rest = text.rpartition(b"\n")
        if not line_feed:
            self._line += rest
            return []
        lines, self._line = (self._line + ended).decode(errors="replace").split("\n"), bytearray(rest)
        return [event for line in lines if (event := self._take(line))]

    def close(self) -> list[Event]:
        """The event that the stream ended in the middle of, if it did."""
        lines, self._line = (self._line.decode(errors="replace"), ""), bytearray()
        return [event for line in lines if (event := self._take(line))]

    def _take(self, line: str) -> Event | None:
        if line := line.removeprefix("\ufeff"):
            field, _, value = line.partition(":")
            if field == "data":
                self._data.append(value.removeprefix(" "))
            elif field == "event":
                self._name = value.strip()
            return None
        if not (self._name or self._data):
            return None
        event = Event(self._name, "\n".join(self._data))
        self._name, self._data = "", []
        self.is_done |= event.data.strip() == DONE
        return None if self.is_done else event


def _with_line_feeds(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _check_lines(count: int) -> None:
    if count > MAX_LINES:
        raise InputError(f"The stream has over {MAX_LINES:,} lines.")


def begins_an_object(data: str) -> bool:
    """If such an event is no JSON, it is broken, and a part of the answer is lost."""
    return data.lstrip().startswith("{")


class StreamedResponse:
    """An endpoint's whole stream. `objects` are its events that are JSON objects, and `texts` the others.

    `has_end` is whether an event said that the stream was over, and `promises_end` whether its format
    always says so. `is_torn` is whether it ended in the middle of an event.
    """

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.texts: list[str] = []
        self.error: Any = None
        self.stop = ""
        self.has_end = self.promises_end = self.is_torn = False

    def add(self, event: Event) -> None:
        data = json_in(event.data) if begins_an_object(event.data) or event.name else None
        fields = data if isinstance(data, dict) else {}
        named = (event.name, fields.get("type"), fields.get("event"))
        kinds = [kind.lower() for kind in named if kind and isinstance(kind, str)]
        stop = next(filter(None, (text_at(data, *path) for path in _STOP_PATHS if path[0] in fields)), "")
        choice, is_end = dig(data, "choices", 0), any(map(_END.fullmatch, kinds))
        if error := fields.get("error") or dig(choice, "error") or dig(data, "response", "error"):
            self.error = error if isinstance(error, dict) else data
        elif any(map(_ERROR.fullmatch, kinds)) or stop == "error":
            self.error = data or event.data or "The stream reported an error."
        elif data is fields:
            self.objects.append(fields)
        elif not is_end and event.name not in ("ping", "heartbeat", "keepalive"):
            self.texts.append(event.data)
        self.stop = stop or self.stop
        self.has_end |= is_end or bool(stop) or fields.get("done") is True
        self.promises_end |= (
            fields.get("done") is False
            or any(kind in _BEGINNINGS for kind in kinds)
            or dig(choice, "delta") is not None
            or fields.get("candidates") is not None
        )


def read_stream(response: Response, *, has_path: bool) -> StreamedResponse | None:
    """None if it is not a stream. Raises `InputError` past the limit on lines."""
    if not (found := _events(response, has_path=has_path)):
        return None
    closed, unclosed, is_done = found
    stream = StreamedResponse()
    for event in (*closed, *unclosed):
        if unclosed and event is unclosed[0] and not isinstance(json_in(event.data), dict):
            is_whole_line = response.body.endswith((b"\n", b"\r")) and not stream.objects
            stream.is_torn = not is_whole_line and not stream.has_end
        stream.add(event)
        if stream.error:
            break
    stream.has_end |= is_done
    return stream


def _events(response: Response, *, has_path: bool) -> tuple[list[Event], list[Event], bool] | None:
    """The events, apart from them a last one that nothing closed, and whether `[DONE]` came.

    Servers often mislabel a stream, so its body counts as well as its type.
    """
    body, content_type = response.body, response.headers.get("Content-Type", "").lower()
    if _SSE_START.match(body) and ("event-stream" in content_type or _has_only_events(body)):
        parser = EventParser()
        return parser.feed(body), parser.close(), parser.is_done
    is_labelled = _LINES_TYPE.search(content_type) or "event-stream" in content_type
    if not is_labelled and (not has_path or response.json() is not None):
        return None
    text = _with_line_feeds(body.removeprefix(BOM_UTF8)).strip()
    if not isinstance(json_in(text.partition(b"\n")[0]), dict):
        return None
    _check_lines(text.count(b"\n") + 1)
    lines = [line for line in map(str.strip, text.decode(errors="replace").split("\n")) if line]
    if DONE in lines:
        return [Event("", line) for line in lines[: lines.index(DONE)]], [], True
    return [Event("", line) for line in lines[:-1]], [Event("", lines[-1])], False


def _has_only_events(body: bytes) -> bool:
    return b"data:" in body and (b"\n" in body or b"\r" in body) and not _OTHER_LINE.search(body)


def paired(text: str) -> str:
    """A server that counts in UTF-16 may send an emoji's halves in two events. This makes them one again."""
    return (
        text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    )


def joined(pieces: list[str]) -> str:
    """Some servers end with the whole text once more, and some send all of it so far each time."""
    pieces = [piece for piece in pieces if piece]
    if len(pieces) > 2:
        is_growing = pieces[0] != pieces[-1] and all(b.startswith(a) for a, b in pairwise(pieces))
        if is_growing or "".join(pieces[:-1]) == pieces[-1]:
            return pieces[-1]
    return paired("".join(pieces))


def plain_text(stream: StreamedResponse) -> str:
    """The text of a stream whose events are its pieces, bare or as JSON strings."""
    are_strings = all(isinstance(json_in(text), str) for text in stream.texts)
    return joined(list(map(json_in, stream.texts)) if are_strings else stream.texts)


def joined_calls(events: list[dict[str, Any]], steps: tuple[str, ...]) -> list[Any]:
    """The calls at this path of each event. OpenAI and Anthropic send one in fragments, by its `index`."""
    calls: dict[Any, Any] = {}
    fragments: dict[Any, list[str]] = {}
    key_of_index: dict[int, Any] = {}
    for event in events:
        value = dig(event, *steps)
        for item in value if isinstance(value, list) else filter(None, [value]):
            key: Any = text_at(item, "id") or object()
            index = dig(item, "index") if dig(item, "type") != "tool_use" else event.get("index")
            if isinstance(index, int):
                key = key_of_index[index] = text_at(item, "id") or key_of_index.get(index, key)
                piece = text_at(item, "function", "arguments") or text_at(item, "args")
                fragments.setdefault(key, []).append(piece)
            if key not in calls:
                calls[key] = dict(item) if isinstance(item, dict) else item
            elif not isinstance(index, int):  # The same call again, now with its result.
                calls[key].update(item)
            if len(calls) > MAX_CALLS:  # Enough for them to be refused.
                return list(calls.values())
        if isinstance(index := event.get("index"), int) and index in key_of_index:
            fragments[key_of_index[index]].append(text_at(event, "delta", "partial_json"))
    for key, pieces in fragments.items():
        if arguments := paired("".join(pieces)):
            name = text_at(calls[key], "function", "name") or text_at(calls[key], "name")
            calls[key] = {"id": calls[key].get("id"), "name": name, "arguments": arguments}
    return list(calls.values())
