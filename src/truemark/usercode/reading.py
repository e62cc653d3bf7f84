"""Which code stands behind a user's function, so that an edit to it is noticed and no other edit is."""

import ast
import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path


@dataclass(frozen=True)
class Code:
    """`digest` changes when the code does. `strings` are those written in it, such as a column's name."""

    digest: str
    strings: frozenset[str]


@dataclass(frozen=True, eq=False)
class _Statement:
    """A top-level statement. `defines` is empty if it may do more than give a value to names."""

    text: str
    defines: frozenset[str]
    words: frozenset[str]
    strings: frozenset[str]
    imports: tuple[str, ...]


def locate(reference: str, folder: Path) -> tuple[Path, str]:
    """The file and the function's name that `file.py:function` stands for."""
    file, _, name = (part.strip() for part in reference.rpartition(":"))
    if not file.endswith(".py") or not name.isidentifier():
        raise ValueError(f"'{reference}' does not name a function. Write it as file.py:function.")
    path = (folder / file).resolve()
    if not path.is_file():
        raise ValueError(f"There is no file {file}. Its path starts from the suite's folder.")
    return path, name


def code_of(reference: str, folder: Path) -> Code:
    """The parts of its file that the function can reach, and the whole of each neighbour that they import."""
    path, name = locate(reference, folder)
    statements = _reached(name, _statements(path.read_bytes()))
    for neighbour in _imported_by(statements, path):
        statements += _statements(neighbour.read_bytes())
    digest = hashlib.sha256("\n".join(statement.text for statement in statements).encode()).hexdigest()
    return Code(digest, frozenset().union(*(statement.strings for statement in statements)))


def neighbours_of(path: Path) -> list[Path]:
    """The files in this one's folder, or in packages there, that it imports at any remove."""
    return _imported_by(_statements(path.read_bytes()), path)


def _reached(name: str, statements: tuple[_Statement, ...]) -> list[_Statement]:
    """A target and a check may share a file, and an edit to one is not an edit to the other."""
    imports = [s for s in statements if s.text.startswith(("import ", "from "))]
    used = {word for s in statements if s not in imports for word in s.words}
    reached = {s for s in statements if not s.defines or name in s.defines}
    reached |= {s for s in imports if not s.defines & used}  # These are there for their effects.
    while True:
        words = {word for statement in reached for word in statement.words}
        more = {s for s in statements if s.defines & words or "globals" in words} - reached
        if not more:
            return [statement for statement in statements if statement in reached]
        reached |= more


def _imported_by(statements: Iterable[_Statement], path: Path) -> list[Path]:
    found = {path}
    waiting = [(path, statements)]
    while waiting:
        importer, statements = waiting.pop()
        names = (name for statement in statements for name in statement.imports)
        files = {file for name in names for file in _files_of(name, importer, path.parent)} - found
        found |= files
        waiting += [(file, _statements(file.read_bytes())) for file in files]
    return sorted(found - {path})


def _files_of(name: str, importer: Path, folder: Path) -> Iterator[Path]:
    """The files that importing a dotted name runs, as far as they are in this folder."""
    place = importer if name.startswith(".") else folder
    for _ in range(len(name) - len(name.lstrip("."))):
        place = place.parent
    for part in name.lstrip(".").split("."):
        yield from filter(Path.is_file, (place / f"{part}.py", place / part / "__init__.py"))
        place /= part


@lru_cache(maxsize=256)
def _statements(source: bytes) -> tuple[_Statement, ...]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # Loading it says what is wrong.
        return ()
    lines = source.removeprefix(b"\xef\xbb\xbf").splitlines()
    return tuple(_statement(node, lines) for node in tree.body)


def _statement(node: ast.stmt, lines: list[bytes]) -> _Statement:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    text = b"\n".join(lines[first - 1 : node.end_lineno]).decode(errors="backslashreplace")
    strings, imports = set(), []
    for part in ast.walk(node):
        match part:
            case ast.Constant(value=str(string)):
                strings.add(string)
            case ast.Import():
                imports += [alias.name for alias in part.names]
            case ast.ImportFrom():
                module = "." * part.level + (f"{part.module}." if part.module else "")
                imports += [module + alias.name for alias in part.names]
    words = frozenset(re.findall(r"\w+", text))
    return _Statement(text, frozenset(_defined_by(node)), words, frozenset(strings), tuple(imports))


def _defined_by(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef(decorator_list=[]) | ast.AsyncFunctionDef(decorator_list=[]):
            return [node.name]
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Import() | ast.ImportFrom() if node.names[0].name != "*":
            return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
    return []
