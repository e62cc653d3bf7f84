"""Where the context has a number, and the words around it."""

import re
from collections.abc import Iterable
from itertools import islice, takewhile
from typing import NamedTuple

from truemark.gate.conflicts.equality import equal, possible_values
from truemark.gate.index import Index
from truemark.text.numbers import Number
from truemark.text.sentences import split_at_pauses
from truemark.text.words import stems

MOST_MENTIONS = 25
CLAUSE_REACH = 100  # characters on each side of a number

_DIGITS = re.compile(r"\d+")


class Mention(NamedTuple):
    """A number in one sentence of the context."""

    line: int
    number: Number


def mentions_in(index: Index, lines: Iterable[int]) -> list[Mention]:
    return [Mention(line, number) for line in lines for number in index.context.numbers(line)[:MOST_MENTIONS]]


def mentions_of(number: Number, index: Index, near: list[int]) -> list[Mention]:
    """Where the context states this number, by the sentences' scores in `near`, highest first.

    All of the context's numbers are read only if the digits alone lead nowhere.
    """
    if digits := set(_DIGITS.findall(number.text)):
        lines = [line for line, hits in enumerate(index.hits) if digits <= hits]
        lines.sort(key=near.__getitem__, reverse=True)
        if found := [
            each for each in mentions_in(index, lines[:MOST_MENTIONS]) if equal(number, each.number)
        ]:
            return found[:MOST_MENTIONS]
    by_value = index.context.numbers_by_value
    stated = [each for value in dict.fromkeys(possible_values(number)) for each in by_value.get(value, ())]
    stated.sort(key=lambda each: near[each[0]], reverse=True)
    return list(islice((Mention(*each) for each in stated if equal(number, each[1])), MOST_MENTIONS))


def clause_around(number: Number, text: str, index: Index) -> set[str]:
    """The content stems of the clause that the number stands in, without its own."""
    lead = text[max(number.start - CLAUSE_REACH, 0) : number.start].replace(":", " ").rstrip(" (—–-$")
    before = stems(split_at_pauses(lead)[-1])
    after = stems(split_at_pauses(text[number.end : number.end + CLAUSE_REACH])[0])

    def goes_on(word: str) -> bool:
        return word not in index.grammar.joining and word not in index.grammar.contrast

    return {*takewhile(goes_on, reversed(before)), *takewhile(goes_on, after)} - index.wording.empty
