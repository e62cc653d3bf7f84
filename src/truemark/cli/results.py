"""Printing a run's result, for the commands that end with one."""

from typing import Any, TextIO

from truemark.cli.output import print_json
from truemark.records import Trial
from truemark.report.screen import Screen
from truemark.report.terminal import print_summary
from truemark.runs.summary import Summary
from truemark.store import Store


def summary_json(summary: Summary) -> dict[str, Any]:
    return {**vars(summary), "status": summary.status}


def print_result(stream: TextIO, store: Store, summary: Summary, *, as_json: bool, **more: object) -> None:
    """`more` is added to the JSON; as text, the caller prints it after this."""
    if as_json:
        print_json(summary_json(summary) | more, stream=stream)
    else:
        print_summary(Screen(stream), store.runs.get(summary.run), summary)


def trial_json(trial: Trial) -> dict[str, Any]:
    key = {"case": trial.case, "target": trial.target, "repeat": trial.repeat}
    outcome = "error" if trial.state == "error" else "reply"
    return {**key, "state": trial.state, outcome: trial.outcome, "grades": trial.grades}
