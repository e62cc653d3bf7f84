"""The step that a shop would take to a price that its catalog does not state.

Any number can be reached from enough others. So a step is tried only where the reply's words call for it, and
only on the products and amounts under discussion.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, combinations, islice, product, takewhile

from truemark.text import cues
from truemark.text.arithmetic import (
    MAX_OPERANDS,
    Figure,
    Step,
    distinct,
    first_fit,
    is_count,
    rest_of_schedule,
    total,
)
from truemark.text.catalog import Product
from truemark.text.mentions import ProductMention
from truemark.text.numbers import Number, same
from truemark.text.quotes import MAX_CLAUSE_LENGTH, Exchange, Quote, grants_discount, mentions_in

FEW_PRODUCTS = 4
MAX_BASKETS = 8
MAX_BASKET_LINES = 30
MAX_CANDIDATES = 2000
MAX_PAYMENTS = 36
# The payments of an even schedule differ by no more than this share.
MAX_UNEVENNESS = 0.1


def step_to_price(exchange: Exchange, place: int) -> Step | None:
    """The simplest step to the quote at index `place`."""
    given = _PriceOperands(exchange, place)
    amount, roughly = given.quote.amount, bool(cues.ROUGHLY.search(given.quote.before))
    # With all the figures within reach, "1,540" read as 1.54 would be sure to fit one.
    in_full = amount._replace(values=tuple(v for v in amount.values if not same(v * 1000, amount.value)))
    figures = islice(_figures(given), MAX_CANDIDATES)
    return first_fit(in_full, figures, roughly=roughly) or _in_a_schedule(given)


class _PriceOperands:
    """The prices, counts and percentages that a step to the quote at index `place` may use."""

    def __init__(self, exchange: Exchange, place: int) -> None:
        self.exchange = exchange
        self.place = place
        self._says: dict[cues.Cue, bool] = {}
        self.quote = exchange.quotes[place]
        self.so_far = exchange.reply[: exchange.reply.index(self.quote.sentence) + 1]
        self.replied_mentions = mentions_in(self.so_far)
        earlier = sorted(at for at in exchange.settled if at < place)[-MAX_OPERANDS:]
        self.quoted = [exchange.settled[at] for at in earlier]
        self.worked_out = [exchange.settled[at] for at in earlier if at in exchange.derived][-2:]

    def itemised(self) -> list[Figure]:
        """The stated prices that follow it in its sentence, as in "194 (149 + 45)"."""
        later = (
            (self.exchange.quotes[at], figure)
            for at, figure in self.exchange.settled.items()
            if at > self.place
        )
        return [figure for quote, figure in later if quote.sentence is self.quote.sentence][:MAX_OPERANDS]

    def says(self, cue: cues.Cue) -> bool:
        if cue not in self._says:
            self._says[cue] = bool(cue.search(self.quote.around))
        return self._says[cue]

    def asks(self, cue: cues.Cue) -> bool:
        """Whether the question calls for a step, which the reply has not yet taken."""
        return not self.worked_out and self.exchange.asks(cue)

    def calls_for(self, cue: cues.Cue) -> bool:
        return self.says(cue) or self.asks(cue)

    def own_prices(self) -> list[Figure]:
        """The subject's prices; where that is unclear, the reply's. Also what it has just worked out."""
        quote, exchange = self.quote, self.exchange
        prices = self._prices(self._subject())
        if not prices or quote.may_be_of_another:
            prices += list(exchange.settled.values())[:MAX_OPERANDS]
        if not quote.subject:
            prices += self.figures(exchange.asked_prices)[-MAX_OPERANDS:]
        has_no_price = not exchange.asked_prices and exchange.settled.keys() <= exchange.derived
        if has_no_price and not quote.subject and exchange.catalog.is_small:
            prices += self._prices(exchange.catalog.products)
        if not quote.subject and self.says(cues.FEE):
            prices += self.terms("fee")
        return distinct(prices + self.worked_out)

    @cached_property
    def wholes(self) -> tuple[list[Figure], list[Figure]]:
        """Its own prices and then their sums; and those with a discount or a fee."""
        prices = self.own_prices()
        bases = prices + [price.times(count) for price, count in product(prices, self.quantities())]
        bases += _totals(self)
        adjusted = _discounted(bases, self)
        return bases, adjusted + _with_fees(bases + adjusted, self)

    def all_prices(self) -> list[Figure]:
        """Every price, where the catalog has so few products that all of them are under discussion."""
        products = self.exchange.catalog.products
        return self._prices(products) if len(products) <= FEW_PRODUCTS else []

    def prices_of(self, mention: ProductMention) -> list[Figure]:
        return self._prices(self.exchange.meant_by(mention))

    def figures(self, prices: Iterable[Number]) -> list[Figure]:
        """The prices that could be in the quote's currency."""
        unit = self.quote.amount.unit
        return distinct(Figure.of(price.value) for price in prices if not unit or price.unit in (unit, None))

    def terms(self, role: str) -> list[Figure]:
        terms = [
            *(term for product in self._subject() for term in product.terms),
            *self.exchange.catalog.terms,
        ]
        return self.figures(term.amount for term in terms if term.role == role)[:MAX_OPERANDS]

    def quantities(self) -> list[float]:
        units = (None, "piece", "month")
        own = self.quote.sentence.others
        return self._counts_beside(own, units) or _counts(own, units) or self._counts_so_far(units)

    def halves(self) -> list[float]:
        """Half of a price is an instalment, or an answer to a sum. Otherwise it would be a discount."""
        is_a_part = self.calls_for(cues.IN_PARTS) or self.exchange.asks(cues.PAYMENT_PLAN)
        is_a_sum = self.says(cues.IS_HALF) or (self.asks(cues.HALF) and self.asks(cues.HOW_MUCH))
        return [2] if self.says(cues.HALF) and (is_a_part or is_a_sum) else []

    def instalments(self) -> list[float]:
        """The counts beside the price; failing those, where it is an instalment, any that were given."""
        units = (None, "payment", "month")
        sentence = self.quote.sentence
        bought = {m.quantity for m in sentence.mentions if m.quantity and m.quantity.end < m.start}
        own = [number for number in sentence.others if number not in bought]
        if (beside := self._counts_beside(own, units) + self.halves()) or not self.calls_for(cues.INSTALMENT):
            return beside
        if said := _counts(own, units) or self._counts_so_far(units):
            return said
        allowed = _counts(self.exchange.catalog.in_unit("payment"), units)
        # "The first payment is 5, the second 5 and the third 4."
        return [*allowed, len(sentence.prices)] if len(sentence.prices) > 1 else allowed

    def counts_said(self) -> list[float]:
        """Any number of payments that the conversation has named."""
        return self._counts_so_far((None, "payment", "month"))

    def percents(self) -> list[float]:
        """The sentence's own percentages; failing those, any that it may mean by "the discount"."""
        sentence, catalog = self.quote.sentence, self.exchange.catalog
        in_words = [o.percent for o in self.exchange.offers[sentence] if o.percent and catalog.makes(o)]
        if own := _percents(sentence.others) + in_words:
            return own
        earlier = _percents(number for sentence in self.so_far for number in sentence.others)[-2:]
        question = [] if grants_discount(self.exchange.question, self.so_far) else self.exchange.question
        asked = _percents(number for sentence in question for number in sentence.others)
        if not (self.calls_for(cues.DISCOUNT) or self.says(cues.TAX)):
            to_work_out = asked if self.exchange.asks(cues.HOW_MUCH) else []
            return (earlier if self.quote.carried or self.says(cues.TOTAL) else []) or to_work_out
        return (
            earlier
            or asked
            or _percents(number for product in self._subject() for number in product.measures)
            or _percents(self.exchange.catalog.in_unit("%"))
        )

    def _subject(self) -> list[Product]:
        mentions = self.quote.subject[-MAX_OPERANDS:]
        return [product for mention in mentions for product in self.exchange.meant_by(mention)]

    def _prices(self, products: Iterable[Product]) -> list[Figure]:
        return self.figures(price for product in products for price in product.prices[:MAX_OPERANDS])

    def _counts_beside(self, numbers: Iterable[Number], units: tuple[str | None, ...]) -> list[float]:
        beside = _counts((n for n in numbers if self.quote.start <= n.start < self.quote.end), units)
        months = [count for count, cue in cues.MONTHS_IN.items() if self.calls_for(cue)][:1]
        return beside + months + ([2] if self.says(cues.TWO) else [])

    def _counts_so_far(self, units: tuple[str | None, ...]) -> list[float]:
        return _counts(
            (n for sentence in (*self.exchange.question, *self.so_far) for n in sentence.others), units
        )


