"""Fuzzing what targets send in pieces or in many shapes: event streams and tool calls."""

import asyncio
import json
import re
from functools import cache
from pathlib import Path
from typing import Any

import orjson
from fuzz_inputs import Inputs, sent_as_events

from truemark.inputs.fields import dig, json_in, list_at
from truemark.providers import ModelSpec, Redactor
from truemark.providers.chat import ChatModel
from truemark.providers.endpoints import Endpoint
from truemark.providers.formats import FORMATS, ChatSettings
from truemark.providers.local import CollectedReplies
from truemark.providers.replies import checked
from truemark.providers.responses import Response
from truemark.providers.streams import EventParser
from truemark.records import Case, Columns, Message, Reply, Request, ToolCall
from truemark.runs.toolbox import Toolbox
from truemark.suite.agents import Agent
from truemark.suite.tools import read_tool

ADDRESS = "http://127.0.0.1:1"  # Never called.
LOOP = asyncio.new_event_loop()
REDACTOR = Redactor()
TEXTS = ["It costs 500 UAH, and ships today.", "Чайник коштує 500 грн 🙂 і є.", 'Say "hi":\n\n- a\n- b 🙂🙂']
SPECS = {
    "openai": ModelSpec(
        url=ADDRESS, reply="choices[0].delta.content", tool_calls="choices[0].delta.tool_calls"
    ),
    "anthropic": ModelSpec(url=ADDRESS, reply="delta.text", tool_calls="content_block"),
    "ollama": ModelSpec(url=ADDRESS),
    "own": ModelSpec(url=ADDRESS, reply="answer", passages="sources", tool_calls="tool"),
    "plain": ModelSpec(url=ADDRESS),
}
ARGUMENTS = {"number": 7, "note": "Київ 🙂", "items": [{"name": "kettle", "count": 2}]}


