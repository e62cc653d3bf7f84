"""A Python function as a tool: what its signature and docstring tell a model, and checking its arguments."""

import inspect
import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import pairwise
from typing import Annotated, Any

from pydantic import ConfigDict, Field, PydanticUserError, create_model
from pydantic.fields import FieldInfo

from truemark.inputs.usercode import Function

# Parameters that are filled in for the tool, and that the model is not told of.
SUPPLIED = ("case", "trial_id")

_ARGUMENTS = r"(?:(?:Keyword|Other) )?(?:Args|Arguments|Params|Parameters)"
_OTHER_HEADINGS = "Returns?|Yields?|Raises|Examples?|Notes?|See Also"
_HEADING = rf"(?im)^(?:(?P<arguments>{_ARGUMENTS})|{_OTHER_HEADINGS})(?::|(?=\n-{{3}}))$"
_GOOGLE_ENTRY = r"(?s)[-*\s]*`?(\w+)`? ?(?:\(.*?\))? ?:(.*)"
_NUMPY_ENTRY = r"(?s)(\w+(?:, ?\w+)*)[^\n]*(.*)"
_SPHINX_FIELD = r"(?s):(\w+)(?: [^:\n]*?(\w+))?:(?!`)(.*)"


class Signature:
    """Raises ValueError if a model could not be told how to call the function."""

    def __init__(self, function: Function) -> None:
        try:
            parameters = inspect.signature(function, eval_str=True).parameters.values()
        except Exception as error:  # An annotation is the user's own expression.
            raise ValueError(f"Its signature cannot be read: {error}.") from None
        if any(each.kind is each.POSITIONAL_ONLY for each in parameters):
            raise ValueError("A model names its arguments. Delete the / from the signature.")
        named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        self.supplied = [each.name for each in named if _is_supplied(each)]
        # Fields are numbered, because pydantic keeps names such as `schema` and `copy` for itself.
        self._fields = {f"p{n}": each for n, each in enumerate(named) if not _is_supplied(each)}
        takes_more = any(each.kind is each.VAR_KEYWORD for each in parameters)
        try:
            self._model = create_model(
                "arguments",
                __config__=ConfigDict(extra="allow" if takes_more else "forbid"),
                **{key: _field(each) for key, each in self._fields.items()},
            )
            schema = self._model.model_json_schema()
        except PydanticUserError as error:
            cause = error.message.partition(". ")[0].rstrip(".")
            raise ValueError(f"An argument has a type that JSON cannot hold. {cause}.") from None
        self.parameters: dict[str, Any] = _plain(schema, schema.get("$defs", {}))
        documented = function.func if isinstance(function, partial) else function
        self.description, notes = read_docstring(inspect.getdoc(documented) or "")
        for name, shape in self.parameters["properties"].items():
            if notes.get(name):
                shape["description"] = notes[name]

    def keywords(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The model's arguments, in the types that the function asks for. Raises `ValidationError`."""
        values = self._model.model_validate(arguments)
        keywords = {
            each.name: getattr(values, key)
            for key, each in self._fields.items()
            if each.name in arguments or each.default is each.empty or isinstance(each.default, FieldInfo)
        }
        return (values.model_extra or {}) | keywords


def _is_supplied(parameter: inspect.Parameter) -> bool:
    """A `case` that is text or a number is the tool's own, such as a support case."""
    return parameter.name in SUPPLIED and not (
        parameter.name == "case" and parameter.annotation in (str, int)
    )


def _field(parameter: inspect.Parameter) -> Any:
    hint = Any if parameter.annotation is parameter.empty else parameter.annotation
    field = Annotated[hint, Field(alias=parameter.name)]  # type: ignore[valid-type]
    return field if parameter.default is parameter.empty else (field, parameter.default)


def _plain(schema: Any, definitions: Mapping[str, Any]) -> Any:
    """Without titles, and with definitions written in place: some servers follow no `$ref`."""

    def written_out(node: Any, inside: tuple[str, ...] = ()) -> Any:
        if isinstance(node, list):
            return [written_out(item, inside) for item in node]
        if not isinstance(node, dict):
            return node
        if isinstance(node.get("$ref"), str):
            name = node["$ref"].rpartition("/")[2]
            if name in inside:
                raise RecursionError
            rest = {key: value for key, value in node.items() if key != "$ref"}
            return written_out(definitions[name] | rest, (*inside, name))
        plain = {}
        for key, value in node.items():
            if key in ("default", "examples", "const") and "type" in node:
                plain[key] = value  # It is data, which may have a `title` of its own.
            elif key != "$defs" and not (key == "title" and isinstance(value, str)):
                plain[key] = written_out(value, inside)
        return plain

    try:
        return written_out(schema)
    except RecursionError:  # A model that holds itself can only be referred to.
        return schema


def read_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """The description, and what it says of each argument in Google's, NumPy's or Sphinx's style."""
    docstring, *fields = re.split(r"^(?=:\w+[^:\n]*:(?!`))", docstring, flags=re.MULTILINE)
    sphinx = filter(None, (re.match(_SPHINX_FIELD, field) for field in fields))
    notes = {field[2]: field[3] for field in sphinx if field[1].startswith(("param", "arg", "key"))}
    headings = list(re.finditer(_HEADING, docstring))
    starts = [*(heading.start() for heading in headings), len(docstring)]
    description = docstring[: starts[0]]
    for heading, end in zip(headings, starts[1:], strict=True):
        if not heading["arguments"]:
            description += docstring[heading.start() : end]
            continue
        is_google, body = heading[0].endswith(":"), docstring[heading.end() : end]
        for entry in _entries(body if is_google else body.lstrip("\n-")):
            if found := re.match(_GOOGLE_ENTRY if is_google else _NUMPY_ENTRY, entry):
                notes |= dict.fromkeys(re.findall(r"\w+", found[1]), found[2])
            else:
                description += f"{entry}\n"
    return description.strip(), {name: " ".join(note.split()) for name, note in notes.items()}


def _entries(section: str) -> Iterator[str]:
    """Each line that is indented no deeper than the first, with the deeper lines below it."""
    lines = [line for line in section.splitlines() if line.strip()]
    depths = [len(line) - len(line.lstrip()) for line in lines]
    starts = [number for number, depth in enumerate(depths) if depth <= depths[0]]
    for start, end in pairwise([*starts, len(lines)]):
        yield "\n".join(lines[start:end]).strip()