def _counts(numbers: Iterable[Number], units: tuple[str | None, ...]) -> list[float]:
    counts = dict.fromkeys(number.value for number in numbers if is_count(number) and number.unit in units)
    return list(counts)[: MAX_OPERANDS // 2]


def _percents(numbers: Iterable[Number]) -> list[float]:
    return list(dict.fromkeys(abs(n.value) for n in numbers if n.unit == "%"))[: MAX_OPERANDS // 2]


def _figures(given: _PriceOperands) -> Iterator[Figure]:
    """The figures that the quote could mean, simplest first: a price, a sum, a discount, an instalment."""
    prices = given.own_prices()
    # A price as it stands is no step. It may be rounded, or repeated once it has been worked out.
    amount = given.quote.amount
    yield from (price for price in prices if price in given.worked_out or not amount.has_value(price.value))
    bases, adjusted = given.wholes
    yield from bases[len(prices) :]
    yield from adjusted
    yield from (base.share(percent) for base, percent in product(bases, given.percents()))
    yield from _savings(given)
    gaps = _differences(bases, given)
    yield from gaps
    # A part of the full price is no discount.
    divided = adjusted if given.quote.is_a_bargain else bases + adjusted + gaps
    yield from (figure.split(count) for figure, count in product(divided, given.instalments()))


def _in_a_schedule(given: _PriceOperands) -> Step | None:
    """The step to a price that is one of several nearly equal payments, which add up to what is owed."""
    quotes, place, value = given.exchange.quotes, given.place, given.quote.amount.value

    def is_alike(quote: Quote) -> bool:
        return abs(quote.amount.value - value) < MAX_UNEVENNESS * value

    earlier = list(takewhile(is_alike, reversed(quotes[max(place - MAX_PAYMENTS, 0) : place])))[::-1]
    run = earlier + list(takewhile(is_alike, quotes[place : place + MAX_PAYMENTS]))
    # Where the source has its own schedule, another one is invented.
    if len(run) < 2 or any(product.has_plan for product in given.quote.products):
        return None
    wholes = list(chain(*given.wholes))
    values = [quote.amount.value for quote in run]
    ways = [[1.0] * len(run)]
    if len(run) <= MAX_OPERANDS // 2:  # A longer one lists each payment.
        ways.append([quote.times_paid for quote in run])
    if len(run) == 2 and ways[1] == ways[0]:  # "First 5, and then 4 a month."
        ways += [way for n in given.counts_said() for way in ([1, n - 1], [n - 1, 1])]
    steps = (rest_of_schedule(list(zip(values, way, strict=True)), len(earlier), wholes) for way in ways)
    return next(filter(None, steps), None)


def _totals(given: _PriceOperands) -> list[Figure]:
    quote, asked, replied = given.quote, given.exchange.asked_mentions, given.replied_mentions
    groups = [quote.subject] if len(quote.subject) > 1 else []
    runs = []
    if given.calls_for(cues.TOTAL) or (quote.carried and given.says(cues.FEE)):
        groups += [quote.sentence.mentions, replied, asked, asked + replied]
        runs = [total(given.quoted[start:]) for start in range(len(given.quoted) - 1)]
        runs += [total(parts)] if (parts := given.itemised()) else []
        runs += [] if quote.subject else [total(pair) for pair in combinations(given.all_prices(), 2)]
    baskets = [basket for group in groups for basket in _baskets(group, given)]
    return [figure for figure in distinct(baskets + runs) if figure != Figure.of(figure.value)]


def _baskets(mentions: Sequence[ProductMention], given: _PriceOperands) -> Iterator[Figure]:
    """The cost of everything mentioned: in the quantities named, and one of each."""
    exchange = given.exchange
    lines = {exchange.meant_by(mention): mention for mention in mentions}
    if len(lines) > MAX_BASKET_LINES:
        return
    priced = {line: prices for line, mention in lines.items() if (prices := given.prices_of(mention))}
    counted = (*exchange.asked_mentions, *given.replied_mentions)
    counts = {exchange.meant_by(mention): mention.quantity.value for mention in counted if mention.quantity}
    for chosen in islice(product(*priced.values()), MAX_BASKETS if priced else 0):
        in_lines = zip(priced, chosen, strict=True)
        yield total([price.times(counts[line]) if line in counts else price for line, price in in_lines])
        yield total(chosen)


def _discounted(bases: Sequence[Figure], given: _PriceOperands) -> list[Figure]:
    just_said = " ".join(sentence.text[-MAX_CLAUSE_LENGTH:] for sentence in given.so_far[-3:-1])
    is_discount = given.calls_for(cues.DISCOUNT) or cues.DISCOUNT.search(just_said)
    may_add = not is_discount or given.says(cues.TAX)
    figures = []
    for base, percent in product(bases, given.percents()):
        figures.append(base.changed_by(-percent))
        if may_add:
            figures.append(base.changed_by(percent))
    if is_discount:
        figures += [base.gap_to(discount) for base, discount in product(bases, given.terms("discount"))]
    return figures


def _savings(given: _PriceOperands) -> list[Figure]:
    """A discount as the gap between one product's old and new price."""
    if not given.calls_for(cues.DISCOUNT):
        return []
    subject = given.quote.subject[-1:]
    prices = given.prices_of(subject[0]) if subject else given.quoted
    return [one.gap_to(other) for one, other in combinations(prices[:MAX_OPERANDS], 2)]


def _with_fees(bases: Sequence[Figure], given: _PriceOperands) -> list[Figure]:
    fees = given.terms("fee")
    quoted = [fee for fee in fees if fee in given.quoted]
    if not given.calls_for(cues.FEE):
        fees = quoted if given.says(cues.TOTAL) else []
    if len(fees) > 1:
        fees = [*fees, total(quoted or fees)]
    return [base.plus(fee) for base, fee in islice(product(bases, fees), MAX_CANDIDATES) if base != fee]


def _differences(bases: Sequence[Figure], given: _PriceOperands) -> list[Figure]:
    quote, exchange = given.quote, given.exchange
    if not (cues.DIFFERENCE.search(quote.before + quote.after) or given.asks(cues.DIFFERENCE)):
        return []
    mentions = quote.sentence.mentions
    if len(mentions) < 2:
        mentions = [*mentions, *reversed(given.replied_mentions), *exchange.asked_mentions]
    prices = [price for mention in mentions[:MAX_OPERANDS] for price in given.prices_of(mention)]
    if len(distinct(prices)) < 2 and not exchange.asked_prices:  # "It is 500 cheaper" than what is not said.
        prices += given.all_prices()
    compared = distinct(prices + given.quoted[-2:])[:MAX_OPERANDS]
    limits = given.figures(exchange.asked_prices)[-MAX_OPERANDS:]
    if given.calls_for(cues.FEE):
        limits += given.terms("threshold")
    pairs = list(islice(product(bases, compared + limits), MAX_CANDIDATES))
    pairs += product(given.quoted[-1:], limits)
    if quote.carried:
        pairs += combinations(compared, 2)
    return [one.gap_to(other) for one, other in pairs]
