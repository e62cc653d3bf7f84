"""Running a suite in a terminal, printing its result, and writing its files."""

import asyncio
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TextIO

import click

from truemark.cli.options import MAX_CHANGES_LISTED, CiFiles
from truemark.cli.output import print_json
from truemark.errors import FINE, InputError, NotMeasured, Problem
from truemark.records import State, Trial
from truemark.report.audit import print_hints
from truemark.report.comparison import headline, print_comparison
from truemark.report.exports import RunReport
from truemark.report.exports.junit import write_junit
from truemark.report.exports.markdown import write_markdown
from truemark.report.exports.rows import CSV_COLUMNS, write_table
from truemark.report.screen import Screen, counted, printable
from truemark.report.terminal import print_summary
from truemark.report.wording import resume_command
from truemark.runs.audit.hints import hints
from truemark.runs.compare import (
    Comparison,
    Gap,
    add_replies,
    compare,
    read_baseline,
    save_baseline,
    snapshot_of,
    suspects_to_confirm,
)
from truemark.runs.compare.confirming import confirm
from truemark.runs.running import Watcher, run_suite
from truemark.runs.summarizing import summarize
from truemark.runs.summary import Summary
from truemark.store import Run, Store
from truemark.store.pairwise import Pair
from truemark.suite import Suite


class _TerminalWatcher(Watcher):
    def __init__(self, stack: ExitStack) -> None:
        self.run: Run | None = None
        self._stack = stack
        self._counts: Counter[State] = Counter()

    def begin(self, run: Run, asked: int, done: Counter[State]) -> None:
        self.run, self._counts = run, done
        if sys.stderr.isatty():
            from truemark.report.progress import ProgressBar

            self._stack.enter_context(ProgressBar(asked, done))

    def finished(self, trial: Trial) -> None:
        self._counts[trial.state] += 1


def run_watched(
    suite: Suite, store: Store, resume: Run | None = None, scheduler: str | None = None
) -> Summary:
    """Run with a progress bar. After Ctrl-C, the summary is of what was done."""
    with ExitStack() as stack:
        watcher = _TerminalWatcher(stack)
        try:
            return asyncio.run(run_suite(suite, store, resume=resume, scheduler=scheduler, watcher=watcher))
        except KeyboardInterrupt:
            if watcher.run is None:
                raise
        except NotMeasured as error:
            if watcher.run is None:
                raise
            advice = f"What was stored is safe. To carry on: {resume_command(watcher.run)}"
            raise NotMeasured(f"{error}\n{advice}") from error
    click.echo("Interrupted.", err=True)
    return summarize(store, store.runs.get(watcher.run.id))


def summary_json(summary: Summary) -> dict[str, Any]:
    return {**vars(summary), "status": summary.status}


def print_result(stream: TextIO, store: Store, summary: Summary, *, as_json: bool, **more: object) -> None:
    """`more` is added to the JSON; as text, the caller prints it after this."""
    run = store.runs.get(summary.run)
    found = hints(store, run, summary)
    if as_json:
        brief = [{"kind": hint.kind, "check": hint.check, "message": hint.message} for hint in found]
        print_json(summary_json(summary) | {"hints": brief} | more, stream=stream)
    else:
        screen = Screen(stream)
        print_summary(screen, run, summary)
        print_hints(screen, run.id, found)


def trial_json(trial: Trial) -> dict[str, Any]:
    key = {"case": trial.case, "target": trial.target, "repeat": trial.repeat}
    outcome = "error" if trial.state == "error" else "reply"
    return {**key, "state": trial.state, outcome: trial.outcome, "grades": trial.grades}


def pair_json(pair: Pair, own: Trial, other: Trial) -> dict[str, Any]:
    key = {"case": pair.case, "target": pair.target, "repeat": pair.repeat}
    replies = {"reply": own.outcome, "other_reply": other.outcome}
    return {**key, "outcome": pair.outcome, **replies, "grade": pair.grade}


class ReportWriter:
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

    @contextmanager
    def reporting(self, store: Store, summary: Summary) -> Iterator[RunReport]:
        """The report to print. Its files are written afterwards, even if nobody read the output."""
        run, comparison = store.runs.get(summary.run), None
        if self._baseline:
            snapshot = snapshot_of(store, run)
            comparison = compare(self._baseline, snapshot)
            add_replies(store, comparison, self._baseline, snapshot, MAX_CHANGES_LISTED)
        report = RunReport(store, run, summary, comparison)
        try:
            yield report
        finally:
            self._write_files(report)

    def _write_files(self, report: RunReport) -> None:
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


def print_report(stream: TextIO, report: RunReport, *, as_json: bool, **more: object) -> None:
    """`print_result`, with the comparison if there is one."""
    comparison = report.comparison
    if comparison and as_json:
        more["comparison"] = comparison_json(comparison)
    print_result(stream, report.store, report.summary, as_json=as_json, **more)
    if comparison and not as_json:
        stream.write("\n")
        print_comparison(Screen(stream), comparison, MAX_CHANGES_LISTED)


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    """A target's figures stand beside its name, and are null where it was not compared."""
    targets = [
        {
            "name": target.name,
            **{name: getattr(target.gap, name, None) for name in Gap.__slots__},
            "regressed": target.regressed,
            "undecided": target.undecided,
            "means": {name: (gap.old_score, gap.new_score) for name, gap in target.mean_gaps.items()},
            **{name: value for name, value in vars(target).items() if name != "gap"},
        }
        for target in comparison.targets
    ]
    verdict = {"headline": headline(comparison), "comparable": not comparison.differences}
    return {**vars(comparison), **verdict, "targets": targets}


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
