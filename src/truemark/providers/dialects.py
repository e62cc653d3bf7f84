"""The three chat formats: how each is asked, and where its answer, stop reason and usage are."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from truemark.providers.hosts import Dialect
from truemark.providers.wire import count_at, dig, list_at, text_at
from truemark.records import Failure, Reply, Request, Usage, sum_known

_COMPLETE = {"", "stop", "end_turn", "stop_sequence", "eos", "eos_token"}
_CUT_OFF = {"length", "max_tokens", "model_length", "model_context_window_exceeded", "continuation"}
_BLOCKED = {
    *("content_filter", "refusal", "safety", "recitation", "language"),
    *("blocklist", "prohibited_content", "spii", "image_safety"),
}
_TOOL_CALLS = {"tool_calls", "function_call", "tool_use"}
_THINKING_TAG = re.compile(r"</?think>")


@dataclass(frozen=True, slots=True)
class Settings:
    """`cap_field` is OpenAI's name or the older one for the limit on a reply's length."""

    model: str
    max_tokens: int
    temperature: float | None
    cap_field: str


@dataclass(slots=True)
class Answer:
    """A response in common terms. `declined` holds the provider's words when it blocked the reply."""

    text: str
    stop: str
    model: str
    usage: Usage
    declined: str = ""


def turns_of(request: Request) -> list[dict[str, str]]:
    """The whole conversation, in OpenAI's form."""
    turns = [{"role": "system", "content": request.system}] if request.system else []
    turns += [{"role": turn.role, "content": turn.content} for turn in request.case.messages]
    return [*turns, {"role": "user", "content": request.prompt}] if request.prompt or not turns else turns


def _system_apart(request: Request) -> tuple[str, list[dict[str, str]]]:
    turns = turns_of(request)
    system = "\n\n".join(turn["content"] for turn in turns if turn["role"] == "system")
    return system, [turn for turn in turns if turn["role"] != "system"]


def _sampling(settings: Settings) -> dict[str, float]:
    """Many models refuse any sampling field, so none is sent unless the user set it."""
    return {} if settings.temperature is None else {"temperature": settings.temperature}


def _ask_openai(request: Request, settings: Settings) -> dict[str, Any]:
    body = {"model": settings.model, "messages": turns_of(request), settings.cap_field: settings.max_tokens}
    return body | _sampling(settings)


def _ask_anthropic(request: Request, settings: Settings) -> dict[str, Any]:
    system, turns = _system_apart(request)
    body = {"model": settings.model, "messages": turns, "max_tokens": settings.max_tokens}
    return body | _sampling(settings) | ({"system": system} if system else {})


def _ask_gemini(request: Request, settings: Settings) -> dict[str, Any]:
    system, turns = _system_apart(request)
    contents = [
        {"role": "user" if turn["role"] == "user" else "model", "parts": [{"text": turn["content"]}]}
        for turn in turns
    ]
    body = {
        "contents": contents,
        "generationConfig": {"maxOutputTokens": settings.max_tokens, **_sampling(settings)},
    }
    return body | ({"systemInstruction": {"parts": [{"text": system}]}} if system else {})


def _text_parts(parts: list[Any]) -> str:
    return "".join(text_at(part, "text") for part in parts if dig(part, "type") == "text")


def _openai_usage(usage: Any) -> Usage:
    tokens_in, tokens_out = count_at(usage, "prompt_tokens"), count_at(usage, "completion_tokens")
    if tokens_in is not None and tokens_out is not None:
        # Some compatible servers leave thinking out of `completion_tokens`, but bill it in the total.
        tokens_out = max(tokens_out, (count_at(usage, "total_tokens") or 0) - tokens_in)
    cost = dig(usage, "cost")
    return Usage(
        tokens_in, tokens_out, float(cost) if type(cost) in (int, float) and 0 <= cost < 1e6 else None
    )


def _read_openai(data: Any) -> Answer | None:
    choice = dig(data, "choices", 0)
    if not isinstance(choice, dict):
        return None
    message = choice.get("message")
    text = text_at(message, "content") or _text_parts(list_at(message, "content"))
    usage = _openai_usage(data.get("usage"))
    return Answer(
        text, text_at(choice, "finish_reason"), text_at(data, "model"), usage, text_at(message, "refusal")
    )


def _read_anthropic(data: Any) -> Answer | None:
    if not isinstance(dig(data, "content"), list):
        return None
    inputs = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    usage = Usage(
        sum_known(count_at(data, "usage", name) for name in inputs), count_at(data, "usage", "output_tokens")
    )
    stop = text_at(data, "stop_reason")
    declined = text_at(data, "stop_details", "explanation") if stop == "refusal" else ""
    return Answer(_text_parts(data["content"]), stop, text_at(data, "model"), usage, declined)


def _read_gemini(data: Any) -> Answer | None:
    if not isinstance(data, dict) or not data.keys() & {"candidates", "promptFeedback", "usageMetadata"}:
        return None
    candidate, counts = dig(data, "candidates", 0), data.get("usageMetadata")
    parts = list_at(candidate, "content", "parts")
    text = "".join(text_at(part, "text") for part in parts if not dig(part, "thought"))
    output = sum_known(count_at(counts, name) for name in ("candidatesTokenCount", "thoughtsTokenCount"))
    usage = Usage(count_at(counts, "promptTokenCount"), output)
    declined = text_at(data, "promptFeedback", "blockReason")
    return Answer(text, text_at(candidate, "finishReason"), text_at(data, "modelVersion"), usage, declined)


ASK: dict[Dialect, Callable[[Request, Settings], dict[str, Any]]] = {
    "openai": _ask_openai,
    "anthropic": _ask_anthropic,
    "gemini": _ask_gemini,
}
READ: dict[Dialect, Callable[[Any], Answer | None]] = {
    "openai": _read_openai,
    "anthropic": _read_anthropic,
    "gemini": _read_gemini,
}


def without_thinking(text: str) -> str:
    """Drop a leading block of thinking, whose opening tag may have been in the server's own template."""
    first = _THINKING_TAG.search(text)
    if first is None or (first[0] == "<think>" and text[: first.start()].strip()):
        return text
    return text.partition("</think>")[2].lstrip()


def outcome_of(answer: Answer, max_tokens: int) -> Reply | Failure:
    """Only a reply that is known to be whole is graded."""
    text, stop, model = without_thinking(answer.text), answer.stop.lower(), answer.model or None
    if answer.declined or stop in _BLOCKED:
        message = f"The provider blocked the reply: {answer.declined or answer.stop}"
        return Failure("blocked", message, text, model, answer.usage)
    if stop in _CUT_OFF or (not text and "</think>" not in answer.text and "<think>" in answer.text):
        message = f"The reply was cut off. Raise max_tokens (now {max_tokens}); thinking spends it too."
        return Failure("cut_off", message, text, model, answer.usage)
    if stop not in _COMPLETE:
        # What the model chose to do must not be rolled again on resume; a server's mishap may be.
        chosen = stop in _TOOL_CALLS or stop == "repetition"
        message = f"The reply ended with '{answer.stop}', and is not known to be whole."
        return Failure(
            ("cut_off" if text else "empty") if chosen else "server", message, text, model, answer.usage
        )
    if not text.strip():
        return Failure("empty", "The reply is empty.", "", model, answer.usage)
    raw = None if text is answer.text else answer.text
    return Reply(text, model, answer.usage, stop=answer.stop or None, raw=raw)
