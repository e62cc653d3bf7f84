"""Users' regular expressions, which can take neither the memory nor the time of a run."""

import re
from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import TYPE_CHECKING

from truemark.inputs import usercode
from truemark.records import Grade
from truemark.text.composing import composed

if TYPE_CHECKING:
    from regex import Pattern

QUICK_SECONDS = 0.005
SEARCH_SECONDS = 1
LONGEST_PATTERN = 100_000
_PART = re.compile(
    r"\\[pPN]\{[^}]*\}|\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]|\{\s*(\d[\d\s]{0,20})[^{}()]*\}|.", re.DOTALL
)


@lru_cache(maxsize=1024)
def compiled(pattern: str) -> "Pattern[str]":
    """A user's pattern, in the engine whose searches can be given a time limit."""
    import regex

    if _written_out(pattern) > LONGEST_PATTERN:
        raise ValueError(
            f"With its repeats written out, the pattern is over {LONGEST_PATTERN:,} characters. "
            "Use smaller counts, or nest fewer repeats."
        )
    try:
        return regex.compile(composed(pattern))
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"This is not a regular expression: {error}.") from None


def _written_out(pattern: str) -> int:
    """About how long it is once compiled, when each repeat is copied as often as it must match."""
    groups, last = [0], 0
    for part in _PART.finditer(pattern):
        if part[0] == "(":
            groups.append(0)
            continue
        if part[0] == ")" and len(groups) > 1:
            added = last = groups.pop()
        elif part[1] or part[0] == "+":
            added = last * int("".join((part[1] or "1").split()))
        elif part[0].isspace():
            added = 1  # In verbose mode, a count after it still repeats what came before.
        else:
            added = last = 1
        groups[-1] += added
    return sum(groups)


def searching(grade: Callable[[float], Grade]) -> Grade | Awaitable[Grade]:
    """Call `grade` with the seconds that it may take.

    A slow search moves to a thread, since on the event loop it would make other trials miss their deadlines.
    """
    try:
        return grade(QUICK_SECONDS)
    except TimeoutError:
        return _slowly(grade)


async def _slowly(grade: Callable[[float], Grade]) -> Grade:
    try:
        return await usercode.in_thread(grade, SEARCH_SECONDS)
    except TimeoutError:
        return Grade(None, f"The check took over {SEARCH_SECONDS} s on this reply; simplify its patterns.")
