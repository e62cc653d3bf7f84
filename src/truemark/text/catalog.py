"""A shop's products, prices and terms: read from a table or from prose."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

from truemark.text import cues
from truemark.text.numbers import Number, find_numbers
from truemark.text.offers import Offer, find_offers
from truemark.text.sentences import sentences, split_at_pauses
from truemark.text.units import CURRENCIES, unit_named
from truemark.text.words import stem, stems, words

MAX_SMALL_CATALOG = 20
# The vowel that чохол loses in чохла.
_FLEETING_VOWEL = re.compile("[ое](?=[клнцр]$)")


class ShopTerm(NamedTuple):
    """Money that is not a product's price. `names` are the stems of whatever product it was said of."""

    amount: Number
    role: Literal["fee", "discount", "threshold"]
    names: frozenset[str] = frozenset()


@dataclass(eq=False, slots=True)
class Product:
    """`names` are the stems by which a text can mention it. `terms` and `measures` hold for it alone.

    It `has_plan` if the source gives a price of it as an instalment or by the month, and
    `has_discount` if it gives one in a sentence about a discount.
    """

    label: str
    names: frozenset[str]
    prices: list[Number] = field(default_factory=list)
    terms: list[ShopTerm] = field(default_factory=list)
    measures: list[Number] = field(default_factory=list)
    has_plan: bool = False
    has_discount: bool = False


class Catalog:
    """A shop's products, terms and other numbers, indexed so that a large one is as quick to use.

    `offers` has the `percent` of each offer that the source makes in words. `bare` has the values that have
    no unit and could be a period: a stock count and the 15 of "iPhone 15" could not.
    """

    def __init__(
        self,
        products: Iterable[Product],
        terms: Iterable[ShopTerm],
        others: Iterable[Number],
        texts: Iterable[str] = (),
    ) -> None:
        self.products = list(products)
        self.terms = list(terms)
        self.others = list({(number.values, number.unit, number.kind): number for number in others}.values())
        self.bare = {value for n in self.others if n.kind == "amount" and not n.unit for value in n.values}
        self.measures = {(number.unit, value) for number in self.others for value in number.values}
        self.offers = {offer.percent for text in texts for offer in find_offers(text)}
        self.measures |= {("%", percent) for percent in self.offers if percent}
        owned = {(n.values, n.unit) for product in self.products for n in product.measures}
        self.shop_measures = [number for number in self.others if (number.values, number.unit) not in owned]
        # A catalog that speaks only of "the laptop" cannot tell that a make or a model is not its own.
        self.has_makes = sum(" " in p.label and not p.label[1:].islower() for p in self.products) > 1
        self.is_small = len(self.products) <= MAX_SMALL_CATALOG
        self.named: dict[str, set[Product]] = defaultdict(set)
        self._priced: dict[float, list[tuple[Number, Product]]] = defaultdict(list)
        self._by_unit: dict[str | None, list[Number]] = defaultdict(list)
        for product in self.products:
            for name in product.names:
                self.named[name].add(product)
                self.named[_FLEETING_VOWEL.sub("", name)].add(product)
            for price in (*product.prices, *(term.amount for term in product.terms)):
                for value in price.values:
                    self._priced[value].append((price, product))
        for number in self.others:
            self._by_unit[number.unit].append(number)

    def with_terms_of(self, other: "Catalog") -> "Catalog":
        """This catalog's products, with the terms, measures and offers of both."""
        joined = Catalog(self.products, [*self.terms, *other.terms], [*self.others, *other.others])
        joined.offers |= self.offers | other.offers
        joined.measures |= self.measures | other.measures
        return joined

    def priced_at(self, amount: Number) -> list[Product]:
        """The products that have this amount as a price or a term."""
        found = (pair for value in amount.values for pair in self._priced.get(value, ()))
        return [product for price, product in found if agree(amount, price)]

    def in_unit(self, unit: str | None) -> list[Number]:
        """The numbers that are not money and have this unit."""
        return self._by_unit.get(unit, [])

    def makes(self, offer: Offer) -> bool:
        """Whether the source makes this offer, in words or as a percentage."""
        rounded = ("%", float(round(offer.percent))) if offer.percent else None
        return offer.percent in self.offers or rounded in self.measures


