"""The tools that a suite or a case offers: Python functions, canned results and bare declarations."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import orjson

from truemark.errors import did_you_mean
from truemark.inputs import documents, usercode
from truemark.inputs.documents import typed
from truemark.inputs.files import read_text
from truemark.inputs.signatures import Signature
from truemark.records import Case, Columns, Tool, column_key
from truemark.suite.source import named_file
from truemark.suite.values import CellStyle, templated
from truemark.tables import to_list
from truemark.templates import as_text, templates_in

COLUMN = "tools"
MAX_LISTS_CACHED = 256

# As OpenAI, Anthropic, Gemini and MCP name the schema of the arguments.
_SCHEMA_KEYS = ("parameters", "input_schema", "parametersJsonSchema", "inputSchema")
KEYS = ("name", "description", *_SCHEMA_KEYS, "function", "returns", "type", "strict")
_NAME = re.compile(r"[\w.:-]{1,128}", re.ASCII)
_SHAPE = "A tool is file.py:function, or {name: ..., description: ..., parameters: ..., returns: ...}."


@dataclass(frozen=True)
class SuiteTool:
    """`function` names the user's function, and `returns` is a canned result, with its templates."""

    declared: Tool
    function: str | None = None
    returns: Any = None

    @property
    def gives_results(self) -> bool:
        return self.function is not None or self.returns is not None

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """For each declared argument, what a template reads if the model leaves it out."""
        shapes = self.declared.parameters.get("properties", {})
        return {
            name: shape.get("default") if isinstance(shape, dict) else None for name, shape in shapes.items()
        }

    @cached_property
    def columns(self) -> set[str]:
        """Those that its canned result may read."""
        return {name for each in templates_in(self.returns) for name in each.variables} - {"arguments"}

    @cached_property
    def required_columns(self) -> set[str]:
        required = {name for each in templates_in(self.returns) for name in each.required}
        return required - {"arguments", *map(column_key, self.defaults)}

    def canned(self, case: Case, arguments: Mapping[str, Any], style: CellStyle) -> str:
        """A column wins over an argument of its name, so that no model can write its own result."""
        given = self.defaults | dict(arguments)
        values = Columns({column_key(name): given[name] for name in self.defaults})
        values.update(case.columns, arguments=given)
        return as_text(style.filled(self.returns, values))


def listed_tools(written: Any, folder: Path) -> list[Any]:
    """An item of `tools`, or the declarations in the JSON or YAML file that it names."""
    if path := named_file(folder, written):
        written = documents.load(path).data
    return written if isinstance(written, list) else [written]


def read_tool(written: Any, folder: Path | None, *, checks_schema: bool = True) -> SuiteTool:
    """Raises ValueError. Without a `folder` it may name no file and no function, as a case's may not."""
    if isinstance(written, str):
        written = {"function": written}
    if not isinstance(written, dict):
        raise ValueError(_SHAPE)
    if isinstance(written.get("function"), dict):
        written = {**written, "function": None, **written["function"]}
    if written.get("type", "function") not in ("function", "custom"):
        raise ValueError(f"A tool of type '{written['type']}' is the provider's own. Put it in `params`.")
    if stray := [key for key in written if key not in KEYS]:
        key = stray[0]
        raise ValueError(f"A tool has no key '{key}'.{did_you_mean(key, KEYS) or ' ' + _SHAPE}")
    given = {key: _inlined(value, folder) for key, value in written.items() if value is not None}
    schema = next((given[key] for key in _SCHEMA_KEYS if key in given), None)
    if schema is not None and (checks_schema or not isinstance(schema, dict)):
        schema = _checked_schema(schema)
    if function := given.get("function"):
        if folder is None:
            raise ValueError("A function is named in the suite's `tools`, and not in a case.")
        if schema is not None or "returns" in given:
            raise ValueError("A function gives its own `parameters` and result. Delete them, or `function`.")
        signature = signature_of(str(function), folder)
        given = {"name": function.rpartition(":")[2].strip(), "description": signature.description} | given
        schema = signature.parameters
    if not _NAME.fullmatch(name := as_text(given.get("name"))):
        raise ValueError(f"A tool needs a `name` of Latin letters, digits, _ and -, and not '{name}'.")
    returns = given.get("returns")
    return SuiteTool(
        Tool(name, as_text(given.get("description")), schema or {}),
        function and str(function),
        templated(typed(returns) if isinstance(returns, dict | list) else returns),
    )


def signature_of(reference: str, folder: Path) -> Signature:
    function = usercode.find(reference, folder)
    try:
        return Signature(function.__wrapped__)
    except ValueError as error:
        raise ValueError(f"{reference} cannot be a tool. {error}") from None


def _inlined(value: Any, folder: Path | None) -> Any:
    path = folder and named_file(folder, value)
    return read_text(path) if path else value


def _checked_schema(written: Any) -> dict[str, Any]:
    from truemark.checks.json_schema import read_schema

    if isinstance(written, str) and not written.lstrip().startswith("{"):
        written = documents.parse(written, Path("parameters")).value
    schema = read_schema(written)
    if schema and schema.get("type", "object" if "properties" in schema else None) != "object":
        raise ValueError(
            "`parameters` is the JSON Schema of an object, as in "
            "{type: object, properties: {number: {type: integer}}, required: [number]}."
        )
    return schema


def declares_tools(case: Case) -> bool:
    return bool(_declarations(case))


def own_tools(case: Case, *, checks_schemas: bool = False) -> tuple[SuiteTool, ...]:
    """Those in the case's `tools` cell. Raises ValueError.

    Checking a schema costs more than a whole trial, so it is done only when the suite is loaded.
    """
    return _own_tools(orjson.dumps(_declarations(case)), checks_schemas)


def _declarations(case: Case) -> list[Any]:
    """A cell that only names tools is data like any other."""
    cell = case.columns.get(COLUMN)
    items = to_list(f"[{cell}]" if isinstance(cell, str) and cell.startswith("{") else cell)
    return items if any(isinstance(item, dict) for item in items) else []


@lru_cache(maxsize=MAX_LISTS_CACHED)
def _own_tools(written: bytes, checks_schemas: bool) -> tuple[SuiteTool, ...]:
    tools = tuple(read_tool(item, None, checks_schema=checks_schemas) for item in orjson.loads(written))
    if len({tool.declared.name for tool in tools}) < len(tools):
        raise ValueError("Two of them have one name. Rename one.")
    return tools
