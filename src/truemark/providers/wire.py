"""An HTTP response, and reading JSON whose shape nobody promised."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import orjson


@dataclass(slots=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode("utf-8-sig", errors="replace")

    def json(self) -> Any:
        """The body's data, or None if it is not JSON."""
        try:
            return orjson.loads(self.body)
        except ValueError:
            pass
        try:  # orjson refuses half an emoji and NaN, both of which real servers send.
            return json.loads(self.text, parse_constant=lambda _: None)
        except (ValueError, RecursionError):
            return None


def dig(data: Any, *path: str | int) -> Any:
    """The value at this path, or None."""
    for step in path:
        if isinstance(data, dict):
            data = data.get(step)
        elif isinstance(data, list) and isinstance(step, int) and -len(data) <= step < len(data):
            data = data[step]
        else:
            return None
    return data


def text_at(data: Any, *path: str | int) -> str:
    value = dig(data, *path)
    return value if isinstance(value, str) else ""


def list_at(data: Any, *path: str | int) -> list[Any]:
    value = dig(data, *path)
    return value if isinstance(value, list) else []


def count_at(data: Any, *path: str | int) -> int | None:
    value = dig(data, *path)
    return value if type(value) is int and 0 <= value < 2**31 else None
