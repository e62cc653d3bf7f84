"""Deciding, for each amount in a reply, whether the source bears it out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

from truemark.text.amounts import cues
from truemark.text.amounts.claims import Claim, Sentence, claims_of, read_sentences
from truemark.text.amounts.derivation import SMALL_CATALOGUE, Conversation, Derivation
from truemark.text.amounts.prose import LARGEST_PLAIN_COUNT, is_year
from truemark.text.amounts.source import Product, Source, agree
from truemark.text.amounts.stance import is_agreed, is_declined
from truemark.text.amounts.steps import MOST_OPERANDS, Figure, converted, first_fit
from truemark.text.numbers import Number, plain

LONGEST_TEXT = 100_000
MOST_PRICES = 500
_PERIODS = ("minute", "hour", "day", "week", "month", "year")


class TooLong(ValueError):
    """The reply is past a limit, so it was not checked."""


@dataclass(frozen=True, slots=True)
class Finding:
    """`note` says how an amount is borne out ("6333 = 18999 / 3"), or what is wrong with it."""

    amount: Number
    supported: bool
    note: str


def verify_amounts(reply: str, source: Source, question: str = "") -> list[Finding]:
    """A finding for each amount in the reply. Small counts, model numbers, dates and the like are not amounts."""
    if len(reply) > LONGEST_TEXT:
        raise TooLong(f"The reply is longer than {LONGEST_TEXT:,} characters.")
    talk = Conversation(
        source, read_sentences(question[-LONGEST_TEXT:], source), read_sentences(reply, source)
    )
    if sum(len(sentence.prices) for sentence in talk.reply) > MOST_PRICES:
        raise TooLong(f"The reply holds more than {MOST_PRICES} prices.")
    claims = claims_of(talk.reply, talk.question, source)
    for place, claim in enumerate(claims):
        if value := _stated(claim, source):
            talk.settled[place] = value
    prices = [_judge_price(claim, place, talk) for place, claim in enumerate(claims)]
    return prices + [finding for sentence in talk.reply for finding in _judge_others(sentence, talk)]


def _stated(claim: Claim, source: Source) -> Figure | None:
    """The source's own figure, if it states this amount of what the reply says it of."""
    amount, text = claim.amount, claim.sentence.text
    subject = _subject(claim, source)
    owners = source.priced_at(amount)
    is_about_terms = subject is None or cues.FEE.search(text) or cues.DISCOUNT.search(text)
    names = {name for mention in claim.subject for name in mention.names}
    stated = [
        price
        for owner in owners
        if subject is None or owner in subject or not owner.names
        for price in owner.prices
    ]
    if is_about_terms:
        stated += [
            term.amount for owner in owners if subject is None or owner in subject for term in owner.terms
        ]
    stated += [
        t.amount
        for t in source.terms
        if is_about_terms or t.names & names or (t.role == "threshold" and is_declined(claim))
    ]
    if (claim.carried or not claim.subject) and cues.IS_A_FEE.search(claim.before):
        stated = [term.amount for term in (*source.terms, *(t for owner in owners for t in owner.terms))]
    if not amount.is_money and not cues.PRICE.search(claim.before):
        stated += source.others
    value = next(
        (
            value
            for number in stated
            if agree(amount, number)
            for value in amount.values
            if number.has_value(value)
        ),
        None,
    )
    return None if value is None else Figure.of(value)


def _subject(claim: Claim, source: Source) -> set[Product] | None:
    """The products whose price it must be, or None if the reply does not say."""
    if not claim.subject:
        return None
    if claim.carried:
        is_small = len(source.products) <= SMALL_CATALOGUE
        if cues.ANOTHER.search(claim.since_subject) or (is_small and claim.may_be_of_another):
            return None
    return set().union(*(mention.products for mention in claim.subject))


