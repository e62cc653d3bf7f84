"""When two numbers are the same, and when one could stand in the other's place."""

import re

from truemark.text.numbers import Number, same

YEARS = range(1000, 2200)

# Each unit as a multiple of the smallest of its scale, so that "one year" can stand for "12 months".
_SCALES = (
    {"month": 1, "year": 12},
    {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800},
    {"mm": 1, "cm": 10, "m": 1000, "km": 10**6},
    {"mg": 1, "g": 1000, "kg": 10**6, "tonne": 10**9},
    {"ml": 1, "l": 1000},
    {"W": 1, "kW": 1000},
)
_SCALE_OF: dict[str | None, dict[str, int]] = {unit: scale for scale in _SCALES for unit in scale}
PERIODS = {*_SCALES[0], *_SCALES[1]}
_LOOSE_UNITS = {None, "piece", "°", "lb"}  # "pounds" may be money
_LABELS = ("date", "phone", "name", "link")
_NOT_DIGITS = re.compile(r"\D+")


def equal(claimed: Number, stated: Number) -> bool:
    if claimed.kind == "time" or stated.kind == "time":
        return _same_time(claimed, stated)
    if claimed.kind in _LABELS:
        return set(claimed.values).issubset(stated.values) or _digits(claimed) == _digits(stated)
    if claimed.unit and not stated.unit and stated.kind in ("name", "phone", "link"):
        return False  # the 2 of "X2" is not 2 months
    if claimed.unit == stated.unit or claimed.unit in _LOOSE_UNITS or stated.unit in _LOOSE_UNITS:
        return not set(claimed.values).isdisjoint(stated.values) or _is_bare_thousands(claimed, stated)
    converted = _conversions(claimed)
    return stated.unit in converted and same(converted[stated.unit], stated.value)


def possible_values(number: Number) -> list[float]:
    """The values under which the context may have written this number."""
    other_half_of_day = [number.value % 12, number.value + 12]
    return [*number.values, *other_half_of_day, *_conversions(number).values(), number.value * 1000]


def competes(claimed: Number, stated: Number) -> bool:
    """Whether the two could fill the same place in a sentence."""
    if claimed.unit or stated.unit:
        is_bare_price = claimed.is_money and stated.kind == "amount" and not stated.unit
        is_bare_price = is_bare_price and claimed.value / 10 <= stated.value <= claimed.value * 10
        are_periods = claimed.unit in PERIODS and stated.unit in PERIODS and same(claimed.value, stated.value)
        return claimed.unit == stated.unit or is_bare_price or are_periods
    if {claimed.kind, stated.kind} <= {"amount", "date"} and (is_year(claimed) or is_year(stated)):
        is_full_date = claimed.kind == "date" and len(stated.values) == 3
        return is_full_date or is_year(claimed) == is_year(stated)
    return claimed.kind == stated.kind


def is_year(number: Number) -> bool:
    return number.unit in (None, "year") and any(value in YEARS for value in map(round, number.values))


def _conversions(number: Number) -> dict[str, float]:
    scale = _SCALE_OF.get(number.unit, {})
    return {unit: number.value * scale[str(number.unit)] / size for unit, size in scale.items()}


def _digits(number: Number) -> str:
    return _NOT_DIGITS.sub("", number.text) or number.text


def _is_bare_thousands(claimed: Number, stated: Number) -> bool:
    """The k of "401k" may be a letter."""
    return stated.precision == 1000 and stated.text == f"{claimed.text}k"


def _same_time(one: Number, other: Number) -> bool:
    """A bare "5" or "5:00" may be the afternoon's; "5 am" and "17:00" are different times."""
    early, late = (one, other) if one.value <= other.value else (other, one)
    gap = round(late.value - early.value, 2)
    if gap not in (0, 12, 24) or (gap == 12 and early.text.rstrip(".").lower().endswith("m")):
        return False
    return all(each.kind in ("time", "amount") and each.unit in (None, "hour") for each in (one, other))
