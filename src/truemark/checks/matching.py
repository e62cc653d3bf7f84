"""Checks that look for given text: `contains`, `contains_any`, `equals`, `regex` and their opposites."""

import json
import re
from collections.abc import Awaitable
from contextlib import suppress
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import BeforeValidator, field_validator

from truemark.checks.base import Check, CheckContext, HoldsIn
from truemark.checks.json_fields import as_json, field_at, find_json, leaves, shown
from truemark.errors import quote
from truemark.inputs.documents import typed
from truemark.inputs.fields import Steps, path_of
from truemark.records import Case, Grade
from truemark.tables import to_number
from truemark.templates import as_text
from truemark.text.composing import composed, same_quotes
from truemark.text.phrases import holds_whole

if TYPE_CHECKING:
    from regex import Pattern

MAX_FIELDS_NAMED = 5
QUICK_SECONDS = 0.005
MAX_SEARCH_SECONDS = 1
MAX_PATTERN_CHARS = 100_000

# These are seldom needed, so `re` compiles them on first use.
_SHEET_ERROR = r"#(?:DIV/0!|N/A|NAME\?|(?:NULL|NUM|REF|VALUE|SPILL|CALC|FIELD|ERROR)!|GETTING_DATA)|Err:\d{3}"
_EMPHASIS = r"\*(?<!\w\*)\*?([^*\s][^*\n]*+)\*\*?"
_ESCAPED = r"\\([_*#$.()\[\]-])"
_HYPHEN = r"[\u2010-\u2013](?<=\w.)(?=\w)"
_PATTERN_PART = r"(?s)\\[pPN]\{[^}]*\}|\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]|\{\s*(\d[\d\s]{0,20})[^{}()]*\}|."


def sheet_error(cell: Any) -> str | None:
    """What to say of a cell that holds a failed formula's error in place of a value."""
    if isinstance(cell, str) and cell.lstrip()[:1] in "#E" and re.fullmatch(_SHEET_ERROR, cell.strip()):
        return f"'{cell.strip()}' is a spreadsheet's error, not a value. Mend the cell's formula."
    return None


def given_texts(value: Any) -> list[str]:
    """A check's value as a list of texts. A cell stays the object that it is, with its decimal mark."""
    if isinstance(value, dict):
        raise ValueError('Give text, a list of texts or {file: ...}; quote a template: "{{ expected }}".')
    items = value if isinstance(value, list) else [value]
    texts = [item if isinstance(item, str) else as_text(item) for item in items]
    if not texts or not all(text.strip() for text in texts):
        raise ValueError("It is empty, so the check would say nothing. Fill it in, or add `unless`.")
    return texts


def _as_read(text: str) -> str:
    """Without Markdown's emphasis and escapes, and with one kind of hyphen inside words and ranges."""
    text = re.sub(_EMPHASIS, r"\1", text) if "*" in text else text
    text = re.sub(_ESCAPED, r"\1", text) if "\\" in text else text
    return text if text.isascii() else re.sub(_HYPHEN, "-", text)


def _holds(part: str, text: str, whole: bool) -> bool:
    if whole:
        return holds_whole(part, text)
    return part in text or (" " in part and part.partition(" ")[0] in text and part in " ".join(text.split()))


class _TextCheck(Check):
    version = 2

    value: Annotated[tuple[str, ...], BeforeValidator(given_texts)]
    match_case: bool = False

    def folded(self, text: str) -> str:
        """One spelling for text that reads the same: composed letters, plain quotes, one case."""
        text = text if self.match_case else text.casefold()
        return text if text.isascii() and "`" not in text else same_quotes(composed(text))

    def plain(self, text: str) -> str:
        return self.folded(" ".join(text.split()))

    def held_by(self, reply: str, *, whole: bool) -> list[str]:
        """The texts that a folded reply holds, as it is written or as it is read."""
        return [
            text
            for text, plain, as_read in self._spellings
            if _holds(plain, reply, whole) or _holds(as_read, _as_read(reply), whole)
        ]

    @cached_property
    def _spellings(self) -> list[tuple[str, str, str]]:
        return [(text, plain := self.plain(text), _as_read(plain)) for text in self.value]

    def problem_with(self, case: Case) -> str | None:
        """Only a cell is refused: a suite may well forbid `#REF!` itself."""
        for text in self.value:
            if (error := sheet_error(text)) and text in case.columns.values():
                return error
        return None


class Contains(_TextCheck):
    """The reply holds this text, or all of these texts, as whole words and numbers."""

    holds_in = "any"

    partial: bool = False

    def grade(self, case: Case, reply: str, context: CheckContext) -> Grade:
        reply = self.folded(reply)
        found = self.held_by(reply, whole=not self.partial)
        if self.is_enough(found):
            return Grade(True, f"The reply contains {_listed(found)}.")
        missing = [text for text in self.value if text not in found]
        inside = [text for text in missing if _holds(self.plain(text), reply, whole=False)]
        reason = f"The reply does not contain {_listed(missing)}."
        if inside:
            reason += (
                f" It has {_listed(inside)} only inside a longer word or number; `partial` accepts that."
            )
        return Grade(False, reason)

    def is_enough(self, found: list[str]) -> bool:
        return len(found) == len(self.value)


class ContainsAny(Contains):
    """The reply holds at least one of these texts, as whole words and numbers."""

    version = 1

    def is_enough(self, found: list[str]) -> bool:
        return bool(found)


class NotContains(_TextCheck):
    """The reply does not hold this text, or any of these texts, even inside a word."""

    holds_in = "every"

    def grade(self, case: Case, reply: str, context: CheckContext) -> Grade:
        found = self.held_by(self.folded(reply), whole=False)
        verb = "contains" if found else "does not contain"
        return Grade(not found, f"The reply {verb} {_listed(found or [*self.value])}.")


