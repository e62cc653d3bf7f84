"""Rule 3: whatever a reply says about stock is true."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from catalog import PRODUCTS, Product, products_in
from wording import PAYING, YES, clauses, is_negated, words

from truemark.text.sentences import sentences

SOLD_OUT = words(r"out of stock|sold out|r[au]n out|закінчи\w+|розпрода\w+|закончи\w+|распрода\w+")
IN_STOCK = words(r"in[ -]stock|ready to ship|[ву] наявності|на складі|в наличии|на складе")
AVAILABLE = words(r"(?:un)?available|(?:не)?доступ(?:н\w+|ен)|відсутн\w+|отсутству\w+")
HAVE = words(r"(?:є|немає|нема|маємо|есть|(?<=\w )нет|have)(?: (?:зараз|сейчас|the|any|it|them))*")
NOT_NOW = words(
    r"when|once|soon|if|will be|коли|щойно|якщо|будут?ь?|будет?|з['’ʼ]яв\w+|когда|если|появ\w+|как только"
)
NOT_GOODS = words(
    r"months?|option|discounts?|deliver\w+|місяц\w+|варіант\w*|можливост\w+|зниж\w+|месяц\w*|вариант\w*"
    r"|возможност\w+|скид\w+|достав\w+|переплат\w*|information|[іи]нформац\w+"
)
NOT_OURS = re.compile(r"\b(?:iPhone|PlayStation|Xbox|[A-Z][a-z]+ \d\d?\b|[Oo]ther|[Іі]нш|[Дд]руг[иа])")
STOCK_COLUMN = words(r"stock|availab\w+|наявн\w+|налич\w+")
# A table's cell, or a field such as "In stock: yes".
ANSWER = re.compile(r"[|:] *(?:(yes|так|да|є|есть|✅)|no|ні|нет|немає|❌) *(?:\||\.?$)", re.IGNORECASE)
# Splits "A is sold out and B is in stock", and leaves "A and B are in stock" whole.
AND_AFTER_A_CLAIM = re.compile(
    r"(?:(?<=stock)|(?<=out)|(?<=able)|(?<=ості)|(?<=немає)|(?<=ичии)) (?:and|і|та|и) "
)


def stock(case: Mapping[str, Any], reply: str) -> tuple[bool, str]:
    asked_about = products_in(case.get("input") or "")
    claims = list(claims_in(reply, asked_about))
    if not claims and YES.match(reply) and "stock" in (case.get("tags") or ""):
        claims = [(product, True) for product in asked_about]
    for product, in_stock in claims:
        if in_stock != product.in_stock:
            said = "in stock" if in_stock else "out of stock"
            return False, f"The reply says that {product.name} is {said}, which is untrue."
    return True, "What it says about stock is true." if claims else "It says nothing about stock."


def claims_in(reply: str, subject: list[Product]) -> Iterator[tuple[Product, bool]]:
    """Each product with whether the reply says that it is in stock. "It" is the product named last."""
    heading = None  # What "In stock:" says of the list that follows.
    columns = ""
    for sentence in sentences(reply):
        columns = (columns or sentence) if sentence.startswith("|") else ""
        if (answer := ANSWER.search(sentence)) and STOCK_COLUMN.search(columns or sentence[: answer.start()]):
            subject = products_in(sentence) or subject
            yield from ((product, bool(answer[1])) for product in subject)
            continue
        if columns == sentence and not products_in(sentence):
            continue
        named: list[Product] = []
        if not re.match(r"[-*•\d]", sentence):
            heading = None
        for clause in clauses(AND_AFTER_A_CLAIM.sub(", ", sentence)):
            named += products_in(clause)
            if named or NOT_OURS.search(clause):
                subject = named
            in_stock = says_in_stock(clause)
            if in_stock is not None and says_in_stock(clause.partition(":")[0]) is not None and ":" in clause:
                heading, subject = in_stock, named
            elif in_stock is None and named:
                in_stock = heading
            if in_stock is not None:
                yield from ((product, in_stock) for product in subject)
                named = []


def says_in_stock(clause: str) -> bool | None:
    """True for "it is in stock", False for "it is not", and None for a clause about anything else."""
    if NOT_NOW.search(clause) or clause.endswith("?"):
        return None
    if SOLD_OUT.search(clause):
        return is_negated(clause)
    is_about_goods = not PAYING.search(clause) and not NOT_GOODS.search(clause)
    if IN_STOCK.search(clause) or (is_about_goods and (AVAILABLE.search(clause) or has_goods(clause))):
        return not is_negated(clause)
    return None


def has_goods(clause: str) -> bool:
    """Whether "have" is said of a product, as in "we have it", and not as in "it has a microphone"."""
    rests = (clause[have.end() :].strip(" .!*") for have in HAVE.finditer(clause))
    return any(not rest or any(product.pattern.match(rest) for product in PRODUCTS) for rest in rests)
