"""The figures that a reply could honestly mean by a price that the source does not state.

Any number can be reached from enough others, so a step is tried only where the reply's words call for it, and
only on the products and amounts that the conversation is about.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice, product

from truemark.text.amounts import cues
from truemark.text.amounts.claims import Claim, Sentence
from truemark.text.amounts.mentions import Mention
from truemark.text.amounts.source import Product, Source, Term
from truemark.text.amounts.steps import MOST_OPERANDS, Figure, is_count, total
from truemark.text.numbers import Number

SMALL_CATALOGUE = 20
MOST_BASKETS = 16


@dataclass(slots=True)
class Conversation:
    """`settled` holds the reply's prices that were found to be right, by their place among its claims."""

    source: Source
    question: Sequence[Sentence]
    reply: Sequence[Sentence]
    settled: dict[int, Figure] = field(default_factory=dict)
    derived: set[int] = field(default_factory=set)

    @property
    def asked_prices(self) -> list[Number]:
        return [price for sentence in self.question for price in sentence.prices]


class Derivation:
    """The candidate figures for one claim: a base, then a discount or a fee, then a split into instalments."""

    def __init__(self, claim: Claim, place: int, conversation: Conversation) -> None:
        self._claim = claim
        self._talk = conversation
        self._text = claim.sentence.text
        self._so_far = conversation.reply[: conversation.reply.index(claim.sentence) + 1]
        self._replied = [mention for sentence in self._so_far for mention in sentence.mentions]
        self._asked = [mention for sentence in conversation.question for mention in sentence.mentions]
        self._earlier = [at for at in sorted(conversation.settled) if at < place][-MOST_OPERANDS:]

    def figures(self) -> Iterator[Figure]:
        prices = self._own_prices()
        bases = [
            *prices,
            *(price.times(count) for price in prices for count in self._counts(None, "piece", "month")),
        ]
        bases += self._totals()
        adjusted = [*bases, *self._discounted(bases)]
        adjusted += self._with_fees(adjusted)
        # A price as it stands is no step: it is tried only for rounding, or as a repeat of one just worked out.
        repeats = self._worked_out()
        yield from (
            f
            for f in adjusted
            if f in repeats or f not in prices or not self._claim.amount.has_value(f.value)
        )
        gaps = self._differences(bases)
        yield from gaps
        instalments = self._counts(None, "payment", "month")
        yield from (figure.split(count) for figure in (*adjusted, *gaps) for count in instalments)

    def _own_prices(self) -> list[Figure]:
        """The subject's prices, and what the reply has just worked out."""
        claim, talk = self._claim, self._talk
        prices = [price for mention in claim.subject for price in self._prices(mention)]
        if not prices or (claim.carried and claim.may_be_of_another):
            prices += [talk.settled[at] for at in sorted(talk.settled)][:MOST_OPERANDS]
        if not claim.subject:
            prices += _figures(talk.asked_prices)
        if not prices and not claim.subject and len(talk.source.products) <= SMALL_CATALOGUE:
            prices = self._in_currency(price for item in talk.source.products for price in item.prices)
        return _distinct(prices + self._worked_out()[-2:])

    def _worked_out(self) -> list[Figure]:
        return [self._talk.settled[at] for at in self._earlier if at in self._talk.derived]

    def _prices(self, mention: Mention) -> list[Figure]:
        return self._in_currency(price for item in self._products(mention) for price in item.prices)

    def _products(self, mention: Mention) -> list[Product]:
        """What a mention means. "The Samsung" is whichever Samsung the conversation has named in full."""
        narrower = [
            m.products for m in (*self._asked, *self._replied) if m.products and m.products < mention.products
        ]
        products = set().union(*narrower) or mention.products
        return sorted(products, key=lambda item: item.label) if len(products) <= MOST_OPERANDS else []

    def _in_currency(self, prices: Iterable[Number]) -> list[Figure]:
        unit = self._claim.amount.unit
        return _figures(price for price in prices if not unit or price.unit in (unit, None))

    def _counts(self, *units: str | None) -> list[float]:
        """The counts beside the price; failing those, the last ones that the conversation or the source gave."""
        claim = self._claim

        def among(numbers: Iterable[Number]) -> list[float]:
            return list(dict.fromkeys(n.value for n in numbers if is_count(n) and n.unit in units))[
                :MOST_OPERANDS
            ]

        is_split = "payment" in units
        bought = [
            m.quantity
            for m in claim.sentence.mentions
            if is_split and m.quantity and m.quantity.end < m.start
        ]
        own = [number for number in claim.sentence.others if number not in bought]
        beside = among(number for number in own if claim.start <= number.start < claim.end)
        if cues.TWO.search(self._text):
            beside.append(2)
        if beside or (
            is_split and not cues.INSTALMENT.search(self._text) and not self._asks(cues.INSTALMENT)
        ):
            return beside
        said = among(own) or among(n for s in (*self._talk.question, *self._so_far) for n in s.others)
        if said or not is_split:
            return said
        listed = len(claim.sentence.prices)  # "The first payment is 5, the second 5 and the third 4."
        return among(self._talk.source.in_unit("payment")) + [listed] * (listed > 1)

    def _asks(self, cue: cues.Cue) -> bool:
        """Whether the question calls for a step, where the reply gives no price but this one."""
        is_lone = sum(len(sentence.prices) for sentence in self._talk.reply) == 1
        return is_lone and any(cue.search(sentence.text) for sentence in self._talk.question)

    def _calls_for(self, cue: cues.Cue) -> bool:
        return bool(cue.search(self._text)) or self._asks(cue)

    def _totals(self) -> list[Figure]:
        claim = self._claim
        groups = [claim.subject] if len(claim.subject) > 1 else []
        runs = []
        if self._calls_for(cues.TOTAL) or (claim.carried and cues.FEE.search(self._text)):
            groups += [claim.sentence.mentions, self._replied, self._asked, self._asked + self._replied]
            amounts = [self._talk.settled[at] for at in self._earlier]
            runs = [total(amounts[start:]) for start in range(len(amounts) - 1)]
        return _distinct([basket for group in groups for basket in self._baskets(group)] + runs)

    def _baskets(self, mentions: Sequence[Mention]) -> Iterator[Figure]:
        """The cost of everything mentioned: in the quantities named, and one of each."""
        lines = {tuple(self._products(mention)): self._prices(mention) for mention in mentions}
        lines = {products: prices for products, prices in lines.items() if prices}
        if not lines:
            return
        named = {
            tuple(self._products(m)): m.quantity.value for m in (*self._asked, *self._replied) if m.quantity
        }
        for prices in islice(product(*lines.values()), MOST_BASKETS):
            yield total(
                [
                    price.times(named[line]) if line in named else price
                    for line, price in zip(lines, prices, strict=True)
                ]
            )
            yield total(prices)

    def _terms(self, role: str) -> list[Figure]:
        own = [
            term for mention in self._claim.subject for item in self._products(mention) for term in item.terms
        ]
        terms: Iterable[Term] = (*own, *self._talk.source.terms)
        return self._in_currency(term.amount for term in terms if term.role == role)[:MOST_OPERANDS]

    def _percents(self) -> list[float]:
        """The sentence's own percentages; failing those, any that it may mean by "the discount"."""
        said = [n.values[-1] for n in self._claim.sentence.others if n.unit == "%"]
        if said or not (
            self._calls_for(cues.DISCOUNT)
            or cues.TOTAL.search(self._text)
            or cues.TAX.search(self._text)
            or self._claim.carried
        ):
            return said
        said = [n.values[-1] for s in self._so_far for n in s.others if n.unit == "%"]
        if said or not (self._calls_for(cues.DISCOUNT) or cues.TAX.search(self._text)):
            return said[-2:]
        own = [
            n for mention in self._claim.subject for item in self._products(mention) for n in item.percents
        ]
        return [n.values[-1] for n in own or self._talk.source.in_unit("%")][:MOST_OPERANDS]

    def _discounted(self, bases: Sequence[Figure]) -> list[Figure]:
        figures = []
        is_discount = any(cues.DISCOUNT.search(sentence.text) for sentence in self._so_far)
        for base, percent in product(bases, self._percents()):
            figures += [base.changed_by(-percent), base.share(percent)]
            if not is_discount or cues.TAX.search(self._text):
                figures.append(base.changed_by(percent))
        if is_discount or self._asks(cues.DISCOUNT):
            figures += [base.gap_to(discount) for base, discount in product(bases, self._terms("discount"))]
        return figures

    def _with_fees(self, bases: Sequence[Figure]) -> list[Figure]:
        fees = self._terms("fee")
        quoted = {self._talk.settled[at].value for at in self._earlier}
        if not self._calls_for(cues.FEE):
            fees = [fee for fee in fees if fee.value in quoted] if cues.TOTAL.search(self._text) else []
        if len(fees) > 1:
            fees.append(total([fee for fee in fees if fee.value in quoted] or fees))
        return [base.plus(fee) for base, fee in product(bases, fees)]

    def _differences(self, bases: Sequence[Figure]) -> list[Figure]:
        claim = self._claim
        if not (cues.DIFFERENCE.search(claim.before + claim.after) or self._asks(cues.DIFFERENCE)):
            return []
        mentions = claim.sentence.mentions
        if len(mentions) < 2:
            mentions = [*mentions, *reversed(self._replied), *self._asked]
        compared = [price for mention in mentions[:MOST_OPERANDS] for price in self._prices(mention)]
        compared += [self._talk.settled[at] for at in self._earlier[-2:]]
        limits = _figures(self._talk.asked_prices) + (
            self._terms("threshold") if self._calls_for(cues.FEE) else []
        )
        pairs = list(product(bases, [*_distinct(compared)[:MOST_OPERANDS], *limits]))
        if claim.carried or not claim.subject:
            pairs += combinations(_distinct(compared)[:MOST_OPERANDS], 2)
        return [one.gap_to(other) for one, other in pairs]


def _figures(numbers: Iterable[Number]) -> list[Figure]:
    return _distinct(Figure.of(number.value) for number in numbers)


def _distinct(figures: Iterable[Figure]) -> list[Figure]:
    first: dict[float, Figure] = {}
    for figure in figures:
        first.setdefault(figure.value, figure)
    return list(first.values())
