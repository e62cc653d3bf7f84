"""YAML files (suites, policies, boards), read as typed and validated with line numbers."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, NamedTuple, NoReturn, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ValidationError
from pydantic_core import ErrorDetails

from truemark.errors import InputError, Problem, clip, did_you_mean
from truemark.inputs.files import Numeral, read_text

NULLS = frozenset({"", "~", "null"})
BOOLEANS = {"true": True, "false": False}
# No leading zeros, since 007 is a code, and no more digits than JSON libraries hold.
INTEGER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,17})")
DECIMAL = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")


class Unquoted(Numeral):
    """Text that was typed without quotes and could be a number or a boolean."""

    __slots__ = ()


def unquoted(text: str) -> str | None:
    """The value of a scalar that was typed without quotes."""
    if text in NULLS:
        return None
    return Unquoted(text) if text.lower() in BOOLEANS or DECIMAL.fullmatch(text) else text


def typed(value: Any) -> Any:
    """The value with its unquoted numbers and booleans restored, at any depth."""
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if not isinstance(value, Unquoted):
        return value
    if value.lower() in BOOLEANS:
        return BOOLEANS[value.lower()]
    return int(value) if INTEGER.fullmatch(value) else float(value)


Data = Annotated[Any, BeforeValidator(typed)]
"""A free-form field, such as a JSON schema or extra request parameters."""


MAX_DEPTH = 64
MAX_ALIASED_SIZE = 50_000_000  # Characters that aliases may add to a document.
VALUE_SIZE = 50  # What any value counts as, besides its text.

COLON = re.compile(r"\s*:")
TOO_DEEP = f"Values are nested more than {MAX_DEPTH} deep, or an anchor holds itself. Flatten them."
QUOTE_IT = "Put the text in quotes."
QUOTE_TEMPLATE = 'A value that starts with {{ must be in quotes, as in "{{ expected }}".'
# What to do about a syntax error, by the look of the line that it is on.
FIXES = (
    (r"^ *\t", "Indent with spaces, not tabs."),
    (r"(?:^ *|[:-])\xa0", "Replace the no-break space with an ordinary one."),
    (r"^```", "Remove the Markdown fence."),
    (r"(?:^|[:,\[-])\s*\{[{%]", QUOTE_TEMPLATE),
    (r'".*\\[^"\\nt]', "A backslash is special inside double quotes: use single quotes."),
    (r"^[^'\"{\[]*: [^'\"{\[]*:(?: |$)", f"A colon inside text starts a new key. {QUOTE_IT}"),
    (r"[:-] +[@`%*&!]", QUOTE_IT),
)


class Node(NamedTuple):
    """A value, the line where it (or its key) stands, and the nodes of its keys or indexes."""

    value: Any
    line: int
    children: dict[str | int, "Node"] | None = None


def parse(text: str, path: Path) -> Node:
    """The document's root. Raises `InputError`."""
    import yaml

    with suppress(yaml.YAMLError):
        return _Reader(text, path, iter(yaml.cyaml.CParser(text).get_event, None)).root()
    # That parser is fast, but knows only YAML 1.1, which refuses JSON's spelling of an emoji.
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return _Reader(text, path, YAML(typ="safe", pure=True).parse(text)).root()
    except InputError:
        raise
    except YAMLError as error:
        raise InputError(_syntax_problem(error, text, path)) from None
    except (AssertionError, ValueError, OverflowError):  # What it raises for a bad %YAML line or \U escape.
        message = "This is not valid YAML. Check its directives and backslash escapes."
        raise InputError(Problem(message, path)) from None


def _syntax_problem(error: Any, text: str, path: Path) -> Problem:
    if not hasattr(error, "problem_mark"):
        line = text.count("\n", 0, error.position) + 1
        return Problem("A control character is not allowed in YAML. Remove it.", path, line)
    lines = text.split("\n")
    numbers = [min(mark.line, len(lines) - 1) for mark in (error.problem_mark, error.context_mark) if mark]
    # These are noticed far below the place where the fault is.
    if re.search("quoted scalar|flow (?:seq|map)|simple key", error.context or ""):
        numbers.reverse()
    cause = " ".join(filter(None, (error.problem, error.context)))
    # A fault is often noticed on the line after it.
    nearby = (lines[numbers[0]][:500], lines[max(numbers[0] - 1, 0)][:500])
    fixes = (fix for line in nearby for look, fix in FIXES if re.search(look, line))
    fix = next(fixes, "Check the indentation, quotes and brackets.")
    return Problem(f"This is not valid YAML ({cause}). {fix}", path, numbers[0] + 1)


def _collection(children: dict[str | int, Node], line: int, *, is_list: bool) -> Node:
    values = {key: child.value for key, child in children.items()}
    return Node(list(values.values()) if is_list else values, line, children)