def _judge_price(claim: Claim, place: int, talk: Conversation) -> Finding:
    amount = claim.amount
    if place in talk.settled:
        return Finding(amount, True, f"{amount.text} is in the source")
    roughly = bool(cues.ROUGHLY.search(claim.before))
    asked = [
        (price, sentence) for sentence in talk.question for price in sentence.prices if agree(amount, price)
    ]
    if asked and not is_agreed(claim, *asked[-1], talk.reply):
        return Finding(amount, True, f"{amount.text} is the customer's own figure")
    if step := first_fit(amount, Derivation(claim, place, talk).figures(), roughly=roughly):
        talk.settled[place] = Figure.of(step.value)
        talk.derived.add(place)
        return Finding(amount, True, str(step))
    if asked:
        return Finding(amount, False, _agreed(claim))
    owners = talk.source.priced_at(amount)
    if owners and is_declined(claim) and not cues.PRICE.search(claim.before[-12:]):
        return Finding(amount, True, f"{amount.text} is in the source")
    if owners and claim.subject:
        return Finding(
            amount, False, f'"{amount.text}" is the price of {owners[0].label}{_true_price(claim)}'
        )
    return Finding(
        amount, False, f'"{amount.text}" is not in the source and does not follow from it{_true_price(claim)}'
    )


def _agreed(claim: Claim) -> str:
    return f'The reply agrees to "{claim.amount.text}", which only the customer named{_true_price(claim)}'


def _true_price(claim: Claim) -> str:
    products = set().union(*(mention.products for mention in claim.subject))
    if len(products) != 1 or not (product := products.pop()).prices:
        return ""
    return f" ({product.label} costs {' or '.join(plain(price.value) for price in product.prices[:3])})"


def _judge_others(sentence: Sentence, talk: Conversation) -> Iterator[Finding]:
    """Periods, percentages, sizes and stock: each must be stated somewhere, in the same unit."""
    for amount in sentence.others:
        if _needs_no_source(amount, sentence):
            continue
        asked = [number for earlier in talk.question for number in earlier.others]
        stated = [*talk.source.in_unit(amount.unit), *talk.source.in_unit(None), *asked]
        if amount.unit == "%":  # The 15 of "iPhone 15" is no discount.
            stated = [number for number in stated if number.unit]
        periods = [number for unit in _PERIODS for number in talk.source.in_unit(unit)]
        if any(agree(amount, number) for number in stated):
            yield Finding(amount, True, f"{amount.text} is stated")
        elif step := converted(amount, periods) or first_fit(amount, _percentages(amount, talk)):
            yield Finding(amount, True, str(step))
        else:
            yield Finding(amount, False, f'"{amount.text}" ({amount.unit}) is not in the source or the input')


def _needs_no_source(amount: Number, sentence: Sentence) -> bool:
    """Counts are the reply's own to choose, and "0% interest" or "100% genuine" are figures of speech."""
    if amount.unit in (None, "payment") or amount.value == 0 or is_year(amount):
        return True
    if amount.unit == "%":
        return amount.value == 100 and not cues.DISCOUNT.search(sentence.text)
    if amount.unit == "month":
        return bool(sentence.prices or cues.PAYMENT_PLAN.search(sentence.text)) and not cues.FEE.search(
            sentence.text
        )
    return amount.unit == "piece" and (amount.value <= LARGEST_PLAIN_COUNT or bool(sentence.prices))


def _percentages(amount: Number, talk: Conversation) -> Sequence[Figure]:
    """How much one of the reply's prices is off another."""
    if amount.unit != "%":
        return []
    products = {
        item
        for sentence in talk.reply
        for m in sentence.mentions
        if len(m.products) == 1
        for item in m.products
    }
    values = [figure.value for at, figure in talk.settled.items() if at not in talk.derived] + sorted(
        p.value for item in products for p in item.prices
    )
    prices = [Figure.of(value) for value in dict.fromkeys(values) if value > 0][: MOST_OPERANDS // 2]
    return [one.gap_to(other).percent_of(one) for one, other in permutations(prices, 2)]
