"""The `number` check: the reply states a given value."""

import re
from contextlib import suppress
from functools import cached_property
from typing import Any

from pydantic import ValidationInfo, field_validator

from truemark.checks.base import Check, CheckContext
from truemark.checks.matching import sheet_error
from truemark.errors import listed, quote
from truemark.inputs.files import Numeral
from truemark.records import Case, Grade
from truemark.tables import to_number, with_decimal_mark
from truemark.templates import as_text
from truemark.text.answers.finding import Statement, own_answer
from truemark.text.answers.mentions import comes_before
from truemark.text.answers.tidying import tidy
from truemark.text.answers.values import NumberReader
from truemark.text.maths import StatedValue, find_values, plain_maths

MAX_NUMBERS_SHOWN = 8

# "Not more than 5" and "no later than 5" still give the 5.
_REJECTED = re.compile(r"(?:\b(?:not|instead of|rather than|nicht|statt|не|замість|вместо)|n't) [*$€£]*\Z")


def expected_text(cell: Any, info: ValidationInfo) -> str:
    """The cell as text that carries its decimal mark. Outside a suite, that is a point."""
    if problem := sheet_error(cell):
        raise ValueError(problem)
    if not isinstance(cell, str):
        return Numeral(as_text(cell))
    return cell if info.context else Numeral(cell)


def wanted_value(cell: str) -> StatedValue | None:
    """The one value of a cell, in its file's decimal mark. Raises ValueError if "1,234" could be either."""
    values = find_values(plain_maths(cell))
    with suppress(ValueError):
        return StatedValue(0, len(cell), cell, (to_number(cell),), values[0].unit if values else None)
    if len(values) != 1:
        return None
    (value,) = values
    if len(value.readings) == 1:
        return value
    # The digits are read apart from the sign, unit or scale word that they come with.
    digits = "".join(each for each in value.text if each.isdecimal() or each in ".,").strip(".,")
    written = to_number(with_decimal_mark(digits, getattr(cell, "decimal", None)))
    is_grouped = written == float(digits.replace(".", "").replace(",", ""))
    return value._replace(readings=(sorted(value.readings, key=abs)[is_grouped],))


class _AnyValueReader(NumberReader):
    """A marked answer may have several parts, as in "3 payments of 6,333"."""

    either_mark = True

    def pick(self, statement: Statement, values: list[StatedValue]) -> StatedValue:
        return next((v for v in values if v.equals(self.wanted)), None) or super().pick(statement, values)


class Number(Check):
    """Passes when the reply's marked answer, or else some number in it, has this value."""

    version = 2
    holds_in = "any"

    value: Any

    @field_validator("value")
    @classmethod
    def _is_one_number(cls, value: Any, info: ValidationInfo) -> str:
        cell = expected_text(value, info)
        if not wanted_value(cell):
            raise ValueError(f"'{cell}' is not one number. Write it like 18999 or 0.73.")
        return cell

    @cached_property
    def _wanted(self) -> StatedValue:
        wanted = wanted_value(self.value)
        assert wanted
        return wanted if wanted.unit == "%" else wanted._replace(unit=None)

    def grade(self, case: Case, reply: str, context: CheckContext) -> Grade:
        expected = self.value.strip()
        if answer := _AnyValueReader(self._wanted, "").marked_answer(own_answer(reply)):
            return Grade(answer.is_right, answer.reason(expected))
        text = tidy(reply)
        stated = [value for value in find_values(text) if not comes_before(_REJECTED, text, value.start)]
        if same := next((value for value in stated if value.equals(self._wanted)), None):
            return Grade(True, f"The reply says {quote(same.text)}.")
        if not stated:
            return Grade(False, f"The reply has no number, and {expected} was expected.")
        shown = listed([quote(value.text) for value in stated], MAX_NUMBERS_SHOWN)
        return Grade(False, f"The reply has {shown}, but not {expected}.")
