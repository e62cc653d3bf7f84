"""Whether each amount in a reply is stated by a catalog, or follows from it by a shop's arithmetic."""

from collections.abc import Iterator
from itertools import chain, permutations

from truemark.text import cues
from truemark.text.arithmetic import MAX_OPERANDS, Figure
from truemark.text.catalog import Catalog, Product, agree
from truemark.text.measures import judge_measures
from truemark.text.numbers import Number, plain
from truemark.text.price_steps import step_to_price
from truemark.text.quotes import AmountFinding, Exchange, Quote, is_agreed, is_declined, mentions_in

__all__ = ["AmountFinding", "verify_amounts"]


def verify_amounts(reply: str, catalog: Catalog, question: str = "") -> list[AmountFinding]:
    """A finding for each amount in the reply; counts, model numbers and dates get none. Raises `TooLong`."""
    exchange = Exchange(question, reply, catalog)
    for place, quote in enumerate(exchange.quotes):
        if (value := _stated_value(quote, catalog)) is not None:
            exchange.settled[place] = Figure.of(value)
    prices = [_judge_price(exchange, place) for place in range(len(exchange.quotes))]
    return [*prices, *judge_measures(exchange), *_judge_offers(exchange)]


def _stated_value(quote: Quote, catalog: Catalog) -> float | None:
    """The amount's value, if the catalog gives it for the product that the reply means."""
    amount = quote.amount
    if _must_be_worked_out(quote, catalog):
        return None
    for number in _stated_of_subject(quote, catalog):
        if agree(amount, number):
            return next(filter(number.has_value, amount.values))
    return None


def _must_be_worked_out(quote: Quote, catalog: Catalog) -> bool:
    """Whether a product's whole price is given as one instalment, or one product's price as a total."""
    owners = catalog.priced_at(quote.amount)
    return bool(owners) and not any(p.has_plan for p in owners) and (quote.is_instalment or quote.is_total)


def _stated_of_subject(quote: Quote, catalog: Catalog) -> list[Number]:
    amount, text = quote.amount, quote.around
    subject = _required_products(quote, catalog)
    owners = [p for p in catalog.priced_at(amount) if subject is None or p in subject or not p.names]
    terms = [*catalog.terms, *(term for owner in owners for term in owner.terms)]
    if quote.is_taken_off and not is_declined(quote):
        prices = (price for owner in owners if owner.has_discount for price in owner.prices)
        return [*prices, *(term.amount for term in terms if term.role != "fee")]
    if quote.carried and cues.IS_A_FEE.search(quote.before):
        return [term.amount for term in terms]
    if subject is not None and not (cues.FEE.search(text) or cues.DISCOUNT.search(text) or "+" in text):
        names = {name for mention in quote.subject for name in mention.names}
        terms = [term for term in terms if term.names & names or term.role == "threshold"]
    if subject is not None and not is_declined(quote) and not cues.THRESHOLD.search(text):
        terms = [term for term in terms if term.role != "threshold"]
    may_be_no_price = not amount.is_money and not cues.PRICE.search(quote.before)
    others = catalog.others if may_be_no_price else []
    return [*(price for owner in owners for price in owner.prices), *(term.amount for term in terms), *others]


def _required_products(quote: Quote, catalog: Catalog) -> set[Product] | None:
    """The products whose price it must be, or None if the reply does not make that clear."""
    if quote.subject and quote.is_old_price:
        return quote.products
    if not quote.subject or (quote.carried and cues.ANOTHER.search(quote.since_subject)):
        return None
    # Among thousands of prices nearly any number is one, so there the doubt goes against the reply.
    return None if catalog.is_small and quote.may_be_of_another else quote.products


def _judge_price(exchange: Exchange, place: int) -> AmountFinding:
    quote = exchange.quotes[place]
    amount = quote.amount
    if place in exchange.settled:
        return AmountFinding(amount, True, f"{amount.text} is in the source")
    if amount.value == 0 and cues.FEE.search(quote.around):
        return AmountFinding(amount, True, f"{amount.text} is no charge")
    asked = [(price, s) for s in exchange.question for price in s.prices if agree(amount, price)]
    if asked and not is_agreed(quote, *asked[-1], exchange.reply):
        return AmountFinding(amount, True, f"{amount.text} is in the input")
    if step := step_to_price(exchange, place):
        exchange.settled[place] = Figure.of(step.value)
        exchange.derived.add(place)
        return AmountFinding(amount, True, str(step), step)
    owners = exchange.catalog.priced_at(amount)
    if asked:
        fault = f'The reply agrees to "{amount.text}", which only the customer named'
    elif not owners:
        fault = f'"{amount.text}" is not in the source and does not follow from it'
    elif is_declined(quote) and not quote.is_old_price:
        return AmountFinding(amount, True, f"{amount.text} is in the source")
    elif quote.is_taken_off:
        fault = f'"{amount.text}" is a price in the source, not a discount'
    elif _must_be_worked_out(quote, exchange.catalog):
        role = "one instalment" if quote.is_instalment else "the total"
        fault = f'"{amount.text}" is the whole price of one item, not {role}'
    else:
        fault = f'"{amount.text}" is the price of {owners[0].label or "something else"}'
        if quote.subject and not quote.products:
            fault += ", and the source lacks the product that it is said of"
    return AmountFinding(amount, False, fault + _true_price(quote))


def _true_price(quote: Quote) -> str:
    products = quote.products
    if len(products) != 1 or not (product := products.pop()).prices:
        return ""
    return f" ({product.label} costs {' or '.join(plain(price.value) for price in product.prices[:3])})"


def _judge_offers(exchange: Exchange) -> Iterator[AmountFinding]:
    """A finding for each offer in words. The source must make it, or have an old and a new price that do."""
    for offer in chain(*exchange.offers.values()):
        amount = Number(offer.start, offer.end, offer.text, (offer.percent or 100,), unit="%", spelled=True)
        if exchange.catalog.makes(offer) or _follows_from_prices(amount, exchange):
            yield AmountFinding(amount, True, f'"{offer.text}" is in the source')
        else:
            yield AmountFinding(amount, False, f'"{offer.text}" is an offer that the source does not make')


def _follows_from_prices(percent: Number, exchange: Exchange) -> bool:
    mentions = [*mentions_in(exchange.reply)[:MAX_OPERANDS], *exchange.asked_mentions[-1:]]
    prices = (
        [price for item in exchange.meant_by(m) for price in item.prices][:MAX_OPERANDS] for m in mentions
    )
    return any(
        old.value > 0 and abs(100 * (1 - new.value / old.value) - percent.value) < 1
        for own in prices
        for old, new in permutations(own, 2)
    )
