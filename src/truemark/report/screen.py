"""Writing to a terminal or a log. All text goes through here, so that none of it can drive the terminal."""

import os
import re
import sys
from collections.abc import Container, Iterable, Sequence
from typing import IO, TextIO

from truemark.errors import clip

# Text, or text with a style such as "bold red".
Part = str | tuple[str, str]

_ANSI_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "magenta": 35, "cyan": 36}
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Control characters are spelled out, as in `\\x1b`."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text.replace("\r\n", "\n"))


def clipped(text: str, length: int) -> str:
    """`clip`, with the full length noted if the text was cut."""
    line = clip(text, length)
    is_cut = line.endswith("…") and line != " ".join(text.split())
    return f"{line} [clipped from {len(text):,} characters]" if is_cut else line


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def discard_rest(stream: IO[str]) -> None:
    """Send further output to the null device, once a reader such as `head` has closed the pipe."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class Screen:
    """Lines are never wrapped or cut to fit, so that a log can be searched and a command copied."""

    def __init__(self, stream: TextIO | None = None) -> None:
        self._stream = stream or sys.stdout
        self._has_colour = _shows_colour(self._stream)

    def line(self, *parts: Part) -> None:
        self._write("".join(self._styled(*_cleaned(part)) for part in parts))

    def heading(self, title: str, style: str = "bold") -> None:
        self.line()
        self.line((title, style))

    def table(
        self, header: Sequence[str], rows: Iterable[Sequence[Part]], *, left: Container[int] = (0,)
    ) -> None:
        """Columns are aligned to the right, but for those numbered in `left`. Empty ones are left out."""
        columns = []
        for number, (title, *parts) in enumerate(zip(header, *rows, strict=True)):
            cells = [(_cleaned(title)[0], "dim"), *map(_cleaned, parts)]
            if any(text.strip() for text, _ in cells[1:]):
                columns.append(self._aligned(cells, to_left=number in left))
        for row in zip(*columns, strict=True):
            self._write(f"  {'  '.join(row)}".rstrip())

    def _aligned(self, cells: Sequence[tuple[str, str]], *, to_left: bool) -> list[str]:
        width = max(_width(text) for text, _ in cells)
        padded = ((self._styled(text, style), " " * (width - _width(text))) for text, style in cells)
        return [text + padding if to_left else padding + text for text, padding in padded]

    def _styled(self, text: str, style: str) -> str:
        if not (self._has_colour and text and style.strip()):
            return text
        return f"\x1b[{';'.join(str(_ANSI_CODES[word]) for word in style.split())}m{text}\x1b[0m"

    def _write(self, line: str) -> None:
        """A reader that has left must not change the exit code."""
        try:
            print(line, file=self._stream, flush=True)
        except BrokenPipeError:
            discard_rest(self._stream)


def _shows_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    # Windows' older console prints the codes as they are. Windows Terminal sets this variable.
    obeys_codes = sys.platform != "win32" or "WT_SESSION" in os.environ
    return bool(os.environ.get("FORCE_COLOR")) or (stream.isatty() and obeys_codes)


def _cleaned(part: Part) -> tuple[str, str]:
    text, style = (part, "") if isinstance(part, str) else part
    return printable(text), style


def _width(text: str) -> int:
    """In a terminal's cells, of which a Chinese character takes two and an accent none."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
