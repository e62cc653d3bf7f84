"""Users' templates: Jinja's sandbox over a case's columns."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property, wraps
from typing import TYPE_CHECKING, Any

from truemark.errors import did_you_mean
from truemark.inputs.fields import field_of
from truemark.records import column_key

if TYPE_CHECKING:
    import jinja2
    from jinja2 import Environment, nodes

PLACEHOLDER = re.compile(r"\{\{\s*(?!(?:[Tt]rue|[Ff]alse|[Nn]one)\b)([^\W\d]\w*)\s*\}\}")
FIELD = re.compile(r"(?<![\w.])[^\W\d]\w*+(?:\.\w++)++")
ONE_CELL = re.compile(r"\{\{\s*[^\W\d][\w.]*+\s*\}\}")
MARKUP = re.compile(r"\{[{%#]")
# Jinja's own would read None as "None", and a list as Python prints it.
TEXT_FILTERS = (
    "capitalize center e escape indent lower replace safe string title trim truncate upper wordcount wordwrap"
)
# Jinja's own give a generator, which has no length and cannot be written as JSON.
LAZY_FILTERS = "batch items map reject rejectattr reverse select selectattr slice unique"
ESCAPE = "_escape"
SPACES_HINT = "If a column's name has spaces, write it as {{ expected_answer }}."
LITERAL_HINT = "To keep braces as text, put them between {% raw %} and {% endraw %}."


def as_text(value: Any) -> str:
    """None as nothing; lists, dicts and booleans as JSON; anything else as it prints."""
    if type(value) is str:
        return value
    if isinstance(value, list | tuple | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


class Template:
    """Raises `ValueError`, with a message for the user, when it is malformed or cannot be filled in.

    `variables` are the columns that it mentions. `required` leaves out those that it can do without,
    because it asks `is defined` or gives a `default`. Plain `{{ name }}` is filled in without loading Jinja.
    It `is_cell` when it is only `{{ name }}` or `{{ name.field }}`.
    """

    def __init__(self, source: str) -> None:
        self.source = source
        parts = PLACEHOLDER.split(source)
        self._texts, self._names = parts[::2], [column_key(name) for name in parts[1::2]]
        self._jinja = _JinjaTemplate(source) if any(map(MARKUP.search, self._texts)) else None
        self.variables = self._jinja.variables if self._jinja else frozenset(self._names)
        self.required = self._jinja.required if self._jinja else self.variables
        self.is_cell = bool(self.variables and ONE_CELL.fullmatch(source))

    def __reduce__(self) -> tuple[type["Template"], tuple[str]]:
        return Template, (self.source,)

    @property
    def is_constant(self) -> bool:
        """Whether it gives the same text for every case."""
        return not self.variables

    def render(self, columns: Mapping[str, Any], escape: Callable[[str], str] | None = None) -> str:
        """`escape` is applied to each cell that is written, unless it is marked `| safe`."""
        if self._jinja:
            return self._jinja.render(columns, escape)
        pieces = [self._texts[0]]
        for name, text in zip(self._names, self._texts[1:], strict=True):
            cell = as_text(_cell(name, columns))
            pieces += escape(cell) if escape else cell, text
        return "".join(pieces)

    def cells(self, columns: Mapping[str, Any]) -> dict[str, Any]:
        """The cells that it reads."""
        if self._jinja:
            return self._jinja.cells(columns)
        return {name: _cell(name, columns) for name in self._names}

    def value(self, columns: Mapping[str, Any]) -> Any:
        """The cell itself, such as a list, when the template `is_cell`; otherwise the text."""
        return self.data(columns) if self.is_cell else self.render(columns)

    def data(self, columns: Mapping[str, Any]) -> Any:
        """As `value`, but any one expression keeps its type: `{{ count | int }}` is a number."""
        if self._jinja:
            return self._jinja.data(columns)
        return _cell(self._names[0], columns) if self.is_cell else self.render(columns)


def templates_in(value: Any) -> Iterator[Template]:
    """Those at any depth of these lists and mappings."""
    if isinstance(value, Template):
        yield value
    elif isinstance(value, list | Mapping):
        for item in value if isinstance(value, list) else value.values():
            yield from templates_in(item)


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

        self._source = source
        sandbox = _sandbox()
        try:
            tree = sandbox.parse(source)
            _check_parts(tree)
            names = list(tree.find_all(nodes.Name))
            called = {id(call.node) for call in tree.find_all(nodes.Call)}
            # One of Jinja's functions, such as `range`, is a column wherever it is not called.
            shadowing = {name.name for name in names if id(name) not in called} & sandbox.globals.keys()
            self._undeclared = meta.find_undeclared_variables(tree) | shadowing
            self._template = _compiled(tree)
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
        columns = frozenset(map(column_key, self._undeclared))
        # A file may hold a nested field as a column of its own.
        fields = {field for field in FIELD.findall(source) if field.partition(".")[0] in self._undeclared}
        self.variables = columns.union(map(column_key, fields))
        self.required = columns - optional

    @cached_property
    def _escaping(self) -> "jinja2.Template":
        from jinja2 import nodes

        tree = _sandbox().parse(self._source)
        for output in list(tree.find_all(nodes.Output)):
            output.nodes = list(map(_escaped, output.nodes))
        return _compiled(tree)

    @cached_property
    def _expression(self) -> Callable[..., Any] | None:
        from jinja2 import TemplateSyntaxError

        if self._source.startswith("{{") and self._source.endswith("}}"):
            with suppress(TemplateSyntaxError):  # It holds several.
                return _sandbox().compile_expression(self._source[2:-2].strip("-"), undefined_to_none=False)
        return None

    def data(self, columns: Mapping[str, Any]) -> Any:
        text = self.render(columns)
        value = self._expression(self.cells(columns)) if self._expression else text
        return value if isinstance(value, str | int | float | list | dict | None) else text

    def cells(self, columns: Mapping[str, Any]) -> dict[str, Any]:
        cells = {}
        for name in self._names:
            if (key := column_key(name)) in columns or name in self._undeclared:
                with suppress(KeyError):
                    cells[name] = field_of(columns, key)
        return cells

    def render(self, columns: Mapping[str, Any], escape: Callable[[str], str] | None = None) -> str:
        cells = self.cells(columns)
        try:
            if escape:
                return self._escaping.render(cells | {ESCAPE: lambda value: escape(as_text(value))})
            return self._template.render(cells)
        except RecursionError:
            raise ValueError("The template cannot be filled in: it calls itself without end.") from None
        except Exception as error:  # A user's expression can raise anything.
            for name in self._undeclared - cells.keys():
                if str(error) == f"{name!r} is undefined":
                    raise _no_such_column(name, columns) from None
            cause = str(error).rstrip(".") or type(error).__name__
            raise ValueError(f"The template cannot be filled in: {cause}.") from None


def _compiled(tree: "nodes.Template") -> "jinja2.Template":
    from jinja2 import nodes

    for joined in list(tree.find_all(nodes.Concat)):  # `a ~ b` writes each part as `{{ a }}` does.
        joined.nodes = [nodes.Filter(part, "string", [], [], None, None) for part in joined.nodes]
    return _sandbox().from_string(tree.set_environment(_sandbox()).set_lineno(1))  # type: ignore[arg-type]


def _escaped(node: "nodes.Expr") -> "nodes.Expr":
    """The expression with its cells escaped. What the template spells out, as in `join("|")`, is not."""
    from jinja2 import nodes

    match node:
        case nodes.TemplateData() | nodes.Const() | nodes.Filter(name="safe"):
            pass
        case nodes.Concat():
            node.nodes = list(map(_escaped, node.nodes))
        case nodes.CondExpr():
            node.expr1, node.expr2 = _escaped(node.expr1), node.expr2 and _escaped(node.expr2)
        case nodes.Filter(name="join"):
            node.kwargs = [*node.kwargs, nodes.Keyword("write", nodes.Name(ESCAPE, "load"))]  # type: ignore[list-item]
        case _:
            return nodes.Call(nodes.Name(ESCAPE, "load"), [node], [], None, None)
    return node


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
            with suppress(KeyError):
                return field_of(obj, attribute)
            return super().getattr(obj, attribute)

    def join(
        items: Iterable[Any], d: str = "", attribute: str | None = None, write: Callable[[Any], str] = as_text
    ) -> str:
        return as_text(d).join(map(write, map(make_attrgetter(sandbox, attribute), items)))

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
