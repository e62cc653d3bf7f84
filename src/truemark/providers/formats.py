"""The wire formats of chat models: writing a request's body, and reading a response into common terms."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from truemark.inputs.fields import amount_at, count_at, dig, list_at, text_at
from truemark.providers.conversation import conversation
from truemark.providers.replies import text_of
from truemark.records import ContentPart, Message, Request, Tool, ToolCall, Usage, sum_known
from truemark.templates import as_text

FormatName = Literal["openai", "responses", "anthropic", "gemini"]
Json = dict[str, Any]

# What writing a token to the provider's cache costs on top of its price as input, as a share of that price.
CACHE_WRITE_SURCHARGE = 0.25
HOUR_CACHE_WRITE_SURCHARGE = 1.0
# Gemini refuses a call without a signature, but takes this one for a call that it did not make itself.
_UNSIGNED = "skip_thought_signature_validator"


class ChatSettings(NamedTuple):
    """`cap_field` is OpenAI's name or the older one for the limit on a reply's length.

    `format` is None while it depends on the request. A server that parses the history refuses a call's
    broken arguments there, and `drops_broken_arguments` is for it.
    """

    model: str
    max_tokens: int
    temperature: float | None
    cap_field: str
    format: FormatName | None
    drops_broken_arguments: bool = False


class ChatResponse(NamedTuple):
    """A response in common terms. `declined` holds the provider's words when it blocked the reply.

    `calls` are in the provider's own form, and `native` is the turn as it must be sent back. `cached` of the
    input tokens were read from a cache, and `surcharge` is what cache writes add, in input tokens.
    """

    text: str
    stop: str
    model: str
    usage: Usage
    calls: list[Any]
    native: Any
    declined: str = ""
    cached: int = 0
    surcharge: float = 0.0


class Format(NamedTuple):
    write: Callable[[Request, ChatSettings], Json]
    read: Callable[[Any], ChatResponse | None]


def _native(turn: Message, name: FormatName) -> Any:
    """The turn as its provider sent it, if that was in this format."""
    return turn.native.get(name) if isinstance(turn.native, dict) else None


def _parts(turn: Message) -> Iterable[ContentPart]:
    return turn.parts or ([ContentPart("text", turn.content)] if turn.content.strip() else [])


def _system_apart(request: Request) -> tuple[str, list[Message]]:
    turns = conversation(request)
    system = "\n\n".join(turn.content for turn in turns if turn.role == "system")
    return system, [turn for turn in turns if turn.role != "system"]


def _with_results_grouped(turns: list[Message]) -> Iterable[list[Message]]:
    """Each turn alone, but the results of parallel calls together."""
    for are_results, group in groupby(turns, lambda turn: turn.role == "tool"):
        run = list(group)
        yield from [run] if are_results else ([turn] for turn in run)


def _inline(url: str) -> tuple[str, str] | None:
    """The media type and base64 text of a `data:` URL."""
    head, _, data = url.partition(",")
    return (head[5:].partition(";")[0], data) if head.startswith("data:") else None


def _given(**fields: Any) -> Json:
    """The fields that have a value. Many models refuse any sampling field, or an empty list of tools."""
    return {name: value for name, value in fields.items() if value is not None and value not in ("", [])}


def _declared(tool: Tool, schema_field: str) -> Json:
    schema = {"type": "object", "properties": {}, **tool.parameters}
    return _given(name=tool.name, description=tool.description) | {schema_field: schema}


def _arguments_text(call: ToolCall) -> str:
    return as_text(call.arguments) or "{}"


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _typed(items: Iterable[Any], kind: str) -> list[Json]:
    return [item for item in items if dig(item, "type") == kind]


def _cache_use(details: Any) -> tuple[int, float]:
    """In both of OpenAI's formats."""
    if not details:
        return 0, 0.0
    written = count_at(details, "cache_write_tokens") or 0
    return count_at(details, "cached_tokens") or 0, CACHE_WRITE_SURCHARGE * written


def _stated_cost(usage: Any) -> float | None:
    """With the user's own key for the upstream, OpenRouter's `cost` is only its fee."""
    cost = amount_at(usage, "cost")
    if dig(usage, "is_byok") is not True:
        return cost
    upstream = amount_at(usage, "cost_details", "upstream_inference_cost")
    return None if upstream is None else upstream + (cost or 0)


