"""JSON Schema validation that ends in time. Left alone, `jsonschema` can search or recurse for ever."""

import re
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from functools import cache
from itertools import product
from time import thread_time
from typing import Any

import attrs
from jsonschema import FormatChecker, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry

from truemark.checks.patterns import compiled

Errors = Iterator[ValidationError]
Keyword = Callable[[Any, Any, Any, Any], Errors]

_DEADLINE: ContextVar[float] = ContextVar("deadline")
_REPEATED_GROUP = re.compile(r"\)[*+{]")


def check_schema(schema: dict[str, Any]) -> None:
    """Raise a `SchemaError` or a `ValueError` unless replies can be held to this schema."""
    formats = FormatChecker(())
    formats.checks("regex")(lambda pattern: not isinstance(pattern, str) or bool(compiled(pattern)))
    dialect: Any = validators.validator_for(schema)
    dialect.check_schema(schema, format_checker=formats)
    # `jsonschema` searches these by itself, out of reach of the deadline.
    if list(_values_of("unevaluatedProperties", schema)):
        for patterns in _values_of("patternProperties", schema):
            if isinstance(patterns, dict) and any(map(_REPEATED_GROUP.search, patterns)):
                raise ValueError(
                    "Beside `unevaluatedProperties`, a repeated group in `patternProperties` could search "
                    "for ever. Repeat single characters only, or use `additionalProperties`."
                )


def worst_misfit(schema: dict[str, Any], data: Any, seconds: float) -> ValidationError | None:
    """Raises `TimeoutError` after that much processor time."""
    # An empty registry keeps a `$ref` from being fetched over the network.
    validator = _bounded(validators.validator_for(schema))(schema, registry=Registry())
    _DEADLINE.set(thread_time() + seconds)
    misfit: ValidationError | None = best_match(validator.iter_errors(data))
    return misfit


@cache
def _bounded(dialect: Any) -> Any:
    def additional(validator: Any, allowed: Any, instance: Any, schema: dict[str, Any]) -> Errors:
        if isinstance(instance, dict):
            patterns = schema.get("patternProperties", ())
            rest = {name: v for name, v in instance.items() if not any(_matches(p, name) for p in patterns)}
            named = {"properties": schema.get("properties", {})}
            yield from dialect.VALIDATORS["additionalProperties"](validator, allowed, rest, named)

    keywords = dialect.VALIDATORS | {
        "pattern": _pattern,
        "patternProperties": _by_pattern,
        "additionalProperties": additional,
        "uniqueItems": _unique,
    }
    timed = {name: _in_time(keyword) for name, keyword in keywords.items()}
    bounded = validators.extend(dialect, timed)  # type: ignore[no-untyped-call]
    # Its own `evolve` goes back to the plain dialect wherever it meets a `$schema`.
    bounded.evolve = attrs.evolve
    return bounded


def _seconds_left() -> float:
    if (left := _DEADLINE.get() - thread_time()) <= 0:
        raise TimeoutError
    return left


def _in_time(keyword: Keyword) -> Keyword:
    def timed(*arguments: Any) -> Errors:
        _seconds_left()
        return keyword(*arguments)

    return timed


def _matches(pattern: str, text: str) -> bool:
    return bool(compiled(pattern).search(text, timeout=_seconds_left(), concurrent=True))


def _pattern(_validator: Any, pattern: str, instance: Any, _schema: Any) -> Errors:
    if isinstance(instance, str) and not _matches(pattern, instance):
        yield ValidationError(f"{instance!r} does not match {pattern!r}")


def _by_pattern(validator: Any, patterns: dict[str, Any], instance: Any, _schema: Any) -> Errors:
    for name, pattern in product(instance if isinstance(instance, dict) else (), patterns):
        if _matches(pattern, name):
            yield from validator.descend(instance[name], patterns[pattern], path=name)


def _unique(_validator: Any, wanted: bool, instance: Any, _schema: Any) -> Errors:
    """By hashing, where `jsonschema` compares every object with every other."""
    if wanted and isinstance(instance, list) and len(set(map(_frozen, instance))) < len(instance):
        yield ValidationError(f"{instance!r} has non-unique elements")


def _frozen(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((name, _frozen(item)) for name, item in value.items())
    if isinstance(value, list):
        return tuple(map(_frozen, value))
    return isinstance(value, bool), value  # In JSON, true is not 1.


def _values_of(key: str, tree: Any) -> Iterator[Any]:
    if isinstance(tree, dict) and key in tree:
        yield tree[key]
    for branch in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from _values_of(key, branch)
