"""Read people's labels on answers, and measure the answers that have one."""

from dataclasses import replace

from truemark.errors import NotMeasured, Problem
from truemark.gate.calibration import Labelled
from truemark.gate.gate import GateSettings
from truemark.gate.logs import assess_rows
from truemark.gate.verdict import NLI_TIER
from truemark.records import Columns, column_key
from truemark.tables import Chunk, Row, is_blank, shown, to_bool

_FAULTY = (
    *("hallucinated", "hallucination", "unsupported", "not_supported", "ungrounded", "not_grounded"),
    *("unfaithful", "bad", "wrong", "incorrect", "fail", "failed", "reject", "rejected"),
)
_SOUND = (
    *("supported", "grounded", "faithful", "correct", "not_hallucinated", "no_hallucination"),
    *("good", "ok", "pass", "passed", "accept", "accepted"),
)
_IS_FAULT = dict.fromkeys(_FAULTY, True) | dict.fromkeys(_SOUND, False)
# What a yes means in each column, in order of preference. In `label`, it could mean either.
_YES_IS_FAULT: dict[str, bool | None] = {
    f"{prefix}{word}": _IS_FAULT[word]
    for word in (
        "hallucinated",
        "hallucination",
        "unsupported",
        "supported",
        "grounded",
        "faithful",
        "correct",
    )
    for prefix in ("", "is_", "has_")
} | {"label": None}
LABEL_COLUMNS = frozenset(_YES_IS_FAULT)


def label_column(cells: Columns) -> str | None:
    names = {name.removesuffix("?"): name for name in cells}
    return next((names[name] for name in _YES_IS_FAULT if name in names), None)


def is_hallucinated(cells: Columns) -> bool | None:
    """None for a row that has no label yet. Raises `ValueError` for one that is unclear."""
    column = label_column(cells)
    if column is None or is_blank(cell := cells[column]):
        return None
    if (word := column_key(str(cell)).rstrip(".!")) in _IS_FAULT:
        return _IS_FAULT[word]
    yes_is_fault = _YES_IS_FAULT[column.removesuffix("?")]
    if yes_is_fault is None:
        raise ValueError(
            f"The label {shown(cell)} could mean either. Write hallucinated or supported, "
            "or name the column `hallucinated` or `supported` to say what a yes means."
        )
    return to_bool(cell) == yes_is_fault


def measure_chunk(settings: GateSettings, chunk: Chunk) -> list[Labelled | Problem | None]:
    """The chunk's labelled answers and problems, and a None for each row that has no label."""
    results: list[Labelled | Problem | None] = []
    labelled: list[tuple[Row, bool]] = []
    for row in chunk.rows():
        if isinstance(row, Problem):
            results.append(row)
            continue
        try:
            label = is_hallucinated(row.cells)
        except ValueError as error:
            results.append(Problem(str(error), chunk.file, row.line))
            continue
        if label is None:
            results.append(None)
        else:
            labelled.append((row, label))
    for (row, label), assessment in zip(
        labelled, assess_rows(settings, [row for row, _ in labelled]), strict=True
    ):
        if isinstance(assessment, str):
            results.append(Problem(assessment, chunk.file, row.line))
        elif NLI_TIER in assessment.measured.failures:
            raise NotMeasured(assessment.measured.failures[NLI_TIER])
        else:  # the texts play no part in a decision, and would fill the memory
            results.append(Labelled(replace(assessment.measured, query="", response="", claims=()), label))
    return results