def agree(one: Number, other: Number) -> bool:
    """Whether two numbers can be read as the same value, in units that do not differ."""
    units_agree = one.unit == other.unit or not one.unit or not other.unit
    return units_agree and any(map(other.has_value, one.values))


_NAME_COLUMN = re.compile(
    r"\b(?:name|product|title|model|brand|item|sku|category|type|variant|colou?r|назва|найменування|название"
    r"|наименование|товар|модель|бренд|виробник|производитель|категорія|категория"
    r"|артикул|tên|sản phẩm|loại)\b"
)
_CODE_OR_COUNT_COLUMN = re.compile(
    r"\b(?:id|sku|code|rating|stock|qty|quantity|count|код|артикул|кількість|залишок|наявність|количество"
    r"|остаток|наличие|số lượng|tồn)\b"
)
_NOT_MONEY_COLUMN = re.compile(
    rf"{_CODE_OR_COUNT_COLUMN.pattern}|\b(?:year|warranty|гарантія|гарантия|bảo hành)\b"
)


@dataclass(frozen=True, slots=True)
class _ColumnRole:
    """What a header says of the cells under it."""

    unit: str | None
    names: bool
    is_price: bool
    is_fee: bool
    is_discount: bool
    is_plan: bool
    may_be_money: bool
    is_code_or_count: bool


def source_from_rows(rows: Sequence[Mapping[str, str]]) -> Catalog:
    has_price_column = any(_column(header).is_price for header in {header for row in rows for header in row})
    products, terms, others = [], [], []
    for row in rows:
        product = _product(row)
        for header, cell in row.items():
            for number in find_numbers(cell, spelled=False):
                if other := _add_if_money(
                    number,
                    _column(header),
                    product,
                    alone=number.text == cell.strip() and not has_price_column,
                ):
                    product.measures.append(other)
        others += product.measures
        if _is_service(product.label):
            terms += [ShopTerm(price, "fee") for price in product.prices]
        else:
            products.append(product)
    return Catalog(products, terms, others, {cell for row in rows for cell in row.values()})


@lru_cache(maxsize=1024)
def _column(header: str) -> _ColumnRole:
    title = header.replace("_", " ")
    signs = re.findall(r"[^\W\d]+|[%$€£₴₫]", title)
    unit = next(filter(None, (unit_named(sign) for sign in signs if sign not in ("item", "unit"))), None)
    is_priced = bool(cues.PRICE.search(title)) or unit in CURRENCIES
    may_be_money = (not unit or unit in CURRENCIES) and not _NOT_MONEY_COLUMN.search(title)
    is_fee = may_be_money and bool(cues.FEE.search(title)) and not cues.TAX.search(title)
    return _ColumnRole(
        unit=unit if unit in CURRENCIES or not is_priced else None,
        names=bool(_NAME_COLUMN.search(title)) and not is_priced,
        is_price=is_priced and not is_fee,
        is_fee=is_fee,
        is_discount=bool(cues.DISCOUNT.search(title)) and not cues.PRICE.search(title),
        is_plan=bool(cues.RECURRING.search(title)),
        may_be_money=may_be_money,
        is_code_or_count=bool(_CODE_OR_COUNT_COLUMN.search(title)),
    )


def _product(row: Mapping[str, str]) -> Product:
    worded = {header: cell for header, cell in row.items() if any(map(str.isalpha, cell))}
    cells = [cell for header, cell in worded.items() if _column(header).names] or list(worded.values())[:1]
    label = max(
        cells, key=lambda cell: (cell != cell.lower() and cell != cell.upper(), len(cell)), default=""
    )
    return Product(label.strip(), frozenset(stems(" ".join(cells))))


