"""Making a `Reply` of what any kind of target gave: its text without thinking, and its tool calls."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from truemark.inputs.fields import dig, json_in, text_at
from truemark.passages import as_passages
from truemark.records import ErrorKind, Failure, Message, Reply, ToolCall
from truemark.templates import as_text

MAX_CALLS = 10_000  # That one response holds.
MAX_ARGUMENT_DEPTH = 100

_TEXT_PARTS = (None, "text", "input_text", "output_text")
OPENING, CLOSING = "<think>", "</think>"
# What stands just before a tag that a sentence or a quotation only mentions.
_BEFORE_A_MENTION = r"""([^\s.!?。] +|[`(\[“‘«]|(^|\s)["'*]+)\Z"""

# Each part of a call, under the names that providers and frameworks give it.
_WRAPPERS = ("function", "functionCall", "function_call")
_NAMES = ("name", "tool_name", "toolName", "tool")
_ARGUMENTS = ("arguments", "args", "input", "tool_input", "tool_kwargs", "parameters", "params")
_IDS = ("call_id", "tool_call_id", "toolCallId", "tool_id", "id")
_RESULTS = ("result", "output", "tool_output", "observation", "response")
_NOT_CALLS = ("text", "thinking", "redacted_thinking", "reasoning", "message")
_TOOL_NAME = r"[\w.:/-]+"


def text_of(content: Any, between: str = "") -> str:
    """A message's content in any provider's form: text, or parts, of which only plain texts are read."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    parts = (part for part in content if dig(part, "type") in _TEXT_PARTS and not dig(part, "thought"))
    return between.join(
        filter(None, (part if isinstance(part, str) else text_at(part, "text") for part in parts))
    )


def without_thinking(text: str) -> str | None:
    """The text after a leading block of thinking, or None if that block never ends.

    The opening tag may have been in the server's own template, so a closing tag alone also ends a block,
    unless the reply is only speaking of it.
    """
    if "think>" not in text:
        return text
    before, closed, after = text.partition(CLOSING)
    if before.lstrip().startswith(OPENING):
        return after.lstrip() if closed else None
    is_mentioned = OPENING in before or before.count("```") % 2 or re.search(_BEFORE_A_MENTION, before[-20:])
    return text if not closed or is_mentioned or json_in(text) is not None else after.lstrip()


def read_call(item: Any) -> ToolCall:
    """A call in any usual shape, as a mapping or an object. Its name is empty if it has none.

    Raises ValueError if its arguments are nested too deeply.
    """
    call = _first(item, _WRAPPERS)
    if call is None or isinstance(call, str):
        name, call = call or _first(item, _NAMES), item
    else:
        name = _first(call, _NAMES)
    arguments = _first(call, _ARGUMENTS)
    if isinstance(arguments, str):
        parsed = json_in(arguments) if arguments.strip() else {}
        arguments = arguments if parsed is None else parsed
    if is_deeper(arguments, MAX_ARGUMENT_DEPTH):
        raise ValueError(f"A tool call's arguments are nested more than {MAX_ARGUMENT_DEPTH} deep.")
    result, error = _first(item, _RESULTS), _first(item, ("error",))
    if result is None and error and error is not True:
        result = error
    return ToolCall(
        name if isinstance(name, str) else "",
        {} if arguments is None else arguments,
        as_text(_first(item, _IDS)) or as_text(_first(call, _IDS)) or None,
        None if result is None else as_text(result),
        bool(error or _first(item, ("is_error", "isError"))),
    )


def is_deeper(data: Any, levels: int) -> bool:
    if not isinstance(data, dict | list | tuple):
        return False
    items = data.values() if isinstance(data, dict) else data
    return not levels or any(is_deeper(item, levels - 1) for item in items)


def within_the_limit(calls: Sequence[Any]) -> Sequence[Any]:
    """Raises ValueError if they are too many to read."""
    if len(calls) > MAX_CALLS:
        raise ValueError(f"It holds over {MAX_CALLS:,} tool calls.")
    return calls


def _first(item: Any, names: tuple[str, ...]) -> Any:
    for name in names:
        value = item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)
        if value is not None:
            return value
    return None


def as_tool_calls(value: Any) -> tuple[ToolCall, ...]:
    """The calls that a target reports: one or a list, in any usual shape, or names. Raises ValueError."""
    if isinstance(value, str):
        data = json_in(value)
        value = value.replace(",", " ").split() if data is None and value != "null" else data
    if value is None:
        return ()
    items = within_the_limit(value) if isinstance(value, list | tuple) else [value]
    return tuple(_reported_call(item) for item in items if _first(item, ("type",)) not in _NOT_CALLS)


def _reported_call(item: Any) -> ToolCall:
    if isinstance(item, str) and re.fullmatch(_TOOL_NAME, item):
        return ToolCall(item, {})
    if isinstance(item, list | tuple) and len(item) == 2 and (call := read_call(item[0])).name:
        return replace(call, result=as_text(item[1]))  # One of LangChain's `intermediate_steps`.
    if (call := read_call(item)).name:
        return replace(call, is_malformed=True) if isinstance(item, ToolCall) and item.is_malformed else call
    raise ValueError('A tool call needs a name, as in {"name": "refund", "arguments": {"order": 7}}.')


def reply_of(
    value: Any, passages: Any = None, tool_calls: Any = None, transcript: str | None = None
) -> Reply | Failure:
    """Text as it is, and other JSON data as JSON. A part that is None is unreported. Raises ValueError."""
    data = value if isinstance(value, dict | list) else None
    return checked(
        Reply(as_text(value), transcript=transcript, data=data, passages=passages, tool_calls=tool_calls)
    )


def checked(reply: Reply) -> Reply | Failure:
    """The reply without thinking, and with its parts as records. Raises ValueError if they cannot be."""
    if reply.passages != () or reply.tool_calls != () or reply.turns != ():
        turns = _turns(reply.turns or ())
        calls = as_tool_calls(reply.tool_calls) or calls_in(turns)
        passages, reports_calls = as_passages(reply.passages), reply.reports_calls or bool(turns)
        reply = replace(reply, passages=passages, tool_calls=calls, turns=turns, reports_calls=reports_calls)
    text = without_thinking(given := as_text(reply.text))
    if text is None:
        return _unusable(reply, "cut_off", "The reply was cut off while it was thinking.")
    if not text.strip() and not reply.tool_calls:
        return _unusable(reply, "empty", "The reply is empty.")
    return reply if text is reply.text else replace(reply, text=text, raw=None if text is given else given)


def _unusable(reply: Reply, kind: ErrorKind, message: str) -> Failure:
    return Failure(kind, message, model=reply.model, usage=reply.usage, transcript=reply.transcript)


def _turns(turns: Any) -> tuple[Message, ...]:
    if not isinstance(turns, list | tuple) or not all(isinstance(turn, Message) for turn in turns):
        raise ValueError("A reply's `turns` must be a list of truemark.records.Message.")
    return tuple(
        replace(turn, parts=tuple(turn.parts), tool_calls=as_tool_calls(turn.tool_calls)) for turn in turns
    )


def calls_in(turns: tuple[Message, ...]) -> tuple[ToolCall, ...]:
    """The turns' calls, each with the result that a `tool` turn gives it."""
    results = {turn.tool_call_id: turn for turn in turns if turn.tool_call_id}
    calls = []
    for call in (call for turn in turns for call in turn.tool_calls):
        if call.id and (result := results.get(call.id)):
            call = replace(call, result=result.content, is_error=result.is_error)
        calls.append(call)
    return tuple(calls)
