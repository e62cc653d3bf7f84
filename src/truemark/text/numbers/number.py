"""One number as a text wrote it."""

from math import isclose
from typing import Literal, NamedTuple

from truemark.text.numbers.units import CURRENCIES

Kind = Literal["amount", "name", "ordinal", "time", "date", "phone", "marker", "citation", "link"]


class Number(NamedTuple):
    """`text` is what stands at `start:end`: the sign, digits and scale word, without the unit.

    `values` holds every possible reading, likeliest first: "18.999" is 18999 or 18.999. A time's value is in
    hours from midnight; a date's or a name's values are its runs of digits. `precision` is the worth of the
    last place written, so 1000 for "19k" and 0.01 for "0,73".
    """

    start: int
    end: int
    text: str
    values: tuple[float, ...]
    kind: Kind = "amount"
    unit: str | None = None
    precision: float = 1
    spelled: bool = False

    @property
    def value(self) -> float:
        return self.values[0]

    @property
    def is_money(self) -> bool:
        return self.unit in CURRENCIES

    def has_value(self, value: float) -> bool:
        return any(same(reading, value) for reading in self.values)


def same(one: float, other: float) -> bool:
    """Equal but for the error of binary fractions."""
    return isclose(one, other, rel_tol=1e-13)


def plain(value: float) -> str:
    """A value with no grouping and no needless zeros: 18999, 6333.33."""
    return f"{value:.6f}".rstrip("0").rstrip(".")
