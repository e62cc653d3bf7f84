"""YAML events to plain data, with the line of every key and item."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from truemark.documents.scalars import unquoted
from truemark.errors import InputError, Problem

MAX_DEPTH = 64
MAX_ALIASED_SIZE = 50_000_000  # Characters that aliases may add to a document.
VALUE_SIZE = 50  # What any value counts as, besides its text.

COLON = re.compile(r"\s*:")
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
    size: int = VALUE_SIZE
    height: int = 0


def parse(text: str, path: Path) -> Node:
    """The document's root. Raises `InputError`."""
    from ruamel.yaml import YAML
    from ruamel.yaml.cyaml import CParser  # type: ignore[attr-defined]
    from ruamel.yaml.error import YAMLError

    # The C parser is ten times as fast, but knows only YAML 1.1, which refuses `{input: Why?}`.
    with suppress(YAMLError):
        return _Builder(CParser(text).get_event, text, path).document()
    builder = _Builder(YAML(typ="safe", pure=True).parse(text).__next__, text, path)
    try:
        return builder.document()
    except InputError:
        raise
    except YAMLError as error:
        problem = _syntax_problem(error, text, path)
    except (AssertionError, ValueError, OverflowError):  # What it raises for a bad %YAML line or \U escape.
        problem = Problem("This is not valid YAML. Check its directives and backslash escapes.", path)
    already_noted = problem.line in {known.line for known in builder.problems}
    raise InputError(*builder.problems, *([] if already_noted else [problem]))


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


class _Builder:
    def __init__(self, next_event: Any, text: str, path: Path) -> None:
        self.next_event = next_event
        self.text = text
        self.path = path
        self.problems: list[Problem] = []
        self.anchors: dict[str, Node] = {}
        self.aliased_size = 0

    def document(self) -> Node:
        self.next_event()
        root = Node(None, 1)
        while type(self.next_event()).__name__ == "DocumentStartEvent":
            node = self.node(self.next_event(), 0)
            if root.value is None:
                root = node
            elif node.value is not None:
                self.refuse("The file holds a second document. Remove the '---' above this line.", node.line)
            self.next_event()
        if self.problems:
            raise InputError(*self.problems)
        return root

    def node(self, event: Any, depth: int) -> Node:
        kind, line = type(event).__name__, event.start_mark.line + 1
        if kind == "AliasEvent":
            return self.alias(event.anchor, line, depth)
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            self.note(f"'{event.tag}' is read as a YAML tag, which is not supported. {QUOTE_IT}", line)
        if kind == "ScalarEvent":
            text = _scalar_text(event)
            quoted = event.style or (event.tag or "").endswith(":str")
            node = Node(text if quoted else unquoted(text), line, None, VALUE_SIZE + len(text))
        else:
            self.check_depth(depth + 1, line)
            node = (
                self.mapping(line, depth + 1)
                if kind == "MappingStartEvent"
                else self.sequence(line, depth + 1)
            )
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def alias(self, name: str, line: int, depth: int) -> Node:
        if name not in self.anchors:
            self.refuse(f"'*{name}' refers to no anchor above it. If it is text, put it in quotes.", line)
        node = self.anchors[name]
        self.check_depth(depth + node.height, line)
        self.aliased_size += node.size
        if self.aliased_size > MAX_ALIASED_SIZE:
            self.refuse(f"Aliases add over {MAX_ALIASED_SIZE:,} characters to the file. Use fewer.", line)
        return node._replace(value=_copy(node.value), line=line)

    def sequence(self, line: int, depth: int) -> Node:
        items: dict[str | int, Node] = {}
        while type(event := self.next_event()).__name__ != "SequenceEndEvent":
            items[len(items)] = self.node(event, depth)
        return _parent([item.value for item in items.values()], line, items)

    def mapping(self, line: int, depth: int) -> Node:
        entries: dict[str | int, Node] = {}
        merged: dict[str | int, Node] = {}
        while type(event := self.next_event()).__name__ != "MappingEndEvent":
            key, value = self.node(event, depth), self.node(self.next_event(), depth)
            name = str(getattr(event, "value", "") if key.value is None else key.value)
            if key.children is not None:
                self.note(QUOTE_TEMPLATE if isinstance(key.value, dict) else "A key must be text.", key.line)
            elif entries and value.value is None and not COLON.match(self.text, event.end_mark.index):
                self.note(
                    f"'{name}' has no value: inside braces, a comma ends the text. {QUOTE_IT}", key.line
                )
            elif name == "<<":
                merged = self.merged(value) | merged
            elif name in entries:
                self.note(
                    f"'{name}' is already set on line {entries[name].line}. Keep one of them.", key.line
                )
            else:
                entries[name] = value if value.line == key.line else value._replace(line=key.line)
        entries = merged | entries
        return _parent({name: entry.value for name, entry in entries.items()}, line, entries)

    def merged(self, node: Node) -> dict[str | int, Node]:
        """The entries that `<<` brings in; of several sources, the first wins."""
        sources = list((node.children or {}).values()) if isinstance(node.value, list) else [node]
        if not all(isinstance(source.value, dict) for source in sources):
            self.note("'<<' merges settings from an anchor, as in '<<: *defaults'.", node.line)
            return {}
        return {
            name: entry._replace(value=source.value[name])
            for source in reversed(sources)
            for name, entry in (source.children or {}).items()
        }

    def check_depth(self, depth: int, line: int) -> None:
        if depth > MAX_DEPTH:
            self.refuse(f"Values are nested more than {MAX_DEPTH} deep. Flatten them.", line)

    def note(self, message: str, line: int) -> None:
        self.problems.append(Problem(message, self.path, line))

    def refuse(self, message: str, line: int) -> NoReturn:
        self.note(message, line)
        raise InputError(*self.problems)


def _scalar_text(event: Any) -> str:
    """JSON escapes an emoji as two halves, which have to be joined."""
    text: str = event.value
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") if event.style == '"' else text


def _parent(value: Any, line: int, children: dict[str | int, Node]) -> Node:
    size, height = VALUE_SIZE, 0
    for child in children.values():
        size += child.size
        height = max(height, child.height)
    return Node(value, line, children, size, height + 1)


def _copy(value: Any) -> Any:
    """Each use of an anchor gets its own lists and dicts, so that changing one changes no other."""
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value
