"""A JSON Schema of suite files, for editors to complete and check them."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from truemark.checks import Check, check_kinds, load_check
from truemark.providers import TargetSpec
from truemark.suite.rule_reading import RuleKeys
from truemark.suite.settings import Settings
from truemark.suite.translation import Block

Schema = dict[str, Any]

_FILE: Schema = {
    "type": "object",
    "properties": {"file": {"type": "string"}},
    "required": ["file"],
    "additionalProperties": False,
}
_TEXT: Schema = {"anyOf": [{"type": "string"}, _FILE]}
_TEMPLATE: Schema = {"type": "string", "pattern": r"\{[{%]"}


def suite_schema() -> Schema:
    """It knows the checks that are installed here, outside ones included."""
    checks = {kind: load_check(kind) for kind in check_kinds()}
    models: list[type[BaseModel]] = [Settings, Block, TargetSpec, RuleKeys, *checks.values()]
    definitions = models_json_schema([(model, "validation") for model in models])[1]["$defs"]
    suite = definitions.pop(Settings.__name__)
    shared = definitions.pop(RuleKeys.__name__)["properties"]
    shared |= {word: {**shared[word], "anyOf": [{"type": "object"}]} for word in ("when", "unless")}
    target = {"anyOf": [{"type": "string"}, {"$ref": f"#/$defs/{TargetSpec.__name__}"}]}
    rules = [_rule(kind, check, definitions.pop(check.__name__), shared) for kind, check in checks.items()]
    bare = [kind for kind, check in checks.items() if not check.model_fields["value"].is_required()]
    translation = definitions[Block.__name__]["properties"]
    for key, also in (("references", _FILE), ("pairs", {"type": "string"}), ("modes", {"type": "string"})):
        translation[key] = {"description": translation[key]["description"], "anyOf": [translation[key], also]}
    shapes = {
        "system": _TEXT,
        "prompt": _TEXT,
        "cases": {"anyOf": [_TEXT, {"type": "array", "items": {"type": ["object", "string"]}}]},
        "translation": {"$ref": f"#/$defs/{Block.__name__}"},
        "targets": _one_or_more(target),
        "judges": _one_or_more(target),
        "checks": _one_or_more({"anyOf": [{"enum": bare}, *rules]}),
    }
    for key, shape in shapes.items():
        suite["properties"][key] = {"description": suite["properties"][key]["description"], **shape}
    heading = {"title": "truemark suite", "description": "Cases, the targets that answer them, and checks."}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **suite,
        **heading,
        "$defs": definitions,
    }


def _rule(kind: str, check: type[Check], model: Schema, shared: Schema) -> Schema:
    options = {name: {"anyOf": [shape, _TEMPLATE]} for name, shape in model["properties"].items()}
    options.pop("value")
    return {
        "type": "object",
        "properties": {kind: {"description": (check.__doc__ or "").split("\n")[0]}, **options, **shared},
        "required": [kind],
        "additionalProperties": False,
    }


def _one_or_more(item: Schema) -> Schema:
    return {"anyOf": [{"type": "array", "items": item}, item]}