def _listed(texts: list[str]) -> str:
    return ", ".join(map(quote, texts))


def _texts_or_json(value: Any) -> list[str]:
    """A mapping is JSON data. A list is both: any one of its items, or that JSON array."""
    if isinstance(value, dict):
        if any(key.startswith("{") for key in map(str, value)):
            return given_texts(value)  # YAML reads an unquoted template as a mapping.
        return [as_text(typed(value))]
    if isinstance(value, list):
        items = [as_text(typed(item)) if isinstance(item, dict | list) else item for item in value]
        return [*(given_texts(items) if items else ()), as_text(typed(value))]
    return given_texts(value)


class Equals(_TextCheck):
    """The reply is this text, or one of these texts. JSON objects and arrays are compared as data."""

    # As `str`, a cell would lose its decimal mark.
    value: Annotated[tuple[Any, ...], BeforeValidator(_texts_or_json)]

    @cached_property
    def fields(self) -> dict[Steps, Any]:
        """The innermost fields of the value, if that is one JSON object."""
        if len(self.value) == 1 and self.value[0].lstrip().startswith("{"):
            with suppress(ValueError, RecursionError):
                return dict(leaves(json.loads(self.value[0])))
        return {}

    def grade(self, case: Case, reply: str, context: CheckContext) -> Grade:
        if self.fields:
            return self._grade_fields(reply)
        return self._grade(self._meaning(reply) in map(self._meaning, self.value), reply)

    def grade_number(self, number: float) -> Grade:
        """For a field that is a JSON number: 12.5 is the `12,50` of a file with decimal commas."""
        return self._grade(any(_is_number(text, number) for text in self.value), str(number))

    def _grade(self, is_equal: bool, reply: str) -> Grade:
        wanted = "" if is_equal else f", not {' or '.join(map(quote, self.value[:-1] or self.value))}"
        return Grade(is_equal, f"The reply is {quote(reply.strip())}{wanted}.")

    def _grade_fields(self, reply: str) -> Grade:
        try:
            data = find_json(reply, [steps[0] for steps in self.fields])
        except LookupError as missing:
            return Grade(False, str(missing))
        faults = {path_of(steps): self._fault(data, steps) for steps in self.fields}
        wrong = [f"`{path}` is {fault}" for path, fault in faults.items() if fault]
        detail = {"right_fields": [path for path, fault in faults.items() if not fault]}
        if wrong:
            named = "; ".join(wrong[:MAX_FIELDS_NAMED])
            return Grade(False, f"Wrong in {len(wrong)} of {len(faults)} fields: {named}.", detail=detail)
        if self._meaning(as_json(data)) == self._meaning(self.value[0]):
            return Grade(True, "Every field is as expected.", detail=detail)
        extra = [shown(path_of(steps)) for steps, _ in leaves(data) if steps not in self.fields]
        rest = f"also has {', '.join(extra[:MAX_FIELDS_NAMED])}" if extra else "has another shape"
        return Grade(False, f"The expected fields are right, but the reply {rest}.", detail=detail)

    def _fault(self, data: Any, steps: Steps) -> str | None:
        try:
            given, wanted = field_at(data, steps), self.fields[steps]
        except LookupError:
            return "missing"
        return None if self._data(given) == self._data(wanted) else f"{shown(given)}, not {shown(wanted)}"

    def _meaning(self, text: str) -> Any:
        if text.lstrip()[:1] in ("{", "["):
            try:
                return self._data(json.loads(text, parse_float=Decimal))
            except (ValueError, ArithmeticError, RecursionError):
                pass
        return self.plain(text)

    def _data(self, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: self._data(item) for key, item in data.items()}
        if isinstance(data, list):
            return [self._data(item) for item in data]
        # In Python, True equals 1.
        return self.plain(data) if isinstance(data, str) else (isinstance(data, bool), data)


def _is_number(text: str, number: float) -> bool:
    try:
        return number == (int(text) if re.fullmatch(r"\s*-?\d+\s*", text) else to_number(text))
    except ValueError:
        return False


class Regex(Check):
    """The pattern is found anywhere in the reply."""

    version = 2
    holds_in: ClassVar[HoldsIn] = "any"

    value: str

    @classmethod
    def escape(cls, cell: str) -> str:
        if problem := sheet_error(cell):
            raise ValueError(problem)
        return re.escape(cell)

    @field_validator("value", mode="before")
    @classmethod
    def _compiles(cls, value: Any) -> str:
        if isinstance(value, list):
            raise ValueError("Put the pattern in single quotes, or YAML reads [...] as a list.")
        (pattern,) = given_texts(value)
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
        from truemark.inputs import usercode

        try:
            return await usercode.in_thread(self._grade, reply, MAX_SEARCH_SECONDS)
        except TimeoutError:
            return Grade(None, f"The search took over {MAX_SEARCH_SECONDS} s. Simplify the pattern.")

    def _grade(self, reply: str, seconds: float) -> Grade:
        match = _compiled(self.value).search(reply, timeout=seconds, concurrent=seconds > QUICK_SECONDS)
        if match is None:
            return Grade(False, f"The pattern {quote(self.value)} is not found.")
        return Grade(True, f"The pattern matches {quote(match.group())}.")


class NotRegex(Regex):
    """The pattern is found nowhere in the reply."""

    version = 1
    holds_in = "every"

    def _grade(self, reply: str, seconds: float) -> Grade:
        grade = super()._grade(reply, seconds)
        return Grade(not grade.passed, grade.reason)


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
    for part in re.finditer(_PATTERN_PART, pattern):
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
