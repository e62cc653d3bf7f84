"""Opening a user's file: a path, a gzip of one, or `-` for standard input."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from truemark.errors import InputError, Problem, did_you_mean
from truemark.records import Columns

STDIN = "-"
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1258", "cp932", "cp949", "gb18030"),
)
# Cut short in the sample: these say nothing of the encoding, and would drown the few letters that do.
ASCII_STRETCH = re.compile(rb"\A[\t-~]*+\Z|(?<![\t-~])([\t-~]{12})[\t-~]+([\t-~]{12})")
NOT_TEXT = "The file is not text, or mixes encodings. Save it as UTF-8."
SAMPLE_BYTES = 1 << 20
MAX_TEXT_CHARS = 256 << 20


def name_of(path: Path | str) -> Path | str:
    """What to call the file in a message."""
    return "standard input" if str(path) == STDIN else path


@contextmanager
def open_text(path: Path | str, newline: str | None = None) -> Iterator[TextIO]:
    """The file as text. A fault met while reading it is raised as an `InputError`."""
    import chardet

    with reading(path), ExitStack() as stack:
        source: Any = sys.stdin.buffer
        if str(path) != STDIN:
            opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
            source = stack.enter_context(opener(path, "rb"))
        buffered = io.BufferedReader(source, SAMPLE_BYTES)
        stack.callback(buffered.detach)  # Standard input is not ours to close.
        sample = ASCII_STRETCH.sub(rb"\1\2", buffered.peek())
        found = chardet.detect(sample, max_bytes=SAMPLE_BYTES, include_encodings=ENCODINGS)
        # Only the start was seen, and what starts as ASCII may go on as UTF-8.
        encoding = "utf-8" if found["encoding"] in (None, "ascii") else found["encoding"]
        text = io.TextIOWrapper(buffered, encoding, newline=newline)
        stack.callback(text.detach)
        yield text


def read_text(path: Path | str) -> str:
    """A whole file, such as a prompt, with its line endings as `\\n`."""
    with open_text(path) as stream:
        text = stream.read(MAX_TEXT_CHARS + 1)
    if len(text) > MAX_TEXT_CHARS:
        raise InputError(Problem(f"The file is over {MAX_TEXT_CHARS:,} characters. Split it.", name_of(path)))
    return text


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    """Say in the user's terms why a file cannot be read."""
    try:
        yield
    except FileNotFoundError:
        beside = (other.name for other in Path(path).parent.glob("*"))
        raise InputError(
            Problem(f"There is no such file.{did_you_mean(Path(path).name, beside)}", path)
        ) from None
    except UnicodeError:
        raise InputError(Problem(NOT_TEXT, name_of(path))) from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(Problem(f"The file cannot be read: {cause}.", name_of(path))) from None


Parse = Callable[[Any], Columns | None]
"""Gives a raw row's cells, or None if it is empty, or raises `ValueError`. It can be pickled."""


class RawRows(NamedTuple):
    """Each raw row comes with its line. A row that could not even be split off is a `ValueError`.

    `decimal` is the decimal mark that is usual in this kind of file, if one is.
    """

    parse: Parse
    raw_rows: Iterable[tuple[int, Any]]
    decimal: str | None = "."


class Numeral(str):
    """A cell whose decimal mark is known to be a point."""

    __slots__ = ()
    decimal = "."


class CommaNumeral(Numeral):
    """A cell whose decimal mark is known to be a comma: `18.999` is 18999."""

    __slots__ = ()
    decimal = ","


class ErrorCell(str):
    """What a spreadsheet shows in place of a formula's value, such as `#DIV/0!`."""

    __slots__ = ()
