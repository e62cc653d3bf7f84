"""Turn aligned statements into claims: find their conflicts, and weigh their support."""

import unicodedata
from collections.abc import Sequence
from itertools import accumulate

from truemark.gate.alignment import Alignment
from truemark.gate.conflict import Conflict
from truemark.gate.context import numbers_in
from truemark.gate.dates import day_conflicts, month_conflicts
from truemark.gate.features import features
from truemark.gate.model import Model
from truemark.gate.names import name_conflicts
from truemark.gate.polarity import polarity_conflicts
from truemark.gate.quantities import number_conflicts, unstated_numbers
from truemark.gate.reasons import quote
from truemark.gate.switches import Switchboard
from truemark.gate.verdict import SCORE_PLACES, Claim

MOST_NUMBERS_ALIGNED = 300  # in a response; later ones are only looked up
SHORT_SENTENCE = 24  # words

_SAYINGS = {
    "moved_number": "{words} belongs to something else: the context says {evidence}",
    "negation": "the context says the reverse: {evidence}",
    "unknown_field": "{words} is not known: the context says {evidence}",
    "swapped_roles": "the names in {words} have changed places: the context says {evidence}",
}


def find_conflicts(alignments: Sequence[Alignment], query: str, foreign: bool) -> list[list[Conflict]]:
    """The conflicts of each statement. Across languages only the numbers themselves can be compared."""
    has_numbers = any(aligned.statement.numbers for aligned in alignments)
    asked = numbers_in(unicodedata.normalize("NFC", query), alignments[0].index.query) if has_numbers else []
    counted = accumulate(len(aligned.statement.numbers) for aligned in alignments)
    found = [
        number_conflicts(aligned, asked) if count <= MOST_NUMBERS_ALIGNED else unstated_numbers(aligned)
        for aligned, count in zip(alignments, counted, strict=True)
    ]
    if foreign or not alignments:
        return [[each for each in conflicts if each.kind != "moved_number"] for conflicts in found]
    index = alignments[0].index
    switchboard = Switchboard(index.context) if index.context.switches else None
    for aligned, conflicts in zip(alignments, found, strict=True):
        if not index.calendar.names.isdisjoint(aligned.statement.stems):
            conflicts += [*month_conflicts(aligned), *day_conflicts(aligned)]
        if switchboard:
            conflicts += switchboard.conflicts(aligned)
        for conflict in (*name_conflicts(aligned), *polarity_conflicts(aligned)):
            conflicts.append(
                conflict if _is_near_copy(aligned, conflict.line) else conflict._replace(clear=False)
            )
    return found


def _is_near_copy(aligned: Alignment, line: int | None) -> bool:
    """Long sentences, freely reworded, differ in names and negations without disagreeing."""
    length = len(aligned.index.context.stems[line or 0])
    differing = (
        aligned.terms - aligned.covered - (aligned.absent - aligned.missing) - aligned.statement.numerals
    )
    return len(differing) <= 2 and (length <= SHORT_SENTENCE or length <= 2.5 * len(aligned.matched))


def weigh_claims(
    response: str, alignments: Sequence[Alignment], conflicts: Sequence[list[Conflict]], model: Model
) -> tuple[Claim, ...]:
    rows = features(alignments) if alignments else []
    return tuple(
        _claim(response, aligned, found, model.support(row, found))
        for aligned, found, row in zip(alignments, conflicts, rows, strict=True)
    )


def _claim(response: str, aligned: Alignment, conflicts: list[Conflict], support: float) -> Claim:
    statement, context = aligned.statement, aligned.index.context
    lines, unsupported, saying = aligned.lines, statement.written(aligned.missing), None
    if telling := [each for each in conflicts if each.clear or each.kind == "new_number"]:
        lines = [each.line for each in telling if each.line is not None] + lines
        unsupported = list(dict.fromkeys([*(each.words for each in telling), *unsupported]))
        saying = _describe(telling[0], aligned)
    return Claim(
        text=response[statement.start : statement.end],
        start=statement.start,
        end=statement.end,
        support=round(support, SCORE_PLACES),
        evidence=context.evidence(lines[0]) if lines else None,
        unsupported=tuple(unsupported),
        conflict=saying,
    )


def _describe(conflict: Conflict, aligned: Alignment) -> str:
    if conflict.line is None:
        return f"{quote(conflict.words)} is not in the context"
    saying = _SAYINGS.get(conflict.kind, "{words} does not agree with {evidence}")
    return saying.format(
        words=quote(conflict.words), evidence=quote(aligned.index.context.sentence(conflict.line))
    )
