"""A case's turns and images, in the shapes that OpenAI, Anthropic and Inspect write them."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from truemark.errors import quote
from truemark.inputs.documents import typed
from truemark.providers.replies import read_call
from truemark.records import Columns, ContentPart, Message, ToolCall
from truemark.suite.source import as_list, path_from
from truemark.tables import is_blank, to_list
from truemark.templates import as_text

MAX_IMAGE_BYTES = 20 << 20
_ROLES: dict[str, Any] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
}
# OpenAI's evals write their worked examples as system turns with these names.
_EXAMPLE_ROLES = {"example_user": "user", "example_assistant": "assistant"}
_TEXT_TYPES = ("text", "input_text", "output_text")
_IMAGE_TYPES = ("image", "image_url", "input_image")
_IMAGE_START = rb"(?s)(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8)|(?P<webp>RIFF....WEBP)"
_IMAGE_URL = r"(?i)https?://\S|data:image/[\w.+-]+;base64,\S"
_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_SHAPE = (
    'The turns must be a list such as [{"role": "user", "content": "Hi"}], '
    "with the roles system, developer, user, assistant and tool."
)


def is_turn(item: Any) -> bool:
    return isinstance(item, dict) and "role" in item and ("content" in item or "tool_calls" in item)


def read_conversation(
    columns: Columns, folder: Path, *, asks_input: bool
) -> tuple[tuple[Message, ...], tuple[ContentPart, ...]]:
    """The turns before the input, and the input's parts. Raises ValueError.

    Where the turns hold the question or its answer, these are moved to `input` and `expected` in `columns`.
    """
    written = to_list(columns.get("messages"))
    in_input = _turns_in(columns.get("input"))
    if not written and not in_input:
        return (), ()
    written = [*written, *in_input]
    turns = [list(_messages(turn, folder)) for turn in written]
    holds_question = bool(in_input) or is_blank(columns.get("input"))
    holds_answer = holds_question and turns[-1][-1].role == "assistant" and (asks_input or bool(in_input))
    if holds_answer:
        written.pop()
        _expect(turns.pop()[-1], columns)
    messages = [message for turn in turns for message in turn]
    # OpenAI's evals often ask in a system turn alone, which most providers refuse.
    asking = "system" if in_input and all(message.role == "system" for message in messages) else "user"
    question = messages.pop() if holds_question and messages and messages[-1].role == asking else None
    if question or in_input or holds_answer or (holds_question and messages[-1].role == "tool"):
        columns["input"] = question.content if question else ""
    if in_input or holds_answer:
        # Templates and functions can read this column, and must not find the answer in it.
        columns["messages"] = written[:-1] if question else written
    return tuple(messages), question.parts if question else ()


def read_turns(written: list[Any], folder: Path) -> tuple[Message, ...]:
    """Raises ValueError."""
    return tuple(message for turn in written for message in _messages(turn, folder))


def _turns_in(cell: Any) -> list[Any]:
    """The turns that an input is made of, if it is not text or other data."""
    if isinstance(cell, str):
        if not _LIST_OF_OBJECTS.match(cell):
            return []
        cell = to_list(cell)
    items = as_list(cell)
    if any(map(is_turn, items)):
        return list(items)
    kinds = [item.get("type") if isinstance(item, dict) else None for item in items]
    are_parts = all(kinds) and any(kind in (*_TEXT_TYPES, *_IMAGE_TYPES) for kind in kinds)
    return [{"role": "user", "content": items}] if are_parts else []


def _expect(answer: Message, columns: Columns) -> None:
    if answer.tool_calls:
        columns["expected_calls"] = [{"name": c.name, "arguments": c.arguments} for c in answer.tool_calls]
    given = next((columns[n] for n in ("expected", "ideal", "target") if not is_blank(columns.get(n))), None)
    if given is None:
        columns["expected"] = answer.content
    elif answer.content.strip() and as_text(given).strip() != answer.content.strip():
        raise ValueError(
            f"The last assistant turn, {quote(answer.content, 40)}, is the expected answer, "
            f"but a column gives {quote(as_text(given), 40)}. Delete one, or end the turns with a question."
        )


def _messages(turn: Any, folder: Path) -> Iterator[Message]:
    """One, except that Anthropic puts tools' results inside a user turn."""
    if not is_turn(turn) or not isinstance(turn["role"], str) or turn["role"] not in _ROLES:
        raise ValueError(_SHAPE)
    role = _ROLES[turn["role"]]
    if role == "system":
        role = _EXAMPLE_ROLES.get(as_text(turn.get("name")), role)
    calls = [_call(call) for call in as_list(turn.get("tool_calls"))]
    parts = []
    for block in _blocks(turn.get("content"), role):
        kind = block.get("type")
        if kind == "tool_use":
            calls.append(_call(block))
        elif kind == "tool_result":
            result = {
                "role": "tool",
                "content": block.get("content"),
                "tool_call_id": block.get("tool_use_id"),
                "is_error": block.get("is_error"),
            }
            yield from _messages(result, folder)
        elif kind in _IMAGE_TYPES:
            parts.append(ContentPart("image", _image(block, folder)))
        elif kind in _TEXT_TYPES and "text" in block:
            parts.append(ContentPart("text", as_text(block["text"])))
        else:
            raise ValueError(
                f"A part of type '{kind}' cannot be sent. Keep only text, images and tool calls."
            )
    if not parts and not calls:
        return
    has_image = any(part.kind == "image" for part in parts)
    if has_image and role != "user":
        raise ValueError(f"Only a user turn can hold an image, and this one is from '{role}'.")
    call_id = as_text(turn.get("tool_call_id")) or None
    if role == "tool" and not call_id:
        raise ValueError("A tool turn needs the `tool_call_id` of the call that it answers.")
    text = "\n".join(part.content for part in parts if part.kind == "text")
    is_error = role == "tool" and typed(turn.get("is_error")) is True
    yield Message(role, text, tuple(parts) if has_image else (), tuple(calls), call_id, is_error=is_error)