# OpenAI's chat completions, which compatible servers and Ollama speak too.


def openai_turn(turn: Message) -> Json:
    """A turn in the shape that most services and libraries take."""
    message: Json = {"role": turn.role, "content": turn.content}
    if turn.parts:
        message["content"] = [
            {"type": "text", "text": part.content}
            if part.kind == "text"
            else {"type": "image_url", "image_url": {"url": part.content}}
            for part in turn.parts
        ]
    if turn.tool_calls:
        message["tool_calls"] = [_openai_call(call, {}) for call in turn.tool_calls]
    if turn.tool_call_id:
        message["tool_call_id"] = turn.tool_call_id
    return message


def _openai_call(call: ToolCall, native: Json) -> Json:
    """Other fields of the server's own call stay: Gemini's compatible address has its signature there."""
    arguments = text_at(native, "function", "arguments") or _arguments_text(call)
    kept = {key: value for key, value in native.items() if key != "index" and value is not None}
    return kept | {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def openai_native(message: Json, text: str, calls: tuple[ToolCall, ...]) -> Json:
    """The server's message as it is to be sent back, worked out once since each later step sends it."""
    # Reasoning goes back under whichever name it came. `annotations` belongs to responses alone.
    kept = {key: value for key, value in message.items() if value and key != "annotations"}
    written = {"tool_calls": list(map(_openai_call, calls, _native_calls(message)))} if calls else {}
    return {"role": "assistant", "content": text} | kept | written


def _openai_message(turn: Message, settings: ChatSettings) -> Json:
    message: Json = _native(turn, "openai") or openai_turn(turn)
    if not (settings.drops_broken_arguments and turn.tool_calls):
        return message
    calls = [
        written | {"function": {"name": call.name, "arguments": as_text(_object(call.arguments))}}
        for call, written in zip(turn.tool_calls, message["tool_calls"], strict=False)
    ]
    return message | {"tool_calls": calls}


def _native_calls(message: Any) -> list[Json]:
    return [call for call in list_at(message, "tool_calls") if isinstance(call, dict)]


def _write_openai(request: Request, settings: ChatSettings) -> Json:
    messages = [_openai_message(turn, settings) for turn in conversation(request)]
    body = {"model": settings.model, "messages": messages, settings.cap_field: settings.max_tokens}
    if settings.temperature is not None:
        body["temperature"] = settings.temperature
    if request.tools:
        body["tools"] = [{"type": "function", "function": _declared(t, "parameters")} for t in request.tools]
    return body


def _read_openai(data: Any) -> ChatResponse | None:
    choice = dig(data, "choices", 0)
    if not isinstance(choice, dict):
        return None
    message, usage = _object(choice.get("message")), _object(data.get("usage"))
    tokens_in, tokens_out = count_at(usage, "prompt_tokens"), count_at(usage, "completion_tokens")
    if tokens_in is not None and tokens_out is not None:
        # Some compatible servers leave thinking out of `completion_tokens`, but bill it in the total.
        tokens_out = max(tokens_out, (count_at(usage, "total_tokens") or 0) - tokens_in)
    # The fields that most replies lack are looked for before they are read, which costs less.
    return ChatResponse(
        text_of(message.get("content")),
        text_at(choice, "finish_reason"),
        text_at(data, "model"),
        Usage(tokens_in, tokens_out, _stated_cost(usage) if "cost" in usage or "is_byok" in usage else None),
        _native_calls(message) if "tool_calls" in message else [],
        message,
        text_at(message, "refusal") if message.get("refusal") else "",
        *_cache_use(usage.get("prompt_tokens_details")),
    )


# OpenAI's Responses API.


def _responses_items(turn: Message) -> list[Json]:
    if native := _native(turn, "responses"):
        return list(native)
    content = [
        {"type": "input_text", "text": part.content}
        if part.kind == "text"
        else {"type": "input_image", "image_url": part.content, "detail": "auto"}
        for part in turn.parts
    ] or turn.content
    if turn.role == "tool":
        return [{"type": "function_call_output", "call_id": turn.tool_call_id, "output": content}]
    calls = [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": _arguments_text(call)}
        for call in turn.tool_calls
    ]
    return [{"role": turn.role, "content": content}, *calls] if content or not calls else list(calls)


def _write_responses(request: Request, settings: ChatSettings) -> Json:
    system, turns = _system_apart(request)
    # Left out, `strict` would make every optional parameter required, and `store` keep the cases for a month.
    tools = [{"type": "function", **_declared(tool, "parameters"), "strict": False} for tool in request.tools]
    items = [item for turn in turns for item in _responses_items(turn)]
    body = {"model": settings.model, "input": items, "max_output_tokens": settings.max_tokens, "store": False}
    return body | _given(instructions=system, temperature=settings.temperature, tools=tools)


def responses_params(params: Json) -> Json:
    """Extra fields that were written for chat completions, under their names in the Responses API."""
    params = dict(params)
    if effort := params.pop("reasoning_effort", None):
        params["reasoning"] = {"effort": effort, **params.get("reasoning", {})}
    form = _flat(params.pop("response_format", None), "json_schema")
    if text := _given(format=form, verbosity=params.pop("verbosity", None)):
        params["text"] = text | params.get("text", {})
    if "tool_choice" in params:
        params["tool_choice"] = _flat(params["tool_choice"], "function")
    return params


def _flat(value: Any, kind: str) -> Any:
    return {"type": kind, **value[kind]} if isinstance(dig(value, kind), dict) else value


def _read_responses(data: Any) -> ChatResponse | None:
    if not isinstance(output := dig(data, "output"), list):
        return None
    answers = (item for item in _typed(output, "message") if item.get("phase") != "commentary")
    parts, usage = [part for item in answers for part in list_at(item, "content")], data.get("usage")
    calls = _typed(output, "function_call")
    is_cut = any(call.get("status") == "incomplete" for call in calls)
    return ChatResponse(
        text_of(parts),
        text_at(data, "incomplete_details", "reason")
        or ("incomplete" if is_cut else text_at(data, "status")),
        text_at(data, "model"),
        Usage(count_at(usage, "input_tokens"), count_at(usage, "output_tokens"), _stated_cost(usage)),
        calls,
        output,
        "".join(text_at(part, "refusal") for part in _typed(parts, "refusal")),
        *_cache_use(dig(usage, "input_tokens_details")),
    )


# Anthropic's messages.


def _anthropic_block(part: ContentPart) -> Json:
    if part.kind == "text":
        return {"type": "text", "text": part.content}
    if inline := _inline(part.content):
        return {"type": "image", "source": {"type": "base64", "media_type": inline[0], "data": inline[1]}}
    return {"type": "image", "source": {"type": "url", "url": part.content}}


def _anthropic_content(turn: Message) -> str | list[Json]:
    if not turn.parts and not turn.tool_calls:
        return turn.content
    calls = (
        {"type": "tool_use", "id": call.id, "name": call.name, "input": _object(call.arguments)}
        for call in turn.tool_calls
    )
    return [*map(_anthropic_block, _parts(turn)), *calls]


def _anthropic_message(turns: list[Message]) -> Json:
    if turns[0].role != "tool":
        content = _native(turns[0], "anthropic") or _anthropic_content(turns[0])
        return {"role": turns[0].role, "content": content}
    results = [
        {"type": "tool_result", "tool_use_id": turn.tool_call_id}
        | _given(content=_anthropic_content(turn), is_error=turn.is_error or None)
        for turn in turns
    ]
    return {"role": "user", "content": results}


def _write_anthropic(request: Request, settings: ChatSettings) -> Json:
    system, turns = _system_apart(request)
    messages = [_anthropic_message(group) for group in _with_results_grouped(turns)]
    tools = [_declared(tool, "input_schema") for tool in request.tools]
    body = {"model": settings.model, "messages": messages, "max_tokens": settings.max_tokens}
    return body | _given(system=system, temperature=settings.temperature, tools=tools)


def _read_anthropic(data: Any) -> ChatResponse | None:
    if not isinstance(blocks := dig(data, "content"), list):
        return None
    usage, stop = data.get("usage"), text_at(data, "stop_reason")
    inputs = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    for_an_hour = count_at(usage, "cache_creation", "ephemeral_1h_input_tokens") or 0
    briefly = max(0, (count_at(usage, "cache_creation_input_tokens") or 0) - for_an_hour)
    return ChatResponse(
        text_of(blocks),
        stop,
        text_at(data, "model"),
        Usage(sum_known(count_at(usage, name) for name in inputs), count_at(usage, "output_tokens")),
        _typed(blocks, "tool_use"),
        blocks,
        text_at(data, "stop_details", "explanation") if stop == "refusal" else "",
        count_at(usage, "cache_read_input_tokens") or 0,
        CACHE_WRITE_SURCHARGE * briefly + HOUR_CACHE_WRITE_SURCHARGE * for_an_hour,
    )


# Gemini's generateContent.


def _gemini_part(part: ContentPart) -> Json:
    if part.kind == "text":
        return {"text": part.content}
    if inline := _inline(part.content):
        return {"inlineData": {"mimeType": inline[0], "data": inline[1]}}
    import mimetypes

    media_type = mimetypes.guess_type(urlsplit(part.content).path)[0] or "image/jpeg"
    return {"fileData": {"mimeType": media_type, "fileUri": part.content}}


def _gemini_parts(turn: Message) -> list[Json]:
    if native := _native(turn, "gemini"):
        return list(native)
    calls: list[Json] = [
        {"functionCall": {"name": call.name, "args": _object(call.arguments)}} for call in turn.tool_calls
    ]
    if calls:
        calls[0]["thoughtSignature"] = _UNSIGNED
    return [*map(_gemini_part, _parts(turn)), *calls] or [{"text": turn.content}]


def _gemini_results(results: list[Message], asking: Message) -> list[Json]:
    """Gemini pairs results with calls by their order, and knows only the ids that it gave itself."""
    own_ids = [dig(part, "functionCall", "id") for part in _native(asking, "gemini") or ()]
    by_id = {result.tool_call_id: result for result in results}
    if by_id.keys() - {call.id for call in asking.tool_calls}:
        raise ValueError("a tool turn answers no call of the assistant turn before it.")
    answers = [
        {"name": call.name, "response": {"error" if result.is_error else "output": result.content}}
        | _given(id=call.id if call.id in own_ids else None)
        for call in asking.tool_calls
        if (result := by_id.get(call.id))
    ]
    images = (_gemini_part(part) for result in results for part in result.parts if part.kind == "image")
    return [*({"functionResponse": answer} for answer in answers), *images]


def _write_gemini(request: Request, settings: ChatSettings) -> Json:
    system, turns = _system_apart(request)
    contents, previous = [], Message("assistant")
    for group in _with_results_grouped(turns):
        turn = group[0]
        parts = _gemini_results(group, previous) if turn.role == "tool" else _gemini_parts(turn)
        contents.append({"role": "model" if turn.role == "assistant" else "user", "parts": parts})
        previous = turn
    tools = [_declared(tool, "parametersJsonSchema") for tool in request.tools]
    return _given(
        contents=contents,
        generationConfig=_given(maxOutputTokens=settings.max_tokens, temperature=settings.temperature),
        systemInstruction=system and {"parts": [{"text": system}]},
        tools=tools and [{"functionDeclarations": tools}],
    )


def _read_gemini(data: Any) -> ChatResponse | None:
    if not isinstance(data, dict) or not data.keys() & {"candidates", "promptFeedback", "usageMetadata"}:
        return None
    candidate, counts = dig(data, "candidates", 0), data.get("usageMetadata")
    parts = list_at(candidate, "content", "parts")
    output = sum_known(count_at(counts, name) for name in ("candidatesTokenCount", "thoughtsTokenCount"))
    return ChatResponse(
        text_of(parts),
        text_at(candidate, "finishReason"),
        text_at(data, "modelVersion"),
        Usage(count_at(counts, "promptTokenCount"), output),
        [part for part in parts if dig(part, "functionCall")],
        parts,
        text_at(data, "promptFeedback", "blockReason"),
        count_at(counts, "cachedContentTokenCount") or 0,
    )


FORMATS: dict[FormatName, Format] = {
    "openai": Format(_write_openai, _read_openai),
    "responses": Format(_write_responses, _read_responses),
    "anthropic": Format(_write_anthropic, _read_anthropic),
    "gemini": Format(_write_gemini, _read_gemini),
}