def _add_if_money(number: Number, column: _ColumnRole, product: Product, *, alone: bool) -> Number | None:
    """Add a cell's number to the product's prices or terms if it is money. Otherwise return it."""
    if number.kind != "amount":
        return number if number.kind == "name" else None
    number = number._replace(unit=number.unit or column.unit)
    if column.is_discount and not number.unit and number.value < 100:
        number = number._replace(unit="%", values=(number.value * (100 if number.value < 1 else 1),))
    if number.unit and not number.is_money:
        return number
    if column.is_discount or column.is_fee:
        product.terms.append(ShopTerm(number, "discount" if column.is_discount else "fee"))
    elif number.is_money or column.is_price or (alone and column.may_be_money):
        product.prices.append(number)
        product.has_plan |= column.is_plan
    else:
        return number._replace(kind="name") if column.names or column.is_code_or_count else number
    return None


def _is_service(label: str) -> bool:
    """Whether a row is "Delivery" or "Courier delivery", which can be added to any product."""
    return any(cues.FEE.fullmatch(word) for word in words(label)[:2]) and not any(map(str.isdigit, label))


MAX_NAME_WORDS = 12
_CSV_HEADER = re.compile(r"\s*[^\W\d][\w ]*([,;\t])\w[^\d\n.]*\n")
# With two columns, a table is as often a list of fields ("Price | 5"), which reads better as sentences.
_MARKDOWN_TABLE = re.compile(r"^ *\|.*\n *(?:\|[ :-]+){3,}\|? *(?:\n *\|.*)+", re.MULTILINE)
_WRAPPED_LINE = re.compile(r"(?<=[^\W\d]|,)\n *+(?!\d+[.)] )(?=[\d$€£a-zа-яіїєґ])")
_NAME_FOLLOWS = re.compile(r"\S{0,8} ?\S{0,8} (?:for|за|cho|[-–—]) ")
_NAME_FIELD = re.compile(r"\W*(?:name|product|model|назва|товар|название)", re.IGNORECASE)


def source_from_prose(text: str) -> Catalog:
    # In a table pasted as text, the comma of "Charge 5,5499" is no decimal mark.
    if header := _CSV_HEADER.match(text):
        titles, *rows = csv.reader(text.strip().splitlines(), delimiter=header[1])
        if all(len(row) == len(titles) for row in rows):
            return source_from_rows([dict(zip(map(str.lower, titles), row, strict=True)) for row in rows])
    parts = [source_from_rows(_markdown_rows(table)) for table in _MARKDOWN_TABLE.findall(text)]
    parts.append(_catalog_from_sentences(_MARKDOWN_TABLE.sub("", text)))
    return Catalog(
        (product for part in parts for product in part.products),
        (term for part in parts for term in part.terms),
        (number for part in parts for number in part.others),
        text.splitlines(),
    )


def terms_from_instructions(text: str) -> Catalog:
    """The fees, periods and discounts that a system prompt states, but for those that it forbids."""
    stated = [
        ", ".join(clause for clause in split_at_pauses(sentence) if not cues.is_negated(clause))
        for sentence in sentences(_WRAPPED_LINE.sub(" ", _MARKDOWN_TABLE.sub("", text)))
        if not _may_withhold_discount(sentence)
    ]
    found = _catalog_from_sentences("\n\n".join(stated))
    # A bare number here is a rule's, as in "1." or "under 100 words", and would pass for any period.
    return Catalog((), found.terms, (number for number in found.others if number.unit), stated)


def _may_withhold_discount(sentence: str) -> bool:
    is_in_doubt = cues.is_negated(sentence) or cues.IF.search(sentence) or cues.NOT_ON_OFFER.search(sentence)
    return bool(is_in_doubt) and bool(cues.DISCOUNT.search(sentence) or any(find_offers(sentence)))


