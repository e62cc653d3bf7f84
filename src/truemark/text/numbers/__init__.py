"""The numbers in a text: where they are, what they may be worth, and what they count."""

from truemark.text.numbers.number import Kind, Number, plain, same
from truemark.text.numbers.scan import LINK, find_amounts, find_numbers
from truemark.text.numbers.spelled import NUMBER_WORDS
from truemark.text.numbers.units import CURRENCIES, unit_named

__all__ = [
    "CURRENCIES",
    "LINK",
    "NUMBER_WORDS",
    "Kind",
    "Number",
    "find_amounts",
    "find_numbers",
    "plain",
    "same",
    "unit_named",
]
