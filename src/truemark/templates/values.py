"""How a column's value, or its absence, reads in a template."""

import json
from collections.abc import Iterable
from typing import Any

from truemark.errors import did_you_mean


def as_text(value: Any) -> str:
    """None as nothing; lists, dicts and booleans as JSON; anything else as it prints."""
    if isinstance(value, list | tuple | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def no_such_column(name: str, columns: Iterable[str]) -> str:
    known = list(columns)
    hint = did_you_mean(name, known) or f" The columns are: {', '.join(known) or 'none'}."
    return f"The template uses '{name}', but there is no such column.{hint}"
