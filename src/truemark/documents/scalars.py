"""Scalars stay the text that was typed, until a field asks for numbers and booleans."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator

NULLS = frozenset({"", "~", "null"})
BOOLEANS = {"true": True, "false": False}
# No leading zeros, since 007 is a code, and no more digits than JSON libraries hold.
INTEGER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,17})")
DECIMAL = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")


class Unquoted(str):
    """Text that was typed without quotes and could be a number or a boolean."""

    __slots__ = ()


def unquoted(text: str) -> str | None:
    """The value of a scalar that was typed without quotes."""
    if text in NULLS:
        return None
    return Unquoted(text) if text.lower() in BOOLEANS or DECIMAL.fullmatch(text) else text


def typed(value: Any) -> Any:
    """The value with its unquoted numbers and booleans restored, at any depth."""
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if not isinstance(value, Unquoted):
        return value
    if value.lower() in BOOLEANS:
        return BOOLEANS[value.lower()]
    return int(value) if INTEGER.fullmatch(value) else float(value)


Data = Annotated[Any, BeforeValidator(typed)]
"""A free-form field, such as a JSON schema or extra request parameters."""
