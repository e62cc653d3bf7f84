"""Reading people's labels from a table."""

from collections.abc import Sequence
from pathlib import Path

from truemark.errors import InputError, Problem, did_you_mean
from truemark.records import Columns
from truemark.store import Label, Run, Store
from truemark.store.runs import CaseOutline
from truemark.suite.conditions import plain
from truemark.tables import is_blank, read_rows, to_bool, to_number
from truemark.templates import as_text

CASE_COLUMNS = ("case", "case_id", "id")
LABEL_COLUMNS = ("label", "human", "passes", "pass")
_COLUMNS = (*CASE_COLUMNS, *LABEL_COLUMNS, "run", "target", "check", "repeat")


def read_labels(path: Path, store: Store, run: Run) -> list[Label]:
    """A row whose label is empty has not been labelled yet, and is passed over."""
    outline = {case.id: case for case in store.runs.outline(run)}
    problems: list[Problem] = []
    labels: dict[tuple[str, str, int, str], tuple[int, Label]] = {}
    for row in read_rows(path, expect=_COLUMNS, on_problem=problems.append):
        if not first_cell(row.cells, LABEL_COLUMNS):
            continue
        try:
            label = _label(row.cells, run, outline)
        except ValueError as error:
            problems.append(Problem(str(error), path, row.line))
            continue
        line, first = labels.setdefault(
            (label.case, label.target, label.repeat, label.check), (row.line, label)
        )
        if first != label:
            problems.append(
                Problem(f"Line {line} gives this reply the other label. Keep one.", path, row.line)
            )
    if not labels and not problems:
        problems.append(Problem("It holds no labels. It needs the columns `case` and `label`.", path))
    if problems:
        raise InputError(*problems)
    return [label for _, label in labels.values()]


def first_cell(cells: Columns, names: Sequence[str]) -> str:
    """The text in the first of these columns that the row has."""
    return next((as_text(cells[name]).strip() for name in names if name in cells), "")


def _label(cells: Columns, run: Run, outline: dict[str, CaseOutline]) -> Label:
    if not run.id.startswith(labelled_run := first_cell(cells, ["run"])):
        raise ValueError(f"This labels a reply of run {labelled_run}, not of {run.id}. Audit that run.")
    case = first_cell(cells, CASE_COLUMNS)
    if not case:
        raise ValueError("The row names no case. Give its id in a column `case`.")
    if case not in outline:
        raise ValueError(f"Run {run.id} has no case '{case}'.")
    repeats, checks = outline[case].repeats, outline[case].checks
    target = _one_of([target.name for target in run.plan.targets], "target", cells)
    passes = to_bool(first_cell(cells, LABEL_COLUMNS))
    return Label(case, target, _repeat(cells, repeats), _one_of(checks, "check", cells), passes)


def _one_of(names: Sequence[str], column: str, cells: Columns) -> str:
    written = first_cell(cells, [column])
    fitting = [name for name in names if not written or plain(name) == plain(written)]
    if written in fitting:
        return written
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        raise ValueError(f"Say which {column} is meant, in a column `{column}`: {', '.join(names)}.")
    hint = did_you_mean(written, names) or f" It has: {', '.join(names)}."
    raise ValueError(f"The case has no {column} '{written}'.{hint}")


def _repeat(cells: Columns, repeats: int) -> int:
    """People count repeats from 1, as every report does."""
    cell = cells.get("repeat")
    if is_blank(cell) and repeats == 1:
        return 0
    if is_blank(cell) or not (number := to_number(cell)).is_integer() or not 1 <= number <= repeats:
        raise ValueError(f"Say which reply is meant, in a column `repeat`: a number from 1 to {repeats}.")
    return int(number) - 1
