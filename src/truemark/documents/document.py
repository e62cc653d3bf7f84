"""A loaded YAML file, which knows the line of everything in it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from truemark.documents.parsing import Node, parse
from truemark.documents.wording import explain
from truemark.errors import InputError, Problem
from truemark.tables.encoding import read_text

Model = TypeVar("Model", bound=BaseModel)
_AT_KEYS: Any = object()


class Document:
    """`data` is plain dicts and lists, in which every scalar is the text that was typed, or None."""

    def __init__(self, path: Path, root: Node) -> None:
        self.path = path
        self.data: Any = root.value
        self._root = root

    def line(self, *keys: str | int) -> int:
        """The line of the value at these keys and indexes, or of the nearest one above it that exists."""
        return self._trail(keys)[-1].line

    def problem(self, message: str, *keys: str | int) -> Problem:
        return Problem(message, self.path, self.line(*keys))

    def validate(
        self,
        model: type[Model],
        *keys: str | int,
        data: Any = _AT_KEYS,
        context: Mapping[str, Any] | None = None,
    ) -> Model:
        """The data at `keys`, or `data` standing for it, as a model. One `InputError` lists all faults."""
        if data is _AT_KEYS:
            trail = self._trail(keys)
            found = trail[-1].value if len(trail) > len(keys) else None
            data = {} if found is None else found
        try:
            return model.model_validate(data, context=context)
        except ValidationError as error:
            problems = [self.problem(message, *place) for place, message in explain(error, model, data, keys)]
            raise InputError(*sorted(problems, key=lambda problem: problem.line or 0)) from None

    def _trail(self, keys: tuple[str | int, ...]) -> list[Node]:
        trail = [self._root]
        for key in keys:
            if (child := (trail[-1].children or {}).get(key)) is None:
                break
            trail.append(child)
        return trail


def load(path: Path | str) -> Document:
    """Read a YAML file. Raises `InputError`."""
    return Document(Path(path), parse(read_text(path), Path(path)))
