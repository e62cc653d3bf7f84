"""Reading JSON data by a path, such as `items[0].price`, and a column's field, such as `meta.topic`."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from functools import reduce
from typing import Any

import orjson

from truemark.errors import quote
from truemark.records import column_key

MAX_OBJECTS_IN_TEXT = 500  # It bounds the depth of `field_names`.

Steps = tuple[str, ...]

_STEP = re.compile(r"""\.?\[(?:"([^"]*)"|'([^']*)'|(-?\w+))\]|(?:^|\.)(?:"([^"]+)"|([^.\[\]*]+))""")
_INDEX = re.compile("-?[0-9]{1,9}")


def steps_of(path: str) -> Steps:
    """`$.items[0].price` and `items.0.price` are one path, and `$` or `.` is the whole. Raises ValueError."""
    rest = re.sub(r"\A(?:\$(?=[.\[]|\Z)|\.\Z)", "", path.strip())
    if _STEP.sub("", rest) or not path.strip():
        raise ValueError(f"{quote(path)} is not the path of one field. Write it like items[0].price.")
    return tuple("".join(groups) for groups in _STEP.findall(rest))


def path_of(steps: Sequence[str]) -> str:
    """The path as `steps_of` reads it."""
    return "".join(map(_written_step, steps)).removeprefix(".")


def _written_step(step: str) -> str:
    if step.isdecimal():
        return f"[{step}]"
    return f'["{step}"]' if any(sign in step for sign in ".[]*") else f".{step}"


def is_index(step: str | int, items: Sized) -> bool:
    """Whether the step names one of these items. A negative one counts from the end."""
    return bool(isinstance(step, int) or _INDEX.fullmatch(step)) and -len(items) <= int(step) < len(items)


def json_in(text: str | bytes) -> Any:
    """The data, or None if it is not JSON."""
    try:
        return orjson.loads(text)
    except ValueError:
        pass
    try:  # orjson refuses half an emoji and NaN, both of which real servers send.
        decoded = text if isinstance(text, str) else text.decode("utf-8-sig", errors="replace")
        return json.loads(decoded, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return None


def dig(data: Any, *path: str | int) -> Any:
    """The value at this path, or None."""
    for step in path:
        if isinstance(data, dict):
            data = data.get(step)
        elif isinstance(data, list) and is_index(step, data):
            data = data[int(step)]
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


def amount_at(data: Any, *path: str | int) -> float | None:
    value = dig(data, *path)
    return float(value) if type(value) in (int, float) and 0 <= value < 1e6 else None


def map_leaves(data: Any, change: Callable[[Any], Any]) -> Any:
    """The same lists and dicts, with everything else in them changed."""
    if isinstance(data, dict):
        return {key: map_leaves(item, change) for key, item in data.items()}
    if isinstance(data, list):
        return [map_leaves(item, change) for item in data]
    return change(data)


def field_of(value: Any, name: str) -> Any:
    """A key of an object, or of the JSON text of one, or a list's item. Raises `KeyError`.

    Columns that were flattened, such as `meta.topic`, are the keys of the object `meta`.
    """
    value = _as_data(value)
    if isinstance(value, list) and name.isdecimal() and int(name) < len(value):
        return value[int(name)]
    if not isinstance(value, Mapping):
        raise KeyError(name)
    if name in value:
        return value[name]
    name = column_key(name)
    keyed = {column_key(str(key)): item for key, item in value.items()}
    inner = {key[len(name) + 1 :]: item for key, item in keyed.items() if key.startswith(f"{name}.")}
    return inner if inner and name not in keyed else keyed[name]


def cell_at(columns: Mapping[str, Any], name: str) -> Any:
    """A column's or a nested field's cell, or None."""
    if "." not in name or name in columns:
        return columns.get(name)
    try:
        return reduce(field_of, name.split("."), columns)
    except KeyError:
        return None


def field_names(value: Any, above: str = "") -> Iterator[str]:
    """The name of each key at any depth, such as `meta` and `meta.topic`."""
    if isinstance(value := _as_data(value), dict):
        for key, item in value.items():
            yield (name := above + column_key(str(key)))
            yield from field_names(item, f"{name}.")


def _as_data(value: Any) -> Any:
    if isinstance(value, str) and value.startswith("{") and value.count("{") <= MAX_OBJECTS_IN_TEXT:
        with suppress(ValueError):
            return orjson.loads(str(value))
    return value
