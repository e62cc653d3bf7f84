"""Checks that look for given text: `contains`, `not_contains`, `equals` and `regex`."""

import re
from collections.abc import Awaitable
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, field_validator

from truemark.checks.base import Check, CheckContext
from truemark.errors import quote
from truemark.inputs import usercode
from truemark.records import Case, Grade
from truemark.templates import as_text
from truemark.text.composing import composed


def _texts(value: Any) -> list[str]:
    texts = [as_text(item) for item in value] if isinstance(value, list) else [as_text(value)]
    if isinstance(value, dict):
        raise ValueError('Give text, a list of texts or {file: ...}; quote a template: "{{ expected }}".')
    if not texts or not all(text.strip() for text in texts):
        raise ValueError("It is empty, so the check would say nothing. Fill it in, or add `unless`.")
    return texts


class _TextCheck(Check):
    value: Annotated[tuple[str, ...], BeforeValidator(_texts)]
    match_case: bool = False

    def plain(self, text: str) -> str:
        """One spelling for text that reads the same: composed letters, ordinary spaces, one case."""
        spaced = " ".join(text.split())
        return composed(spaced if self.match_case else spaced.casefold())


class Contains(_TextCheck):
    """The reply holds this text, or all of these texts."""

    def grade(self, case: Case, reply: str, context: CheckContext) -> Grade:
        reply = self.plain(reply)
        missing = [text for text in self.value if self.plain(text) not in reply]
        verb = "does not contain" if missing else "contains"
        return Grade(not missing, f"The reply {verb} {', '.join(map(quote, missing or self.value))}.")


class NotContains(_TextCheck):
    """The reply does not hold this text, or any of these texts."""

    def grade(self, case: Case, reply: str, context: CheckContext) -> Grade:
        reply = self.plain(reply)
        found = [text for text in self.value if self.plain(text) in reply]
        verb = "contains" if found else "does not contain"
        return Grade(not found, f"The reply {verb} {', '.join(map(quote, found or self.value))}.")


class Equals(_TextCheck):
    """The reply is this text, or one of these texts."""

    def grade(self, case: Case, reply: str, context: CheckContext) -> Grade:
        if self.plain(reply) in map(self.plain, self.value):
            return Grade(True, f"The reply is {quote(reply.strip())}.")
        return Grade(
            False, f"The reply is {quote(reply.strip())}, not {' or '.join(map(quote, self.value))}."
        )


class Regex(Check):
    """The pattern is found anywhere in the reply."""

    value: str

    @field_validator("value", mode="before")
    @classmethod
    def _compiles(cls, value: Any) -> str:
        if isinstance(value, list):
            raise ValueError("Put the pattern in single quotes, or YAML reads [...] as a list.")
        (pattern,) = _texts(value)
        _compiled(pattern)
        return pattern

    def grade(self, case: Case, reply: str, context: CheckContext) -> Grade | Awaitable[Grade]:
        reply = composed(reply)
        try:
            return self._grade(reply, QUICK_SECONDS)
        except TimeoutError:
            return self._grade_in_thread(reply)

    async def _grade_in_thread(self, reply: str) -> Grade:
        """A slow search on the event loop would make other trials miss their deadlines."""
        try:
            return await usercode.in_thread(self._grade, reply, MAX_SEARCH_SECONDS)
        except TimeoutError:
            return Grade(None, f"The search took over {MAX_SEARCH_SECONDS} s. Simplify the pattern.")

    def _grade(self, reply: str, seconds: float) -> Grade:
        match = _compiled(self.value).search(reply, timeout=seconds, concurrent=seconds > QUICK_SECONDS)
        if match is None:
            return Grade(False, f"The pattern {quote(self.value)} is not found.")
        return Grade(True, f"The pattern matches {quote(match.group())}.")


if TYPE_CHECKING:
    from regex import Pattern

QUICK_SECONDS = 0.005
MAX_SEARCH_SECONDS = 1
MAX_PATTERN_CHARS = 100_000
_PART = re.compile(
    r"\\[pPN]\{[^}]*\}|\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]|\{\s*(\d[\d\s]{0,20})[^{}()]*\}|.", re.DOTALL
)


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> "Pattern[str]":
    """A user's pattern, in the engine whose searches can be given a time limit."""
    import regex

    if _expanded_length(pattern) > MAX_PATTERN_CHARS:
        raise ValueError(
            f"With its repeats written out, the pattern is over {MAX_PATTERN_CHARS:,} characters. "
            "Use smaller counts, or nest fewer repeats."
        )
    try:
        return regex.compile(composed(pattern))
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"This is not a regular expression: {error}.") from None


def _expanded_length(pattern: str) -> int:
    """About how long it is once compiled: `regex` copies a repeat once for each time that it must match."""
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
