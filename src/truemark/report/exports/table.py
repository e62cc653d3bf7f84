"""CSV: a row for each planned trial, and the decision and score of each check."""

from collections.abc import Iterator, Sequence
from typing import Any, TextIO

from truemark.records import Failure, Trial
from truemark.report.exports.findings import Findings
from truemark.report.reasons import reasons
from truemark.tables import write_csv
from truemark.templates import as_text

CSV_COLUMNS = (
    *("run", "target", "status", "case", "repeat", "slices", "input", "state"),
    *("reply", "error", "why", "seconds", "input_tokens", "output_tokens", "cost"),
)
_DECISIONS = {True: "passed", False: "failed", None: "ungraded"}


def write_table(stream: TextIO, findings: Findings) -> None:
    checks = [check.name for check in findings.run.plan.checks]
    header = [*CSV_COLUMNS, *(f"{column}: {name}" for name in checks for column in ("check", "score"))]
    write_csv(stream, header, (row + [None] * (len(header) - len(row)) for row in _rows(findings, checks)))


def _rows(findings: Findings, checks: Sequence[str]) -> Iterator[list[Any]]:
    for target in findings.summary.targets:
        for planned, repeat, trial in findings.planned_trials(target.name):
            case = planned.case
            asked = [case.id, repeat + 1, ", ".join(planned.slices), as_text(case.columns.get("input"))]
            result = _result(trial, checks) if trial else ["pending"]
            yield [findings.run.id, target.name, target.status, *asked, *result]


def _result(trial: Trial, checks: Sequence[str]) -> Iterator[Any]:
    outcome, usage = trial.outcome, trial.outcome.usage
    error = outcome.kind if isinstance(outcome, Failure) else None
    yield from (trial.state, outcome.text, error, "; ".join(reasons(trial)), round(outcome.seconds, 3))
    yield from (usage.input_tokens, usage.output_tokens, usage.cost)
    for grade in map(trial.grades.get, checks):
        yield from (_DECISIONS[grade.passed], grade.score) if grade else (None, None)
