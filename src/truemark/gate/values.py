"""A value that a response states, and the three texts in which the exact checks look for it."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal

from truemark.text.dates import Date, Time
from truemark.text.identifiers import Identifier, code_spans
from truemark.text.numbers import Number
from truemark.text.search import Found, SearchedText, Snippet
from truemark.text.sentences import Span
from truemark.text.units import PERIODS, span_with_unit

Kind = Literal["amount", "date", "time", "link", "address", "identifier", "citation"]
Status = Literal["stated", "derived", "asked", "absent", "wrong"]
Written = Number | Date | Time | Identifier

MAX_VALUES = 100  # of each kind
MAX_DIGIT_RUNS = 600  # numbers are looked for up to here, which is past the last that is checked
MAX_OPERANDS = 12

DIGITS = re.compile(r"\d+")
_AS_AN_EXAMPLE = re.compile(r"(?:e\.g\.|for example|for instance|such as)[,:]? [`\"“*(]*\Z", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Value:
    """A value at `start:end` of the response.

    It is `stated` by the context, `derived` from it, only `asked` in the query, `absent`, or surely `wrong`.
    `evidence` is the context's value that it equals, follows from, or should have been. `fault` says what is
    wrong with it, unless the evidence shows that.
    """

    start: int
    end: int
    kind: Kind
    status: Status
    evidence: Span | None = None
    fault: str = ""


class Spans:
    """Stretches of the response that do not overlap."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._spans = list(spans)

    def overlap(self, start: int, end: int) -> bool:
        before = bisect_left(self._spans, (end, 0))
        return before > 0 and self._spans[before - 1][1] > start

    def take(self, found: Iterable[Found]) -> list[Found]:
        """Those that are free, which are then taken: the 9 of "March 9" is no amount."""
        free = [each for each in found if not self.overlap(each.start, each.end)]
        self._spans = sorted(self._spans + [(each.start, each.end) for each in free])
        return free[:MAX_VALUES]


class Texts:
    """The three texts. Each is read only as far as some value needs."""

    def __init__(self, query: Snippet, context: SearchedText, response: str) -> None:
        self.query = query
        self.response = Snippet(response)
        if too_far := next(islice(DIGITS.finditer(response), MAX_DIGIT_RUNS, None), None):
            self.response.numbers = Snippet(response[: too_far.start()]).numbers[:-1]
        self.context = context
        self.code = Spans(code_spans(self.response.text))

    def written(self, found: Written) -> str:
        return self.response.text[found.start : found.end]

    def value(self, found: Written, kind: Kind, status: Status, evidence: Written | None = None) -> Value:
        if evidence:
            return Value(found.start, found.end, kind, status, (evidence.start, evidence.end))
        text, span = self.response.text, (found.start, found.end)
        shown = span_with_unit(text, *span) if isinstance(found, Number) and found.unit else span
        fault = f'"{text[slice(*shown)]}" is not in the context' if status == "wrong" else ""
        return Value(*span, kind, status, fault=fault)

    def have(self, words: str) -> bool:
        """Whether the context or the query has these lower-case words."""
        return words in self.context.folded or words in self.query.text.lower()

    def is_an_example(self, found: Written) -> bool:
        return bool(_AS_AN_EXAMPLE.search(self.response.text, max(found.start - 20, 0), found.start))

    def is_copied(self, found: Written) -> bool:
        """Whether the context has the whole unspaced run that it stands in, which may have been misread."""
        before = re.split(r"\s", self.response.text[max(found.start - 40, 0) : found.start])[-1]
        after = re.split(r"\s", self.response.text[found.end : found.end + 40])[0]
        run, text = before + self.written(found) + after, self.context.text
        return run in text and bool(re.search(rf"(?<!\S){re.escape(run)}(?!\S)", text))

    def is_made_up_freely(self, found: Written) -> bool:
        """Whether it is in code or an example, where a writer chooses the values."""
        return self.code.overlap(found.start, found.end) or self.is_an_example(found)

    @cached_property
    def own_periods(self) -> list[Number]:
        """The lengths of time in the response and the query."""
        return _periods([*self.response.numbers, *self.query.numbers])

    @cached_property
    def periods(self) -> list[Number]:
        return self.own_periods + _periods(self.context.numbers)


def _periods(numbers: Iterable[Number]) -> list[Number]:
    distinct = {(n.value, n.unit): n for n in numbers if n.unit in PERIODS and 0 < n.value < 1000}
    return list(distinct.values())[:MAX_OPERANDS]


def same_hour(time: Time, numbers: Iterable[Number]) -> Number | None:
    """Many languages tell the time as so many hours: "8 giờ", "20 h"."""
    hours = {hour for minutes in time.readings for hour in (minutes / 60, minutes / 60 % 12 or 12)}
    return next((number for number in numbers if number.unit == "hour" and number.value in hours), None)
