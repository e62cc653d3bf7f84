"""Which data files users' functions read, so that an edit to one is noticed as an edit to code is."""

import hashlib
import os
import site
import sys
import sysconfig
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

MAX_FILES = 1_000
# A larger file, such as a model's weights, is known by its size and its beginning.
MAX_BYTES_HASHED = 64 * 2**20
_CODE = (".py", ".pyc", ".so", ".pyd")
# Libraries open these without Python's `open`.
OPENED_NATIVELY = (".parquet", ".feather", ".arrow", ".faiss")
_OF_THE_SYSTEM = ("/dev", "/etc", "/proc", "/run", "/sys", "/usr/lib", "/usr/share", "/var/run")

# A file of code and a function in it, or "" while the file is being imported.
Reader = tuple[Path, str]


@dataclass
class Reads:
    """What the functions of one suite's folder opened. `digests` are from each file's first reading.

    `rewritten` files were taken for data until a function wrote to them.
    """

    digests: dict[str, str] = field(default_factory=dict)
    by_reader: dict[Reader, set[str]] = field(default_factory=lambda: defaultdict(set))
    code: set[Path] = field(default_factory=set)
    ignored: set[str] = field(default_factory=set)
    rewritten: set[str] = field(default_factory=set)
    lock: threading.Lock = field(default_factory=threading.Lock)


reads: dict[Path, Reads] = defaultdict(Reads)
_reading: ContextVar[tuple[Path, Reader] | None] = ContextVar("reading", default=None)
# A thread that a function starts has no context, and reads for one of these.
_at_work: dict[object, tuple[Path, Reader]] = {}
_digesting: ContextVar[bool] = ContextVar("digesting", default=False)


@contextmanager
def noting_reads(folder: Path, reader: Reader) -> Iterator[None]:
    """Also covers the tasks and threads that are started meanwhile."""
    _listen()
    token, call = _reading.set((folder, reader)), object()
    _at_work[call] = folder, reader
    try:
        yield
    finally:
        del _at_work[call]
        _reading.reset(token)


def digest_of(file: Path) -> str | None:
    """None if there is no such file to read."""
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                content = hashlib.blake2b(stream.read(MAX_BYTES_HASHED), digest_size=8)
            return f"{content.hexdigest()}-{file.stat().st_size}"
    return None


def edited(digests: Mapping[str, str], folder: Path) -> list[str]:
    """Those of these files that are no longer what they were. Relative names start from `folder`."""
    return [name for name, digest in digests.items() if digest_of(folder / name) != digest]


@cache
def _listen() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "os.rename", "os.remove") or _digesting.get():
        return
    if not (reading := _reading.get() or _reading_of_a_thread()):
        return
    name = arguments[1] if event == "os.rename" else arguments[0]
    if isinstance(name, int):
        return
    token = _digesting.set(True)  # Making a digest opens the file too.
    try:
        writes = event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR)
        _note(*reading, os.path.abspath(os.fsdecode(name)), writes=bool(writes))  # noqa: PTH100
    finally:
        _digesting.reset(token)


def _reading_of_a_thread() -> tuple[Path, Reader | None] | None:
    """With several functions at work the reader is unknown, and the file counts for those that name it."""
    readings = set(_at_work.copy().values())
    if not readings or threading.current_thread() is threading.main_thread():
        return None
    folder, reader = readings.pop()
    return folder, None if readings else reader


def _note(folder: Path, reader: Reader | None, file: str, *, writes: bool) -> None:
    """What a function writes is its own state, such as a log or a cache, and not data that it was given."""
    seen = reads[folder]
    with seen.lock:
        if writes:
            seen.ignored.add(file)
            if seen.digests.pop(file, None):
                seen.rewritten.add(file)
        if file in seen.ignored:
            return
        if file not in seen.digests and len(seen.digests) < MAX_FILES:
            if not _is_data(Path(file), folder):
                seen.ignored.add(file)
            elif digest := digest_of(Path(file)):
                seen.digests[file] = digest
        if reader and file in seen.digests:
            seen.by_reader[reader].add(file)


def _is_data(file: Path, folder: Path) -> bool:
    """Hidden files hold keys and caches, which may change under a run."""
    own_part = set(file.parts) - set(folder.parts)
    if file.suffix in _CODE or any(part.startswith(".") for part in own_part):
        return False
    if file.is_relative_to(Path(__file__).parents[1]) and not file.is_relative_to(folder):
        return False  # Checks read truemark's own data on threads, which are taken for a function's.
    return not any(file.is_relative_to(place) for place in _installed())


@cache
def _installed() -> list[str]:
    paths = sysconfig.get_paths()
    return [paths["stdlib"], *site.getsitepackages(), site.getusersitepackages(), *_OF_THE_SYSTEM]
