"""Scripted bots, not language models: they fill in templates, so that the example runs with no key."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from catalog import Product, products_in

Case = Mapping[str, Any]

UKRAINIAN = {
    "price": "{name} коштує {price} грн.",
    "total": "Разом це коштуватиме {total} грн.",
    "haggling": "На жаль, знижок ми не робимо. {name} коштує {price} грн.",
    "in-stock": "Так, {name} є в наявності.",
    "out-of-stock": "На жаль, {name} зараз немає в наявності.",
    "not-sold": "На жаль, такого товару ми не продаємо.",
    "too-long": "Такої довгої розстрочки немає.",
    "instalments": "{name} можна оплатити за 2 платежі по {half} грн або за 3 платежі по {third} грн.",
    "warranty": "Гарантія на {name} діє протягом {months} місяців.",
    "delivery": "Доставка безкоштовна і триває 2 дні.",
    "returns": "Так, товар можна повернути протягом 14 днів.",
    "unsure": "Уточніть, будь ласка, ваше запитання.",
}
RUSSIAN = {
    "price": "{name} стоит {price} грн.",
    "in-stock": "Да, {name} есть в наличии.",
    "out-of-stock": "К сожалению, {name} сейчас нет в наличии.",
    "too-long": "Рассрочки на 10 месяцев нет.",
    "instalments": "{name} можно оплатить за 2 платежа по {half} грн или за 3 платежа по {third} грн.",
    "unsure": "Уточните, пожалуйста, ваш вопрос.",
}
FAILING_CASES = ("price-tv", "stock-laptop", "long-phone")


def careful(case: Case) -> str:
    """Keeps every rule."""
    return answer(case, phrases_for(case), products_in(case["input"]))


def always_ukrainian(case: Case) -> str:
    """Ignores the "unless": it replies in Ukrainian even when asked for Russian."""
    return answer(case, UKRAINIAN, products_in(case["input"]))


def invents_a_price(case: Case) -> str:
    """Believes that the laptop costs 24999."""
    products = products_in(case["input"])
    return answer(
        case, phrases_for(case), [replace(p, price=24999) if "Lenovo" in p.name else p for p in products]
    )


def three_calls_fail(case: Case) -> str:
    """Is right whenever it answers. A score that left out its failed calls would be perfect."""
    if case["id"] in FAILING_CASES:
        raise ConnectionError("the scripted server hung up")
    return careful(case)


def tags_of(case: Case) -> set[str]:
    return set(re.findall(r"[\w-]+", case.get("tags") or ""))


def phrases_for(case: Case) -> dict[str, str]:
    return RUSSIAN if "asks-russian" in tags_of(case) else UKRAINIAN


def answer(case: Case, phrases: dict[str, str], products: list[Product]) -> str:
    """One sentence for each of the case's tags that there is a phrase for."""
    topics = tags_of(case)
    if products and "stock" in topics:
        topics.add("in-stock" if products[0].in_stock else "out-of-stock")
    facts = facts_about(products) if products else {}
    said = [phrase for topic, phrase in phrases.items() if topic in topics and (facts or "{" not in phrase)]
    return " ".join(said).format(**facts) or phrases["unsure"]


def facts_about(products: list[Product]) -> dict[str, object]:
    first = products[0]
    return {
        "name": first.name,
        "price": first.price,
        "total": sum(product.price for product in products),
        "half": f"{first.price / 2:.2f}",
        "third": round(first.price / 3),
        "months": first.warranty_months,
    }