def _blocks(content: Any, role: str) -> list[dict[str, Any]]:
    """A turn's parts. Other data, such as a tool's result, is text."""
    items = as_list(content)
    kinds = [item["type"] for item in items if isinstance(item, dict) and "type" in item]
    is_known = any(kind in (*_TEXT_TYPES, *_IMAGE_TYPES) for kind in kinds)
    if is_known or (kinds and isinstance(content, list) and role != "tool"):
        return [item if isinstance(item, dict) else {"type": "text", "text": item} for item in items]
    return [{"type": "text", "text": content if items or role == "tool" else ""}]


def _call(written: Any) -> ToolCall:
    """Without any result: in a case, that is a turn of its own."""
    call = read_call(written)
    if not call.name:
        raise ValueError('A tool call is written as {"id": "c1", "name": "find", "arguments": {...}}.')
    return ToolCall(call.name, typed(call.arguments), call.id)


def _image(part: dict[str, Any], folder: Path) -> str:
    place = part.get("image_url") or part.get("image") or part.get("source") or part.get("url")
    if isinstance(place, dict) and "data" in place:
        place = f"data:{place.get('media_type')};base64,{place['data']}"
    elif isinstance(place, dict):
        place = place.get("url")
    if isinstance(place, str) and re.match(_IMAGE_URL, place):
        return place
    if not isinstance(place, str) or place.startswith("data:"):
        raise ValueError("An image needs a URL, a `data:image/...;base64,` URL or the path of a file.")
    path = path_from(folder, place.removeprefix("file://"))
    with suppress(OSError):
        if path.is_file():
            return _data_url(path.resolve(), path.stat().st_mtime_ns)
    raise ValueError(f"There is no image {quote(str(path), 200)}. Paths start from the folder of the cases.")


@lru_cache(maxsize=8)  # Many questions about one image share its text.
def _data_url(path: Path, changed_at: int) -> str:
    if path.stat().st_size > MAX_IMAGE_BYTES:
        raise ValueError(f"The image {path.name} is over {MAX_IMAGE_BYTES >> 20} MB. Scale it down.")
    data = path.read_bytes()
    # A file of cases may come from anywhere, and must not have other files sent.
    if not (start := re.match(_IMAGE_START, data)):
        raise ValueError(f"{path.name} is not a PNG, JPEG, GIF or WebP image.")
    return f"data:image/{start.lastgroup};base64,{base64.b64encode(data).decode()}"
