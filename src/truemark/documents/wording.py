"""Pydantic's errors in plain English."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from truemark.errors import did_you_mean

Keys = tuple[str | int, ...]

# What was wanted, by the first word of the error's type or by all of it.
WANTED = {
    "string": "text",
    "path": "a path",
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "bool": "true or false",
    "list": "a list",
    "tuple": "a list",
    "set": "a list",
    "frozen_set_type": "a list",
    "dict": "keys with values",
    "mapping": "keys with values",
    "model": "keys with values",
    "dataclass": "keys with values",
    "greater_than": "more than {gt:g}",
    "greater_than_equal": "at least {ge:g}",
    "less_than": "less than {lt:g}",
    "less_than_equal": "at most {le:g}",
    "literal_error": "{expected}",
    "enum": "{expected}",
    "too_short": "a list of at least {min_length}",
    "too_long": "a list of at most {max_length}",
    "string_too_short": "text of length {min_length} or more",
    "string_too_long": "text of length {max_length} or less",
    "string_pattern_mismatch": "text that matches {pattern}",
}
WRONG_SHAPE = ("_type", "_parsing", "literal_error")


def explain(
    error: ValidationError, model: type[BaseModel], data: Any, at: Keys
) -> Iterator[tuple[Keys, str]]:
    """Each fault's keys in the document and its message. `at` is where `data` stands."""
    faults = [(_keys_in(data, fault), fault) for fault in error.errors(include_url=False)]
    # A union reports every form that it tried. The form that got furthest is the one that was meant.
    entered = {keys[:end] for keys, _ in faults for end in range(len(keys))}
    entered |= {keys for keys, fault in faults if not fault["type"].endswith(WRONG_SHAPE)}
    wanted: dict[Keys, tuple[Any, list[str]]] = {}
    for keys, fault in faults:
        if fault["type"].endswith(WRONG_SHAPE) and keys in entered:
            continue
        if want := _wanted(fault):
            wanted.setdefault(keys, (fault["input"], []))[1].append(want)
        else:
            yield at + keys, _message(fault, at + keys, _known_keys(model, keys[:-1]))
    for keys, (given, wants) in wanted.items():
        either = " or ".join(dict.fromkeys(wants))
        hint = did_you_mean(given, either.split("'")[1::2]) if isinstance(given, str) else ""
        yield at + keys, f"{_subject(at + keys)} should be {either}, but is {_shown(given)}.{hint}"


def _keys_in(data: Any, fault: ErrorDetails) -> Keys:
    """The fault's location without the labels that pydantic adds for unions and validators."""
    keys: list[str | int] = []
    for position, part in enumerate(fault["loc"], 1):
        in_list = isinstance(data, list) and isinstance(part, int) and part < len(data)
        if in_list or (isinstance(data, dict) and part in data):
            keys.append(part)
            data = data[part]
        elif fault["type"] == "missing" and position == len(fault["loc"]):
            keys.append(part)
    return tuple(keys)


def _wanted(fault: ErrorDetails) -> str | None:
    want = WANTED.get(fault["type"]) or WANTED.get(fault["type"].split("_")[0])
    return want and want.format_map(fault.get("ctx", {}))


def _message(fault: ErrorDetails, keys: Keys, known: Sequence[str]) -> str:
    if fault["type"] == "missing":
        return f"{_subject(keys)} is missing. Add it."
    if fault["type"] == "extra_forbidden":
        name = str(fault["loc"][-1])
        listed = f" The keys here are: {', '.join(known)}." if known else " Remove it."
        return f"Unknown key '{name}'.{did_you_mean(name, known) or listed}"
    message = str(fault.get("ctx", {}).get("error", fault["msg"]))
    return f"{_subject(keys)}: {message}" if keys and isinstance(keys[-1], str) else message


def _subject(keys: Keys) -> str:
    if not keys:
        return "The file"
    if isinstance(keys[-1], str):
        return f"'{keys[-1]}'"
    return f"Item {keys[-1] + 1} of {_subject(keys[:-1]).lower()}"


def _shown(value: Any) -> str:
    if value in (None, "", [], {}):
        return "empty"
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "keys with values"
    return repr(value if not isinstance(value, str) or len(value) <= 60 else value[:60] + "...")


def _known_keys(model: type[BaseModel], keys: Keys) -> list[str]:
    """The keys allowed at this place, found by following the fields' annotations."""
    models = [model]
    for key in keys:
        fields = [f for m in models for name, f in m.model_fields.items() if key in (name, f.alias)]
        if fields:  # Otherwise it is an index, or a key of a free mapping.
            models = [inner for field in fields for inner in _models_in(field.annotation)]
    return list(dict.fromkeys(f.alias or name for m in models for name, f in m.model_fields.items()))


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _models_in(argument)]