def events_of(style: str, tokens: list[str], fragments: list[str]) -> list[Any]:
    """Each is its data, or a pair of its name and that."""
    if style == "openai":
        first = {"index": 0, "id": "c1", "function": {"name": "find", "arguments": ""}}
        calls = [first, *({"index": 0, "function": {"arguments": piece}} for piece in fragments)]
        deltas = [*({"content": token} for token in tokens), *({"tool_calls": [call]} for call in calls)]
        ending = {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}
        return [*({"choices": [{"delta": delta}]} for delta in deltas), ending, "[DONE]"]
    if style == "anthropic":
        block = {"type": "tool_use", "id": "c1", "name": "find", "input": {}}
        events = [
            {"type": "message_start"},
            *({"type": "content_block_delta", "index": 0, "delta": {"text": token}} for token in tokens),
            {"type": "content_block_start", "index": 1, "content_block": block},
            *({"type": "content_block_delta", "index": 1, "delta": {"partial_json": f}} for f in fragments),
            {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
            {"type": "message_stop"},
        ]
        return [(event["type"], event) for event in events]
    if style == "ollama":
        return [*({"message": {"content": token}, "done": False} for token in tokens), {"done": True}]
    if style == "own":
        return [
            {"sources": [{"id": "d1", "text": TEXTS[0]}], "done": False},
            {"tool": {"id": "c1", "name": "find", "args": ARGUMENTS}},
            ("ping", "1"),
            *({"answer": token} for token in tokens),
            ("done", {}),
        ]
    return [json.dumps(token) for token in tokens]


def make_stream(inputs: Inputs) -> tuple[str, str, str, list[bytes], str]:
    style, text = inputs.choice(list(SPECS)), inputs.choice(TEXTS)
    arguments = json.dumps(ARGUMENTS, ensure_ascii=False)
    events = events_of(style, inputs.tokens(text), inputs.tokens(arguments))
    harm, body = sent_as_events(inputs, events, as_lines=style == "ollama")
    label = "application/x-ndjson" if style == "ollama" else inputs.choice(["text/event-stream"] * 3 + [""])
    return style, text, harm, inputs.cut(body), label


def events_by_the_standard(body: bytes) -> list[tuple[str, str]]:
    """Written apart from the parser, and for a whole body."""
    events, name, data = [], "", []
    for line in [*re.split(r"\r\n|\r|\n", body.decode(errors="replace")), ""]:
        field, _, value = (line := line.removeprefix("\ufeff")).partition(":")
        if field == "data":
            data.append(value.removeprefix(" "))
        elif field == "event":
            name = value.strip()
        elif not line and (name or data):
            if "\n".join(data).strip() == "[DONE]":
                break
            events, name, data = [*events, (name, "\n".join(data))], "", []
    return events


def check_stream(style: str, text: str, harm: str, chunks: list[bytes], label: str) -> str:
    body, parser = b"".join(chunks), EventParser()
    events = [*(event for chunk in chunks for event in parser.feed(chunk)), *parser.close()]
    assert events == events_by_the_standard(body), "the chunks changed the events"
    result = Endpoint(SPECS[style], None).read(Response(200, {"Content-Type": label}, body))
    if not isinstance(result, Reply):
        assert harm and getattr(result, "failure", result).message, "a sound stream was refused"
        return "error"
    calls, _ = storable(result)
    is_read_as_a_stream = result.text != body.decode("utf-8-sig", "replace")
    if not harm or (harm == "cut" and style != "plain" and is_read_as_a_stream):
        wanted = () if style in ("ollama", "plain") else (ToolCall("find", ARGUMENTS, "c1"),)
        assert (result.text, calls) == (text, wanted), "the reply is not the whole of what was sent"
    return "reply"


def storable(reply: Reply) -> tuple[tuple[ToolCall, ...], tuple[Message, ...]]:
    """The calls and turns, as the rest of a run gets them."""
    calls, turns = REDACTOR.data((reply.tool_calls, reply.turns))
    orjson.dumps([calls, [turn.to_json() for turn in turns]])
    assert reply.text.strip() or calls, "an empty reply was taken"
    return calls, turns


TOOLS = """
from pydantic import BaseModel
class Item(BaseModel):
    name: str
    count: int = 1
def find(number: int, note: str = "", items: list[Item] = ()):
    assert type(number) is int and type(note) is str and all(type(item) is Item for item in items)
    return {"number": number, "note": note, "items": items}
"""
SCHEMA = {"properties": {"number": {"type": "integer"}, "note": {"maxLength": 20}}, "required": ["number"]}
MODELS = {
    "openai": ModelSpec(model="openai:m", api="chat"),
    "responses": ModelSpec(model="openai:m", api="responses"),
    "anthropic": ModelSpec(model="anthropic:m"),
    "gemini": ModelSpec(model="gemini:m"),
}
READERS = {name: ChatModel(spec, None, 100) for name, spec in MODELS.items()}
REPORTING = ModelSpec(url=ADDRESS, reply="answer", tool_calls="calls")
COLUMN = CollectedReplies(ModelSpec(model="column:answer", tool_calls="calls"))


@cache
def agent() -> tuple[Toolbox, Request]:
    Path("tools.py").write_text(TOOLS)
    canned = {"name": "refund", "parameters": SCHEMA, "returns": "Refunded {{ number }}: {{ arguments }}"}
    tools = tuple(read_tool(written, Path.cwd()) for written in ("tools.py:find", canned))
    request = Request(Case("a", Columns(input="Hi")), "Hi", tools=tuple(tool.declared for tool in tools))
    return Toolbox(Agent(tools, max_steps=2), Path.cwd()), request


def call_in(shape: str, key: str, name: str, arguments: Any, written: str) -> Any:
    return {
        "openai": {"id": key, "type": "function", "function": {"name": name, "arguments": written}},
        "responses": {"type": "function_call", "call_id": key, "name": name, "arguments": written},
        "anthropic": {"type": "tool_use", "id": key, "name": name, "input": arguments},
        "gemini": {"functionCall": {"name": name, "args": arguments}, "thoughtSignature": "c2VhbA=="},
        "own": {"name": name, "arguments": arguments, "result": {"ok": True}},
        "steps": [{"tool": name, "tool_input": arguments}, "Found."],
    }[shape]


def body_of(source: str, calls: list[Any]) -> dict[str, Any]:
    return {
        "openai": {"choices": [{"message": {"tool_calls": calls}, "finish_reason": "tool_calls"}]},
        "responses": {"status": "completed", "output": [{"type": "reasoning", "summary": []}, *calls]},
        "anthropic": {"content": [{"type": "thinking", "thinking": ""}, *calls], "stop_reason": "tool_use"},
        "gemini": {"candidates": [{"content": {"parts": calls}, "finishReason": "STOP"}]},
    }.get(source, {"answer": "Done.", "calls": calls})


def make_calls(inputs: Inputs) -> tuple[str, str, int, str]:
    source = inputs.choice([*MODELS, "endpoint", "function", "record", "column"])
    shapes = [source] if source in MODELS else ["openai"] if source == "record" else [*MODELS, "own", "steps"]
    shape = inputs.choice(shapes)
    harm, calls = inputs.choice(["", "arguments", "arguments", "call", "call", "body", "text"]), []
    for number in range(inputs.randint(1, 2)):
        arguments = inputs.reshaped(ARGUMENTS) if harm == "arguments" else ARGUMENTS
        written = inputs.json_like(arguments) if harm == "arguments" else json.dumps(arguments)
        calls.append(call_in(shape, f"c{number}", inputs.choice(["find", "refund"]), arguments, written))
    body = body_of(source, inputs.reshaped_item(calls) if harm == "call" else calls)
    text = json.dumps(inputs.reshaped(body) if harm == "body" else body)
    return source, harm, len(calls), inputs.damaged(text) if harm == "text" else text


def reported(source: str, text: str, request: Request) -> Any:
    """What this kind of target makes of the text: a reply, or else an error."""
    if source in MODELS or source == "endpoint":
        response = Response(200, {}, text.encode(errors="replace"))
        return (
            READERS[source].read(response, request)
            if source in MODELS
            else Endpoint(REPORTING, None).read(response)
        )
    cell = text.partition('"calls": ')[2][:-1]
    if source == "column":
        case = Case("a", Columns(answer="Done.", calls=cell))
        return LOOP.run_until_complete(COLUMN.attempt(Request(case, "")))
    calls = json_in(cell)
    if source == "record":  # Its fields hold whatever the function put there.
        paths = (("function", "name"), ("function", "arguments"), ("id",))
        calls = [ToolCall(*(dig(call, *path) for path in paths)) for call in list_at(calls)]
    try:
        return checked(Reply("Done.", tool_calls=calls))
    except ValueError as error:
        return error


def check_calls(source: str, harm: str, count: int, text: str) -> str:
    toolbox, request = agent()
    if not isinstance(reply := reported(source, text, request), Reply):
        assert harm, "sound calls were refused"
        return "error"
    calls, turns = storable(reply)
    assert harm or [call.arguments for call in calls] == [ARGUMENTS] * count, "a call was changed or lost"
    if not calls:
        return "no call"
    ran, fault, _ = LOOP.run_until_complete(toolbox.run(request, calls, 60))
    assert not fault, f"the model's mistake was put down to the tool: {fault}"
    is_malformed = any(call.is_malformed for call in ran)
    assert harm or not is_malformed, "a sound call was not made"
    if source in MODELS:
        assert len({call.id for call in ran} - {None}) == len(ran), "two calls cannot be told apart"
        results = (Message("tool", call.result, tool_call_id=call.id) for call in ran)
        later = Request(request.case, request.prompt, turns=(*turns, *results))
        orjson.dumps(FORMATS[source].write(later, ChatSettings("m", 100, None, "max_tokens", source)))
    return "malformed" if is_malformed else "made"
