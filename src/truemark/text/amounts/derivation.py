"""The figures that a reply could honestly mean by a price that the source does not state.

Any number can be reached from enough others, so a step is tried only where the reply's words call for it, and
only on the products and amounts that the conversation is about.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product

from truemark.text.amounts import cues
from truemark.text.amounts.claims import LONGEST_CLAUSE
from truemark.text.amounts.mentions import Mention
from truemark.text.amounts.operands import Operands, distinct
from truemark.text.arithmetic import MOST_OPERANDS, Figure, total

MOST_BASKETS = 8
MOST_BASKET_LINES = 30
MOST_CANDIDATES = 2000


def candidates(given: Operands) -> Iterator[Figure]:
    """A base, then a discount or a fee, then a difference or a split into instalments; simplest first."""
    return islice(_figures(given), MOST_CANDIDATES)


def _figures(given: Operands) -> Iterator[Figure]:
    prices = given.own_prices()
    # A price as it stands is no step. It may be rounded, or repeated once it has been worked out.
    amount = given.claim.amount
    yield from (price for price in prices if price in given.worked_out or not amount.has_value(price.value))
    sums = [price.times(count) for price, count in product(prices, given.quantities())] + _totals(given)
    yield from sums
    bases = prices + sums
    adjusted = _discounted(bases, given)
    adjusted += _with_fees(bases + adjusted, given)
    yield from adjusted
    yield from (base.share(percent) for base, percent in product(bases, given.percents()))
    yield from _savings(given)
    gaps = _differences(bases, given)
    yield from gaps
    yield from (
        figure.split(count) for figure, count in product(bases + adjusted + gaps, given.instalments())
    )


def _totals(given: Operands) -> list[Figure]:
    claim, asked, replied = given.claim, given.talk.asked_mentions, given.replied_mentions
    groups = [claim.subject] if len(claim.subject) > 1 else []
    runs = []
    if given.calls_for(cues.TOTAL) or (claim.carried and given.says(cues.FEE)):
        groups += [claim.sentence.mentions, replied, asked, asked + replied]
        runs = [total(given.quoted[start:]) for start in range(len(given.quoted) - 1)]
        runs += [total(parts)] if (parts := given.itemised()) else []
        runs += [] if claim.subject else [total(pair) for pair in combinations(given.whole_shelf(), 2)]
    baskets = [basket for group in groups for basket in _baskets(group, given)]
    return [figure for figure in distinct(baskets + runs) if figure != Figure.of(figure.value)]


def _baskets(mentions: Sequence[Mention], given: Operands) -> Iterator[Figure]:
    """The cost of everything mentioned: in the quantities named, and one of each."""
    talk = given.talk
    lines = {talk.meant_by(mention): mention for mention in mentions}
    if len(lines) > MOST_BASKET_LINES:
        return
    priced = {line: prices for line, mention in lines.items() if (prices := given.prices_of(mention))}
    counted = (*talk.asked_mentions, *given.replied_mentions)
    counts = {talk.meant_by(mention): mention.quantity.value for mention in counted if mention.quantity}
    for chosen in islice(product(*priced.values()), MOST_BASKETS if priced else 0):
        in_lines = zip(priced, chosen, strict=True)
        yield total([price.times(counts[line]) if line in counts else price for line, price in in_lines])
        yield total(chosen)


def _discounted(bases: Sequence[Figure], given: Operands) -> list[Figure]:
    just_said = " ".join(sentence.text[-LONGEST_CLAUSE:] for sentence in given.so_far[-3:-1])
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


def _savings(given: Operands) -> list[Figure]:
    """A discount as the gap between one product's old and new price."""
    if not given.calls_for(cues.DISCOUNT):
        return []
    subject = given.claim.subject[-1:]
    prices = given.prices_of(subject[0]) if subject else given.quoted
    return [one.gap_to(other) for one, other in combinations(prices[:MOST_OPERANDS], 2)]


def _with_fees(bases: Sequence[Figure], given: Operands) -> list[Figure]:
    fees = given.terms("fee")
    quoted = [fee for fee in fees if fee in given.quoted]
    if not given.calls_for(cues.FEE):
        fees = quoted if given.says(cues.TOTAL) else []
    if len(fees) > 1:
        fees = [*fees, total(quoted or fees)]
    return [base.plus(fee) for base, fee in islice(product(bases, fees), MOST_CANDIDATES) if base != fee]


def _differences(bases: Sequence[Figure], given: Operands) -> list[Figure]:
    claim, talk = given.claim, given.talk
    if not (cues.DIFFERENCE.search(claim.before + claim.after) or given.asks(cues.DIFFERENCE)):
        return []
    mentions = claim.sentence.mentions
    if len(mentions) < 2:
        mentions = [*mentions, *reversed(given.replied_mentions), *talk.asked_mentions]
    prices = [price for mention in mentions[:MOST_OPERANDS] for price in given.prices_of(mention)]
    if len(distinct(prices)) < 2 and not talk.asked_prices:  # "It is 500 cheaper" than what is not said.
        prices += given.whole_shelf()
    compared = distinct(prices + given.quoted[-2:])[:MOST_OPERANDS]
    limits = given.figures(talk.asked_prices)[-MOST_OPERANDS:]
    if given.calls_for(cues.FEE):
        limits += given.terms("threshold")
    pairs = list(islice(product(bases, compared + limits), MOST_CANDIDATES))
    pairs += product(given.quoted[-1:], limits)
    if claim.carried:
        pairs += combinations(compared, 2)
    return [one.gap_to(other) for one, other in pairs]
