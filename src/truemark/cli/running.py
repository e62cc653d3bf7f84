"""Running a suite in a terminal: a progress bar, and a summary even after Ctrl-C."""

import asyncio
import sys
from collections import Counter
from contextlib import ExitStack

import click

from truemark.errors import NotMeasured
from truemark.records import State, Trial
from truemark.report.wording import resume_command
from truemark.runs.running import Watcher, run_suite
from truemark.runs.summarizing import summarize
from truemark.runs.summary import Summary
from truemark.store import Run, Store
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
