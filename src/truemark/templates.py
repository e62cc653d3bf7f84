"""Users' templates: Jinja's sandbox over a case's columns."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, wraps
from typing import TYPE_CHECKING, Any

from truemark.errors import did_you_mean
from truemark.records import column_key

if TYPE_CHECKING:
    from jinja2 import Environment, nodes

PLACEHOLDER = re.compile(r"\{\{\s*(?!(?:[Tt]rue|[Ff]alse|[Nn]one)\b)([^\W\d]\w*)\s*\}\}")
MARKUP = re.compile(r"\{[{%#]")
# Jinja's own would read None as "None", and a list as Python prints it.
TEXT_FILTERS = (
    "capitalize center e escape indent lower replace safe string title trim truncate upper wordcount wordwrap"
)
# Jinja's own give a generator, which has no length and cannot be written as JSON.
LAZY_FILTERS = "batch items map reject rejectattr reverse select selectattr slice unique"
SPACES_HINT = "If a column's name has spaces, write it as {{ expected_answer }}."
LITERAL_HINT = "To keep braces as text, put them between {% raw %} and {% endraw %}."


def as_text(value: Any) -> str:
    """None as nothing; lists, dicts and booleans as JSON; anything else as it prints."""
    if isinstance(value, list | tuple | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


class Template:
    """Raises `ValueError`, with a message for the user, when it is malformed or cannot be filled in.

    `variables` are the columns that it mentions. `required` leaves out those that it can do without,
    because it asks `is defined` or gives a `default`. Plain `{{ name }}` is filled in without loading Jinja.
    """

    def __init__(self, source: str) -> None:
        self.source = source
        parts = PLACEHOLDER.split(source)
        self._texts, self._names = parts[::2], [column_key(name) for name in parts[1::2]]
        self._jinja = _JinjaTemplate(source) if any(map(MARKUP.search, self._texts)) else None
        self.variables = self._jinja.variables if self._jinja else frozenset(self._names)
        self.required = self._jinja.required if self._jinja else self.variables

    def __reduce__(self) -> tuple[type["Template"], tuple[str]]:
        return Template, (self.source,)

    @property
    def is_constant(self) -> bool:
        """Whether it gives the same text for every case."""
        return not self.variables

    def render(self, columns: Mapping[str, Any]) -> str:
        if self._jinja:
            return self._jinja.render(columns)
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
        raise _no_such_column(name, columns) from None


def _no_such_column(name: str, columns: Iterable[str]) -> ValueError:
    known = list(columns)
    hint = did_you_mean(name, known) or f" The columns are: {', '.join(known) or 'none'}."
    return ValueError(f"The template uses '{name}', but there is no such column.{hint}")


class _JinjaTemplate:
    def __init__(self, source: str) -> None:
        from jinja2 import TemplateSyntaxError, meta, nodes

        sandbox = _sandbox()
        try:
            tree = sandbox.parse(source)
            _check_parts(tree)
            names = list(tree.find_all(nodes.Name))
            called = {id(call.node) for call in tree.find_all(nodes.Call)}
            # One of Jinja's functions, such as `range`, is a column wherever it is not called.
            shadowing = {name.name for name in names if id(name) not in called} & sandbox.globals.keys()
            self._undeclared = meta.find_undeclared_variables(tree) | shadowing
            for joined in list(tree.find_all(nodes.Concat)):  # `a ~ b` writes each part as `{{ a }}` does.
                joined.nodes = [nodes.Filter(part, "string", [], [], None, None) for part in joined.nodes]
            self._template = sandbox.from_string(tree.set_environment(sandbox).set_lineno(1))  # type: ignore[arg-type]
        except TemplateSyntaxError as error:
            cause = (error.message or "").rstrip(".")
            hint = SPACES_HINT if "end of print statement', got" in cause else LITERAL_HINT
            raise ValueError(
                f"The template is malformed on its line {error.lineno}: {cause}. {hint}"
            ) from None
        except (RecursionError, SyntaxError, MemoryError):
            raise ValueError("The template is nested too deeply. Simplify it.") from None
        optional = {
            column_key(use.node.name)
            for use in (*tree.find_all(nodes.Filter), *tree.find_all(nodes.Test))
            if use.name in {"default", "d", "defined", "undefined"} and isinstance(use.node, nodes.Name)
        }
        self._names = {name.name for name in names}
        self.variables = frozenset(map(column_key, self._undeclared))
        self.required = self.variables - optional

    def render(self, columns: Mapping[str, Any]) -> str:
        cells = {name: columns[key] for name in self._names if (key := column_key(name)) in columns}
        try:
            return self._template.render(cells)
        except RecursionError:
            raise ValueError("The template cannot be filled in: it calls itself without end.") from None
        except Exception as error:  # A user's expression can raise anything.
            for name in self._undeclared - cells.keys():
                if str(error) == f"{name!r} is undefined":
                    raise _no_such_column(name, columns) from None
            cause = str(error).rstrip(".") or type(error).__name__
            raise ValueError(f"The template cannot be filled in: {cause}.") from None


def _check_parts(tree: "nodes.Template") -> None:
    from jinja2 import TemplateSyntaxError, nodes

    for node in tree.find_all((nodes.Include, nodes.Extends, nodes.Import, nodes.FromImport)):
        raise TemplateSyntaxError("it cannot include or extend other templates", node.lineno)
    for used in tree.find_all(nodes.Filter):
        if used.name not in _sandbox().filters:
            hint = did_you_mean(used.name, _sandbox().filters)
            raise ValueError(f"The template uses the filter '{used.name}', which is not available.{hint}")


@cache
def _sandbox() -> "Environment":
    """Jinja's sandbox, set to write every value as `as_text` does."""
    from jinja2 import StrictUndefined
    from jinja2.filters import make_attrgetter
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    class Sandbox(ImmutableSandboxedEnvironment):
        def getattr(self, obj: Any, attribute: str) -> Any:
            """In `order.items`, the data's own key wins over the method of that name."""
            is_key = isinstance(obj, dict) and attribute in obj
            return obj[attribute] if is_key else super().getattr(obj, attribute)

    def join(items: Iterable[Any], d: str = "", attribute: str | None = None) -> str:
        return as_text(d).join(map(as_text, map(make_attrgetter(sandbox, attribute), items)))

    def tojson(value: Any, indent: int | None = None) -> str:
        """Jinja's own escapes Cyrillic and `<` for a web page, but this text goes to a model."""
        return json.dumps(value, ensure_ascii=False, indent=indent, default=str)

    sandbox = Sandbox(undefined=StrictUndefined, keep_trailing_newline=True, finalize=as_text)
    sandbox.filters |= {name: _taking_text(sandbox.filters[name]) for name in TEXT_FILTERS.split()}
    sandbox.filters |= {name: _giving_list(sandbox.filters[name]) for name in LAZY_FILTERS.split()}
    sandbox.filters |= {"join": join, "tojson": tojson}
    # A resumed run must send the prompts that it planned, so nothing is random.
    del sandbox.filters["random"], sandbox.globals["lipsum"]
    return sandbox


def _giving_list(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def listed(*arguments: Any, **named: Any) -> Any:
        result = function(*arguments, **named)
        return list(result) if isinstance(result, Iterator) else result

    return listed


def _taking_text(function: Callable[..., Any]) -> Callable[..., Any]:
    at = int(hasattr(function, "jinja_pass_arg"))  # Jinja hands some filters its own context first.

    @wraps(function)
    def on_text(*arguments: Any, **named: Any) -> Any:
        return function(*arguments[:at], as_text(arguments[at]), *arguments[at + 1 :], **named)

    return on_text