class _Reader:
    """Makes nodes from a parser's events, several times faster than by way of ruamel's own nodes.

    An alias shares its anchor's node at first, and is copied only once the whole is known to be small enough.
    """

    def __init__(self, text: str, path: Path, events: Iterator[Any]) -> None:
        self.text = text
        self.path = path
        self.events = events
        self.problems: list[Problem] = []
        # Each one's node and size, or None while it is being read.
        self.anchors: dict[str, tuple[Node, int] | None] = {}
        self.size = self.aliased_size = 0

    def root(self) -> Node:
        starts = (event for event in self.events if type(event).__name__ == "DocumentStartEvent")
        roots = [node for _ in starts if (node := self.node(next(self.events), 0)).value is not None]
        if len(roots) > 1:
            self.note("The file holds a second document. Remove the '---' above this line.", roots[1].line)
        if self.problems:
            raise InputError(*self.problems)
        root = roots[0] if roots else Node(None, 1)
        return self.copied(root, 0) if self.aliased_size else root

    def node(self, event: Any, depth: int) -> Node:
        """The value that starts with this event."""
        kind, line, size_before = type(event).__name__, event.start_mark.line + 1, self.size
        if kind == "AliasEvent":
            return self.aliased(event.anchor, line)
        if (tag := event.tag) and not tag.startswith("tag:yaml.org,2002:"):
            self.note(f"'{tag}' is read as a YAML tag, which is not supported. {QUOTE_IT}", line)
        if event.anchor:
            self.anchors[event.anchor] = None
        self.size += VALUE_SIZE
        if kind == "ScalarEvent":
            text = event.value
            self.size += len(text)
            if event.style == '"':  # JSON escapes an emoji as two halves, which have to be joined.
                text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            node = Node(text if event.style or tag == "tag:yaml.org,2002:str" else unquoted(text), line)
        elif depth == MAX_DEPTH:
            self.refuse(TOO_DEEP, line)
        elif kind == "MappingStartEvent":
            node = _collection(self.entries(depth + 1), line, is_list=False)
        else:
            items = [self.node(item, depth + 1) for item in self.until("SequenceEndEvent")]
            node = _collection(dict(enumerate(items)), line, is_list=True)
        if event.anchor and self.anchors[event.anchor] is None:  # Unless a value inside it took the name.
            self.anchors[event.anchor] = node, self.size - size_before
        return node

    def until(self, end: str) -> Iterator[Any]:
        return takewhile(lambda event: type(event).__name__ != end, self.events)

    def aliased(self, name: str, line: int) -> Node:
        if name not in self.anchors:
            self.refuse(f"'*{name}' refers to no anchor above it. If it is text, put it in quotes.", line)
        node, size = self.anchors[name] or self.refuse(TOO_DEEP, line)
        self.size += size
        self.aliased_size += size
        if self.aliased_size > MAX_ALIASED_SIZE:
            self.refuse(f"Aliases add over {MAX_ALIASED_SIZE:,} characters to the file. Use fewer.", line)
        return node

    def copied(self, node: Node, depth: int) -> Node:
        if node.children is None:
            return node
        if depth == MAX_DEPTH:
            self.refuse(TOO_DEEP, node.line)
        children = {key: self.copied(child, depth + 1) for key, child in node.children.items()}
        return _collection(children, node.line, is_list=isinstance(node.value, list))

    def entries(self, depth: int) -> dict[str | int, Node]:
        entries: dict[str | int, Node] = {}
        merged: dict[str | int, Node] = {}
        for event in self.until("MappingEndEvent"):
            key, value = self.node(event, depth), self.node(next(self.events), depth)
            if key.children is not None:
                self.note(QUOTE_TEMPLATE if isinstance(key.value, dict) else "A key must be text.", key.line)
                continue
            name = str(getattr(event, "value", "null") if key.value is None else key.value)
            if entries and value.value is None and not COLON.match(self.text, event.end_mark.index):
                self.note(
                    f"'{name}' has no value: inside braces, a comma ends the text. {QUOTE_IT}", key.line
                )
            elif name == "<<":
                merged = self.merged(value, key.line) | merged
            elif name in entries:
                self.note(f"'{name}' is already set on line {entries[name].line}. Keep one.", key.line)
            else:
                entries[name] = Node(value.value, key.line, value.children)
        return merged | entries

    def merged(self, node: Node, line: int) -> dict[str | int, Node]:
        """The entries that `<<` brings in; of several sources, the first wins."""
        sources = list((node.children or {}).values()) if isinstance(node.value, list) else [node]
        if not all(isinstance(source.value, dict) for source in sources):
            self.note("'<<' merges settings from an anchor, as in '<<: *defaults'.", line)
            return {}
        return {
            name: entry for source in reversed(sources) for name, entry in (source.children or {}).items()
        }

    def note(self, message: str, line: int) -> None:
        self.problems.append(Problem(message, self.path, line))

    def refuse(self, message: str, line: int) -> NoReturn:
        raise InputError(*self.problems, Problem(message, self.path, line))


Model = TypeVar("Model", bound=BaseModel)
_AT_KEYS: Any = object()


