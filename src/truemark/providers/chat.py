"""One attempt at a chat model: choosing its format, adapting to what it refuses, and how its reply ended."""

import re
from typing import TYPE_CHECKING, Any

from truemark.inputs.fields import dig, text_at
from truemark.providers.conversation import conversation, with_ids
from truemark.providers.formats import (
    FORMATS,
    ChatResponse,
    ChatSettings,
    FormatName,
    Json,
    openai_native,
    responses_params,
)
from truemark.providers.hosts import HOSTS, OPENAI_MODEL, api_version, at_own_address, call_url
from truemark.providers.prices import price
from truemark.providers.replies import (
    MAX_ARGUMENT_DEPTH,
    is_deeper,
    read_call,
    within_the_limit,
    without_thinking,
)
from truemark.providers.responses import (
    BLOCKED_STOPS,
    CUT_OFF_STOPS,
    Remedy,
    Response,
    RetryableFailure,
    refusal,
)
from truemark.providers.spec import HOSTED_TOKEN_CAP, OTHER_TOKEN_CAP, ModelSpec
from truemark.records import ErrorKind, Failure, Message, Reply, Request, Usage

if TYPE_CHECKING:
    from truemark.providers.http import Address

_COMPLETE = {"", "stop", "end_turn", "stop_sequence", "eos", "eos_token", "completed"}
_CALLING = {"tool_calls", "function_call", "tool_use"}
# The model's own doing. A resume retries a server's fault, but not these.
_WENT_WRONG = {
    *("repetition", "schema_enforcement_failed", "malformed_response"),
    *("malformed_function_call", "unexpected_tool_call", "too_many_tool_calls"),
}
_BROKE_OFF = {"error", "abort", "failed", "cancelled"}
_OTHER_FAULTS: dict[str, ErrorKind] = {"missing_thought_signature": "request", "pup_limited_disabled": "auth"}

# No context is so short that a prompt would be cut to fewer tokens than this.
LEAST_TOKENS_OF_A_CUT_PROMPT = 1000
LEVELS_AROUND_ARGUMENTS = 10

OLD_CAP, NEW_CAP = "max_tokens", "max_completion_tokens"
_CAP_FIELDS = {OLD_CAP, NEW_CAP, "max_output_tokens"}
_FIRST_AZURE_VERSION_WITH_NEW_CAP = "2024-09-01"
_NO_TOOLS_IN_CHAT = r"gpt-(5\.([4-9]|\d\d)|[6-9]|\d\d(?!-turbo))"
_NOT_IN_CHAT = (
    r"(gpt-(?!oss)|o\d).*-(pro|codex|deep-research|cyber|daybreak|rosalind|law|healthcare)\b|computer-use"
)
_ABOUT_THE_CAP = (
    r"(?i)max_?(completion_?|output_?)?tokens|(completion|output) tokens|in the (completion|output)"
)
_ABOUT_THE_PROMPT_TOO = r"(?i)context|input|prompt|request too large"
_UNKNOWN_MODEL = (
    r"(?i)(invalid|unknown|unsupported|not a valid|no such) model|model_not_found"
    r"|model\b[^,;]{0,80}(not found|does not exist)"
)


def cap_field(spec: ModelSpec) -> str:
    """OpenAI's reasoning models refuse the old name, while Ollama silently ignores the new one."""
    if spec.kind != "ollama" and (given := {OLD_CAP, NEW_CAP} & set(spec.params or ())):
        return min(given)
    if spec.kind == "azure":
        version = api_version(spec)
        return OLD_CAP if version and version < _FIRST_AZURE_VERSION_WITH_NEW_CAP else NEW_CAP
    is_openai = spec.kind == "openai" and (at_own_address(spec) or OPENAI_MODEL.match(spec.subject))
    return NEW_CAP if is_openai else OLD_CAP


