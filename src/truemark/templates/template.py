"""A template. Constant text and plain `{{ name }}` are filled in here, without loading Jinja."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from truemark.records import column_key
from truemark.templates.values import as_text, no_such_column

if TYPE_CHECKING:
    from truemark.templates.sandbox import Program

PLACEHOLDER = re.compile(r"\{\{\s*(?!(?:[Tt]rue|[Ff]alse|[Nn]one)\b)([^\W\d]\w*)\s*\}\}")
MARKUP = re.compile(r"\{[{%#]")


class Template:
    """Raises `ValueError`, with a message for the user, when it is malformed or cannot be filled in.

    `variables` are the columns that it mentions. `required` leaves out those that it can do without,
    because it asks `is defined` or gives a `default`.
    """

    def __init__(self, source: str) -> None:
        self.source = source
        parts = PLACEHOLDER.split(source)
        self._texts, self._names = parts[::2], [column_key(name) for name in parts[1::2]]
        self._program: Program | None = None
        self.variables = self.required = frozenset(self._names)
        if any(MARKUP.search(text) for text in self._texts):
            from truemark.templates import sandbox

            self._program = sandbox.Program(source)
            self.variables, self.required = self._program.variables, self._program.required

    def __reduce__(self) -> tuple[type["Template"], tuple[str]]:
        return Template, (self.source,)

    @property
    def is_constant(self) -> bool:
        """Whether it gives the same text for every case."""
        return not self.variables

    def render(self, columns: Mapping[str, Any]) -> str:
        if self._program:
            return self._program.render(columns)
        pieces = [self._texts[0]]
        for name, text in zip(self._names, self._texts[1:], strict=True):
            pieces += as_text(_cell(name, columns)), text
        return "".join(pieces)

    def value(self, columns: Mapping[str, Any]) -> Any:
        """The cell itself, such as a list, when the template is only `{{ name }}`; otherwise the text."""
        return _cell(self._names[0], columns) if self._texts == ["", ""] else self.render(columns)


def _cell(name: str, columns: Mapping[str, Any]) -> Any:
    try:
        return columns[name]
    except KeyError:
        raise ValueError(no_such_column(name, columns)) from None
