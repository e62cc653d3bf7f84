"""The records that every part shares: case, message, request, reply, failure, grade and trial."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, dataclass_transform

ErrorKind = Literal[
    "timeout", "quota", "rate_limit", "auth", "server", "request", "blocked", "cut_off", "empty", "crash",
    "max_steps", "tool", "user",
]  # fmt: skip
State = Literal["passed", "failed", "error", "ungraded"]
Numeric = TypeVar("Numeric", int, float)
Record = TypeVar("Record")

# These errors are the model's own answer. Retrying them would give it a second chance at the score.
ANSWERED_BADLY: frozenset[ErrorKind] = frozenset({"blocked", "cut_off", "empty", "max_steps"})
# These are faults of the suite's tools or of its simulated user, and say nothing of the target.
SUITE_FAULTS: frozenset[ErrorKind] = frozenset({"tool", "user"})
# Marks the place in an audio case's prompt where the transcript belongs.
TRANSCRIPT = "⟦transcript⟧"
# The default of a field that is filled in once its record is made.
_NOT_GIVEN: Any = None


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: type[Record]) -> type[Record]:
    """A dataclass that is frozen to the type checker alone, since a frozen one is many times slower to make.

    Users' functions are handed copies.
    """
    return dataclass(slots=True, unsafe_hash=True)(cls)


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """The one spelling of a column's name: " Expected Answer" is `expected_answer`."""
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFC", name).strip().lower())


class Columns(dict[str, Any]):
    """A row's cells by `column_key`, which can also be looked up as the file spelled them."""

    def __missing__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        return self[column_key(name)]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and dict.__contains__(self, column_key(name))

    def get(self, name: str, default: Any = None, /) -> Any:
        return dict.get(self, column_key(name), default)


@record
class Passage:
    """A retrieved text. `metadata` travels with it, and is never evidence."""

    text: str
    id: str | None = None
    title: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)


@record
class ToolCall:
    """`arguments` is JSON data, or the model's text if that was not JSON. `result` is None until it ran.

    With `is_error`, the result says what went wrong. A call that `is_malformed` was not made: it named no
    tool, or its arguments did not fit.
    """

    name: str
    arguments: Any = None
    id: str | None = None
    result: str | None = None
    is_error: bool = False
    is_malformed: bool = False


@record
class ContentPart:
    """A piece of a message: text, or an image as its URL, which may be a `data:` URL."""

    kind: Literal["text", "image"]
    content: str


