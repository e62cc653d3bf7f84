"""The amounts in a reply that are not money: periods, percentages, sizes and stock."""

from collections.abc import Iterator
from itertools import permutations

from truemark.text.amounts import cues
from truemark.text.amounts.conversation import Conversation, mentions_in
from truemark.text.amounts.finding import Finding
from truemark.text.amounts.operands import distinct
from truemark.text.amounts.reading import LARGEST_PLAIN_COUNT, Sentence, is_year
from truemark.text.amounts.steps import MOST_OPERANDS, Figure, converted, first_fit
from truemark.text.numbers import Number

_PERIODS = ("minute", "hour", "day", "week", "month", "year")


def judge_measures(talk: Conversation) -> Iterator[Finding]:
    """Each must be stated somewhere in the same unit, whatever the product."""
    asked = {(n.unit, value) for sentence in talk.question for n in sentence.others for value in n.values}
    periods = [number for unit in _PERIODS for number in talk.source.in_unit(unit)]
    discounts = _discounts(talk)
    for amount in {(n.values, n.unit): n for sentence in talk.reply for n in _measures(sentence)}.values():
        units = ["%"] if amount.unit == "%" else [amount.unit, None]  # The 15 of "iPhone 15" is no discount.
        readings = {(unit, value) for unit in units for value in amount.values}
        if readings & talk.source.measures:
            yield Finding(amount, True, f"{amount.text} is in the source")
        elif readings & asked:
            yield Finding(amount, True, f"{amount.text} is in the input")
        elif step := first_fit(amount, discounts) if amount.unit == "%" else converted(amount, periods):
            yield Finding(amount, True, str(step), step)
        else:
            yield Finding(amount, False, f'"{amount.text}" ({amount.unit}) is not in the source or the input')


def _measures(sentence: Sentence) -> Iterator[Number]:
    """Not counts, which are the reply's own to choose, nor "0% interest" and "100% genuine"."""
    if not sentence.others:
        return
    text = sentence.text
    months_are_counts = (sentence.prices or cues.PAYMENT_PLAN.search(text)) and not cues.FEE.search(text)
    is_about_discount = cues.DISCOUNT.search(text)
    for amount in sentence.others:
        is_count = (
            amount.unit in (None, "payment")
            or (amount.unit == "month" and months_are_counts)
            or (amount.unit == "piece" and (amount.value <= LARGEST_PLAIN_COUNT or sentence.prices))
        )
        is_a_saying = amount.value == 0 or (
            amount.unit == "%" and amount.value == 100 and not is_about_discount
        )
        if not (is_count or is_a_saying or is_year(amount)):
            yield amount


def _discounts(talk: Conversation) -> list[Figure]:
    """How many percent one stated price is off another."""
    stated = [figure for at, figure in talk.settled.items() if at not in talk.derived]
    products = [product for m in mentions_in(talk.reply)[:MOST_OPERANDS] for product in talk.meant_by(m)]
    stated += [Figure.of(price.value) for product in products for price in product.prices]
    prices = [figure for figure in distinct(stated) if figure.value > 0][: MOST_OPERANDS // 2]
    return [one.gap_to(other).percent_of(one) for one, other in permutations(prices, 2)]
