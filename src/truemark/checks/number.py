"""The `number` check: the reply states a given value."""

import re

from pydantic import ConfigDict, field_validator

from truemark.checks.base import Check, CheckContext
from truemark.records import Case, Grade
from truemark.text.numbers import find_amounts, find_numbers, plain, same

MAX_NUMBERS_SHOWN = 8
_LATEX_COMMA = re.compile(r"\{,\}|\\,(?=\d{3})")
_FRACTION = re.compile(r"(?<![\w/.,-])(-?\d{1,9})/([1-9]\d{0,8})(?![\w/]|[.,]\d)")


class Number(Check):
    """Passes when some number in the reply, in any usual spelling, has this value."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    value: str

    @field_validator("value")
    @classmethod
    def _is_one_number(cls, value: str) -> str:
        _wanted(value)
        return value

    def grade(self, case: Case, reply: str, context: CheckContext) -> Grade:
        wanted = _wanted(self.value)
        # Maths sets mark the answer as "#### 72", which would read as a label.
        numbers = find_numbers(_LATEX_COMMA.sub(",", reply).replace("####", "="))
        # "256GB" and "3rd" state a value too. The 55 of "A55" and the 1 of a list do not.
        stated = [n for n in numbers if n.unit or n.kind in ("amount", "ordinal", "date")]
        for fraction in _FRACTION.finditer(reply):
            if same(int(fraction[1]) / int(fraction[2]), wanted):
                return Grade(True, f'The reply says "{fraction[0]}".')
        for number in stated:
            if number.has_value(wanted):
                return Grade(True, f'The reply says "{number.text}".')
        if not stated:
            return Grade(False, f"The reply has no number, and {plain(wanted)} was expected.")
        shown = ", ".join(f'"{number.text}"' for number in stated[:MAX_NUMBERS_SHOWN])
        more = " and more" if len(stated) > MAX_NUMBERS_SHOWN else ""
        return Grade(False, f"The reply has {shown}{more}, but not {plain(wanted)}.")


def _wanted(value: str) -> float:
    """The expected value. As in YAML and spreadsheets, one point is a decimal point: 3.142 is not 3142."""
    amounts = find_amounts(value)
    if len(amounts) != 1:
        raise ValueError(f"'{value}' is not one number. Write it like 18999 or 0.73.")
    try:
        return float(value)
    except ValueError:
        return amounts[0].value