def _markdown_rows(table: str) -> list[dict[str, str]]:
    titles, _, *rows = (line.strip()[1:].split("|") for line in table.splitlines())
    return [dict(zip(map(str.lower, titles), map(str.strip, row), strict=False)) for row in rows]


def _catalog_from_sentences(text: str) -> Catalog:
    products: dict[frozenset[str], Product] = {}
    terms: list[ShopTerm] = []
    others: list[Number] = []
    topic: list[str] = []
    for sentence in sentences(text):
        numbers = [number for number in find_numbers(sentence) if number.kind in ("amount", "name")]
        prices = prices_among(numbers, sentence)
        others += (_as_name_if_one(number, sentence) for number in sorted(set(numbers).difference(prices)))
        if not prices:
            topic = _heading(sentence) or topic
        term = None
        for price, label in zip(prices, _labels(prices, sentence), strict=True):
            name = _name_in(label)
            # "Delivery is 5 in town, 9 elsewhere" goes on about the fee.
            goes_on = (
                term is not None
                and term.role == "fee"
                and not _has_latin_name(label)
                and not _has_model(name)
            )
            if term := _term(price, label, name, sentence) or (ShopTerm(price, "fee") if goes_on else None):
                terms.append(term)
                continue
            topic = _topic(name, label, topic)
            key = frozenset(map(stem, topic))
            product = products.setdefault(key, Product(" ".join(topic), key))
            product.prices.append(price)
            product.has_discount |= bool(cues.DISCOUNT.search(sentence))
            product.has_plan |= bool(
                cues.RECURRING.search(sentence, max(price.start - 20, 0), price.end + 20)
            )
    return Catalog(products.values(), terms, others)


def _as_name_if_one(number: Number, sentence: str) -> Number:
    name = _LATIN_NAME_BEFORE.search(sentence, max(number.start - 30, 0), number.start)
    return number._replace(kind="name") if name and not cues.is_plain(name[1]) else number


def _labels(prices: Sequence[Number], sentence: str) -> list[str]:
    """The words that say what each price is for: before it, or after it in "5 for tea, 7 for coffee"."""
    starts = [0, *(price.end for price in prices)]
    ends = [*(price.start for price in prices), len(sentence)]
    gaps = [sentence[start:end] for start, end in zip(starts, ends, strict=True)]
    price_first = _NAME_FOLLOWS.match(gaps[-1]) and not _name_in(gaps[0]) and not _is_about_terms(gaps[0])
    return gaps[1:] if price_first else gaps[:-1]


def _name_in(label: str) -> list[str]:
    """A label's proper names with their neighbours ("Volta X2 kettle"), or else its uncommon words."""
    found = words(label)[-5 * MAX_NAME_WORDS :]
    telling = [
        at for at, word in enumerate(found) if not cues.is_plain(word) and (at > 1 or not unit_named(word))
    ]
    proper = [at for at in telling if _is_proper(found[at], at)]
    if proper:
        telling = [at for at in telling if proper[0] - 2 <= at <= proper[-1] + 2]
    if telling:
        telling += [at for at in range(telling[0], telling[-1]) if found[at] in ("for", "для", "cho")]
    name = [found[at] for at in sorted(telling)]
    return name[-MAX_NAME_WORDS:] if any(word[0].isalpha() and not unit_named(word) for word in name) else []


def _is_proper(word: str, place: int) -> bool:
    return word[1:] != word[1:].lower() or (word[0].isupper() and (place > 0 or not word.isalpha()))


def _has_proper_name(text: str) -> bool:
    return any(_is_proper(word, at) and not unit_named(word) for at, word in enumerate(words(text)))


def _has_latin_name(text: str) -> bool:
    return _has_proper_name(" ".join(word if word.isascii() else "_" for word in words(text)))


