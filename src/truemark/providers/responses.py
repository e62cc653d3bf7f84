"""Reading an HTTP response: its JSON, and for an error, its kind and whether to try again."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from enum import Enum, auto
from typing import Any, NamedTuple

from truemark.inputs.fields import dig, json_in, list_at, text_at
from truemark.records import ErrorKind, Failure


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode("utf-8-sig", errors="replace")

    def json(self) -> Any:
        """The body's data, or None if it is not JSON."""
        return json_in(self.body)


# The providers' words for why a reply ended, in lower case.
CUT_OFF_STOPS = {
    *("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"),
    *("continuation", "incomplete", "reasoning_deadline_exceeded", "max_messages"),
}
BLOCKED_STOPS = {
    *("content_filter", "refusal", "safety", "recitation", "language", "blocklist", "prohibited_content"),
    *("spii", "escalation", "model_armor", "image_safety", "image_prohibited_content", "image_recitation"),
}


class Remedy(Enum):
    NONE = auto()  # This prompt is refused; others may be fine.
    SUSPECT = auto()  # Refused, and perhaps every prompt will be. Stop the target if its first cases all are.
    RETRY = auto()  # A passing fault.
    RECONNECT = auto()  # Nobody answered. Retry, and stop the target if it stays so.
    SLOW_DOWN = auto()  # Fewer calls at once, and wait.
    FEWER_CALLS = auto()  # Perhaps quota reserved by calls in flight. Final once it is refused alone.
    STOP = auto()  # Every call will get the same.


class RetryableFailure(NamedTuple):
    """A failed attempt. `wait` is how many seconds the server asked for.

    With `may_be_billed`, a model may have answered, although its reply did not reach us.
    """

    failure: Failure
    remedy: Remedy
    wait: float | None = None
    may_be_billed: bool = False

    def advising(self, fix: str, remedy: Remedy | None = None) -> "RetryableFailure":
        message = f"{self.failure.message.rstrip('.')}. {fix}"
        return self._replace(failure=replace(self.failure, message=message), remedy=remedy or self.remedy)


OVERLOADED_WAIT = 1.0
_GATEWAY_TIMEOUTS = (504, 524)
# What the header x-should-retry makes of a remedy.
_OVERRULED = {
    (Remedy.RETRY, "false"): Remedy.NONE,
    (Remedy.SLOW_DOWN, "false"): Remedy.FEWER_CALLS,
    (Remedy.NONE, "true"): Remedy.RETRY,
    (Remedy.SUSPECT, "true"): Remedy.RETRY,
}
# Patterns that only a fault needs are left to `re` to compile, so that a run starts sooner.
_MONEY = (
    r"insufficient_(quota|funds)|credit_balance_exhausted|spend_limit|usage_limit_exceeded|billing"
    r"|quota_for_entity_exceeded|perday"
)
_FILTERED = r"content_filter|content_policy|moderation|guardrail|responsibleai|invalid_prompt"
# Reserved quota and limits that a customer set are told by their wording alone.
_QUOTA_WORDS = r"(?i)quota|credit|balance|budget|billing|spend|usage limit|estimated cost"
_SPENT_WORDS = r"(?i)credit balance|spend limit|usage limits"
_MODERATION_WORDS = r"(?i)moderation|flagged|guardrail"
_ABOUT_ONE_PROMPT = (
    r"(?i)context[ _](length|size|window|limit)|too[ _](long|many tokens)|above_max_length|\bimage"
    r"|(input|prompt|message|request|payload)\b[^.]{0,60}(exceed|too large|empty)"
)
# An error inside a 200 may have no status and no code, and then only its wording tells its kind.
_STATUS_OF_WORDS = {
    r"rate.?limit|too many requests|per.?minute|resource.exhausted": 429,
    rf"quota|\bcredits?\b|{_MONEY}": 402,
    r"unauthori[sz]ed|(invalid|incorrect).api.key": 401,
    r"content.(filter|policy)|moderation|context.length": 400,
}
_REQUEST_ID = r"\breq_\w+|\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
_MARKUP = r"<[^<>]*>"
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "context_length_exceeded": 400,
    "invalid_api_key": 401,
    "authentication_error": 401,
    "insufficient_quota": 429,
    "rate_limit_exceeded": 429,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}


def refusal(response: Response, data: Any) -> RetryableFailure:
    """Classify an error status, or a 200 whose `data` holds an error."""
    data = data[0] if isinstance(data, list) and data else data
    error = dig(data, "error") or data
    words = _words(error) or (re.sub(_MARKUP, " ", response.text) if data is None else response.text)
    codes = _codes(error)
    status = response.status if response.status >= 300 else _inner_status(data, error, codes, words)
    wait = _wait(response, error)
    kind, remedy = _meaning(status, codes, words, hinted=wait is not None)
    remedy = _OVERRULED.get((remedy, response.headers.get("x-should-retry", "")), remedy)
    if remedy is Remedy.FEWER_CALLS and re.search(_MONEY, codes):
        wait = None  # Waiting does not help when the money is spent, and would delay stopping.
    if 300 <= response.status < 400:
        words = (
            "a redirect, which is not followed because it could carry the key away. Give the final address."
        )
    message = f"HTTP {response.status}: {re.sub(_REQUEST_ID, '…', words).strip() or 'no message'}"
    wait = OVERLOADED_WAIT if wait is None and status == 529 else wait
    broke_off = response.status < 300 and bool(dig(data, "message", "content"))
    return RetryableFailure(Failure(kind, message), remedy, wait, broke_off or status in _GATEWAY_TIMEOUTS)


