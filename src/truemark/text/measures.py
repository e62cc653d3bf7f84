"""Whether each period, percentage and size in a reply is stated by a catalog, or follows from it."""

from collections.abc import Iterator, Set
from itertools import combinations, permutations

from truemark.text import cues
from truemark.text.arithmetic import MAX_OPERANDS, Figure, Step, converted, distinct, first_fit
from truemark.text.catalog import MAX_PLAIN_COUNT, agree, is_year
from truemark.text.numbers import Number, plain
from truemark.text.quotes import (
    MAX_CLAUSE_LENGTH,
    AmountFinding,
    Exchange,
    PricedSentence,
    grants_discount,
    mentions_in,
)

_PERIODS = ("minute", "hour", "day", "week", "month", "year")


def judge_measures(exchange: Exchange) -> Iterator[AmountFinding]:
    """A finding for each period, percentage and size. A table must give it for the product named."""
    asked = {(n.unit, value) for sentence in exchange.question for n in sentence.others for value in n.values}
    stated = asked | exchange.catalog.measures
    periods = [number for unit in _PERIODS for number in exchange.catalog.in_unit(unit)]
    discounts, bare = _discounts(exchange), exchange.catalog.bare
    for at, sentence in enumerate(exchange.reply):
        for amount in {(n.values, n.unit): n for n in _measures(sentence)}.values():
            units = ["%"] if amount.unit == "%" else [amount.unit, None]
            readings = {(unit, value) for unit in units for value in amount.values}
            # The 15 of "iPhone 15" is no discount and no period, but the 55 of "OLED55" is a size.
            labels = {(None, v) for v in amount.values if v not in bare} if amount.unit in _PERIODS else set()
            if not readings & asked and (fault := _fault_for_product(amount, sentence, exchange)):
                yield AmountFinding(amount, False, fault)
            elif (readings - labels) & exchange.catalog.measures:
                yield AmountFinding(amount, True, f"{amount.text} is in the source")
            elif step := (
                first_fit(amount, discounts)
                if amount.unit == "%"
                else converted(amount, periods) or _gap_or_sum(amount, sentence, stated)
            ):
                yield AmountFinding(amount, True, str(step), step)
            elif not readings & asked:
                yield AmountFinding(amount, False, f"{_quoted(amount)} is not in the source or the input")
            elif amount.unit == "%" and grants_discount(
                exchange.question, exchange.reply[max(at - 1, 0) : at + 1]
            ):
                yield AmountFinding(
                    amount, False, f"The reply agrees to {_quoted(amount)}, which only the customer named"
                )
            else:
                yield AmountFinding(amount, True, f"{amount.text} is in the input")


def _fault_for_product(amount: Number, sentence: PricedSentence, exchange: Exchange) -> str | None:
    """The fault, if the product that the sentence names has figures of its own in this unit, but not this."""
    products = [
        product for mention in sentence.mentions[:MAX_OPERANDS] for product in exchange.meant_by(mention)
    ]
    own = [number for product in products for number in product.measures]
    alike = [plain(number.value) for number in own if number.unit == amount.unit]
    if not alike or amount.unit == "%" or len(sentence.mentions) > MAX_OPERANDS:
        return None
    allowed = own + exchange.catalog.shop_measures
    if (
        any(agree(amount, n) for n in allowed)
        or converted(amount, allowed)
        or cues.ANOTHER.search(sentence.text)
    ):
        return None
    return f"{_quoted(amount)} is not true of {products[0].label} (the source gives {', '.join(alike)})"


def _gap_or_sum(
    amount: Number, sentence: PricedSentence, stated: Set[tuple[str | None, float]]
) -> Step | None:
    """The step to "30 cm to spare" from two stated sizes in its own sentence."""
    if not (cues.DIFFERENCE.search(sentence.text) or cues.ADDED_UP.search(sentence.text)):
        return None
    alike = [
        n for n in sentence.others[:MAX_OPERANDS] if n.unit == amount.unit and (n.unit, n.value) in stated
    ]
    pairs = combinations((Figure.of(number.value) for number in alike), 2)
    return first_fit(amount, (f for one, other in pairs for f in (one.gap_to(other), one.plus(other))))


def _quoted(amount: Number) -> str:
    return f'"{amount.text}%"' if amount.unit == "%" else f'"{amount.text}" ({amount.unit})'


def _measures(sentence: PricedSentence) -> Iterator[Number]:
    """The amounts to check that are not money. Counts, "0% interest" and "100% genuine" are left out."""
    if not sentence.others:
        return
    text = sentence.text
    is_about_paying = sentence.prices or cues.PAYMENT_PLAN.search(text)
    is_about_discount = cues.DISCOUNT.search(text)
    for amount in sentence.others:
        is_count = (
            amount.unit in (None, "payment")
            or (amount.unit == "month" and is_about_paying and not cues.FEE.search(_clause_of(amount, text)))
            or (amount.unit == "piece" and (amount.value <= MAX_PLAIN_COUNT or sentence.prices))
        )
        is_a_saying = amount.value == 0 or (
            amount.unit == "%" and amount.value == 100 and not is_about_discount
        )
        if not (is_count or is_a_saying or is_year(amount)):
            yield amount


def _clause_of(amount: Number, text: str) -> str:
    before = text[max(amount.start - MAX_CLAUSE_LENGTH, 0) : amount.start]
    return before.rpartition(", ")[2] + text[amount.end : amount.end + MAX_CLAUSE_LENGTH].partition(", ")[0]


def _discounts(exchange: Exchange) -> list[Figure]:
    """How many percent one stated price is off another."""
    stated = [figure for at, figure in exchange.settled.items() if at not in exchange.derived]
    products = [
        product for m in mentions_in(exchange.reply)[:MAX_OPERANDS] for product in exchange.meant_by(m)
    ]
    stated += [Figure.of(price.value) for product in products for price in product.prices]
    prices = [figure for figure in distinct(stated) if figure.value > 0][: MAX_OPERANDS // 2]
    return [one.gap_to(other).percent_of(one) for one, other in permutations(prices, 2)]
