"""Jinja with nothing that reaches outside the columns, and with every step charged to a budget."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import wraps
from typing import Any

import jinja2
from jinja2 import meta, nodes
from jinja2.filters import make_attrgetter
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from truemark.errors import did_you_mean
from truemark.records import column_key
from truemark.templates.limits import BUDGET, Budget, cost_of
from truemark.templates.values import as_text, no_such_column

# Only what takes time in step with its input, or has its cost worked out in `limits`.
FILTERS = """abs batch capitalize center count d default dictsort e escape first float format groupby indent
int items join last length list lower map max min reject rejectattr replace reverse round safe select
selectattr sort string sum title tojson trim truncate unique upper urlencode wordcount"""
# These would otherwise read None as "None", and a list as Python prints it.
TEXT_FILTERS = (
    "capitalize center e escape indent lower replace safe string title trim truncate upper wordcount"
)
METHODS = """capitalize casefold count endswith find get index isdigit items join keys lower lstrip partition
removeprefix removesuffix replace rsplit rstrip split splitlines startswith strip title upper values"""
GROWING = (nodes.BinExpr, nodes.Concat, nodes.Call, nodes.Getitem, nodes.List, nodes.Tuple, nodes.Dict)
SPACES_HINT = "If a column's name has spaces, write it as {{ expected_answer }}."
LITERAL_HINT = "To keep braces as text, put them between {% raw %} and {% endraw %}."


class Program:
    """A compiled template."""

    def __init__(self, source: str) -> None:
        try:
            tree = _SANDBOX.parse(source)
            _check_parts(tree)
            self._names = {node.name for node in tree.find_all(nodes.Name)}
            tree = _Meter().visit(tree).set_environment(_SANDBOX)
            self._undeclared = meta.find_undeclared_variables(tree) | _columns_named_as_functions(tree)
            self._template = _SANDBOX.from_string(tree)
        except jinja2.TemplateSyntaxError as error:
            cause = (error.message or "").rstrip(".")
            hint = SPACES_HINT if "end of print statement', got" in cause else LITERAL_HINT
            raise ValueError(
                f"The template is malformed on its line {error.lineno}: {cause}. {hint}"
            ) from None
        except (RecursionError, SyntaxError, MemoryError):
            raise ValueError("The template is nested too deeply. Simplify it.") from None
        self.variables = frozenset(map(column_key, self._undeclared))
        self.required = self.variables - _optional_names(tree)

    def render(self, columns: Mapping[str, Any]) -> str:
        cells = {name: columns[key] for name in self._names if (key := column_key(name)) in columns}
        token = BUDGET.set(Budget())
        try:
            return self._template.render(cells)
        except RecursionError:
            raise ValueError("The template cannot be filled in: it calls itself without end.") from None
        except Exception as error:  # A user's expression can raise anything.
            for name in self._undeclared - cells.keys():
                if str(error) == f"{name!r} is undefined":
                    raise ValueError(no_such_column(name, columns)) from None
            raise ValueError(f"The template cannot be filled in: {str(error).rstrip('.')}.") from None
        finally:
            BUDGET.reset(token)


def _check_parts(tree: nodes.Template) -> None:
    for node in tree.find_all((nodes.Include, nodes.Extends, nodes.Import, nodes.FromImport, nodes.Block)):
        raise jinja2.TemplateSyntaxError("it cannot include or extend other templates", node.lineno)
    for used in tree.find_all(nodes.Filter):
        if used.name not in _SANDBOX.filters:
            hint = did_you_mean(used.name, FILTERS.split())
            raise ValueError(f"The template uses the filter '{used.name}', which is not available.{hint}")


def _columns_named_as_functions(tree: nodes.Template) -> set[str]:
    """`range` is a column wherever it is not called."""
    called = {id(call.node) for call in tree.find_all(nodes.Call)}
    return {
        name.name for name in tree.find_all(nodes.Name) if id(name) not in called
    } & _SANDBOX.globals.keys()


def _optional_names(tree: nodes.Template) -> set[str]:
    return {
        column_key(use.node.name)
        for use in (*tree.find_all(nodes.Filter), *tree.find_all(nodes.Test))
        if use.name in {"default", "d", "defined", "undefined"} and isinstance(use.node, nodes.Name)
    }


class _Meter(NodeTransformer):
    """Rewrites a template so that each turn of a loop, and each value that it makes, is charged."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        node = super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = nodes.Filter(node.iter, "_each", [], [], None, None, lineno=node.lineno)
        if isinstance(node, nodes.Concat):
            node.nodes = [
                nodes.Filter(part, "string", [], [], None, None, lineno=node.lineno) for part in node.nodes
            ]
        if isinstance(node, GROWING) and getattr(node, "ctx", "load") == "load":
            return nodes.Filter(node, "_charged", [], [], None, None, lineno=node.lineno)
        return node

    def visit_CallBlock(self, node: nodes.CallBlock) -> nodes.Node:
        call = node.call  # Jinja needs this one to stay a bare call.
        super().generic_visit(node)
        node.call = call
        return node


