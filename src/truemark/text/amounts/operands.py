"""The prices, counts and percentages that a step towards one of the reply's prices may use."""

from collections.abc import Iterable

from truemark.text.amounts import cues
from truemark.text.amounts.conversation import Conversation, mentions_in
from truemark.text.amounts.mentions import Mention
from truemark.text.amounts.source import Product
from truemark.text.amounts.stance import grants_discount
from truemark.text.arithmetic import MOST_OPERANDS, Figure, is_count
from truemark.text.numbers import Number

FEW_PRODUCTS = 4


class Operands:
    """What the conversation offers to the claim at `place`."""

    def __init__(self, talk: Conversation, place: int) -> None:
        self.talk = talk
        self.place = place
        self.claim = talk.claims[place]
        self.so_far = talk.reply[: talk.reply.index(self.claim.sentence) + 1]
        self.replied_mentions = mentions_in(self.so_far)
        earlier = sorted(at for at in talk.settled if at < place)[-MOST_OPERANDS:]
        self.quoted = [talk.settled[at] for at in earlier]
        self.worked_out = [talk.settled[at] for at in earlier if at in talk.derived][-2:]

    def itemised(self) -> list[Figure]:
        """The stated prices that follow it in its sentence, as in "194 (149 + 45)"."""
        later = (
            (self.talk.claims[at], figure) for at, figure in self.talk.settled.items() if at > self.place
        )
        return [figure for claim, figure in later if claim.sentence is self.claim.sentence][:MOST_OPERANDS]

    def says(self, cue: cues.Cue) -> bool:
        return bool(cue.search(self.claim.around))

    def asks(self, cue: cues.Cue) -> bool:
        """Whether the question calls for a step, which the reply has not yet taken."""
        return not self.worked_out and self.talk.asks(cue)

    def calls_for(self, cue: cues.Cue) -> bool:
        return self.says(cue) or self.asks(cue)

    def own_prices(self) -> list[Figure]:
        """The subject's prices; where that is unclear, the reply's. Also what it has just worked out."""
        claim, talk = self.claim, self.talk
        prices = self._prices(self._subject())
        if not prices or claim.may_be_of_another:
            prices += list(talk.settled.values())[:MOST_OPERANDS]
        if not claim.subject:
            prices += self.figures(talk.asked_prices)[-MOST_OPERANDS:]
        has_no_price = not talk.asked_prices and talk.settled.keys() <= talk.derived
        if has_no_price and not claim.subject and talk.source.is_small:
            prices += self._prices(talk.source.products)
        if not claim.subject and self.says(cues.FEE):
            prices += self.terms("fee")
        return distinct(prices + self.worked_out)

    def whole_shelf(self) -> list[Figure]:
        """Every price, where the source has so few products that all of them are under discussion."""
        products = self.talk.source.products
        return self._prices(products) if len(products) <= FEW_PRODUCTS else []

    def prices_of(self, mention: Mention) -> list[Figure]:
        return self._prices(self.talk.meant_by(mention))

    def figures(self, prices: Iterable[Number]) -> list[Figure]:
        """Those that could be in the claim's currency."""
        unit = self.claim.amount.unit
        return distinct(Figure.of(price.value) for price in prices if not unit or price.unit in (unit, None))

    def terms(self, role: str) -> list[Figure]:
        terms = [*(term for product in self._subject() for term in product.terms), *self.talk.source.terms]
        return self.figures(term.amount for term in terms if term.role == role)[:MOST_OPERANDS]

    def quantities(self) -> list[float]:
        units = (None, "piece", "month")
        own = self.claim.sentence.others
        return self._counts_beside(own, units) or _counts(own, units) or self._counts_so_far(units)

    def instalments(self) -> list[float]:
        """The counts beside the price; failing those, where it is an instalment, any that were given."""
        units = (None, "payment", "month")
        sentence = self.claim.sentence
        bought = {m.quantity for m in sentence.mentions if m.quantity and m.quantity.end < m.start}
        own = [number for number in sentence.others if number not in bought]
        if (beside := self._counts_beside(own, units)) or not self.calls_for(cues.INSTALMENT):
            return beside
        if said := _counts(own, units) or self._counts_so_far(units):
            return said
        allowed = _counts(self.talk.source.in_unit("payment"), units)
        # "The first payment is 5, the second 5 and the third 4."
        return [*allowed, len(sentence.prices)] if len(sentence.prices) > 1 else allowed

    def percents(self) -> list[float]:
        """The sentence's own percentages; failing those, any that it may mean by "the discount"."""
        if own := _percents(self.claim.sentence.others):
            return own
        earlier = _percents(number for sentence in self.so_far for number in sentence.others)[-2:]
        question = [] if grants_discount(self.talk.question, self.so_far) else self.talk.question
        asked = _percents(number for sentence in question for number in sentence.others)
        if not (self.calls_for(cues.DISCOUNT) or self.says(cues.TAX)):
            to_work_out = asked if self.talk.asks(cues.HOW_MUCH) else []
            return (earlier if self.claim.carried or self.says(cues.TOTAL) else []) or to_work_out
        return (
            earlier
            or asked
            or _percents(number for product in self._subject() for number in product.measures)
            or _percents(self.talk.source.in_unit("%"))
        )

    def _subject(self) -> list[Product]:
        mentions = self.claim.subject[-MOST_OPERANDS:]
        return [product for mention in mentions for product in self.talk.meant_by(mention)]

    def _prices(self, products: Iterable[Product]) -> list[Figure]:
        return self.figures(price for product in products for price in product.prices[:MOST_OPERANDS])

    def _counts_beside(self, numbers: Iterable[Number], units: tuple[str | None, ...]) -> list[float]:
        beside = _counts((n for n in numbers if self.claim.start <= n.start < self.claim.end), units)
        months = [count for count, cue in cues.MONTHS_IN.items() if self.calls_for(cue)][:1]
        return beside + months + ([2] if self.says(cues.TWO) else [])

    def _counts_so_far(self, units: tuple[str | None, ...]) -> list[float]:
        return _counts(
            (n for sentence in (*self.talk.question, *self.so_far) for n in sentence.others), units
        )


def distinct(figures: Iterable[Figure]) -> list[Figure]:
    """The first figure of each value."""
    first: dict[float, Figure] = {}
    for figure in figures:
        first.setdefault(figure.value, figure)
    return list(first.values())


def _counts(numbers: Iterable[Number], units: tuple[str | None, ...]) -> list[float]:
    counts = dict.fromkeys(number.value for number in numbers if is_count(number) and number.unit in units)
    return list(counts)[: MOST_OPERANDS // 2]


def _percents(numbers: Iterable[Number]) -> list[float]:
    return list(dict.fromkeys(abs(n.value) for n in numbers if n.unit == "%"))[: MOST_OPERANDS // 2]
