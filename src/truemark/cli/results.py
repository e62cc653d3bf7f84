"""Running a suite in a terminal, and printing its result."""

import asyncio
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from truemark.cli.options import MAX_CHANGES_LISTED, CiFiles
from truemark.cli.output import print_json
from truemark.errors import NotMeasured
from truemark.records import State, Trial
from truemark.report.audit import print_hints
from truemark.report.exports import RunReport
from truemark.report.screen import Screen
from truemark.report.terminal import print_summary
from truemark.report.wording import resume_command
from truemark.runs.audit.hints import hints
from truemark.runs.running import Watcher, run_suite
from truemark.runs.summarizing import summarize
from truemark.runs.summary import Summary
from truemark.store import Run, Store
from truemark.store.pairwise import Pair
from truemark.suite import Suite

if TYPE_CHECKING:
    from truemark.cli.ci_files import CiWriter
    from truemark.runs.compare import Comparison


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


def ci_writer(files: CiFiles, suite_file: Path, *, is_preview: bool) -> "CiWriter | None":
    """Most runs have no such file, and start sooner without the code for them."""
    if files == CiFiles():
        return None
    from truemark.cli.ci_files import CiWriter

    return CiWriter(files, suite_file, is_preview=is_preview)


@contextmanager
def reporting(store: Store, summary: Summary, writer: "CiWriter | None") -> Iterator[RunReport]:
    """The report to print. Its files are written afterwards, even if nobody read the output."""
    run = store.runs.get(summary.run)
    report = RunReport(store, run, summary, writer.compared(store, run) if writer else None)
    try:
        yield report
    finally:
        if writer:
            writer.write(report)


def print_report(stream: TextIO, report: RunReport, *, as_json: bool, **more: object) -> None:
    """`print_result`, with the comparison if there is one."""
    comparison = report.comparison
    if comparison and as_json:
        more["comparison"] = comparison_json(comparison)
    print_result(stream, report.store, report.summary, as_json=as_json, **more)
    if comparison and not as_json:
        from truemark.report.comparison import print_comparison

        stream.write("\n")
        print_comparison(Screen(stream), comparison, MAX_CHANGES_LISTED)


def comparison_json(comparison: "Comparison") -> dict[str, Any]:
    """A target's figures stand beside its name, and are null where it was not compared."""
    from truemark.report.comparison import headline
    from truemark.runs.compare import Gap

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