@record
class Message:
    """One turn. `content` is its text; a turn that is more than text also has all of it in `parts`.

    A `tool` turn answers the call that `tool_call_id` names, and with `is_error` says why it failed.
    `native` is the turn as its provider sent it, under the format's name, because providers require signed
    thinking blocks to be sent back unchanged.
    """

    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    parts: tuple[ContentPart, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    native: Any = None
    is_error: bool = False

    def to_json(self) -> dict[str, Any]:
        """Unused fields are left out, so that adding a field changes no case's fingerprint."""
        data: dict[str, Any] = {"role": self.role, "content": self.content}
        for name in ("parts", "tool_calls", "tool_call_id", "native", "is_error"):
            if value := getattr(self, name):
                data[name] = list(map(_as_dict, value)) if name in ("parts", "tool_calls") else value
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        parts = tuple(ContentPart(**part) for part in data.get("parts", ()))
        calls = tuple(ToolCall(**call) for call in data.get("tool_calls", ()))
        return cls(**{**data, "parts": parts, "tool_calls": calls})


def _as_dict(part: Any) -> dict[str, Any]:
    """As `dataclasses.asdict`, in a fraction of the time."""
    values = ((name, getattr(part, name)) for name in part.__slots__)
    return {name: deepcopy(each) if isinstance(each, dict | list) else each for name, each in values}


@record
class Case:
    """One input with its columns. `messages` are the turns before it.

    When the input is more than text, `parts` has all of it: its texts and its images, in order.
    """

    id: str
    columns: Columns
    tags: tuple[str, ...] = ()
    repeats: int = 1
    messages: tuple[Message, ...] = ()
    audio: Path | None = None
    parts: tuple[ContentPart, ...] = ()


@record
class Tool:
    """What a model is told of a tool that it may call. `parameters` is the JSON Schema of its arguments."""

    name: str
    description: str
    parameters: Mapping[str, Any] = field(hash=False)


@record
class Request:
    """What a target or judge is asked. A chat model gets `system`, the case's earlier turns and `prompt`.

    `turns` is what has followed the prompt so far: assistant turns, tool results and later user turns.
    `trial_id` is the same for every call of one trial, and for no other.
    """

    case: Case
    prompt: str
    system: str | None = None
    tools: tuple[Tool, ...] = ()
    turns: tuple[Message, ...] = ()
    trial_id: str = ""


@record
class Usage:
    """Tokens, and cost in US dollars. None is unknown, never zero."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None


def total_usage(usages: Iterable[Usage]) -> Usage:
    """Calls that reported nothing are left out. The cost is known only if that of all the others is."""
    known = [usage for usage in usages if usage != Usage()]
    costs = [usage.cost for usage in known]
    return Usage(
        sum_known(usage.input_tokens for usage in known),
        sum_known(usage.output_tokens for usage in known),
        None if None in costs else sum_known(costs),
    )


def sum_known(numbers: Iterable[Numeric | None]) -> Numeric | None:
    known = [number for number in numbers if number is not None]
    return sum(known) if known else None


@record
class Attempt:
    """One try at a call; `error` is None for the try that was answered."""

    seconds: float
    error: ErrorKind | None = None
    message: str = ""


@record
class Reply:
    """A usable answer. `model` is who really answered; `raw` is the text before thinking was removed.

    `data` is the answer as JSON data, when the target gave a mapping or a list. `passages` are what it
    retrieved, `tool_calls` the tools that it called, and `turns` the messages that led up to `text`.
    `user_usage` is a simulated user's, and no part of `usage`. `seconds` includes `tool_seconds`.

    A reply that is given `passages` or `tool_calls`, even none, reports them. One that is not says nothing
    of what the target retrieved or called.
    """

    text: str
    model: str | None = None
    usage: Usage = Usage()
    attempts: tuple[Attempt, ...] = ()
    seconds: float = 0.0
    stop: str | None = None
    raw: str | None = None
    transcript: str | None = None
    data: Any = None
    passages: tuple[Passage, ...] = _NOT_GIVEN
    tool_calls: tuple[ToolCall, ...] = _NOT_GIVEN
    turns: tuple[Message, ...] = ()
    user_usage: Usage | None = None
    tool_seconds: float = 0.0
    reports_passages: bool = field(default=_NOT_GIVEN, compare=False, repr=False)
    reports_calls: bool = field(default=_NOT_GIVEN, compare=False, repr=False)

    def __post_init__(self) -> None:
        # `replace` gives every field, so a copy reports what its original did, and whatever it has gained.
        made: Any = self
        if self.reports_passages is None or self.passages:
            made.reports_passages = self.passages is not None
        if self.reports_calls is None or self.tool_calls:
            made.reports_calls = self.tool_calls is not None
        if self.passages is None:
            made.passages = ()
        if self.tool_calls is None:
            made.tool_calls = ()

    @property
    def whole_turns(self) -> tuple[Message, ...]:
        """The turns, ending with the one that holds `text`."""
        last = self.turns[-1] if self.turns else None
        is_there = last and last.role == "assistant" and last.content == self.text
        return self.turns if is_there or not self.text else (*self.turns, Message("assistant", self.text))

    @property
    def is_structured(self) -> bool:
        """Whether the answer is more than its text."""
        return self.data is not None or self.reports_passages or self.reports_calls or bool(self.turns)


@record
class Failure:
    """No usable answer. `message` holds the provider's words, and `text` whatever part of a reply came.

    `tool_calls`, `turns`, `user_usage` and `tool_seconds` are as a reply's, up to the failure.
    """

    kind: ErrorKind
    message: str
    text: str = ""
    model: str | None = None
    usage: Usage = Usage()
    attempts: tuple[Attempt, ...] = ()
    seconds: float = 0.0
    transcript: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    turns: tuple[Message, ...] = ()
    user_usage: Usage | None = None
    tool_seconds: float = 0.0


@record
class Grade:
    """What one check says of one reply. `passed` is None when it could not decide.

    `score` runs from 0 to 1, for checks that measure as well as decide. `judge` names whoever gave that
    score or decision when it was not the check itself, and `usage` is what asking cost. `detail` is JSON
    data for reports: a judge's votes, the gate's verdict. The run fills in `basis`, a fingerprint of the
    check and the case, by which a regrade knows the grades that still hold.
    """

    passed: bool | None
    reason: str
    score: float | None = None
    judge: str | None = None
    usage: Usage | None = None
    detail: Mapping[str, Any] | None = None
    basis: str = ""

    def with_basis(self, basis: str) -> "Grade":
        """As `dataclasses.replace`, which is too slow to call for every grade."""
        return Grade(self.passed, self.reason, self.score, self.judge, self.usage, self.detail, basis)


@record
class Trial:
    """One finished case x target x repeat, with a grade for each check that applies, by the check's name.

    `id` is the `trial_id` that its calls carried.
    """

    case: str
    target: str
    repeat: int
    outcome: Reply | Failure
    grades: Mapping[str, Grade] = field(default_factory=dict)
    id: str = field(default="", compare=False)

    @property
    def state(self) -> State:
        if isinstance(self.outcome, Failure):
            return "error"
        decisions = [grade.passed for grade in self.grades.values()]
        if False in decisions:
            return "failed"
        return "ungraded" if None in decisions or not decisions else "passed"
