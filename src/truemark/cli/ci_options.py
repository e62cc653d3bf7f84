"""The options that `run` and `show` share: the baseline to save or be held to, and the files to export."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

MOST_CHANGES_LISTED = 20

_HELP = {
    "baseline": "Exit with 1 if a case has regressed from this saved baseline.",
    "save": "Write the run as a baseline to commit.",
    "junit": "Write JUnit XML.",
    "markdown": "Write a summary for a pull request.",
    "csv": "Write a row for each trial.",
    "html": "Write a report as one page.",
}


@dataclass(frozen=True)
class CiFiles:
    """`exports` are by the name of their option."""

    baseline: Path | None = None
    save: Path | None = None
    exports: dict[str, Path] = field(default_factory=dict)


def ci_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options to a command, which gets them as one argument, `files`."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> None:
        given = {name: path for name in _HELP if (path := arguments.pop(name))}
        files = CiFiles(given.pop("baseline", None), given.pop("save", None), given)
        command(**arguments, files=files)

    decorated: Callable[..., None] = gathered
    for name, text in reversed(_HELP.items()):
        decorated = click.option(f"--{name}", type=click.Path(dir_okay=False, path_type=Path), help=text)(
            decorated
        )
    return decorated
