"""Finding numbers, dates and times in a text of any length, while reading as little of it as will do."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import TypeVar

from truemark.text.dates import Date, Time, find_dates, find_times
from truemark.text.identifiers import Citation, Identifier, find_identifiers
from truemark.text.numbers import Number, find_numbers
from truemark.text.sentences import sentence_spans
from truemark.text.words import words

MAX_READ_WHOLE = 20_000
MAX_HITS = 5
MAX_KEYWORDS = 12

Found = TypeVar("Found", Number, Date, Time, Identifier, Citation)

# Where a text can be cut without cutting a number or a date in two.
_GAP = re.compile(r"\n|(?<=[^\W\d]{2})[ ,.;:]+(?=[^\W\d]{2})|[。，]")
_MARGIN = 30
_FREQUENCIES = {
    "once": 1,
    "twice": 2,
    "двічі": 2,
    "тричі": 3,
    "дважды": 2,
    "трижды": 3,
    "zweimal": 2,
    "dreimal": 3,
}
# "Once" alone is a conjunction.
_FREQUENCY = re.compile(
    rf"\b(?:{'|'.join(_FREQUENCIES)})\b(?:(?<!once)|(?= (?:an? |per |every |daily|weekly)))"
)
_TIMES = re.compile(r" (?:times?|раз[аиі]?в?|lần|veces|fois)\b")


class Snippet:
    """The text that starts at `offset` of a longer one. It is read for each kind of value on first use."""

    def __init__(self, text: str, offset: int = 0) -> None:
        self.text, self.offset = text, offset

    @cached_property
    def numbers(self) -> list[Number]:
        return self._placed(_with_frequencies(find_numbers(self.text), self.text))

    @cached_property
    def dates(self) -> list[Date]:
        return self._placed(find_dates(self.text))

    @cached_property
    def times(self) -> list[Time]:
        return self._placed(find_times(self.text))

    @cached_property
    def identifiers(self) -> list[Identifier]:
        return self._placed(find_identifiers(self.text))

    def _placed(self, found: list[Found]) -> list[Found]:
        shift = self.offset
        return (
            [each._replace(start=each.start + shift, end=each.end + shift) for each in found]
            if shift
            else found
        )


class SearchedText:
    """A text that is searched for what is wanted. `topic` says which parts of a long one matter."""

    def __init__(self, text: str, topic: str) -> None:
        self.text, self._topic = text, topic
        self.is_read_whole = len(text) <= MAX_READ_WHOLE

    @cached_property
    def folded(self) -> str:
        """In lower case, with the same offsets."""
        return self.text.replace("İ", "I").lower()

    @cached_property
    def sentence_count(self) -> int:
        """At least so many: only the start of a long text is counted."""
        return len(sentence_spans(self.text[:MAX_READ_WHOLE]))

    def around(self, keys: Iterable[str]) -> Iterator[Snippet]:
        """A few words around each of the first places that have one of the keys, outside longer numbers."""
        for key in keys:
            places = islice(_places(key, self.text), 100 * MAX_HITS)
            for at in islice((at for at in places if self._is_apart(at, at + len(key))), MAX_HITS):
                yield self._snippet(at, len(key) + 12)

    def has_any(self, keys: Iterable[str]) -> bool:
        return next(self.around(keys), None) is not None

    @cached_property
    def relevant(self) -> list[Snippet]:
        """All of a short text. Of a long one, the places that have the rarest of the topic's longer words."""
        if self.is_read_whole:
            return [Snippet(self.text)]
        keywords = sorted(dict.fromkeys(words(self._topic[:2000].lower())), key=len, reverse=True)
        hits = [list(islice(_places(word, self.folded), MAX_HITS)) for word in keywords[:MAX_KEYWORDS]]
        snippets: list[Snippet] = []
        for at in sorted([at for places in sorted(hits, key=len) for at in places][: 2 * MAX_HITS]):
            if not snippets or at > snippets[-1].offset + len(snippets[-1].text):
                snippets.append(self._snippet(at, 200))
        return snippets

    @cached_property
    def numbers(self) -> list[Number]:
        return [number for snippet in self.relevant for number in snippet.numbers]

    @cached_property
    def dates(self) -> list[Date]:
        return [date for snippet in self.relevant for date in snippet.dates]

    @cached_property
    def times(self) -> list[Time]:
        return [time for snippet in self.relevant for time in snippet.times]

    def _is_apart(self, start: int, end: int) -> bool:
        return not (self.text[start - 1 : start].isdecimal() or self.text[end : end + 1].isdecimal())

    def _snippet(self, at: int, reach: int) -> Snippet:
        start, end = max(at - reach - _MARGIN, 0), at + reach + _MARGIN
        if start and (gap := _GAP.search(self.text, start, at)):
            start = gap.end()
        if gap := _GAP.search(self.text, at + reach, end):
            end = gap.start()
        return Snippet(self.text[start:end], start)


def _with_frequencies(numbers: list[Number], text: str) -> list[Number]:
    """With "twice" as a number, in the same unit as "three times"."""
    for at, number in enumerate(numbers):
        if number.kind == "amount" and not number.unit and (times := _TIMES.match(text, number.end)):
            numbers[at] = number._replace(end=times.end(), text=number.text + times[0], unit="times")
    if any(word in text for word in _FREQUENCIES):
        for word in _FREQUENCY.finditer(text):
            numbers.append(
                Number(*word.span(), word[0], (_FREQUENCIES[word[0]],), unit="times", spelled=True)
            )
    return sorted(numbers)


def spellings(number: Number) -> list[str]:
    """The usual ways to write a number's value in digits, its own way first."""
    value = abs(number.value)
    grouped = f"{value:,.2f}".removesuffix(".00")
    ways = [grouped.replace(",", mark) for mark in ("", ",", " ", "\u00a0", "\u202f")]
    return list(dict.fromkeys([number.text, f"{value:.15g}", *ways, grouped.translate({44: ".", 46: ","})]))


def _places(key: str, text: str) -> Iterator[int]:
    at = text.find(key)
    while at >= 0:
        yield at
        at = text.find(key, at + len(key))
