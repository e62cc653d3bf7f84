"""The numbers in a text: where they are, what they may be worth, and what they count."""

from truemark.text.numbers.number import Kind, Number, plain, same
from truemark.text.numbers.scan import find_amounts, find_numbers
from truemark.text.numbers.units import CURRENCIES, unit_named

__all__ = ["CURRENCIES", "Kind", "Number", "find_amounts", "find_numbers", "plain", "same", "unit_named"]
