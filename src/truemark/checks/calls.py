"""The `calls` and `not_calls` checks: which tools the target called, and with what."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BeforeValidator

from truemark.checks.base import Check, CheckContext
from truemark.errors import clip, listed
from truemark.inputs.documents import typed
from truemark.providers.replies import as_tool_calls
from truemark.records import Case, Grade, ToolCall
from truemark.tables import is_blank, to_list, to_number
from truemark.templates import as_text
from truemark.text.composing import composed

MAX_CALLS_SHOWN = 8
MAX_ARGUMENT_CHARS = 160
_NOT_ARGUMENTS = frozenset({"name", "tool", "function", "type", "id", "index", "result", "output"})
_UNSEEN = Grade(None, "The reply does not say what was called. Set the target's `tool_calls`, and run again.")


def _wanted_calls(value: Any) -> tuple[ToolCall, ...]:
    """Names, calls in any usual shape, or a cell that holds either."""
    if value != [] and is_blank(value):
        raise ValueError("It is empty, so the check would say nothing. Fill it in, or add `unless`.")
    calls: list[ToolCall] = []
    for item in to_list(typed(value)):
        found = as_tool_calls(item)
        if not all(isinstance(call.arguments, dict) for call in found):
            raise ValueError("`arguments` names each one, as in {name: refund, arguments: {number: 7}}.")
        if isinstance(item, dict) and found and not found[0].arguments:
            _refuse_unread_keys(item)
        calls += found
    return tuple(calls)


def _refuse_unread_keys(written: dict[str, Any]) -> None:
    """Arguments under a key that is not read would let any call of the tool pass."""
    for key, value in written.items():
        if key not in _NOT_ARGUMENTS and value and value != "{}":
            raise ValueError(f"A call has no key '{key}'. Write {{name: ..., arguments: {{...}}}}.")


WantedCalls = Annotated[tuple[Any, ...], BeforeValidator(_wanted_calls)]


class _CallCheck(Check):
    match_case: bool = False

    def matches(self, wanted: ToolCall, call: ToolCall) -> bool:
        return wanted.name == call.name and (
            not wanted.arguments or self._holds(wanted.arguments, call.arguments)
        )

    def _holds(self, wanted: Any, given: Any) -> bool:
        """An object may have more keys than are wanted. A blank stands for one that is null or left out."""
        if isinstance(wanted, dict):
            return isinstance(given, dict) and all(self._holds(wanted[key], given.get(key)) for key in wanted)
        if isinstance(wanted, list):
            return (
                isinstance(given, list) and len(given) == len(wanted) and all(map(self._holds, wanted, given))
            )
        if isinstance(given, dict | list):
            return False
        if self._plain(wanted) == self._plain(given):
            return True
        # Two texts stay texts, so that 1.10 is not 1.1.
        if {type(wanted), type(given)} & {int, float} and bool not in (type(wanted), type(given)):
            with suppress(ValueError):
                one, other = (v if isinstance(v, int | float) else to_number(v) for v in (wanted, given))
                return one == other and abs(one) < 2**53
        return False

    def _plain(self, value: Any) -> str:
        text = " ".join(as_text(value).split())
        return composed(text if self.match_case else text.casefold())


class Calls(_CallCheck):
    """The target made each of these tool calls, with at least these arguments. `[]` is for no call at all."""

    value: WantedCalls
    ordered: bool = False

    def grade(self, case: Case, reply: str, context: CheckContext) -> Grade:
        if not context.reports_calls:
            return _UNSEEN
        made = context.reply.tool_calls
        if not self.value:
            return Grade(not made, f"No call was expected. {_called(made)}")
        fits = [
            [n for n, call in enumerate(made) if not call.is_malformed and self.matches(wanted, call)]
            for wanted in self.value
        ]
        taken: dict[int, int] = {}
        for number, wanted in enumerate(self.value):
            if not _assign(number, fits, taken, set()):
                what = "No further call" if fits[number] else "No call"
                return Grade(False, f"{what} matches {_shown(wanted)}. {_called(made)}")
        last = -1
        for number, places in enumerate(fits if self.ordered else ()):
            if (last := next((place for place in places if place > last), -1)) < 0:
                early, late = _shown(self.value[number]), _shown(self.value[number - 1])
                return Grade(False, f"{early} did not come after {late}. {_called(made)}")
        return Grade(True, _called(made))


def _assign(wanted: int, fits: list[list[int]], taken: dict[int, int], tried: set[int]) -> bool:
    """Give a wanted call a call of its own, moving earlier ones to other calls that fit them."""
    for place in sorted(fits[wanted], key=taken.__contains__):
        if place not in tried:
            tried.add(place)
            if place not in taken or _assign(taken[place], fits, taken, tried):
                taken[place] = wanted
                return True
    return False


class NotCalls(_CallCheck):
    """The target tried none of these tool calls; without a value, no call at all."""

    value: WantedCalls = ()

    def problem_with(self, case: Case) -> str | None:
        if not self.value and "value" in self.model_fields_set:
            return "The list is empty, so any reply would pass. Fill it in, or add `unless`."
        return None

    def grade(self, case: Case, reply: str, context: CheckContext) -> Grade:
        if not context.reports_calls:
            return _UNSEEN
        made = context.reply.tool_calls
        forbidden = [c for c in made if not self.value or any(self.matches(each, c) for each in self.value)]
        if forbidden:
            return Grade(False, _called(forbidden, ", which it must not"))
        return Grade(True, _called(made))


def _called(calls: Sequence[ToolCall], remark: str = "") -> str:
    return f"It called {listed([_shown(call) for call in calls], MAX_CALLS_SHOWN) or 'no tool'}{remark}."


def _shown(call: ToolCall) -> str:
    arguments = f"({clip(as_text(call.arguments), MAX_ARGUMENT_CHARS)})" if call.arguments else ""
    return f"{clip(call.name, MAX_ARGUMENT_CHARS)}{arguments}{' [malformed]' if call.is_malformed else ''}"
