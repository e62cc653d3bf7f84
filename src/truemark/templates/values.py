"""How a column's value, or its absence, reads in a template."""

import json
from collections.abc import Iterable
from typing import Any

from truemark.errors import did_you_mean


def as_text(value: Any) -> str:
    """Text as it is, None as nothing, and anything else as JSON."""
    if isinstance(value, str):
        return str(value)
    return "" if value is None else json.dumps(value, ensure_ascii=False, default=_as_json)


def _as_json(value: Any) -> Any:
    return list(value) if isinstance(value, Iterable) else str(value)


def no_such_column(name: str, columns: Iterable[str]) -> str:
    known = list(columns)
    hint = did_you_mean(name, known) or f" The columns are: {', '.join(known) or 'none'}."
    return f"The template uses '{name}', but there is no such column.{hint}"
