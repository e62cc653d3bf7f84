"""Noticing an edit: the code that a function can reach, and the data files that it has read."""

import ast
import dis
import hashlib
import inspect
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from truemark.inputs.data_files import reads
from truemark.inputs.usercode.references import GIVEN, given_function, locate


class Code(NamedTuple):
    """`digest` changes when the code does. `strings` are those written in it, such as a column's name."""

    digest: str
    strings: frozenset[str]


class _TopLevel(NamedTuple):
    """A top-level statement. `defines` is empty if it may do more than give a value to names."""

    text: str
    defines: frozenset[str]
    words: frozenset[str]
    strings: frozenset[str]
    imports: tuple[str, ...]


def code_of(reference: str, folder: Path) -> Code:
    """The parts of its file that the function can reach, and the whole of each neighbour that they import."""
    if function := given_function(reference):
        parts = list(_parts_of(function))
        digest = hashlib.sha256(repr(parts).encode()).hexdigest()
        strings = frozenset(part for part in parts if isinstance(part, str))
        return Code(digest, strings)
    path, name = locate(reference, folder)
    statements = _reached(name, _statements(path.read_bytes()))
    for neighbour in _imported_by(statements, path):
        statements += _statements(neighbour.read_bytes())
    digest = hashlib.sha256("\n".join(statement.text for statement in statements).encode()).hexdigest()
    strings = frozenset().union(*(statement.strings for statement in statements))
    return Code(digest, strings)


def data_of(reference: str, folder: Path) -> dict[str, str]:
    """The digests of the data files that the function has read so far, by their names from `folder`.

    A file that was read on import, or cached by another function, counts for those whose code names it.
    One that was written to since has the digest "".
    """
    path, name = locate(reference, folder)
    folder = folder.resolve()
    seen = reads[folder]
    with seen.lock:
        digests = dict(seen.digests) | dict.fromkeys(seen.rewritten, "")
        own, on_import = (set(seen.by_reader[path, reader]) for reader in (name, ""))
    if not digests:
        return {}
    named, in_file = set(), set()
    if path.name != GIVEN:
        named = {Path(string).name for string in code_of(reference, folder).strings}
        in_file = {Path(string).name for each in _statements(path.read_bytes()) for string in each.strings}
    own |= {file for file in on_import if Path(file).name not in in_file}
    return {
        file.removeprefix(f"{folder}{os.sep}"): digest
        for file, digest in digests.items()
        if (file in own or Path(file).name in named) and (not digest or Path(file).is_file())
    }


def imported_files(path: Path) -> list[Path]:
    """The files in this one's folder, or in packages there, that it imports at any remove."""
    return _imported_by(_statements(path.read_bytes()), path)


def _reached(name: str, statements: tuple[_TopLevel, ...]) -> list[_TopLevel]:
    """A target and a check may share a file, and an edit to one is not an edit to the other."""
    imports = {s for s in statements if s.text.startswith(("import ", "from "))}
    used = {word for s in statements if s not in imports for word in s.words}
    reached = {s for s in statements if not s.defines or name in s.defines}
    reached |= {s for s in imports if not s.defines & used}  # These are there for their effects.
    while True:
        words = {word for statement in reached for word in statement.words}
        more = {s for s in statements if s.defines & words or "globals" in words} - reached
        if not more:
            return [statement for statement in statements if statement in reached]
        reached |= more


def _imported_by(statements: Iterable[_TopLevel], path: Path) -> list[Path]:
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
def _statements(source: bytes) -> tuple[_TopLevel, ...]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # Loading it says what is wrong.
        return ()
    lines = source.removeprefix(b"\xef\xbb\xbf").splitlines()
    return tuple(_statement(node, lines) for node in tree.body)


def _statement(node: ast.stmt, lines: list[bytes]) -> _TopLevel:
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
    return _TopLevel(text, frozenset(_defined_by(node)), words, frozenset(strings), tuple(imports))


def _defined_by(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef(decorator_list=[]) | ast.AsyncFunctionDef(decorator_list=[]):
            return [node.name]
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Import() | ast.ImportFrom() if node.names[0].name != "*":
            return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
    return []


def _parts_of(value: Any, seen: set[int] | None = None) -> Iterator[object]:
    """A given function's code and constants, and its helpers'. Lists and objects are state, and left out."""
    seen = set() if seen is None else seen
    inner: list[Any] = []
    if isinstance(value, str | bytes | int | float | None):
        yield value
    elif isinstance(value, tuple | frozenset):
        inner = list(value) if isinstance(value, tuple) else sorted(value, key=repr)
    elif isinstance(value, CodeType):
        inner = [value.co_code, value.co_names, value.co_consts]
    elif id(value) in seen:
        return
    elif isinstance(value, partial):
        inner = [value.func, value.args, tuple(value.keywords.items())]
    elif isinstance(value, FunctionType):
        seen.add(id(value))
        inner = [value.__code__, value.__defaults__, tuple((value.__kwdefaults__ or {}).items())]
        inner += _used_by(value)
    elif inspect.ismethod(value):
        inner = [value.__func__]
    elif not seen and callable(value):
        inner = [getattr(value, "__wrapped__", type(value).__call__)] if not inspect.isbuiltin(value) else []
        seen.add(id(value))
    for part in inner:
        yield from _parts_of(part, seen)


def _used_by(function: FunctionType) -> Iterator[Any]:
    """A library's functions are left out, as they are for a file, and so is a name that it assigns to."""
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    steps = (step for code in codes for step in dis.get_instructions(code))
    state = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It is not set yet.
            yield None if name in state else cell.cell_contents
    for name in (name for code in codes for name in code.co_names if name not in state):
        value = function.__globals__.get(name)
        if not callable(value) or getattr(value, "__globals__", None) is function.__globals__:
            yield value
