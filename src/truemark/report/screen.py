"""Writing to a terminal or a log. All text goes through here, so that none of it can drive the terminal."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import IO, TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from truemark.errors import clip

# Text, or text with a rich style such as "bold red".
Part = str | tuple[str, str]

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


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """rich would end the process, with a code that here means "quality fell short"."""
        self.quiet = True
        discard_rest(self.file)


class Screen:
    """Lines are never wrapped or cut to fit, so that a log can be searched and a command copied."""

    def __init__(self, stream: TextIO | None = None) -> None:
        self._console = _Console(file=stream or sys.stdout, soft_wrap=True)

    def line(self, *parts: Part) -> None:
        self._console.print(Text.assemble(*map(_text, parts)))

    def heading(self, title: str, style: str = "bold") -> None:
        self.line()
        self.line((title, style))

    def table(
        self, header: Sequence[str], rows: Iterable[Sequence[Part]], *, left: Iterable[int] = (0,)
    ) -> None:
        """Columns are aligned to the right, but for those numbered in `left`. Empty ones are left out."""
        cells = [
            [_text((title, "dim")) for title in header],
            *([_text(cell) for cell in row] for row in rows),
        ]
        on_left = set(left)
        for number, column in enumerate(zip(*cells, strict=True)):
            width = max(cell_len(cell.plain) for cell in column)
            for cell in column:
                cell.align("left" if number in on_left else "right", width)
        shown = [n for n in range(len(header)) if any(row[n].plain.strip() for row in cells[1:])]
        for row in cells:
            line = Text("  ") + Text("  ").join(row[number] for number in shown)
            line.rstrip()
            self._console.print(line)


def _text(part: Part) -> Text:
    words, style = (part, "") if isinstance(part, str) else part
    return Text(printable(words), style)
