"""Reading a reply or a question: its amounts, each with the product that it is said of."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from truemark.text.amounts import cues
from truemark.text.amounts.mentions import Mention, find_mentions, unknown_model
from truemark.text.amounts.prose import prices_among
from truemark.text.amounts.source import Source
from truemark.text.amounts.steps import is_count
from truemark.text.numbers import Number, find_numbers, unit_named
from truemark.text.sentences import sentences
from truemark.text.words import words

_CONTRAST = re.compile(r"\s(?:but|while|whereas|але|проте|а|но|однако|nhưng)\s")
_CLAUSE_END = re.compile(rf"[,;]\s|{_CONTRAST.pattern}")
_ONLY_AND = re.compile(r"\W*\w*\W*(?:and|і|й|та|и|và)?\W*\w{0,3}\W*")
NEAR = 25


@dataclass(eq=False, slots=True)
class Sentence:
    """`prices` are the amounts that are or may be money, and `others` the rest that are not part of a name."""

    text: str
    prices: list[Number]
    others: list[Number]
    mentions: list[Mention]


@dataclass(slots=True)
class Claim:
    """A price in its sentence. `subject` is what it is said of: in its clause, or else `carried` from another.

    `start:end` is its stretch of the sentence, from the price before it to the price after it.
    """

    amount: Number
    sentence: Sentence
    start: int
    end: int
    subject: list[Mention] = field(default_factory=list)
    carried: bool = False

    @property
    def before(self) -> str:
        return self.sentence.text[self.start : self.amount.start]

    @property
    def after(self) -> str:
        return self.sentence.text[self.amount.end : self.end]

    @property
    def since_subject(self) -> str:
        """The sentence up to the price, from the last product that it names."""
        ends = [mention.end for mention in self.sentence.mentions if mention.end <= self.amount.start]
        return self.sentence.text[max(ends, default=0) : self.amount.start]

    @property
    def may_be_of_another(self) -> bool:
        """Whether words lead up to the price that could name a product in a way that the source does not."""
        lead = _CONTRAST.split(self.since_subject)[-1]
        for cue in (cues.TOTAL, cues.INSTALMENT, cues.AGREEMENT):
            lead = cue.sub("", lead)
        for word in words(lead):
            if cues.SAME_THING.fullmatch(word):
                return False
            if not (cues.is_plain(word) or word.isdecimal() or unit_named(word)):
                return not re.search(
                    r"\b(?:này|đó)\b", self.since_subject
                )  # Vietnamese points after the noun.
        return False


def read_sentences(text: str, source: Source) -> list[Sentence]:
    return [_read(sentence, source) for sentence in sentences(text)]


def _read(text: str, source: Source) -> Sentence:
    numbers = find_numbers(text)
    mentions = find_mentions(text, numbers, source)
    in_names = {at for mention in mentions for at in range(mention.start, mention.end)}
    amounts = [_after_name(n, mentions) for n in numbers if n.kind == "amount" and n.end - 1 not in in_names]
    prices = prices_among(amounts, text)
    others = sorted(set(amounts).difference(prices))
    for mention, following in zip(
        mentions, [*(later.start for later in mentions[1:]), len(text)], strict=False
    ):
        mention.quantity = _quantity(mention, others, following)
    return Sentence(text, prices, others, mentions)


def _after_name(amount: Number, mentions: Sequence[Mention]) -> Number:
    """ "Charge 5 499 грн" may be 499 for the Charge 5."""
    first, _, rest = amount.text.partition(" ")
    for mention in mentions:
        if mention.end + 1 == amount.start and rest and any(first in p.names for p in mention.products):
            return amount._replace(values=amount.values + tuple(n.value for n in find_numbers(rest)))
    return amount


def _quantity(mention: Mention, others: Sequence[Number], limit: int) -> Number | None:
    """The count just before the name ("2 kettles"), or else soon after it ("Kettle × 2")."""
    counts = [number for number in others if is_count(number) and number.unit in (None, "piece")]
    before = [count for count in counts if 0 <= mention.start - count.end <= NEAR // 2]
    after = [count for count in counts if 0 <= count.start - mention.end <= NEAR and limit - count.end > 3]
    return next(iter(before[-1:] + after), None)


def claims_of(reply: Sequence[Sentence], question: Sequence[Sentence], source: Source) -> list[Claim]:
    """Each price of the reply, with its subject."""
    topic = [mention for sentence in question for mention in sentence.mentions]
    is_any_known = any(sentence.mentions for sentence in reply)
    claims = []
    for sentence in reply:
        if source.named and not is_any_known and not topic:
            sentence.mentions = unknown_model(sentence.text, [*sentence.prices, *sentence.others])
        own = _bound(sentence)
        for claim in own:
            if not claim.subject:
                claim.subject, claim.carried = topic, True
        claims += own
        topic = sentence.mentions or topic
    return claims


def _bound(sentence: Sentence) -> list[Claim]:
    prices = sentence.prices
    starts = [0, *(price.end for price in prices)]
    ends = [*(price.start for price in prices[1:]), len(sentence.text)]
    claims = [
        Claim(price, sentence, start, end) for price, start, end in zip(prices, starts, ends, strict=False)
    ]
    if _is_in_parallel(sentence):
        for claim, mention in zip(claims, sentence.mentions, strict=True):
            claim.subject = [mention]
        return claims
    previous: list[Mention] = []
    for claim in claims:
        claim.subject = _subject(claim, previous)
        claim.carried = claim.subject is previous or not any(_shares_clause(claim, m) for m in claim.subject)
        previous = claim.subject
    return claims


def _shares_clause(claim: Claim, mention: Mention) -> bool:
    start, end = min(mention.end, claim.amount.end), max(mention.start, claim.amount.start)
    return not _CLAUSE_END.search(claim.sentence.text, start, end)


def _is_in_parallel(sentence: Sentence) -> bool:
    """Whether it reads "A and B cost 1 and 2"."""
    prices, mentions = sentence.prices, sentence.mentions
    if len(prices) < 2 or len(prices) != len(mentions) or mentions[-1].end > prices[0].start:
        return False
    gaps = (sentence.text[one.end : other.start] for one, other in pairwise(prices))
    is_a_list = all(re.search(r"\b(?:and|і|й|та|и|và)\b", gap) and _ONLY_AND.fullmatch(gap) for gap in gaps)
    return is_a_list or bool(cues.RESPECTIVELY.search(sentence.text))


def _subject(claim: Claim, previous: list[Mention]) -> list[Mention]:
    """The nearest mentions that can own the price; `previous` owned the price before it."""
    amount, text, mentions = claim.amount, claim.sentence.text, claim.sentence.mentions
    earlier = [m for m in mentions if claim.start <= m.start < amount.start and m not in previous]
    later = [m for m in mentions if amount.end <= m.start < claim.end and _shares_clause(claim, m)]
    in_clause = [m for m in earlier if _shares_clause(claim, m)]
    if later and later[0].start - amount.end < NEAR and cues.FOR.search(text[amount.end : later[0].start]):
        return in_clause + (later if claim.end == len(text) else later[:1])
    if in_clause:
        return in_clause
    if (
        later
        and claim.end < len(text)
        and not _CLAUSE_END.search(text, later[-1].end, claim.end)
        and (earlier or previous)
    ):
        later = []  # They lead up to the next price.
    if earlier:
        return earlier + later
    return (
        later + previous
        if claim.end == len(text) and cues.DIFFERENCE.search(claim.after)
        else later or previous or mentions
    )
