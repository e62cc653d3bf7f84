"""Targets that need no network: a Python function, and a column of replies collected earlier."""

from pathlib import Path
from typing import Any

from truemark.inputs import usercode
from truemark.providers.spec import TargetSpec
from truemark.records import Failure, Reply, Request
from truemark.templates import as_text


def reply_of(value: Any, transcript: str | None = None) -> Reply | Failure:
    """Text as it is, and other JSON data as JSON."""
    text = as_text(value)
    if not text.strip():
        return Failure("empty", "The reply is empty.", transcript=transcript)
    return Reply(text, transcript=transcript)


class PythonFunction:
    def __init__(self, spec: TargetSpec, folder: Path, timeout: float) -> None:
        self._function = usercode.load(spec.subject, folder, "case")
        self._timeout = timeout

    async def attempt(self, request: Request) -> Reply | Failure:
        value = await usercode.call(self._function, usercode.columns_of(request.case), timeout=self._timeout)
        if isinstance(value, Failure) or (isinstance(value, Reply) and value.text.strip()):
            return value
        if isinstance(value, Reply):
            return reply_of(value.text, value.transcript)
        if isinstance(value, str | int | float | dict | list | None):
            return reply_of(value)
        return Failure("crash", f"The function returned {type(value).__name__}. Return the reply's text.")


class Column:
    def __init__(self, spec: TargetSpec) -> None:
        self._column = spec.subject

    async def attempt(self, request: Request) -> Reply | Failure:
        return reply_of(request.case.columns.get(self._column))
