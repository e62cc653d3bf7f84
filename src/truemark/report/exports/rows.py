"""A run as a row for each trial: in a CSV file, or as dicts."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, TextIO

from truemark.checks.limits import latency
from truemark.records import Case, Failure, Reply, Trial
from truemark.report.exports import RunReport
from truemark.report.wording import reasons
from truemark.store import PlannedCase
from truemark.store.pairwise import Pair
from truemark.store.trials import STATE_OF_DECISION, TRIALS_PER_READ
from truemark.tables import write_csv
from truemark.templates import as_text

CSV_COLUMNS = (
    *("run", "target", "status", "case", "repeat", "slices", "input", "state"),
    *("reply", "error", "why", "seconds", "input_tokens", "output_tokens", "cost"),
)
_REPORTED = {"tool_calls": "tool_calls", "passages": "passage_ids"}
_PAIR_COLUMNS = ("pairwise", "pairwise why")


def write_table(stream: TextIO, report: RunReport) -> None:
    """CSV: a row for each planned trial, with the decision and score of each check."""
    header = _header(report)
    write_csv(stream, header, (row for _, row in _rows(report, header)))


def trial_records(report: RunReport) -> Iterator[dict[str, Any]]:
    """The CSV's rows as dicts, each with its case's columns. One whose name is taken is `case: NAME`."""
    header = _header(report)
    for case, row in _rows(report, header):
        record = dict(zip(header, row, strict=True))
        own = ((name, cell) for name, cell in case.columns.items() if name != "input")
        yield record | {f"case: {name}" if name in record else name: cell for name, cell in own}


def _header(report: RunReport) -> list[str]:
    plan = report.run.plan
    of_checks = (f"{column}: {check.name}" for check in plan.checks for column in ("check", "score"))
    reported = (_REPORTED[name] for name in report.store.trials.reported(report.run))
    return [*CSV_COLUMNS, *of_checks, *reported, *(_PAIR_COLUMNS if plan.compared else ())]


def _rows(report: RunReport, header: Sequence[str]) -> Iterator[tuple[Case, list[Any]]]:
    checks = [check.name for check in report.run.plan.checks]
    width = len(CSV_COLUMNS) + 2 * len(checks)
    for target in report.summary.targets:
        for planned, repeat, trial, pair in _with_pairs(report, target.name):
            case = planned.case
            asked = [case.id, repeat + 1, ", ".join(planned.slices), as_text(case.columns.get("input"))]
            result = _result(trial, checks) if trial else ["pending"]
            row = [report.run.id, target.name, target.status, *asked, *result]
            more = _optional_cells(trial, pair) if len(header) > width else {}
            yield case, [*row, *[None] * (width - len(row)), *map(more.get, header[width:])]


def _with_pairs(
    report: RunReport, target: str
) -> Iterator[tuple[PlannedCase, int, Trial | None, Pair | None]]:
    planned = report.planned_trials(target)
    is_compared = target in report.run.plan.compared
    while page := list(islice(planned, TRIALS_PER_READ)):
        ids = {each.case.id for each, _, _ in page}
        judged = report.store.pairs.read(report.run, target=target, case_ids=ids) if is_compared else ()
        pairs = {(pair.case, pair.repeat): pair for pair in judged}
        yield from ((each, repeat, trial, pairs.get((each.case.id, repeat))) for each, repeat, trial in page)


def _optional_cells(trial: Trial | None, pair: Pair | None) -> dict[str, Any]:
    """The cells of the columns that only some runs have."""
    cells: dict[str, Any] = {}
    if trial:
        calls = trial.outcome.tool_calls
        cells["tool_calls"] = [{"name": c.name, "arguments": c.arguments, "result": c.result} for c in calls]
    if trial and isinstance(trial.outcome, Reply):
        cells["passage_ids"] = [passage.id for passage in trial.outcome.passages]
    if pair:
        cells.update(zip(_PAIR_COLUMNS, (pair.outcome or "unjudged", pair.grade.reason), strict=True))
    return cells


def _result(trial: Trial, checks: Sequence[str]) -> Iterator[Any]:
    outcome, usage = trial.outcome, trial.outcome.usage
    error = outcome.kind if isinstance(outcome, Failure) else None
    yield from (trial.state, outcome.text, error, "; ".join(reasons(trial)), round(latency(outcome), 3))
    yield from (usage.input_tokens, usage.output_tokens, usage.cost)
    for grade in map(trial.grades.get, checks):
        yield from (STATE_OF_DECISION[grade.passed], grade.score) if grade else (None, None)
