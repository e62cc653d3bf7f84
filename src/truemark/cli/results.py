"""Printing a run's result, for the commands that end with one."""

from typing import Any, TextIO

from truemark.cli.output import print_json
from truemark.records import Trial
from truemark.report.audit import print_hints
from truemark.report.screen import Screen
from truemark.report.terminal import print_summary
from truemark.runs.audit import hints
from truemark.runs.summary import Summary
from truemark.store import Store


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
