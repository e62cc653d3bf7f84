"""Tying each price in a reply to the product that it is said of."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from truemark.text.amounts import cues
from truemark.text.amounts.mentions import Mention, unknown_model, unknown_name
from truemark.text.amounts.reading import Sentence
from truemark.text.amounts.source import Product, Source
from truemark.text.numbers import Number, unit_named
from truemark.text.words import words

LONGEST_CLAUSE = 400
_CLAUSE_END = re.compile(rf"[,;]\s|{cues.BUT.pattern}")
_ONLY_AND = re.compile(rf"\S* ?\S{{0,8}} {cues.AND.pattern} \W{{0,3}}(?:[A-Z]{{3}} )?")


@dataclass(slots=True)
class Claim:
    """A price in its sentence, whose stretch `start:end` runs from the price before to the price after.

    `subject` is what it is said of: named in its own clause, or else `carried` over from another.
    """

    amount: Number
    sentence: Sentence
    start: int
    end: int
    subject: list[Mention] = field(default_factory=list)
    carried: bool = True

    @property
    def before(self) -> str:
        return self.sentence.text[self.start : self.amount.start]

    @property
    def after(self) -> str:
        return self.sentence.text[self.amount.end : self.end]

    @property
    def around(self) -> str:
        """Its sentence, or the near part of a very long one."""
        return self.sentence.text[
            max(self.amount.start - LONGEST_CLAUSE, 0) : self.amount.end + LONGEST_CLAUSE
        ]

    @property
    def is_last(self) -> bool:
        return self.end == len(self.sentence.text)

    @property
    def products(self) -> set[Product]:
        return set().union(*(mention.products for mention in self.subject))

    @property
    def is_instalment(self) -> bool:
        """Whether it reads "3 payments of" or "each payment is" this amount."""
        if cues.EACH_PAYMENT.search(self.before[-LONGEST_CLAUSE:]):
            return True
        counts = (n for n in self.sentence.others if n.unit == "payment" and n.value > 1)
        return any(cues.ONE_PAYMENT.fullmatch(self.sentence.text, n.end, self.amount.start) for n in counts)

    @property
    def is_total(self) -> bool:
        """Whether it is given as the cost of several things together."""
        if len(self.sentence.prices) > 1 or not cues.ADDED_UP.search(self.before):
            return False
        kinds = {frozenset(mention.products) for mention in self.subject}
        are_distinct = len(kinds) > 1 and not frozenset.intersection(*kinds)
        are_many = any(m.quantity and m.quantity.end < m.start for m in self.subject)
        return (are_distinct or are_many) and not cues.EACH.search(self.around)

    @property
    def since_subject(self) -> str:
        """The sentence up to the price, from the last product that it names."""
        ends = [mention.end for mention in self.sentence.mentions if mention.end <= self.amount.start]
        return self.sentence.text[max(ends, default=0) : self.amount.start][-LONGEST_CLAUSE:]

    @property
    def may_be_of_another(self) -> bool:
        """Whether words lead up to the price that could name a product in a way that the source does not."""
        if not self.carried:
            return False
        lead = cues.BUT.split(self.since_subject)[-1]
        for cue in (cues.TOTAL, cues.INSTALMENT, cues.AGREEMENT):
            lead = cue.sub("", lead)
        for word in words(lead):
            if cues.SAME_THING.fullmatch(word):
                return False
            if not (cues.is_plain(word) or word.isdecimal() or unit_named(word)):
                return not cues.SAME_THING_AFTER_NOUN.search(lead)
        return False

    def shares_clause(self, mention: Mention) -> bool:
        start, end = min(mention.end, self.amount.end), max(mention.start, self.amount.start)
        return end - start < LONGEST_CLAUSE and not _CLAUSE_END.search(self.sentence.text, start, end)


def claims_of(reply: Sequence[Sentence], question: Sequence[Sentence], source: Source) -> list[Claim]:
    """Each price of the reply. One whose sentence names no product is about those named last."""
    topic = next((sentence.mentions for sentence in reversed(question) if sentence.mentions), [])
    names_nothing_known = not topic and not any(sentence.mentions for sentence in reply)
    if names_nothing_known and question and source.has_makes and reply and not cues.is_negated(reply[0].text):
        topic = _unknown_model(question[-1])
    claims = []
    for sentence in reply:
        if source.named and names_nothing_known:
            sentence.mentions = _unknown_model(sentence)
            if not sentence.mentions and sentence.prices and source.has_makes:
                sentence.mentions = unknown_name(sentence.text[: sentence.prices[0].start], source)
        for claim in _claims_in(sentence):
            claim.subject = claim.subject or topic
            claims.append(claim)
        topic = sentence.mentions or topic
    return claims


def _unknown_model(sentence: Sentence) -> list[Mention]:
    return unknown_model(sentence.text, [*sentence.prices, *sentence.others])


def _claims_in(sentence: Sentence) -> list[Claim]:
    prices = sentence.prices
    starts = [0, *(price.end for price in prices)]
    ends = [*(price.start for price in prices[1:]), len(sentence.text)]
    claims = [
        Claim(price, sentence, start, end) for price, start, end in zip(prices, starts, ends, strict=False)
    ]
    if _is_in_parallel(sentence):
        for claim, mention in zip(claims, sentence.mentions, strict=True):
            claim.subject, claim.carried = [mention], False
        return claims
    previous: list[Mention] = []
    for claim in claims:
        claim.subject = _subject(claim, previous)
        claim.carried = claim.subject is previous or not any(map(claim.shares_clause, claim.subject))
        previous = claim.subject
    return claims


def _is_in_parallel(sentence: Sentence) -> bool:
    """Whether it reads "A and B cost 1 and 2"."""
    prices, mentions = sentence.prices, sentence.mentions
    if len(prices) < 2 or len(prices) != len(mentions) or mentions[-1].end > prices[0].start:
        return False
    is_a_list = all(
        _ONLY_AND.fullmatch(sentence.text, one.end, other.start) for one, other in pairwise(prices)
    )
    return is_a_list or bool(cues.RESPECTIVELY.search(sentence.text))


def _subject(claim: Claim, previous: list[Mention]) -> list[Mention]:
    """The nearest mentions that can own the price; `previous` owned the price before it."""
    amount, text, mentions = claim.amount, claim.sentence.text, claim.sentence.mentions
    earlier = [m for m in mentions if claim.start <= m.start < amount.start and m not in previous]
    later = [m for m in mentions if amount.end <= m.start < claim.end and claim.shares_clause(m)]
    in_clause = list(filter(claim.shares_clause, earlier))
    if later and cues.FOR.fullmatch(text, amount.end, later[0].start):
        return in_clause + (later if claim.is_last else later[:1])
    if in_clause:
        return in_clause
    leads_to_next_price = (
        later and not claim.is_last and not _CLAUSE_END.search(text, later[-1].end, claim.end)
    )
    if leads_to_next_price and (earlier or previous):
        later = []
    if earlier:
        return earlier + later
    if later and cues.DIFFERENCE.search(claim.after):  # "..., which is 5 more than the B."
        return later + previous
    return later or previous or mentions
