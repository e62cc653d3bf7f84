"""The prices that a reply quotes: which product each is said of, and whether it is offered or declined."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise

from truemark.text import cues
from truemark.text.arithmetic import MAX_OPERANDS, Figure, Step, is_count
from truemark.text.catalog import Catalog, Product, prices_among
from truemark.text.cues import Cue
from truemark.text.mentions import ProductMention, find_mentions, unknown_model, unknown_name
from truemark.text.numbers import Number, find_numbers
from truemark.text.offers import Offer, find_offers
from truemark.text.sentences import sentences
from truemark.text.units import unit_named
from truemark.text.words import words

# How many characters may lie between a quantity and its product.
_QUANTITY_BEFORE = 12
_QUANTITY_AFTER = 25


@dataclass(eq=False, slots=True)
class PricedSentence:
    """A sentence with its amounts: `prices` are or may be money, and `others` are not."""

    text: str
    prices: list[Number]
    others: list[Number]
    mentions: list[ProductMention]


def _read_sentences(text: str, catalog: Catalog) -> list[PricedSentence]:
    text = cues.NUMBER_SIGN.sub(r"\1#", text)  # The stop of "order no. 5" would end its sentence.
    return [_read(sentence, catalog) for sentence in sentences(text)]


def _read(text: str, catalog: Catalog) -> PricedSentence:
    numbers = find_numbers(text)
    mentions = find_mentions(text, numbers, catalog)
    named_at = {at: mention for mention in mentions for at in range(mention.start, mention.end)}
    labels = set(_labels(numbers[:MAX_LABELS], text, named_at))
    amounts = [
        _after_name(number, named_at.get(number.start - 2))
        for number in numbers
        if number.kind == "amount" and number.end - 1 not in named_at and number not in labels
    ]
    prices = prices_among(amounts, text)
    others = sorted(set(amounts).difference(prices))
    _note_quantities(mentions, [n for n in others if is_count(n) and n.unit in (None, "piece")])
    return PricedSentence(text, prices, others, mentions)


MIN_LABEL_DIGITS = 8
MAX_LABELS = 1000  # In one sentence. It bounds the time that a long row of numbers takes.
_MAX_LEAD = 80
_ONLY_DIGITS = re.compile(r"\d[\d ]*")
_IN_A_LIST = re.compile(rf",? (?:(?:{cues.AND.pattern}|or|або|или) )?")


def _labels(numbers: Sequence[Number], text: str, named_at: Container[int]) -> Iterator[Number]:
    """The numbers that name something, such as a parcel, an order or a phone, and so are no amounts."""
    last = None
    for number in numbers:
        if number.kind in ("name", "phone") and len(number.text) > 3:
            last = number
        elif number.kind == "amount" and not number.is_money and _ONLY_DIGITS.fullmatch(number.text):
            goes_on = last is not None and _goes_on(last, number, text)
            # Where tickets or rooms are sold, "Ticket: 450" is a price.
            follows_product = len(number.text) < MIN_LABEL_DIGITS and number.start - 3 in named_at
            if not number.unit and (goes_on or (not follows_product and _is_a_label(number, text))):
                last = number
                yield number


def _goes_on(label: Number, number: Number, text: str) -> bool:
    """Whether it is the next group of a long label, or the next label in a list of them."""
    gap = text[label.end : number.start]
    if gap == "-" or (gap == " " and label.text.replace(" ", "").isdecimal()):
        return True
    return len(number.text) == len(label.text) and label.text.isdecimal() and bool(_IN_A_LIST.fullmatch(gap))


def _is_a_label(number: Number, text: str) -> bool:
    digits = number.text
    lead = _CLAUSE_END.split(text[max(number.start - _MAX_LEAD, 0) : number.start])[-1]
    is_of_money = bool(cues.PRICE.search(lead) or cues.MONEY.search(lead))
    if cues.NAMES_A_NUMBER.search(lead):
        # "The total for order 512" names an order, and "the total for your order: 512" does not.
        return not is_of_money or bool(digits.isdecimal() and cues.JUST_NAMED.search(lead))
    if cues.STREET_AFTER.match(text, number.end):
        return True
    is_long = len(digits) >= MIN_LABEL_DIGITS and digits.isdecimal() and not digits.endswith("000")
    return (is_long and not is_of_money) or (digits[0] == "0" and len(digits) > 2)


def _after_name(amount: Number, mention: ProductMention | None) -> Number:
    """The amount, also read without digits that may end a name: "Charge 5 499 грн"."""
    first, _, rest = amount.text.partition(" ")
    if mention and rest and any(first in product.names for product in mention.products):
        return amount._replace(values=amount.values + tuple(number.value for number in find_numbers(rest)))
    return amount


def _note_quantities(mentions: Sequence[ProductMention], counts: Sequence[Number]) -> None:
    """A count belongs to the name just after it ("2 kettles"), or else to one before it ("Kettle × 2")."""
    starting = {mention.start: mention for mention in mentions}
    ending = {mention.end: mention for mention in mentions}
    for count in counts:
        after = (starting.get(count.end + gap) for gap in range(_QUANTITY_BEFORE + 1))
        before = (ending.get(count.start - gap) for gap in range(_QUANTITY_AFTER + 1))
        if mention := next(filter(None, after), None) or next(filter(None, before), None):
            mention.quantity = mention.quantity or count


MAX_CLAUSE_LENGTH = 400
_CLAUSE_END = re.compile(rf"[,;]\s|{cues.BUT.pattern}")
_ONLY_AND = re.compile(rf"\S* ?\S{{0,8}} {cues.AND.pattern} \W{{0,3}}(?:[A-Z]{{3}} )?")


@dataclass(slots=True)
class Quote:
    """A price in its sentence, whose stretch `start:end` runs from the price before to the price after.

    `subject` is what it is said of: named in its own clause, or else `carried` over from another.
    """

    amount: Number
    sentence: PricedSentence
    start: int
    end: int
    subject: list[ProductMention] = field(default_factory=list)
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
            max(self.amount.start - MAX_CLAUSE_LENGTH, 0) : self.amount.end + MAX_CLAUSE_LENGTH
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
        if cues.EACH_PAYMENT.search(self.before[-MAX_CLAUSE_LENGTH:]):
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
    def times_paid(self) -> float:
        """The 2 of "two payments of this amount" or of "this amount a month for 2 months"; else 1."""
        lead, tail = _clause(self)
        start, end = self.amount.start - len(lead), self.amount.end + len(tail)
        return next((n.value for n in self.sentence.others if start <= n.start < end and is_count(n)), 1)

    @property
    def is_taken_off(self) -> bool:
        """Whether it reads "this amount off" or "a discount of" this amount."""
        return bool(cues.OFF_AFTER.match(self.after) or cues.OFF_BEFORE.search(self.before[-_MAX_LEAD:]))

    @property
    def is_old_price(self) -> bool:
        return bool(cues.OLD_PRICE.search(self.before[-_MAX_LEAD:]))

    @property
    def is_a_bargain(self) -> bool:
        """Whether its sentence says that a price is lowered, and nothing of paying in parts."""
        claims = (c for c in _BREAK.split(self.around) if cues.DISCOUNT.search(c) or cues.BARGAIN.search(c))
        return not (
            all(map(cues.is_negated, claims)) or self.is_instalment or cues.IN_PARTS.search(self.around)
        )

    @property
    def since_subject(self) -> str:
        """The sentence up to the price, from the last product that it names."""
        ends = [mention.end for mention in self.sentence.mentions if mention.end <= self.amount.start]
        return self.sentence.text[max(ends, default=0) : self.amount.start][-MAX_CLAUSE_LENGTH:]

    @property
    def may_be_of_another(self) -> bool:
        """Whether words lead up to the price that could name a product in a way that the catalog does not."""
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

    def shares_clause(self, mention: ProductMention) -> bool:
        start, end = min(mention.end, self.amount.end), max(mention.start, self.amount.start)
        return end - start < MAX_CLAUSE_LENGTH and not _CLAUSE_END.search(self.sentence.text, start, end)


def _quotes_of(
    reply: Sequence[PricedSentence], question: Sequence[PricedSentence], catalog: Catalog
) -> list[Quote]:
    """Each price of the reply. One whose sentence names no product is about those named last."""
    topic = next((sentence.mentions for sentence in reversed(question) if sentence.mentions), [])
    names_nothing_known = not topic and not any(sentence.mentions for sentence in reply)
    if (
        names_nothing_known
        and question
        and catalog.has_makes
        and reply
        and not cues.is_negated(reply[0].text)
    ):
        topic = _unknown_model(question[-1])
    quotes = []
    for sentence in reply:
        if catalog.named and names_nothing_known:
            sentence.mentions = _unknown_model(sentence)
            if not sentence.mentions and sentence.prices and catalog.has_makes:
                sentence.mentions = unknown_name(sentence.text[: sentence.prices[0].start], catalog)
        for quote in _quotes_in(sentence):
            quote.subject = quote.subject or topic
            quotes.append(quote)
        topic = sentence.mentions or topic
    return quotes


def _unknown_model(sentence: PricedSentence) -> list[ProductMention]:
    return unknown_model(sentence.text, [*sentence.prices, *sentence.others])


def _quotes_in(sentence: PricedSentence) -> list[Quote]:
    prices = sentence.prices
    starts = [0, *(price.end for price in prices)]
    ends = [*(price.start for price in prices[1:]), len(sentence.text)]
    quotes = [
        Quote(price, sentence, start, end) for price, start, end in zip(prices, starts, ends, strict=False)
    ]
    if _is_in_parallel(sentence):
        for quote, mention in zip(quotes, sentence.mentions, strict=True):
            quote.subject, quote.carried = [mention], False
        return quotes
    previous: list[ProductMention] = []
    for quote in quotes:
        quote.subject = _subject(quote, previous)
        quote.carried = quote.subject is previous or not any(map(quote.shares_clause, quote.subject))
        previous = quote.subject
    return quotes


def _is_in_parallel(sentence: PricedSentence) -> bool:
    """Whether it reads "A and B cost 1 and 2"."""
    prices, mentions = sentence.prices, sentence.mentions
    if len(prices) < 2 or len(prices) != len(mentions) or mentions[-1].end > prices[0].start:
        return False
    is_a_list = all(
        _ONLY_AND.fullmatch(sentence.text, one.end, other.start) for one, other in pairwise(prices)
    )
    return is_a_list or bool(cues.RESPECTIVELY.search(sentence.text))


def _subject(quote: Quote, previous: list[ProductMention]) -> list[ProductMention]:
    """The nearest mentions that can own the price; `previous` owned the price before it."""
    amount, text, mentions = quote.amount, quote.sentence.text, quote.sentence.mentions
    earlier = [m for m in mentions if quote.start <= m.start < amount.start and m not in previous]
    later = [m for m in mentions if amount.end <= m.start < quote.end and quote.shares_clause(m)]
    in_clause = list(filter(quote.shares_clause, earlier))
    if later and cues.FOR.fullmatch(text, amount.end, later[0].start):
        return in_clause + (later if quote.is_last else later[:1])
    if in_clause:
        return in_clause
    leads_to_next_price = (
        later and not quote.is_last and not _CLAUSE_END.search(text, later[-1].end, quote.end)
    )
    if leads_to_next_price and (earlier or previous):
        later = []
    if earlier:
        return earlier + later
    if later and cues.DIFFERENCE.search(quote.after):  # "..., which is 5 more than the B."
        return later + previous
    return later or previous or mentions


MAX_TEXT_LENGTH = 100_000
MAX_PRICES = 500
MAX_MENTIONS = 1000


@dataclass(frozen=True, slots=True)
class AmountFinding:
    """`note` says why the amount is right ("6333 = 18999 / 3"), or what is wrong with it."""

    amount: Number
    supported: bool
    note: str
    step: Step | None = None


class TooLong(ValueError):
    """The reply is past a limit, so it was not checked."""


class Exchange:
    """A question and its reply, read against a catalog.

    `settled` holds the prices found right so far, by their index in `quotes`. Some of them are `derived`.
    """

    def __init__(self, question: str, reply: str, catalog: Catalog) -> None:
        if len(reply) > MAX_TEXT_LENGTH:
            raise TooLong(f"The reply is longer than {MAX_TEXT_LENGTH:,} characters.")
        self.catalog = catalog
        self.question = _read_sentences(question[-MAX_TEXT_LENGTH:], catalog)
        self.reply = _read_sentences(reply, catalog)
        if sum(len(sentence.prices) for sentence in self.reply) > MAX_PRICES:
            raise TooLong(f"The reply holds more than {MAX_PRICES} prices.")
        if len(mentions_in(self.reply)) > MAX_MENTIONS:
            raise TooLong(f"The reply names products more than {MAX_MENTIONS} times.")
        self.quotes = _quotes_of(self.reply, self.question, catalog)
        self.offers = {sentence: list(_offers_made(sentence)) for sentence in self.reply}
        self.asked_mentions = mentions_in(self.question)[-MAX_MENTIONS:]
        self.asked_prices = [price for sentence in self.question for price in sentence.prices]
        self.settled: dict[int, Figure] = {}
        self.derived: set[int] = set()
        mentions = [*self.asked_mentions, *mentions_in(self.reply)]
        self._named_closely = {frozenset(m.products) for m in mentions if len(m.products) <= MAX_OPERANDS}
        self._asks: dict[Cue, bool] = {}
        self._meant: dict[ProductMention, tuple[Product, ...]] = {}

    def asks(self, cue: Cue) -> bool:
        if cue not in self._asks:
            self._asks[cue] = any(cue.search(sentence.text) for sentence in self.question)
        return self._asks[cue]

    def meant_by(self, mention: ProductMention) -> tuple[Product, ...]:
        """The few products that a mention means, or none if it is vague.

        "The Samsung" is whichever Samsung the conversation has named in full.
        """
        if mention not in self._meant:
            narrower = (named for named in self._named_closely if named < mention.products)
            products = set(chain(*narrower)) or mention.products
            is_few = len(products) <= MAX_OPERANDS
            self._meant[mention] = tuple(sorted(products, key=lambda item: item.label)) if is_few else ()
        return self._meant[mention]


def mentions_in(sentences: Sequence[PricedSentence]) -> list[ProductMention]:
    return [mention for sentence in sentences for mention in sentence.mentions]


_BREAK = re.compile(rf"[,;:]\s|[()—]| [-–] | (?:with|so|because|бо) |{cues.AND.pattern}|{cues.BUT.pattern}")
_ASIDE = re.compile(r", (?:unfortunately|sadly|sorry|на жаль|к сожалению|увы),", re.IGNORECASE)


def is_declined(quote: Quote) -> bool:
    """Whether the price is denied or is only a limit: "not 5", "under 5", "instead of 5"."""
    lead, tail = _clause(quote)
    if cues.BOUND.search(lead) or cues.INSTEAD_OF.search(lead) or cues.is_negated(lead):
        return True
    # In "5 not 7" the negation belongs to the next price.
    runs_into_next = not quote.is_last and tail == quote.after
    return cues.is_negated(" ".join(tail.split()[:-1]) if runs_into_next else tail)


def is_agreed(quote: Quote, asked: Number, question: PricedSentence, reply: Sequence[PricedSentence]) -> bool:
    """Whether the reply takes up, as the price, an amount that only the customer named."""
    lead, tail = _clause(quote)
    if is_declined(quote):
        return False
    if cues.OFFER.search(lead) and not cues.REFUSAL.search(quote.after):
        return True
    if cues.REPORTED.search(lead + tail):
        return False
    text = quote.sentence.text
    if _is_budget(asked, question):
        names_product = any(
            0 <= quote.amount.start - m.end <= len(lead) + 3 for m in quote.subject if not quote.carried
        )
        return names_product or bool(cues.PRICE.search(lead))
    if cues.AGREEMENT.search(quote.before + tail) and not _is_taken_back(quote, tail, ""):
        return True
    following = reply[reply.index(quote.sentence) + 1 :][:1]
    next_sentence = (
        following[0].text if following and (text.endswith("?") or not cues.PRICE.search(lead)) else ""
    )
    if _is_taken_back(quote, tail, next_sentence):
        return False
    return bool(quote.subject or cues.PRICE.search(text))


def grants_discount(question: Sequence[PricedSentence], reply: Sequence[PricedSentence]) -> bool:
    """Whether the reply, up to its last sentence here, says yes to a discount that the customer asked for.

    Working out what the price would be with the customer's percentage grants nothing.
    """
    asked, said, last = _end_of(question), _end_of(reply[-2:]), _end_of(reply[-1:])
    if not cues.DISCOUNT.search(f"{asked} {last}") or cues.REFUSAL.search(said):
        return False
    if cues.is_negated(last) or cues.REPORTED.search(last) or cues.IF.search(said):
        return False
    says_yes = cues.AGREEMENT.search(said) or cues.GRANT.search(said)
    return bool(cues.OFFER.search(said) or (says_yes and not cues.HOW_MUCH.search(asked)))


def _offers_made(sentence: PricedSentence) -> Iterator[Offer]:
    """The offers in words that the sentence makes, rather than denies, asks about or uses to compare."""
    text = sentence.text
    for offer in () if text.endswith("?") else islice(find_offers(text), MAX_OPERANDS):
        before = _ASIDE.sub("", text[max(offer.start - MAX_CLAUSE_LENGTH, 0) : offer.start])
        after = _ASIDE.sub("", text[offer.end : offer.end + MAX_CLAUSE_LENGTH])
        *earlier, lead = _BREAK.split(before)
        if (
            earlier and before.endswith(", ") and " " in earlier[-1].strip()
        ):  # "No coupons, half-price days or"
            lead = earlier[-1]
        clause = f"{lead} {_BREAK.split(after)[0]}"
        if cues.is_negated(clause) or cues.NOT_ON_OFFER.search(clause) or cues.REFUSAL.search(clause + after):
            continue
        is_rough = cues.ROUGHLY.search(lead)  # A shop's own offer is exact.
        if not (
            cues.REPORTED.search(lead)
            or (offer.may_compare and (is_rough or _is_no_offer(offer, sentence, after)))
        ):
            yield offer


def _is_no_offer(offer: Offer, sentence: PricedSentence, after: str) -> bool:
    """Whether "half the price" is a deposit, a sum worked out, or said of another product's price."""
    text = sentence.text[max(offer.start - MAX_CLAUSE_LENGTH, 0) : offer.end] + after
    names_several = len({frozenset(mention.products) for mention in sentence.mentions}) > 1
    names_one_after = any(0 <= mention.start - offer.end < _QUANTITY_BEFORE for mention in sentence.mentions)
    compares = (
        names_one_after or cues.THAN.search(after) or (names_several and not cues.DISCOUNT.search(text))
    )
    return bool(compares or cues.IN_PARTS.search(text) or cues.IS_HALF.search(text))


def _end_of(sentences: Sequence[PricedSentence]) -> str:
    return " ".join(sentence.text[-MAX_CLAUSE_LENGTH:] for sentence in sentences[-3:])


def _is_budget(asked: Number, question: PricedSentence) -> bool:
    lead = question.text[: asked.start]
    return bool(cues.BUDGET.search(question.text) or cues.BOUND.search(lead) or cues.HAS.search(lead))


def _clause(quote: Quote) -> tuple[str, str]:
    """The words of the price's clause that come before it, and after it."""
    return _BREAK.split(_ASIDE.sub("", quote.before))[-1], _BREAK.split(_ASIDE.sub("", quote.after))[0]


def _is_taken_back(quote: Quote, tail: str, next_sentence: str) -> bool:
    """Whether what follows refuses the price: "5? Sorry, no", "you ask for 5, but the price is 7"."""
    rest = quote.after[len(tail) :]
    if not quote.is_last and cues.BUT.search(rest):
        return True
    return bool(cues.REFUSAL.search(rest) or cues.REFUSAL.search(next_sentence))
