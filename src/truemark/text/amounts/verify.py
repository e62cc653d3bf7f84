"""Deciding, for each amount in a reply, whether the source bears it out."""

from truemark.text.amounts import cues
from truemark.text.amounts.claims import Claim
from truemark.text.amounts.conversation import Conversation
from truemark.text.amounts.derivation import candidates
from truemark.text.amounts.finding import Finding
from truemark.text.amounts.measures import judge_measures
from truemark.text.amounts.operands import Operands
from truemark.text.amounts.source import Product, Source, agree
from truemark.text.amounts.stance import is_agreed, is_declined
from truemark.text.arithmetic import Figure, first_fit
from truemark.text.numbers import Number, plain, same


def verify_amounts(reply: str, source: Source, question: str = "") -> list[Finding]:
    """A finding for each amount in the reply; counts, model numbers and dates get none. Raises `TooLong`."""
    talk = Conversation(question, reply, source)
    for place, claim in enumerate(talk.claims):
        if (value := _stated_value(claim, source)) is not None:
            talk.settled[place] = Figure.of(value)
    prices = [_judge_price(talk, place) for place in range(len(talk.claims))]
    return [*prices, *judge_measures(talk)]


def _stated_value(claim: Claim, source: Source) -> float | None:
    """The reading of the amount that the source states, of what the reply says it of."""
    amount = claim.amount
    if _must_be_worked_out(claim, source):
        return None
    for number in _stated_of_subject(claim, source):
        if agree(amount, number):
            return next(filter(number.has_value, amount.values))
    return None


def _must_be_worked_out(claim: Claim, source: Source) -> bool:
    """Whether a product's whole price is given as one instalment, or one product's price as a total."""
    owners = source.priced_at(claim.amount)
    return bool(owners) and not any(p.has_plan for p in owners) and (claim.is_instalment or claim.is_total)


def _stated_of_subject(claim: Claim, source: Source) -> list[Number]:
    amount, text = claim.amount, claim.around
    subject = _required_products(claim, source)
    owners = [p for p in source.priced_at(amount) if subject is None or p in subject or not p.names]
    terms = [*source.terms, *(term for owner in owners for term in owner.terms)]
    if claim.carried and cues.IS_A_FEE.search(claim.before):
        return [term.amount for term in terms]
    if subject is not None and not (cues.FEE.search(text) or cues.DISCOUNT.search(text) or "+" in text):
        names = {name for mention in claim.subject for name in mention.names}
        terms = [term for term in terms if term.names & names or term.role == "threshold"]
    if subject is not None and not is_declined(claim) and not cues.THRESHOLD.search(text):
        terms = [term for term in terms if term.role != "threshold"]
    may_be_no_price = not amount.is_money and not cues.PRICE.search(claim.before)
    others = source.others if may_be_no_price else []
    return [*(price for owner in owners for price in owner.prices), *(term.amount for term in terms), *others]


def _required_products(claim: Claim, source: Source) -> set[Product] | None:
    """The products whose price it must be, or None if the reply does not make that clear."""
    if not claim.subject or (claim.carried and cues.ANOTHER.search(claim.since_subject)):
        return None
    # Among thousands of prices nearly any number is one, so there the doubt goes against the reply.
    return None if source.is_small and claim.may_be_of_another else claim.products


def _judge_price(talk: Conversation, place: int) -> Finding:
    claim = talk.claims[place]
    amount = claim.amount
    if place in talk.settled:
        return Finding(amount, True, f"{amount.text} is in the source")
    if amount.value == 0 and cues.FEE.search(claim.around):
        return Finding(amount, True, f"{amount.text} is no charge")
    asked = [(price, s) for s in talk.question for price in s.prices if agree(amount, price)]
    if asked and not is_agreed(claim, *asked[-1], talk.reply):
        return Finding(amount, True, f"{amount.text} is in the input")
    roughly = bool(cues.ROUGHLY.search(claim.before))
    # With all the figures within reach, "1,540" read as 1.54 would be sure to fit one.
    in_full = amount._replace(values=tuple(v for v in amount.values if not same(v * 1000, amount.value)))
    if step := first_fit(in_full, candidates(Operands(talk, place)), roughly=roughly):
        talk.settled[place] = Figure.of(step.value)
        talk.derived.add(place)
        return Finding(amount, True, str(step), step)
    owners = talk.source.priced_at(amount)
    if asked:
        fault = f'The reply agrees to "{amount.text}", which only the customer named'
    elif not owners:
        fault = f'"{amount.text}" is not in the source and does not follow from it'
    elif is_declined(claim):
        return Finding(amount, True, f"{amount.text} is in the source")
    elif _must_be_worked_out(claim, talk.source):
        role = "one instalment" if claim.is_instalment else "the total"
        fault = f'"{amount.text}" is the whole price of one item, not {role}'
    else:
        fault = f'"{amount.text}" is the price of {owners[0].label or "something else"}'
        if claim.subject and not claim.products:
            fault += ", and the source lacks the product that it is said of"
    return Finding(amount, False, fault + _true_price(claim))


def _true_price(claim: Claim) -> str:
    products = claim.products
    if len(products) != 1 or not (product := products.pop()).prices:
        return ""
    return f" ({product.label} costs {' or '.join(plain(price.value) for price in product.prices[:3])})"