def _each(items: Iterable[Any]) -> Iterator[Any]:
    budget = BUDGET.get()
    for item in items:
        budget.spend(None)
        yield item


def _charged(value: Any) -> Any:
    BUDGET.get().spend(value)
    return value


def _metered(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    first = int(hasattr(function, "jinja_pass_arg"))  # Jinja hands some filters its own context first.
    takes_text = name in TEXT_FILTERS.split()

    @wraps(function)
    def metered(*arguments: Any, **named: Any) -> Any:
        if takes_text:
            arguments = (*arguments[:first], as_text(arguments[first]), *arguments[first + 1 :])
        BUDGET.get().afford(cost_of(name, arguments[first:], named))
        result = function(*arguments, **named)
        return _charged(list(_each(result)) if isinstance(result, Iterator) else result)

    return metered


def _to_json(value: Any, indent: int | None = None) -> str:
    """Unlike Jinja's own, it leaves Cyrillic and `<` readable: the text goes to a model, not a page."""
    return json.dumps(value, ensure_ascii=False, indent=indent, default=str)


def _join(items: Iterable[Any], d: str = "", attribute: str | None = None) -> str:
    """Unlike Jinja's own, it writes each item as `{{ item }}` would."""
    return as_text(d).join(map(as_text, _picked(items, attribute)))


def _sum(items: Iterable[Any], attribute: str | None = None) -> Any:
    """Unlike Jinja's own, it cannot add up lists, which takes quadratic time."""
    return sum(_picked(items, attribute))


def _picked(items: Iterable[Any], attribute: str | None) -> Iterable[Any]:
    return items if attribute is None else map(make_attrgetter(_SANDBOX, attribute), items)


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "%"})

    def __init__(self) -> None:
        super().__init__(
            undefined=jinja2.StrictUndefined,
            keep_trailing_newline=True,
            optimized=False,
            finalize=lambda value: _charged(as_text(value)),
        )
        filters: dict[str, Any] = self.filters | {"tojson": _to_json, "join": _join, "sum": _sum}
        self.filters = {name: _metered(name, filters[name]) for name in FILTERS.split()}
        self.filters |= {"_each": _each, "_charged": _charged}
        self.globals = {name: self.globals[name] for name in ("range", "dict", "namespace")}

    def concat(self, pieces: Iterable[str]) -> str:
        pieces = list(pieces)
        BUDGET.get().afford(sum(map(len, pieces)))
        return "".join(pieces)

    def getattr(self, obj: Any, attribute: str) -> Any:
        """In `order.items`, the data's own key wins over the method of that name."""
        return (
            obj[attribute] if isinstance(obj, dict) and attribute in obj else super().getattr(obj, attribute)
        )

    def wrap_str_format(self, value: Any) -> None:
        """Leave `str.format` to `is_safe_attribute`, which refuses it."""

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        is_data_method = callable(value) and isinstance(obj, str | int | float | list | tuple | dict)
        return super().is_safe_attribute(obj, attr, value) and (not is_data_method or attr in METHODS.split())

    def call(self, context: Context, function: Any, /, *arguments: Any, **named: Any) -> Any:
        subject = getattr(function, "__self__", None)
        BUDGET.get().afford(
            cost_of(function.__name__, (subject, *arguments), {}) if isinstance(subject, str) else 0
        )
        return super().call(context, function, *arguments, **named)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        BUDGET.get().afford(cost_of(operator, (left, right), {}))
        return super().call_binop(context, operator, left, right)


_SANDBOX = _Sandbox()