class Document:
    """`data` is plain dicts and lists, in which every scalar is the text that was typed, or None."""

    def __init__(self, path: Path, root: Node) -> None:
        self.path = path
        self.data: Any = root.value
        self.root = root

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
        trail = [self.root]
        for key in keys:
            if (child := (trail[-1].children or {}).get(key)) is None:
                break
            trail.append(child)
        return trail


def load(path: Path | str) -> Document:
    """Read a YAML file. Raises `InputError`."""
    return Document(Path(path), parse(read_text(path), Path(path)))


Keys = tuple[str | int, ...]

# What was wanted, by the first word of the error's type or by all of it.
WANTED = {
    "string": "text",
    "path": "a path",
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "bool": "true or false",
    "list": "a list",
    "tuple": "a list",
    "set": "a list",
    "frozen_set_type": "a list",
    "dict": "keys with values",
    "mapping": "keys with values",
    "model": "keys with values",
    "dataclass": "keys with values",
    "greater_than": "more than {gt:g}",
    "greater_than_equal": "at least {ge:g}",
    "less_than": "less than {lt:g}",
    "less_than_equal": "at most {le:g}",
    "literal_error": "{expected}",
    "enum": "{expected}",
    "too_short": "a list of at least {min_length}",
    "too_long": "a list of at most {max_length}",
    "string_too_short": "text of length {min_length} or more",
    "string_too_long": "text of length {max_length} or less",
    "string_pattern_mismatch": "text that matches {pattern}",
}
WRONG_SHAPE = ("_type", "_parsing", "literal_error")


def explain(
    error: ValidationError, model: type[BaseModel], data: Any, at: Keys
) -> Iterator[tuple[Keys, str]]:
    """Each fault's keys in the document and its message. `at` is where `data` stands."""
    faults = [(_keys_in(data, fault), fault) for fault in error.errors(include_url=False)]
    # A union reports every form that it tried. The form that got furthest is the one that was meant.
    entered = {keys[:end] for keys, _ in faults for end in range(len(keys))}
    entered |= {keys for keys, fault in faults if not fault["type"].endswith(WRONG_SHAPE)}
    wanted: dict[Keys, tuple[Any, list[str]]] = {}
    for keys, fault in faults:
        if fault["type"].endswith(WRONG_SHAPE) and keys in entered:
            continue
        if want := _wanted(fault):
            wanted.setdefault(keys, (fault["input"], []))[1].append(want)
        else:
            yield at + keys, _message(fault, at + keys, _known_keys(model, keys[:-1]))
    for keys, (given, wants) in wanted.items():
        either = " or ".join(dict.fromkeys(wants))
        hint = did_you_mean(given, either.split("'")[1::2]) if isinstance(given, str) else ""
        yield at + keys, f"{_subject(at + keys)} should be {either}, but is {_shown(given)}.{hint}"


def _keys_in(data: Any, fault: ErrorDetails) -> Keys:
    """The fault's location without the labels that pydantic adds for unions and validators."""
    keys: list[str | int] = []
    for position, part in enumerate(fault["loc"], 1):
        in_list = isinstance(data, list) and isinstance(part, int) and part < len(data)
        if in_list or (isinstance(data, dict) and part in data):
            keys.append(part)
            data = data[part]
        elif fault["type"] == "missing" and position == len(fault["loc"]):
            keys.append(part)
    return tuple(keys)


def _wanted(fault: ErrorDetails) -> str | None:
    want = WANTED.get(fault["type"]) or WANTED.get(fault["type"].split("_")[0])
    return want and want.format_map(fault.get("ctx", {}))


def _message(fault: ErrorDetails, keys: Keys, known: Sequence[str]) -> str:
    if fault["type"] == "missing":
        return f"{_subject(keys)} is missing. Add it."
    if fault["type"] == "extra_forbidden":
        name = str(fault["loc"][-1])
        listed = f" The keys here are: {', '.join(known)}." if known else " Remove it."
        return f"Unknown key '{name}'.{did_you_mean(name, known) or listed}"
    message = str(fault.get("ctx", {}).get("error", fault["msg"]))
    return f"{_subject(keys)}: {message}" if keys and isinstance(keys[-1], str) else message


def _subject(keys: Keys) -> str:
    if not keys:
        return "The file"
    if isinstance(keys[-1], str):
        return f"'{keys[-1]}'"
    return f"Item {keys[-1] + 1} of {_subject(keys[:-1]).lower()}"


def _shown(value: Any) -> str:
    if value in (None, "", [], {}):
        return "empty"
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "keys with values"
    return repr(clip(value, 60) if isinstance(value, str) else value)


def _known_keys(model: type[BaseModel], keys: Keys) -> list[str]:
    """The keys allowed at this place, found by following the fields' annotations."""
    models = [model]
    for key in keys:
        fields = [f for m in models for name, f in m.model_fields.items() if key in (name, f.alias)]
        if fields:  # Otherwise it is an index, or a key of a free mapping.
            models = [inner for field in fields for inner in _models_in(field.annotation)]
    return list(dict.fromkeys(f.alias or name for m in models for name, f in m.model_fields.items()))


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _models_in(argument)]
