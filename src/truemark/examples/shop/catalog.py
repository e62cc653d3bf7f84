"""The shop's products, and the words by which customers and replies refer to them."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Product:
    name: str
    price: int
    in_stock: bool
    warranty_months: int
    pattern: re.Pattern[str]


def read_product(row: dict[str, str]) -> Product:
    # Dropping a word's last vowel lets "колонка" find "колонку".
    words = [word.rstrip("аи") for word in f"{row['name']} {row['category']}".split() if not word.isdigit()]
    keywords = [re.escape(word) for word in words if word not in ("Slim", "Detect", "Charge")]
    pattern = re.compile(rf"\b(?:{'|'.join(keywords)})\w{{0,3}}\b", re.IGNORECASE)
    in_stock = row["in_stock"] == "yes"
    return Product(row["name"], int(row["price_uah"]), in_stock, int(row["warranty_months"]), pattern)


with Path(__file__).with_name("catalog.csv").open(encoding="utf-8-sig", newline="") as file:
    PRODUCTS = [read_product(row) for row in csv.DictReader(file)]


def products_in(text: str) -> list[Product]:
    return [product for product in PRODUCTS if product.pattern.search(text)]
