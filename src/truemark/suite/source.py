"""A suite file while it is being read, and the problems found so far."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from truemark.errors import InputError, Problem
from truemark.inputs.documents import Document
from truemark.inputs.files import read_text
from truemark.records import Case
from truemark.suite.paging import Cases
from truemark.tables import Row

Key = str | int


class SuiteSource:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.folder = document.path.parent
        self.problems: list[Problem] = []

    def complain(self, message: str, *keys: Key) -> None:
        self.complain_at(self.document.line(*keys), message)

    def complain_at(self, line: int, message: str) -> None:
        self.problems.append(Problem(message, self.document.path, line))

    @contextmanager
    def reading(self, *keys: Key) -> Iterator[None]:
        """Note a fault in this part of the file, and carry on with the next part."""
        try:
            yield
        except InputError as error:
            self.problems += [
                p if p.file else self.document.problem(p.message, *keys) for p in error.problems
            ]
        except ValueError as error:
            self.complain(str(error), *keys)

    def file(self, name: str) -> Path:
        return _existing(self.folder, name)

    def named_file(self, value: Any) -> Path | None:
        return named_file(self.folder, value)

    def inlined(self, value: Any) -> Any:
        """The value, or the text of the file that it names."""
        path = self.named_file(value)
        return value if path is None else read_text(path)


def named_file(folder: Path, value: Any) -> Path | None:
    """The file of `{file: NAME}`; None for any other value."""
    is_reference = isinstance(value, dict) and value.keys() == {"file"} and isinstance(value["file"], str)
    return _existing(folder, value["file"]) if is_reference else None


def _existing(folder: Path, name: str) -> Path:
    path = path_from(folder, name)
    with suppress(OSError):  # Such as a name that is too long.
        if path.is_file():
            return path
    raise ValueError(f"There is no file {path}. Paths start from the suite's folder.")


def path_from(folder: Path, name: str) -> Path:
    """Only `~/` is the home folder: `~$cases.xlsx` is a file's name."""
    return folder / (Path(name).expanduser() if Path(name).parts[:1] == ("~",) else name)


@dataclass(frozen=True)
class GivenRows:
    """Cases that were given from Python. Their cells have types, as those of a JSON file do."""

    rows: Iterator[Row]


@dataclass
class CaseListing:
    """Cases, and where each was written. `decimal` is the mark that is usual in that kind of file."""

    file: Path
    cases: Cases = field(default_factory=Cases)
    lines: dict[str, int] = field(default_factory=dict)
    decimal: str | None = "."

    def problem(self, case: Case, message: str) -> Problem:
        return Problem(f"Case '{case.id}': {message}", self.file, self.lines[case.id])


def as_list(value: Any) -> Any:
    """One thing may be written without the list around it."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


Items = Annotated[list[Any], BeforeValidator(as_list)]
