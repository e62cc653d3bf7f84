"""Loading a user's `file.py:function` as it is on disk now."""

import hashlib
import inspect
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from truemark.errors import did_you_mean
from truemark.usercode.reading import locate, neighbours_of

Function = Callable[..., Any]

_loading = threading.RLock()
_folders: set[Path] = set()
_neighbour_sources: dict[Path, bytes] = {}


def load(reference: str, folder: Path, *parameters: str) -> Function:
    """The function, which must accept these parameters by position. Raises `ValueError` with the cause."""
    path, name = locate(reference, folder)
    module = _module(path)
    function: Function | None = getattr(module, name, None)
    if not callable(function):
        known = [key for key, value in vars(module).items() if callable(value)]
        raise ValueError(f"{path.name} has no function '{name}'.{did_you_mean(name, known)}")
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError:
        raise ValueError(f"{reference} must be callable as {name}({', '.join(parameters)}).") from None
    return function


def _module(path: Path) -> ModuleType:
    try:
        source = path.read_bytes()
        neighbours = {neighbour: neighbour.read_bytes() for neighbour in neighbours_of(path)}
    except OSError as error:
        raise ValueError(f"{path.name} cannot be read: {error.strerror}.") from None
    digest = hashlib.sha256(b"".join([bytes(path), source, *neighbours.values()]))
    name = f"{path.stem}_{digest.hexdigest()[:12]}"
    with _loading:
        if name in sys.modules:
            return sys.modules[name]
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        _forget_if_edited(neighbours)
        _admit_neighbours(path.parent)
        sys.path.insert(0, str(path.parent))
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[name]
            raise ValueError(f"{path.name} failed to load: {describe(error)}") from None
        finally:
            sys.path.remove(str(path.parent))
        return module


def _forget_if_edited(neighbours: dict[Path, bytes]) -> None:
    """In a notebook, the next run must use an edited helper, also by way of the helpers that import it."""
    if any(_neighbour_sources.get(file, source) != source for file, source in neighbours.items()):
        files = set(map(str, neighbours))
        for name, module in list(sys.modules.items()):
            if getattr(module, "__file__", None) in files:
                del sys.modules[name]
    _neighbour_sources.update(neighbours)


def _admit_neighbours(folder: Path) -> None:
    """Let files import their neighbours, even if another suite's folder had neighbours of the same name."""
    others = _folders - {folder}
    neighbours = {entry.stem for entry in folder.iterdir()} if others else set()
    for name, module in list(sys.modules.items()):
        top = name.partition(".")[0]
        if top in neighbours and (file := getattr(module, "__file__", None)):
            homes = {other / entry for other in others for entry in (top, f"{top}.py")}
            if homes & {Path(file), *Path(file).parents}:
                del sys.modules[name]
    if folder not in _folders:
        _folders.add(folder)
        # Last, for imports made inside functions: a user's email.py must not hide the standard library's.
        sys.path.append(str(folder))


def describe(error: BaseException) -> str:
    """The exception, and the last line of the user's code that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent in _folders]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}".removesuffix(": ") + place
