"""A suite whose keys are given from Python, as data, tables and functions, in place of a file or over one."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from enum import Enum
from numbers import Number
from pathlib import Path, PurePath
from typing import Any

import orjson
from pydantic import BaseModel

from truemark.errors import InputError, Problem
from truemark.inputs import documents
from truemark.inputs.documents import MAX_DEPTH, Document, Node, Unquoted
from truemark.inputs.json_rows import parse_row
from truemark.inputs.usercode.references import GIVEN, Function, giving, name_for
from truemark.suite.loading import NO_FILE, default_name, suite_file
from truemark.suite.source import GivenRows, Key
from truemark.tables import Row

_MODELS = ("targets", "judges", "user")
_FLAG_LETTERS = {re.ASCII: "a", re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.VERBOSE: "x"}


@contextmanager
def given_suite(location: str | Path | None, keys: Mapping[str, Any]) -> Iterator[Document]:
    """Its functions can be loaded while this lasts. Errors that pass name the argument at fault."""
    file = documents.load(suite_file(Path(location))) if location else None
    path = (file.path.resolve().parent if file else Path.cwd().resolve()) / NO_FILE
    maker = _NodeMaker()
    try:
        given = {"name": default_name(file.path.resolve()) if file else "python"}
        entries = maker.node(given, ()).children or {}
        entries |= (file.root.children if file else None) or {}
        entries |= maker.node(keys, ()).children or {}
        with giving(maker.functions):
            yield Document(path, Node({key: node.value for key, node in entries.items()}, 0, entries))
    except InputError as error:
        problems = (maker.placed(p, file) if p.file == path else p for p in error.problems)
        raise InputError(*problems) from None


class _NodeMaker:
    """Makes the nodes that the same suite would have in YAML. A node's line is minus its place's number."""

    def __init__(self) -> None:
        self.functions: dict[str, Function] = {}
        self._places: list[tuple[Key, ...]] = [()]

    def placed(self, problem: Problem, file: Document | None) -> Problem:
        if file and (problem.line or 0) > 0:
            return replace(problem, file=file.path)
        first, *rest = self._places[-(problem.line or 0)] or [""]
        return Problem(problem.message, f"{first}{''.join(f'[{key!r}]' for key in rest)}" or None)

    def node(self, value: Any, keys: tuple[Key, ...]) -> Node:
        line = self._line(keys)
        if len(keys) > MAX_DEPTH:
            raise InputError(f"`{keys[0]}` is nested more than {MAX_DEPTH} deep, or holds itself.")
        if keys == ("cases",) and not isinstance(value, str | PurePath | None) and not _names_a_file(value):
            return Node(GivenRows(self._rows(value)), line)
        if isinstance(value, type) and issubclass(value, BaseModel):
            value = value.model_json_schema()
        elif callable(value):
            value = self._written(value, keys, line)
        elif isinstance(value, Enum):
            value = value.value
        elif isinstance(value, re.Pattern):
            flags = "".join(letter for flag, letter in _FLAG_LETTERS.items() if value.flags & flag)
            value = f"(?{flags}){value.pattern}" if flags else value.pattern
        elif (
            keys == ("targets",) and isinstance(value, Mapping) and value.keys().isdisjoint({"model", "url"})
        ):
            value = [
                {"name": name, **(model if isinstance(model, Mapping) else {"model": model})}
                for name, model in value.items()
            ]
        if isinstance(value, Mapping):
            entries: dict[Key, Node] = {str(k): self.node(item, (*keys, str(k))) for k, item in value.items()}
            return Node({key: entry.value for key, entry in entries.items()}, line, entries)
        if isinstance(value, Iterable) and not isinstance(value, str | bytes):
            items = [self.node(item, (*keys, index)) for index, item in enumerate(value)]
            return Node([item.value for item in items], line, dict(enumerate(items)))
        if isinstance(value, Number):
            return Node(Unquoted(str(value).lower()), line)
        return Node(None if value is None else str(value), line)

    def _line(self, keys: tuple[Key, ...]) -> int:
        self._places.append(keys)
        return 1 - len(self._places)

    def _written(self, function: Function, keys: tuple[Key, ...], line: int) -> Any:
        """A function as a suite file would name it at this place."""
        known = (name for name, each in self.functions.items() if each is function)
        name = next(known, None) or name_for(function, self.functions)
        self.functions[name] = function
        reference = f"{GIVEN}:{name}"
        top, *inner = (key for key in keys if isinstance(key, str))
        match top, inner:
            case "checks", []:
                return {"name": name, "python": reference}
            case ("checks", ["python"]) | ("tools", [] | ["function"]):
                return reference
            case _, [] if top in _MODELS:
                return {"name": name, "model": f"python:{reference}"}
            case _, [*_, "model" | "transcribe"] if top in _MODELS:
                return f"python:{reference}"
            case "pairwise", ["against"]:
                return name
        message = (
            "A function can be a target, a judge, a check, a tool or the user. Give text or a template here."
        )
        raise InputError(self.placed(Problem(message, line=line), None))

    def _rows(self, table: Any) -> Iterator[Row]:
        for index, record in enumerate(_records(table)):
            line = self._line(("cases", index))
            try:
                if not isinstance(record, str | Mapping):
                    raise ValueError(
                        "A case is its input, or a dict such as {'input': ..., 'expected': ...}."
                    )
                cells = {"input": record} if isinstance(record, str) else dict(record)
                options = orjson.OPT_NON_STR_KEYS | orjson.OPT_PASSTHROUGH_DATETIME
                columns = parse_row(orjson.dumps(cells, default=_as_json, option=options).decode())
            except (TypeError, ValueError) as error:
                raise InputError(Problem(str(error.__cause__ or error), f"cases[{index}]")) from None
            if columns and any(cell is not None for cell in columns.values()):
                yield Row(line, columns)


def _names_a_file(value: Any) -> bool:
    return isinstance(value, Mapping) and value.keys() == {"file"}


def _records(table: Any) -> Iterable[Any]:
    """The rows of a table of pandas, Polars or Arrow, of a dict of columns, or of any iterable."""
    if hasattr(table, "convert_dtypes") and hasattr(table, "columns"):
        named = [name for name in table.index.names if name is not None and name not in table.columns]
        # One missing cell makes pandas hold whole numbers as floats.
        table = (table.reset_index(named) if named else table).convert_dtypes().to_dict("records")
    elif method := getattr(table, "to_dicts", None) or getattr(table, "to_pylist", None):
        table = method()
    elif isinstance(table, Mapping) and all(isinstance(cells, list | tuple) for cells in table.values()):
        if len({len(cells) for cells in table.values()}) > 1:
            raise InputError(Problem("Its columns differ in length.", "cases"))
        table = [dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True)]
    if isinstance(table, Mapping) or not isinstance(table, Iterable):
        raise InputError(Problem("Give a list of dicts, a DataFrame or a file's name.", "cases"))
    return table


def _as_json(cell: Any) -> Any:
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if hasattr(cell, "isoformat"):
        return cell.isoformat().removesuffix("T00:00:00")
    if hasattr(cell, "tolist"):
        return cell.tolist()
    if isinstance(cell, set | frozenset):
        return sorted(cell, key=str)
    if isinstance(cell, Number | PurePath):
        return str(cell)
    raise ValueError(f"A cell holds a {type(cell).__name__}. Give text, numbers, lists and dicts.")
