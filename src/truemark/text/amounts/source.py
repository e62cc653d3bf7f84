"""What a source states: products with their prices, the shop's terms, and every other number."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from truemark.text.numbers import Number

SMALL_CATALOGUE = 20
# The vowel that чохол loses in чохла.
_FLEETING_VOWEL = re.compile("[ое](?=[клнцр]$)")


class Term(NamedTuple):
    """Money that is not a product's price. `names` are the stems of whatever product it was said of."""

    amount: Number
    role: Literal["fee", "discount", "threshold"]
    names: frozenset[str] = frozenset()


@dataclass(eq=False, slots=True)
class Product:
    """`names` are the stems by which a text can mention it. `terms` and `measures` hold for it alone.

    It `has_plan` if the source gives a price of it as an instalment or by the month.
    """

    label: str
    names: frozenset[str]
    prices: list[Number] = field(default_factory=list)
    terms: list[Term] = field(default_factory=list)
    measures: list[Number] = field(default_factory=list)
    has_plan: bool = False


class Source:
    """A catalogue or a price list, indexed so that checking a reply does not depend on its size."""

    def __init__(self, products: Iterable[Product], terms: Iterable[Term], others: Iterable[Number]) -> None:
        self.products = list(products)
        self.terms = list(terms)
        self.others = list({(number.values, number.unit): number for number in others}.values())
        self.measures = {(number.unit, value) for number in self.others for value in number.values}
        owned = {(n.values, n.unit) for product in self.products for n in product.measures}
        self.shop_measures = [number for number in self.others if (number.values, number.unit) not in owned]
        # A source that speaks only of "the laptop" cannot tell that a make or a model is not its own.
        self.has_makes = sum(" " in p.label and not p.label[1:].islower() for p in self.products) > 1
        self.is_small = len(self.products) <= SMALL_CATALOGUE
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

    def priced_at(self, amount: Number) -> list[Product]:
        """The products that have this amount as a price or a term."""
        found = (pair for value in amount.values for pair in self._priced.get(value, ()))
        return [product for price, product in found if agree(amount, price)]

    def in_unit(self, unit: str | None) -> list[Number]:
        """The numbers that are not money and have this unit."""
        return self._by_unit.get(unit, [])


def agree(one: Number, other: Number) -> bool:
    """Whether two numbers can be read as the same value, in units that do not differ."""
    units_agree = one.unit == other.unit or not one.unit or not other.unit
    return units_agree and any(map(other.has_value, one.values))
