"""Turn aligned statements into claims: find their conflicts, and weigh their support."""

from collections.abc import Sequence

from truemark.gate.alignment import Alignment
from truemark.gate.conflict import Conflict
from truemark.gate.dates import day_conflicts, month_conflicts
from truemark.gate.features import features
from truemark.gate.model import supports
from truemark.gate.names import name_conflicts
from truemark.gate.polarity import field_conflicts, polarity_conflicts
from truemark.gate.quantities import number_conflicts
from truemark.gate.reasons import quote
from truemark.gate.verdict import SCORE_PLACES, Claim
from truemark.text.numbers import Number


def find_conflicts(aligned: Alignment, asked: list[Number], foreign: bool) -> list[Conflict]:
    """Across languages only numbers can be compared, and not what they are said of."""
    numbers = list(number_conflicts(aligned, asked))
    if foreign:
        return [conflict for conflict in numbers if conflict.kind != "moved_number"]
    checks = (month_conflicts, day_conflicts, field_conflicts, polarity_conflicts, name_conflicts)
    return numbers + [conflict for check in checks for conflict in check(aligned)]


def judge(response: str, statements: Sequence[tuple[Alignment, list[Conflict]]]) -> tuple[Claim, ...]:
    if not statements:
        return ()
    chances = supports(features(statements))
    return tuple(
        _claim(response, *statement, chance) for statement, chance in zip(statements, chances, strict=True)
    )


def _claim(response: str, aligned: Alignment, conflicts: list[Conflict], support: float) -> Claim:
    statement, context = aligned.statement, aligned.index.context
    lines = [conflict.line for conflict in conflicts if conflict.line is not None] + aligned.lines
    unsupported = [conflict.words for conflict in conflicts] + statement.written(aligned.missing)
    return Claim(
        text=response[statement.start : statement.end],
        start=statement.start,
        end=statement.end,
        support=round(support, SCORE_PLACES),
        evidence=context.evidence(lines[0]) if lines else None,
        unsupported=tuple(dict.fromkeys(unsupported)),
        conflict=_describe(conflicts[0], aligned) if conflicts else None,
    )


def _describe(conflict: Conflict, aligned: Alignment) -> str:
    if conflict.line is None:
        return f"{quote(conflict.words)} is not in the context"
    return (
        f"{quote(conflict.words)} does not agree with {quote(aligned.index.context.sentence(conflict.line))}"
    )
