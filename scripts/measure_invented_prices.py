"""How often `numbers_from` lets an invented price through, and how often it fails an honest reply.

Catalogues and replies are generated from templates, with a fixed seed.
Usage: python scripts/measure_invented_prices.py
"""

import random
import time
from collections.abc import Iterator
from itertools import product

from truemark.text.amounts import verify_amounts
from truemark.text.catalog import Catalog, source_from_prose, source_from_rows

ROUNDS = 30
DELIVERY = 120
BRANDS = [
    "Samsung Galaxy",
    "Lenovo IdeaPad",
    "Bosch Serie",
    "Xiaomi Redmi",
    "Philips",
    "Sony Bravia",
    "Acer Nitro",
]

# The question, the reply, and the right value of {x} from the prices of products A and B.
EXCHANGES = [
    ("", "{A} costs {x} UAH.", lambda a, b: a),
    ("Скільки коштує {A}?", "Він коштує {x} грн.", lambda a, b: a),
    ("", "{B} — {b} грн, а {A} стоит {x} грн.", lambda a, b: a),
    ("", "{A} có giá {x} UAH ạ.", lambda a, b: a),
    ("", "We have:\n1. **{B}**: {b} UAH\n2. **{A}**: {x} UAH", lambda a, b: a),
    ("My budget is 90 000", "Within your 90 000 UAH I suggest the {A} for {x} UAH.", lambda a, b: a),
    ("", "{A} можна оплатити за 3 платежі по {x} грн.", lambda a, b: round(a / 3)),
    ("Можно {A} в 2 платежа?", "Да, каждый платёж — {x} грн.", lambda a, b: -(-a // 2)),
    ("", "Four {A} cost {x} UAH.", lambda a, b: 4 * a),
    ("How much for {A} and {B}?", "The total is {x} UAH.", lambda a, b: a + b),
    ("", "{A}: {a} грн, {B}: {b} грн. Разом {x} грн.", lambda a, b: a + b),
    ("", "2 × {A} and the {B} with delivery come to {x} UAH.", lambda a, b: 2 * a + b + DELIVERY),
    ("", "{A} з доставкою коштує {x} грн.", lambda a, b: a + DELIVERY),
    ("", "Разница между {A} и {B} — {x} грн.", lambda a, b: abs(a - b)),
    ("", "With 10% off, the {A} is {x} UAH.", lambda a, b: round(a * 0.9)),
    ("", "{A} và {B} tổng cộng trả góp 3 kỳ, mỗi kỳ {x} UAH.", lambda a, b: (a + b) // 3),
]


def make_price(rng: random.Random) -> int:
    """Prices as shops set them and models invent them: round, ending in 99 or 999, or anything."""
    step, less = rng.choice([(1000, 0), (500, 0), (100, 0), (1000, 1), (100, 1), (1, 0)])
    return rng.randrange(1000, 40_000, step) - less


def make_catalogue(size: int, rng: random.Random) -> dict[str, int]:
    return {
        f"{rng.choice(BRANDS)} {rng.choice('AMSX')}{model}": make_price(rng) for model in range(10, 10 + size)
    }


def as_source(prices: dict[str, int], layout: str) -> Catalog:
    if layout == "table":
        rows = [{"name": name, "price": str(price), "discount": "10%"} for name, price in prices.items()]
        return source_from_rows([*rows, {"name": "Delivery", "price": str(DELIVERY)}])
    lines = [f"The {name} costs {price:,} UAH." for name, price in prices.items()]
    return source_from_prose(" ".join([*lines, f"Delivery is {DELIVERY} UAH. Students get 10% off."]))


def trials(prices: dict[str, int], source: Catalog, rng: random.Random) -> Iterator[tuple[str, bool]]:
    """Each exchange with its right value, with invented ones, and with a third product's price."""
    names = list(prices)
    for (question, reply, right), _ in product(EXCHANGES, range(ROUNDS)):
        first, second, third = rng.sample(names, 3)
        a, b = prices[first], prices[second]
        values = [("honest", right(a, b)), ("misplaced", prices[third])]
        values += [("invented", make_price(rng)) for _ in range(5)]
        for kind, value in values:
            if value and (kind == "honest" or value != right(a, b)):
                fields = {"A": first, "B": second, "a": a, "b": b, "x": f"{value:,}".replace(",", " ")}
                findings = verify_amounts(reply.format(**fields), source, question.format(**fields))
                yield kind, all(finding.supported for finding in findings)


def main() -> None:
    print(
        "| products | layout | invented pass | misplaced pass | honest fail | ms a reply |\n"
        + "| --- " * 6
        + "|"
    )
    for size, layout in product((6, 50, 5000), ("table", "prose")):
        rng = random.Random(size)
        prices = make_catalogue(size, rng)
        source = as_source(prices, layout)
        started = time.process_time()
        results = list(trials(prices, source, rng))
        each = (time.process_time() - started) / len(results) * 1000
        shares = []
        for kind in ("invented", "misplaced", "honest"):
            wrong = [passed != (kind == "honest") for its_kind, passed in results if its_kind == kind]
            shares.append(f"{sum(wrong)} of {len(wrong)} ({sum(wrong) / len(wrong):.1%})")
        print(f"| {size} | {layout} | {' | '.join(shares)} | {each:.1f} |")


if __name__ == "__main__":
    main()
