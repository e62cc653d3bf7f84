"""What one rendering may spend, and what the operations that can explode would cost."""

import re
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from time import thread_time
from typing import Any

MAX_SECONDS = 2  # Of the processor, so that a busy machine fails no template.
MAX_CHARS = 50_000_000  # Of the output and every value made on the way to it.
MAX_NUMBER_BITS = 4096
ITEM_CHARS = 16  # What a place in a list or dict counts as.


class Budget:
    def __init__(self) -> None:
        self._chars = MAX_CHARS
        self._deadline = thread_time() + MAX_SECONDS

    def afford(self, chars: int) -> None:
        """Refuse to go on if time is up, or if a value of this size would be too much."""
        if chars > self._chars:
            raise ValueError(f"it makes more than {MAX_CHARS:,} characters")
        if thread_time() > self._deadline:
            raise ValueError(f"it runs for more than {MAX_SECONDS} seconds")

    def spend(self, value: Any) -> None:
        chars = size_of(value)
        self.afford(chars)
        self._chars -= chars


BUDGET: ContextVar[Budget] = ContextVar("budget")


def size_of(value: Any) -> int:
    """About how long the value is as text."""
    if isinstance(value, str):
        return len(value)
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple | range):
        return sum(ITEM_CHARS + size_of(item) for item in value)
    if isinstance(value, int):
        _check_bits(value.bit_length())
    return 1


def cost_of(operation: str, arguments: Sequence[Any], named: Mapping[str, Any]) -> int:
    """How much an operator, filter or method would add to its first argument, worked out before it runs."""
    subject, others = arguments[0], [*arguments[1:], *named.values()]
    match operation, subject, others:
        case "**", int(), [int(power)]:
            _check_bits((subject.bit_length() - 1) * power)
        case "round", _, [int(digits), *_]:
            _check_bits(abs(digits))
        case ("*", int(times), [str() | list() | tuple() as item]) | ("*", item, [int(times)]):
            return 0 if isinstance(item, int | float) else size_of(item) * times
        case "%" | "format", str(), _:
            widths = re.findall(r"%(?:\([^)]{0,99}\))?[-+ #0]*+([\d*]*)\.?([\d*]*)", subject)
            padding = sum(MAX_CHARS + 1 if "*" in n else int(n or 0) for pair in widths for n in pair)
            return padding + len(widths) * size_of(others)
        case "replace", str(), _:
            return size_of(others) * max((subject.count(str(other)) for other in others), default=0)
        case "join", str(), [str() | list() | tuple() | dict() | range() as other, *_]:
            return len(subject) * len(other)
        case "join", _, [separator, *_]:
            return len(subject) * size_of(separator)
        case "center" | "batch", _, _:
            return _widest(others) * ITEM_CHARS
        case "indent", _, _:
            return _widest(others) * (len(subject.splitlines()) + 1)
        case "tojson", _, _:
            return _widest(others) * size_of(subject)
    return 0


def _widest(arguments: Sequence[Any]) -> int:
    return max((value if isinstance(value, int) else size_of(value) for value in arguments), default=0)


def _check_bits(bits: int) -> None:
    if bits > MAX_NUMBER_BITS:
        raise ValueError(f"it makes a number of more than {MAX_NUMBER_BITS:,} bits")
