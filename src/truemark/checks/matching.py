"""Checks that look for given text: `contains`, `not_contains`, `equals` and `regex`."""

from collections.abc import Awaitable
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator, field_validator

from truemark.checks.base import Check, Means
from truemark.checks.patterns import QUICK_SECONDS, compiled, searching
from truemark.errors import quote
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

    def grade(self, case: Case, reply: str, means: Means) -> Grade:
        reply = self.plain(reply)
        missing = [text for text in self.value if self.plain(text) not in reply]
        verb = "does not contain" if missing else "contains"
        return Grade(not missing, f"The reply {verb} {', '.join(map(quote, missing or self.value))}.")


class NotContains(_TextCheck):
    """The reply does not hold this text, or any of these texts."""

    def grade(self, case: Case, reply: str, means: Means) -> Grade:
        reply = self.plain(reply)
        found = [text for text in self.value if self.plain(text) in reply]
        verb = "contains" if found else "does not contain"
        return Grade(not found, f"The reply {verb} {', '.join(map(quote, found or self.value))}.")


class Equals(_TextCheck):
    """The reply is this text, or one of these texts."""

    def grade(self, case: Case, reply: str, means: Means) -> Grade:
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
        compiled(pattern)
        return pattern

    def grade(self, case: Case, reply: str, means: Means) -> Grade | Awaitable[Grade]:
        return searching(partial(self._grade, composed(reply)))

    def _grade(self, reply: str, seconds: float) -> Grade:
        match = compiled(self.value).search(reply, timeout=seconds, concurrent=seconds > QUICK_SECONDS)
        if match is None:
            return Grade(False, f"The pattern {quote(self.value)} is not found.")
        return Grade(True, f"The pattern matches {quote(match.group())}.")
