"""A run's files for CI: the baseline that it is compared with or saved as, and its exports."""

import asyncio
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import TextIO

import click

from truemark.cli.options import MAX_CHANGES_LISTED, CiFiles
from truemark.errors import FINE, InputError, Problem
from truemark.report.exports import RunReport
from truemark.report.exports.junit import write_junit
from truemark.report.exports.markdown import write_markdown
from truemark.report.exports.rows import CSV_COLUMNS, write_table
from truemark.report.screen import counted, printable
from truemark.runs.compare import (
    Comparison,
    add_replies,
    compare,
    read_baseline,
    save_baseline,
    snapshot_of,
    suspects_to_confirm,
)
from truemark.runs.compare.confirming import confirm
from truemark.runs.summary import Summary
from truemark.store import Run, Store
from truemark.suite import Suite


class CiWriter:
    """Compares a run with its baseline and writes its files. Paths are checked before any call."""

    def __init__(self, files: CiFiles, suite_file: Path, *, is_preview: bool) -> None:
        if problems := list(_problems(files, suite_file, is_preview)):
            raise InputError(*problems)
        self._files = files
        self._baseline = read_baseline(files.baseline) if files.baseline else None

    def confirm_drops(self, suite: Suite, store: Store, summary: Summary, scheduler: str | None) -> None:
        """Ask the cases that dropped below the baseline again. If that stops early, they are undecided."""
        if self._baseline is None or summary.unscored:
            return
        run = store.runs.get(summary.run)
        if suspects := suspects_to_confirm(self._baseline, snapshot_of(store, run)):
            dropped = {case for found in suspects.values() for case in found.open}
            click.echo(f"Asking {counted(len(dropped), 'dropped case')} again.", err=True)
            try:
                asyncio.run(confirm(suite, store, run, suspects, scheduler))
            except KeyboardInterrupt:
                click.echo("Interrupted.", err=True)

    def compared(self, store: Store, run: Run) -> Comparison | None:
        if self._baseline is None:
            return None
        snapshot = snapshot_of(store, run)
        comparison = compare(self._baseline, snapshot)
        add_replies(store, comparison, self._baseline, snapshot, MAX_CHANGES_LISTED)
        return comparison

    def write(self, report: RunReport) -> None:
        """Exports are written for any run. A baseline is refused last, with `NotMeasured`."""
        for name, path in self._files.exports.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            # Excel reads a CSV file as UTF-8 only if it begins with a byte-order mark.
            encoding = "utf-8-sig" if name == "csv" else "utf-8"
            with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as stream:
                _WRITERS[name](stream, report)
        if self._files.save:
            self._save(report, self._files.save)

    def _save(self, report: RunReport, path: Path) -> None:
        replaces_baseline = self._files.baseline and self._files.baseline.resolve() == path.resolve()
        if replaces_baseline and report.exit_code != FINE:
            accept = f"truemark show {report.run.id} --save {path}"
            message = f"{path} was left as it was. To accept this run all the same: {accept}"
        else:
            snapshot = snapshot_of(report.store, report.run)
            save_baseline(snapshot, path)
            message = f"Saved the baseline {path}."
            if not snapshot.mean_check and (ungraded := snapshot.ungraded_cases):
                message += (
                    f" It lacks a graded reply to {counted(len(ungraded), 'case')}, such as '{ungraded[0]}':"
                    " a run that does not pass them will exit with 3. If an outage was the cause, --resume"
                    " and save again. Otherwise mend the target, or take those cases out."
                )
        click.echo(printable(message), err=True)


def _write_page(stream: TextIO, report: RunReport) -> None:
    from truemark.report.html import run_page

    stream.write(run_page(report.store, report.run))


_WRITERS: dict[str, Callable[[TextIO, RunReport], None]] = {
    "junit": write_junit,
    "markdown": write_markdown,
    "csv": write_table,
    "html": _write_page,
}


def _problems(files: CiFiles, suite_file: Path, is_preview: bool) -> Iterator[Problem]:
    if files.save and is_preview:
        yield Problem("A preview (--only) cannot be saved as a baseline. Save a run of all the cases.")
    taken = {suite_file.resolve(): "the suite"}
    outputs = ({"save": files.save} if files.save else {}) | files.exports
    for option, path in outputs.items():
        if files.baseline and option != "save":
            taken.setdefault(files.baseline.resolve(), "the baseline")
        if owner := taken.get(path.resolve()):
            yield Problem(f"--{option} would overwrite {owner}. Name another file.", path)
        elif not _can_write(path, replacing=option == "save"):
            yield Problem(
                f"--{option} cannot write here. Name a file in a folder that you may write to.", path
            )
        elif option == "csv" and _is_another_table(path):
            yield Problem("--csv would overwrite a file that is no export. Name another, or delete it.", path)
        taken[path.resolve()] = f"the file of --{option}"


def _can_write(path: Path, *, replacing: bool) -> bool:
    """A missing folder will be made. A file is replaced by way of a new one beside it."""
    try:
        if path.exists() and not (replacing and path.is_file()):
            return not replacing and os.access(path, os.W_OK)
        with TemporaryFile(dir=next(folder for folder in path.resolve().parents if folder.exists())):
            return True
    except OSError:
        return False


def _is_another_table(path: Path) -> bool:
    """`--csv cases.csv` is an easy slip, and must not cost the cases."""
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        header = ",".join(CSV_COLUMNS)
        return stream.read(len(header)) not in ("", header)
