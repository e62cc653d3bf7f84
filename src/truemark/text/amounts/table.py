"""Reading a catalogue whose rows are products."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from truemark.text.amounts import cues
from truemark.text.amounts.source import Product, Source, Term
from truemark.text.numbers import CURRENCIES, Number, find_numbers, unit_named
from truemark.text.words import stems, words

_NAME_COLUMN = re.compile(
    r"\b(?:name|product|title|model|brand|item|sku|category|type|variant|colou?r|назва|найменування|название"
    r"|наименование|товар|модель|бренд|виробник|производитель|категорія|категория"
    r"|артикул|tên|sản phẩm|loại)\b"
)
_NOT_MONEY_COLUMN = re.compile(
    r"\b(?:id|sku|code|year|rating|stock|qty|quantity|count|код|артикул|кількість|залишок|наявність|количество"
    r"|остаток|наличие|số lượng|tồn|warranty|гарантія|гарантия|bảo hành)\b"
)


@dataclass(frozen=True, slots=True)
class Column:
    """What a header says of the cells under it."""

    unit: str | None
    names: bool
    is_price: bool
    is_fee: bool
    is_discount: bool
    is_plan: bool
    may_be_money: bool


def source_from_rows(rows: Sequence[Mapping[str, str]]) -> Source:
    has_price_column = any(_column(header).is_price for header in {header for row in rows for header in row})
    products, terms, others = [], [], []
    for row in rows:
        product = _product(row)
        for header, cell in row.items():
            for number in find_numbers(cell, spelled=False):
                if other := _file(
                    number,
                    _column(header),
                    product,
                    alone=number.text == cell.strip() and not has_price_column,
                ):
                    product.measures.append(other)
        others += product.measures
        if _is_service(product.label):
            terms += [Term(price, "fee") for price in product.prices]
        else:
            products.append(product)
    return Source(products, terms, others)


@lru_cache(maxsize=1024)
def _column(header: str) -> Column:
    title = header.replace("_", " ")
    signs = re.findall(r"[^\W\d]+|[%$€£₴₫]", title)
    unit = next(filter(None, (unit_named(sign) for sign in signs if sign not in ("item", "unit"))), None)
    is_priced = bool(cues.PRICE.search(title)) or unit in CURRENCIES
    may_be_money = (not unit or unit in CURRENCIES) and not _NOT_MONEY_COLUMN.search(title)
    is_fee = may_be_money and bool(cues.FEE.search(title)) and not cues.TAX.search(title)
    return Column(
        unit=unit if unit in CURRENCIES or not is_priced else None,
        names=bool(_NAME_COLUMN.search(title)) and not is_priced,
        is_price=is_priced and not is_fee,
        is_fee=is_fee,
        is_discount=bool(cues.DISCOUNT.search(title)) and not cues.PRICE.search(title),
        is_plan=bool(cues.RECURRING.search(title)),
        may_be_money=may_be_money,
    )


def _product(row: Mapping[str, str]) -> Product:
    worded = {header: cell for header, cell in row.items() if any(map(str.isalpha, cell))}
    cells = [cell for header, cell in worded.items() if _column(header).names] or list(worded.values())[:1]
    label = max(
        cells, key=lambda cell: (cell != cell.lower() and cell != cell.upper(), len(cell)), default=""
    )
    return Product(label.strip(), frozenset(stems(" ".join(cells))))


def _file(number: Number, column: Column, product: Product, *, alone: bool) -> Number | None:
    """Give a cell's number to its product if it is money, and hand it back if it is anything else."""
    if number.kind != "amount":
        return number if number.kind == "name" else None
    number = number._replace(unit=number.unit or column.unit)
    if column.is_discount and not number.unit and number.value < 100:
        number = number._replace(unit="%", values=(number.value * (100 if number.value < 1 else 1),))
    if number.unit and not number.is_money:
        return number
    if column.is_discount or column.is_fee:
        product.terms.append(Term(number, "discount" if column.is_discount else "fee"))
    elif number.is_money or column.is_price or (alone and column.may_be_money):
        product.prices.append(number)
        product.has_plan |= column.is_plan
    else:
        return number
    return None


def _is_service(label: str) -> bool:
    """Whether a row is "Delivery" or "Courier delivery", which can be added to any product."""
    return any(cues.FEE.fullmatch(word) for word in words(label)[:2]) and not any(map(str.isdigit, label))