def _heading(sentence: str) -> list[str]:
    """The name of the product that a sentence with no price introduces, if any."""
    is_title = len(words(sentence)) <= 4 and ":" not in sentence[:-1] and not sentence.endswith(".")
    is_other_field = ":" in sentence and not _NAME_FIELD.match(sentence)
    names_a_product = _has_proper_name(sentence) and not is_other_field and not _is_about_terms(sentence)
    return _name_in(sentence) if is_title or names_a_product else []


def _topic(name: list[str], label: str, topic: list[str]) -> list[str]:
    """A label that only goes on about the last product ("or 3 payments of") keeps to that product."""
    goes_on = not _has_proper_name(label) and cues.INSTALMENT.search(label)
    return topic if not name or (goes_on and topic) else name


def _is_about_terms(text: str) -> bool:
    return bool(cues.FEE.search(text) or cues.DISCOUNT.search(text))


def _term(price: Number, label: str, name: list[str], sentence: str) -> ShopTerm | None:
    """The price as a fee, a discount or a threshold, if the words around it make it one."""
    names = frozenset(map(stem, name))
    after = " ".join(words(sentence[price.end : price.end + 30])[:2])
    if (
        cues.BOUND.search(label)
        and (_is_about_terms(sentence) or cues.TOTAL.search(label))
        and not _has_model(name)
    ):
        return ShopTerm(price, "threshold", names)
    if _has_model(name):  # In "The X2, with a 2-year warranty, costs 5" only the last words count.
        label = cues.AND.split(split_at_pauses(label)[-1])[-1]
    if cues.DISCOUNT.search(label) or cues.DISCOUNT.search(after):
        return None if cues.PRICE.search(label) or _has_model(name) else ShopTerm(price, "discount", names)
    return ShopTerm(price, "fee", names) if cues.FEE.search(label) else None


def _has_model(name: Sequence[str]) -> bool:
    """Whether a name has a model number, as "Nordik 500" and "Galaxy A55" do."""
    return any(
        not word.isalpha() and (word[0].isalpha() or (at > 0 and _is_proper(name[at - 1], 1)))
        for at, word in enumerate(name)
    )


MAX_PLAIN_COUNT = 12
HOURS_IN_A_DAY = 24
_LATIN_NAME_BEFORE = re.compile(r"\b([a-z]*[A-Z][A-Za-z0-9]*) \Z")
_RANGE_BEFORE = re.compile(r"\b\d\d?(?: до | to | đến | ?[-–] ?)\Z")
_THING_AFTER = re.compile(r" (?!(?:per|each|for|a|за)\b)[^\W\d]")


def prices_among(numbers: Sequence[Number], sentence: str) -> list[Number]:
    """The numbers that are money, or that have no unit and are neither a count, a year nor part of a name."""
    has_money = any(number.is_money for number in numbers)
    return [number for number in numbers if number.is_money or _is_bare_price(number, sentence, has_money)]


def is_year(number: Number) -> bool:
    return number.unit in (None, "year") and number.text.isdecimal() and 2010 < number.value < 2040


def _is_bare_price(number: Number, sentence: str, has_money: bool) -> bool:
    if number.kind != "amount" or number.unit:
        return False
    before = sentence[max(number.start - 30, 0) : number.start]
    if cues.PRICE.search(" ".join(words(before)[-1:])):
        return True
    is_small = abs(number.value) < 100
    if abs(number.value) <= MAX_PLAIN_COUNT or is_year(number) or (number.spelled and is_small):
        return False
    if number.value <= HOURS_IN_A_DAY and _RANGE_BEFORE.search(before):
        return False
    counts_a_thing = _THING_AFTER.match(sentence, number.end)
    name = _LATIN_NAME_BEFORE.search(before)
    if name and not cues.is_plain(name[1]) and number.text.isdecimal() and number.value < 10_000:
        return not (is_small or has_money or counts_a_thing)
    return not (is_small and counts_a_thing)
