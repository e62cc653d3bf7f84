"""Printing data: JSON, and a standard output that holds nothing else."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import TextIO

_BEYOND_ASCII = re.compile("[^\x00-\x7e]+")
_TERMINAL_CONTROL = re.compile("[\x7f-\x9f]+")


def print_json(data: object, *, stream: TextIO | None = None, indent: bool = True) -> None:
    """Dataclasses are written as objects. Whatever the console cannot show, or would obey, is escaped."""
    import json

    import orjson

    stream = stream or sys.stdout
    options = orjson.OPT_NON_STR_KEYS | (orjson.OPT_INDENT_2 if indent else 0)
    text = orjson.dumps(data, default=str, option=options).decode()
    unsafe = _TERMINAL_CONTROL if (stream.encoding or "").lower() == "utf-8" else _BEYOND_ASCII
    stream.write(unsafe.sub(lambda match: json.dumps(match.group())[1:-1], text) + "\n")


@contextmanager
def stdout_for_data() -> Iterator[TextIO]:
    """The real stdout. Meanwhile, whatever users' functions or their subprocesses print goes to stderr."""
    real: TextIO = sys.stdout
    with ExitStack() as stack:
        if sys.stdout is sys.__stdout__:
            real.flush()
            copy = os.fdopen(os.dup(1), "w", encoding=real.encoding, errors=real.errors)
            real = stack.enter_context(copy)
            stack.callback(os.dup2, copy.fileno(), 1)
            os.dup2(2, 1)
        stack.enter_context(redirect_stdout(sys.stderr))
        yield real


@contextmanager
def while_read(stream: TextIO) -> Iterator[None]:
    """Stop printing when the reader leaves, as `head` does, so that the exit code is still the result's."""
    try:
        yield
        stream.flush()
    except BrokenPipeError:
        from truemark.report.screen import discard_rest

        discard_rest(stream)
