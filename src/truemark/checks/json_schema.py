"""The `json_schema` check."""

import re
from collections.abc import Awaitable, Iterator
from functools import cache, partial
from itertools import product
from typing import Any

import orjson
from jsonschema import SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from pydantic import field_validator
from referencing import Registry

from truemark.checks.base import Check, Means
from truemark.checks.matching import compiled, searching
from truemark.documents import typed
from truemark.records import Case, Grade

Errors = Iterator[ValidationError]

LONGEST_REASON = 300
_CODE_FENCE = re.compile(r"```(?:json)?[ \t]*\r?\n(.*)```", re.DOTALL | re.IGNORECASE)


class JsonSchema(Check):
    """The reply is JSON that fits the schema. A Markdown code fence counts only with `allow_fence`."""

    value: dict[str, Any]
    allow_fence: bool = False

    @field_validator("value", mode="before")
    @classmethod
    def _is_a_schema(cls, value: Any) -> Any:
        try:
            schema = orjson.loads(str(value)) if isinstance(value, str) else typed(value)
            if not isinstance(schema, dict):
                raise ValueError("Give a JSON Schema, such as {type: object}, or {file: schema.json}.")
            validators.validator_for(schema).check_schema(schema)
        except orjson.JSONDecodeError as error:
            raise ValueError(f"The schema is not JSON: {error}.") from None
        except SchemaError as error:
            raise ValueError(f"This is not a JSON Schema: at {error.json_path}, {error.message}.") from None
        return schema

    def grade(self, case: Case, reply: str, means: Means) -> Grade | Awaitable[Grade]:
        fenced = _CODE_FENCE.fullmatch(reply.strip())
        if fenced and not self.allow_fence:
            return Grade(False, "The reply is a Markdown code block, not JSON; `allow_fence` accepts that.")
        try:
            data = orjson.loads(fenced[1] if fenced else reply)
        except orjson.JSONDecodeError as error:
            return Grade(False, f"The reply is not JSON: {error}.")
        return searching(partial(self._grade, data))

    def _grade(self, data: Any, seconds: float) -> Grade:
        bounded = _bounded(validators.validator_for(self.value), seconds)
        # An empty registry keeps a `$ref` from being fetched over the network.
        if misfit := best_match(bounded(self.value, registry=Registry()).iter_errors(data)):
            return Grade(False, f"At {misfit.json_path}: {misfit.message[:LONGEST_REASON]}.")
        return Grade(True, "The reply is JSON that fits the schema.")


@cache
def _bounded(dialect: Any, seconds: float) -> Any:
    """The dialect, with a time limit on the schema's patterns. Its own `re` could search for ever."""

    def matches(pattern: str, text: str) -> bool:
        return bool(compiled(pattern).search(text, timeout=seconds, concurrent=True))

    def pattern(_validator: Any, pattern: str, instance: Any, _schema: Any) -> Errors:
        if isinstance(instance, str) and not matches(pattern, instance):
            yield ValidationError(f"{instance!r} does not match {pattern!r}")

    def by_pattern(validator: Any, patterns: dict[str, Any], instance: Any, _schema: Any) -> Errors:
        for name, pattern in product(instance if isinstance(instance, dict) else (), patterns):
            if matches(pattern, name):
                yield from validator.descend(instance[name], patterns[pattern], path=name)

    def additional(validator: Any, allowed: Any, instance: Any, schema: dict[str, Any]) -> Errors:
        if isinstance(instance, dict):
            patterns = schema.get("patternProperties", ())
            rest = {name: v for name, v in instance.items() if not any(matches(p, name) for p in patterns)}
            named = {"properties": schema.get("properties", {})}
            yield from dialect.VALIDATORS["additionalProperties"](validator, allowed, rest, named)

    keywords = {"pattern": pattern, "patternProperties": by_pattern, "additionalProperties": additional}
    return validators.extend(dialect, keywords)  # type: ignore[no-untyped-call]