def _fixed_format(spec: ModelSpec) -> FormatName | None:
    """None where either of OpenAI's two formats may be needed."""
    if spec.api:
        return "responses" if spec.api == "responses" else "openai"
    return None if spec.kind in ("openai", "azure") else HOSTS[spec.kind].dialect


class ChatModel:
    def __init__(self, spec: ModelSpec, address: "Address", suite_cap: int | None) -> None:
        self._spec = spec
        self._address = address
        self._may_change_format = _fixed_format(spec) is None
        cap = spec.token_cap(suite_cap)
        self._settings = ChatSettings(
            spec.subject, cap, spec.temperature, cap_field(spec), _fixed_format(spec)
        )
        # A cap in `params` is sent under the name that the format takes.
        self._params = {k: v for k, v in (spec.params or {}).items() if k not in _CAP_FIELDS or v != cap}
        self._may_lower_cap = cap == HOSTED_TOKEN_CAP
        # Only OpenAI's own models need the Responses API, and others are spared compiling the patterns.
        may_need_it = spec.subject.startswith(("gpt-", "o", "computer-use"))
        self._needs_responses = may_need_it and bool(re.match(_NOT_IN_CHAT, spec.subject))
        reasons = may_need_it and self._params.get("reasoning_effort") != "none"
        self._tools_need_responses = reasons and bool(re.match(_NO_TOOLS_IN_CHAT, spec.subject))

    async def attempt(self, request: Request) -> Reply | Failure | RetryableFailure:
        """A refusal of something that we chose, and not the user, is answered with another choice."""
        if request.case.audio:
            return Failure("request", "A chat model cannot hear audio. Give the target a `transcribe` model.")
        settings = lasting = self._settings
        refused: list[ChatSettings] = []
        while isinstance(response := await self._post(request, settings), Response):
            adapted = self._adapted(request, settings, response) if response.status >= 400 else None
            refused.append(settings)
            if adapted is None or adapted in refused:
                if len(refused) > 1 and response.status < 300:
                    self._settings = lasting
                return self.read(response, request, settings)
            # A cap that was too high only for this prompt is not too high for the next.
            is_passing = re.search(_ABOUT_THE_PROMPT_TOO, response.text)
            lasting = adapted._replace(max_tokens=lasting.max_tokens) if is_passing else adapted
            settings = adapted
        return response

    def _format(self, request: Request | None, settings: ChatSettings) -> FormatName:
        needs_responses = self._needs_responses or (request and request.tools and self._tools_need_responses)
        return settings.format or ("responses" if needs_responses else "openai")

    async def _post(self, request: Request, settings: ChatSettings) -> Response | RetryableFailure:
        name, address, params = self._format(request, settings), self._address, self._params
        if name == "responses":
            address, params = address.at(call_url(self._spec, "responses")), responses_params(params)
        body = FORMATS[name].write(request, settings)
        return await address.for_trial(request.trial_id).post_json(_merged(body, params) if params else body)

    def _adapted(self, request: Request, settings: ChatSettings, response: Response) -> ChatSettings | None:
        """Other settings that this refusal calls for, if any."""
        status, words, name = response.status, response.text, self._format(request, settings)
        if name == "openai" and _refuses(response, settings.cap_field):
            return settings._replace(cap_field=NEW_CAP if settings.cap_field == OLD_CAP else OLD_CAP)
        if self._may_change_format and name == "openai" and status in (400, 404):
            about_reasoning = text_at(response.json(), "error", "param") == "reasoning_effort"
            if "/responses" in words or (request.tools and about_reasoning):
                return settings._replace(format="responses")
        if self._may_change_format and name == "responses" and status in (404, 405, 501):
            return None if at_own_address(self._spec) else settings._replace(format="openai")
        if self._may_lower_cap and settings.max_tokens > OTHER_TOKEN_CAP and _wants_a_lower_cap(response):
            return settings._replace(max_tokens=settings.max_tokens // 2)
        calls = (call for turn in (*request.case.messages, *request.turns) for call in turn.tool_calls)
        if name == "openai" and status in (400, 422, 500) and any(type(c.arguments) is str for c in calls):
            return settings._replace(drops_broken_arguments=True)
        return None

    def read(
        self, response: Response, request: Request | None = None, settings: ChatSettings | None = None
    ) -> Reply | Failure | RetryableFailure:
        data, settings = response.json(), settings or self._settings
        if response.status >= 300 or dig(data[0] if type(data) is list and data else data, "error"):
            return self._with_fix(refusal(response, data), response)
        if dig(data, "choices", 0, "error"):
            return refusal(response, dig(data, "choices", 0))
        name = self._format(request, settings)
        answer = FORMATS[name].read(data)
        if answer is None:
            message = (
                f"HTTP {response.status}, but not a chat reply: {response.text.strip() or 'an empty body'}"
            )
            return RetryableFailure(Failure("server", message), Remedy.RETRY, may_be_billed=True)
        usage = answer.usage
        cost = price(self._spec, usage, answer.model, cached=answer.cached, surcharge=answer.surcharge)
        if cost is not None:
            usage = Usage(usage.input_tokens, usage.output_tokens, cost)
        is_ollama = self._spec.kind == "ollama" or data.get("system_fingerprint") == "fp_ollama"
        # Other servers may leave the reason out of a whole reply. These two do so only when it is not whole.
        gives_reasons = is_ollama or self._spec.kind == "gemini"
        text = without_thinking(answer.text)
        fault = _cut_prompt(request, usage) if is_ollama and request else None
        if fault := fault or _fault(answer, text, settings.max_tokens, gives_reasons=gives_reasons):
            failure = Failure(*fault, text or "", answer.model or None, usage)
            return RetryableFailure(failure, Remedy.RETRY) if answer.stop in _BROKE_OFF else failure
        try:
            return _reply(answer, text or "", usage, name, request)
        except ValueError as error:
            return Failure("server", f"The reply cannot be read. {error}", "", answer.model or None, usage)

    def _with_fix(self, failed: RetryableFailure, response: Response) -> RetryableFailure:
        """A refusal of the target's own settings is one that every call will get."""
        if response.status == 404 and self._spec.base_url and "model" not in response.text.lower():
            return failed.advising("Check `base_url`: that of a compatible server usually ends in /v1.")
        if failed.remedy is not Remedy.SUSPECT and response.status != 404:
            return failed
        if response.status == 404 or re.search(_UNKNOWN_MODEL, response.text):
            return failed.advising(f"Check the model's name, '{self._spec.subject}'.", Remedy.STOP)
        words = f"{failed.failure.message} `{text_at(response.json(), 'error', 'param')}`"
        if self._spec.temperature is not None and "temperature" in words.lower():
            return failed.advising("Remove or change the target's `temperature`.", Remedy.STOP)
        if field := next((key for key in self._params if _is_named(key, words)), None):
            return failed.advising(f"Remove or change `{field}` in the target's `params`.", Remedy.STOP)
        if re.search(_ABOUT_THE_CAP, words):
            return failed.advising("Change `max_tokens`.", Remedy.STOP)
        return failed.advising("If every call gets this, check the target's settings.")


def _cut_prompt(request: Request, usage: Usage) -> tuple[ErrorKind, str] | None:
    """Ollama drops what exceeds its context, and only its count of tokens tells. A word is at least one."""
    read = usage.input_tokens or 0
    if read < LEAST_TOKENS_OF_A_CUT_PROMPT:
        return None
    words = sum(len(turn.content.split()) for turn in conversation(request))
    if read >= words:
        return None
    return (
        "request",
        f"Ollama read only {read:,} tokens of a prompt of {words:,} words. "
        "Start it with a higher OLLAMA_CONTEXT_LENGTH.",
    )


def _fault(
    answer: ChatResponse, text: str | None, max_tokens: int, *, gives_reasons: bool
) -> tuple[ErrorKind, str] | None:
    """Only a reply that is known to be whole is graded, and only its calls are made."""
    stop = answer.stop.lower()
    if answer.declined or stop in BLOCKED_STOPS:
        return "blocked", f"The provider blocked the reply: {answer.declined or answer.stop}"
    if stop in CUT_OFF_STOPS or (text is None and not answer.calls):
        return (
            "cut_off",
            f"The reply was cut off. Raise max_tokens (now {max_tokens}); thinking spends it too.",
        )
    if answer.calls and not (stop in _WENT_WRONG or stop in _BROKE_OFF or stop in _OTHER_FAULTS):
        return None
    if not stop and gives_reasons:
        return (
            "cut_off",
            "The reply has no finish reason, so it is unfinished. The model may have been looping.",
        )
    if stop in _COMPLETE:
        return None if text and text.strip() else ("empty", "The reply is empty.")
    message = f"The reply ended with '{answer.stop}', and is not known to be whole."
    if stop in _WENT_WRONG or stop in _CALLING:
        return "cut_off" if text else "empty", message
    return _OTHER_FAULTS.get(stop, "server"), message


def _reply(answer: ChatResponse, text: str, usage: Usage, name: FormatName, request: Request | None) -> Reply:
    """A reply that a conversation may go on from also holds its turn, to be sent back as it came.

    Raises ValueError if its calls are past a limit.
    """
    raw = None if text is answer.text else answer.text
    model, stop = answer.model or None, answer.stop or None
    if not answer.calls and not (request and (request.tools or request.turns)):
        return Reply(text, model, usage, stop=stop, raw=raw)
    place = len(request.case.messages) + len(request.turns) + 2 if request else 0
    calls = with_ids(map(read_call, within_the_limit(answer.calls)), place)
    native = openai_native(answer.native, text, calls) if name == "openai" else answer.native
    is_kept = not is_deeper(native, MAX_ARGUMENT_DEPTH + LEVELS_AROUND_ARGUMENTS)
    turn = Message("assistant", text, tool_calls=calls, native={name: native} if is_kept else None)
    return Reply(text, model, usage, stop=stop, raw=raw, tool_calls=calls, turns=(turn,))


def _refuses(response: Response, field: str) -> bool:
    """Whether the server refused this name for the limit on a reply's length."""
    if response.status != 400:
        return False
    error = dig(response.json(), "error")
    if text_at(error, "param") == field and text_at(error, "code") == "unsupported_parameter":
        return True
    return bool(re.search(rf"(?i:unsupported|unrecognized|unknown)[^.]{{0,40}}\b{field}\b", response.text))


def _is_named(field: str, words: str) -> bool:
    """A field such as `user` or `stop` is a plain word too, so it counts only where it is set off."""
    name = re.escape(field)
    return bool(
        re.search(rf"\b{name}\b" if "_" in field else rf"""[`'"]{name}\b|\b{name}:|: {name}\b""", words)
    )


def _wants_a_lower_cap(response: Response) -> bool:
    """An older model's own limit, its context or the account's tokens for a minute may be below our cap."""
    if response.status in (413, 429):
        return "Request too large" in response.text
    is_about_it = response.status in (400, 422) and re.search(_ABOUT_THE_CAP, response.text)
    return bool(is_about_it) and refusal(response, response.json()).failure.kind == "request"


def _merged(body: Json, params: Json) -> dict[str, Any]:
    """The user's fields over ours, at any depth. A null removes the field, and their tools join ours."""
    if params.keys() & _CAP_FIELDS:
        body = {key: value for key, value in body.items() if key not in _CAP_FIELDS}
    for key, value in params.items():
        if value is None:
            body.pop(key, None)
        elif isinstance(value, dict) and isinstance(body.get(key), dict):
            body[key] = _merged(body[key], value)
        elif key == "tools" and isinstance(value, list):
            body[key] = [*body.get(key, ()), *value]
        else:
            body[key] = value
    return body
