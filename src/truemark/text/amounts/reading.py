"""A text as sentences, each with its prices, its other amounts and the products that it names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from truemark.text.amounts import cues
from truemark.text.amounts.mentions import Mention, find_mentions
from truemark.text.amounts.source import Source
from truemark.text.arithmetic import is_count
from truemark.text.numbers import Number, find_numbers
from truemark.text.sentences import sentences
from truemark.text.words import words

LARGEST_PLAIN_COUNT = 12
HOURS_IN_A_DAY = 24
_LATIN_NAME_BEFORE = re.compile(r"\b([a-z]*[A-Z][A-Za-z0-9]*) \Z")
_RANGE_BEFORE = re.compile(r"\b\d\d?(?: до | to | đến | ?[-–] ?)\Z")
_THING_AFTER = re.compile(r" (?!(?:per|each|for|a|за)\b)[^\W\d]")
# How many characters may lie between a quantity and its product.
_QUANTITY_BEFORE = 12
_QUANTITY_AFTER = 25


@dataclass(eq=False, slots=True)
class Sentence:
    """`prices` are the amounts that are or may be money; `others` are the rest that are not in a name."""

    text: str
    prices: list[Number]
    others: list[Number]
    mentions: list[Mention]


def read_sentences(text: str, source: Source) -> list[Sentence]:
    return [_read(sentence, source) for sentence in sentences(text)]


def prices_among(numbers: Sequence[Number], sentence: str) -> list[Number]:
    """The numbers that are money, or that have no unit and are neither a count, a year nor part of a name."""
    has_money = any(number.is_money for number in numbers)
    return [number for number in numbers if number.is_money or _is_bare_price(number, sentence, has_money)]


def is_year(number: Number) -> bool:
    return number.unit in (None, "year") and number.text.isdecimal() and 2010 < number.value < 2040


def _is_bare_price(number: Number, sentence: str, has_money: bool) -> bool:
    if number.kind != "amount" or number.unit:
        return False
    before = sentence[max(number.start - 30, 0) : number.start]
    if cues.PRICE.search(" ".join(words(before)[-1:])):
        return True
    is_small = abs(number.value) < 100
    if abs(number.value) <= LARGEST_PLAIN_COUNT or is_year(number) or (number.spelled and is_small):
        return False
    if number.value <= HOURS_IN_A_DAY and _RANGE_BEFORE.search(before):
        return False
    counts_a_thing = _THING_AFTER.match(sentence, number.end)
    name = _LATIN_NAME_BEFORE.search(before)
    if name and not cues.is_plain(name[1]) and number.text.isdecimal() and number.value < 10_000:
        return not (is_small or has_money or counts_a_thing)
    return not (is_small and counts_a_thing)


def _read(text: str, source: Source) -> Sentence:
    numbers = find_numbers(text)
    mentions = find_mentions(text, numbers, source)
    named_at = {at: mention for mention in mentions for at in range(mention.start, mention.end)}
    amounts = [
        _after_name(number, named_at.get(number.start - 2))
        for number in numbers
        if number.kind == "amount" and number.end - 1 not in named_at
    ]
    prices = prices_among(amounts, text)
    others = sorted(set(amounts).difference(prices))
    _note_quantities(mentions, [n for n in others if is_count(n) and n.unit in (None, "piece")])
    return Sentence(text, prices, others, mentions)


def _after_name(amount: Number, mention: Mention | None) -> Number:
    """With one more reading where a name may end in its first digits: "Charge 5 499 грн"."""
    first, _, rest = amount.text.partition(" ")
    if mention and rest and any(first in product.names for product in mention.products):
        return amount._replace(values=amount.values + tuple(number.value for number in find_numbers(rest)))
    return amount


def _note_quantities(mentions: Sequence[Mention], counts: Sequence[Number]) -> None:
    """A count belongs to the name just after it ("2 kettles"), or else to one before it ("Kettle × 2")."""
    starting = {mention.start: mention for mention in mentions}
    ending = {mention.end: mention for mention in mentions}
    for count in counts:
        after = (starting.get(count.end + gap) for gap in range(_QUANTITY_BEFORE + 1))
        before = (ending.get(count.start - gap) for gap in range(_QUANTITY_AFTER + 1))
        if mention := next(filter(None, after), None) or next(filter(None, before), None):
            mention.quantity = mention.quantity or count
