"""Finding numbers, dates and times in a text of any length, while reading as little of it as will do."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice, takewhile
from operator import eq
from typing import NamedTuple, TypeVar

from truemark.text.dates import Date, Time, find_dates, find_times
from truemark.text.identifiers import Citation, Identifier, find_identifiers
from truemark.text.numbers import Number, find_numbers
from truemark.text.sentences import sentence_spans
from truemark.text.units import in_unit, unit_named
from truemark.text.words import stems, words

MAX_READ_WHOLE = 20_000
MAX_HITS = 5
MAX_KEYWORDS = 12
MAX_RIVALS = 200

Found = TypeVar("Found", Number, Date, Time, Identifier, Citation)

# Where a text can be cut without cutting a number or a date in two.
_GAP = re.compile(r"\n|(?<=[^\W\d]{2})[ ,.;:]+(?=[^\W\d]{2})|[。，]")
_MARGIN = 30
_CLAUSE_END = re.compile(r"[\n;:()\[]|[.,!?](?!\d)|[。，]| and ")
_NAME_BEFORE = re.compile(r"[^\W\d] [A-Z][A-Za-z]+ \Z")
_FRACTION = re.compile(r"\b(?:[Hh]alf an?|a half|quarters? of|thirds? of|fortnight|dozen|\d/\d)\b|[¼½¾]")
_WORD_AFTER_A_WORD = re.compile(r"(?<=[^\W\d]{3}) ([^\W\d]{4,12})")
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


class Rival(NamedTuple):
    """A number that stands where another text has an amount.

    `shared_words` counts the words around both that are the same. It `is_copied` if the amount has no others.
    """

    is_copied: bool
    shared_words: int
    number: Number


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

    @cached_property
    def quantities(self) -> list[Number]:
        """The numbers that arithmetic can use. The 500 of "Nordik 500" is a name."""
        return [
            number
            for number in filter(is_a_quantity, self.numbers)
            if number.unit or not _NAME_BEFORE.search(self.text, max(number.start - 20, 0), number.start)
        ]

    def rival(self, amount: Number, text: str, repeated: Container[float]) -> Rival | None:
        """The number that an amount in another text most likely replaces, unless that text has `repeated` it.

        It has the amount's unit, or the amount's value in another unit.
        """
        alike = (
            number
            for number in self.numbers
            if (number.kind == amount.kind and number.unit == amount.unit and number.value not in repeated)
            or changes_unit(amount, number)
        )
        before, after = _neighbours(amount, text)
        rivals = []
        for number in islice(alike, MAX_RIVALS):
            lead, tail = _neighbours(number, self.text)
            shared = shared_start(before, lead) + shared_start(after, tail)
            is_whole = self.text[number.start - 1 : number.start] != "/"
            is_copied = is_whole and shared >= 2 and {*before[:3], *after[:5]} <= {*lead, *tail}
            rivals.append(Rival(is_copied, shared, number))
        return max(rivals, key=lambda rival: (*rival[:2], closeness(amount, rival.number)), default=None)

    def may_hide(self, amount: Number) -> bool:
        """Whether it may give such an amount in a way that is not read: "half an hour", "venti euro"."""
        for snippet in self.relevant if amount.unit else ():
            if not amount.is_money and _FRACTION.search(snippet.text):
                return True
        ends = {number.end for number in self.numbers}
        for snippet in self.relevant if amount.is_money else ():
            for word in _WORD_AFTER_A_WORD.finditer(snippet.text):
                if unit_named(word[1]) == amount.unit and snippet.offset + word.start() not in ends:
                    return True
        return False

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


def looks_like_a_year(number: Number) -> bool:
    return not number.unit and number.text.isdecimal() and 1000 < number.value < 2100


def is_a_quantity(number: Number) -> bool:
    return (number.kind == "amount" or bool(number.unit)) and not (
        looks_like_a_year(number) and number.value > 1900
    )


def closeness(one: Number, other: Number) -> float:
    """The smaller as a share of the larger."""
    less, more = sorted((abs(one.value), abs(other.value)))
    return less / more if more else 1


def changes_unit(amount: Number, number: Number) -> bool:
    """Whether the two are like "12 years" and "12 months"."""
    are_of_a_kind = (amount.is_money and number.is_money) or in_unit(1, number.unit, amount.unit)
    return bool(are_of_a_kind) and amount.unit != number.unit and number.has_value(amount.value)


def _neighbours(number: Number, text: str) -> tuple[list[str], list[str]]:
    """The stems before and after it in its clause, nearest first."""
    before = _CLAUSE_END.split(text[max(number.start - 50, 0) : number.start].rstrip(": *$€£"))[-1]
    after = _CLAUSE_END.split(text[number.end : number.end + 50])[0]
    return stems(before)[::-1], stems(after)


def shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    """The length of their common start."""
    return sum(takewhile(bool, map(eq, one, other)))