def _inner_status(data: Any, error: Any, codes: str, words: str) -> int:
    """The status that an error inside a 200 stands for."""
    stated = (dig(part, name) for part in (error, data) for name in ("code", "status", "status_code"))
    statuses = [
        *(int(status) for status in stated if re.fullmatch(r"[45][0-9][0-9]", str(status))),
        *(_STATUS_OF_TYPE[code] for code in codes.split() if code in _STATUS_OF_TYPE),
        *(status for said, status in _STATUS_OF_WORDS.items() if re.search(said, f"{codes} {words}", re.I)),
    ]
    return statuses[0] if statuses else 500


def _meaning(status: int, codes: str, words: str, *, hinted: bool) -> tuple[ErrorKind, Remedy]:
    if status in (400, 403) and (re.search(_FILTERED, codes) or re.search(_MODERATION_WORDS, words)):
        return "blocked", Remedy.NONE
    if status == 401 or "api_key_invalid" in codes:
        return "auth", Remedy.STOP
    if status == 429 and words.startswith("Request too large"):
        return "request", Remedy.NONE  # More than a minute's allowance: no wait helps.
    if status == 400 and "output limit was reached" in words:
        return "cut_off", Remedy.NONE
    if status == 429:
        return ("quota", Remedy.FEWER_CALLS) if re.search(_MONEY, codes) else ("rate_limit", Remedy.SLOW_DOWN)
    if status == 402:
        passing = "in_flight_budget" in codes or (hinted and not re.search(_MONEY, codes))
        return "quota", Remedy.SLOW_DOWN if passing else Remedy.FEWER_CALLS
    if status == 403:
        return "quota" if re.search(_MONEY, codes) or re.search(
            _QUOTA_WORDS, words
        ) else "auth", Remedy.FEWER_CALLS
    if status == 400 and (re.search(_MONEY, codes) or re.search(_SPENT_WORDS, words)):
        return "quota", Remedy.STOP
    if status == 404 or 300 <= status < 400:
        return "request", Remedy.STOP
    if status in (408, 409) or (status >= 500 and status != 501):
        return "server", Remedy.RETRY
    is_about_one_prompt = status in (413, 501) or re.search(_ABOUT_ONE_PROMPT, f"{codes} {words}")
    return "request", Remedy.NONE if is_about_one_prompt else Remedy.SUSPECT


def _words(error: Any) -> str:
    """With the upstream's own words, where a gateway says no more than that it failed."""
    if isinstance(error, str):
        return error
    if faults := [fault for fault in list_at(error, "detail") if text_at(fault, "msg")]:  # FastAPI's form.
        return "; ".join(f"{'.'.join(map(str, list_at(fault, 'loc')))}: {fault['msg']}" for fault in faults)
    words = text_at(error, "message") or text_at(error, "detail") or text_at(error, "errorText")
    if not (raw := dig(error, "metadata", "raw")):
        return words
    upstream = json_in(raw) if isinstance(raw, str) else raw
    said = text_at(upstream, "error", "message") or text_at(upstream, "message") or raw
    return f"{words}: {said}" if words else str(said)


def _codes(error: Any) -> str:
    """The fields that name the cause. Wording misleads: Gemini's per-minute limit talks of billing."""
    codes = [
        text_at(error, "type"),
        text_at(error, "code"),
        text_at(error, "innererror", "code"),
        text_at(error, "details", "error_code"),
        text_at(error, "metadata", "error_type"),
        text_at(error, "metadata", "limit_source"),
        "moderation" if dig(error, "metadata", "flagged_input") else "",
    ]
    for detail in list_at(error, "details"):
        codes.append(text_at(detail, "reason"))
        codes += [text_at(violation, "quotaId") for violation in list_at(detail, "violations")]
    return " ".join(codes).lower()


def _wait(response: Response, error: Any) -> float | None:
    header = response.headers.get("Retry-After", "")
    hints = [
        _number(response.headers.get("retry-after-ms", "")) / 1000,
        _number(header),
        _seconds_until(header),
        *(_number(text_at(detail, "retryDelay").removesuffix("s")) for detail in list_at(error, "details")),
    ]
    return next((max(hint, 0.0) for hint in hints if math.isfinite(hint)), None)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _seconds_until(date: str) -> float:
    from email.utils import parsedate_to_datetime

    try:
        moment = parsedate_to_datetime(date)
    except (ValueError, OverflowError):
        return math.nan
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
