"""Run every kind of check on the statements of a response."""

from collections.abc import Sequence
from itertools import accumulate

from truemark.gate.alignment import Alignment
from truemark.gate.conflicts.additions import added_words
from truemark.gate.conflicts.conflict import Conflict
from truemark.gate.conflicts.dates import day_conflicts, month_conflicts
from truemark.gate.conflicts.names import name_conflicts
from truemark.gate.conflicts.polarity import polarity_conflicts
from truemark.gate.conflicts.quantities import number_conflicts, unstated_numbers
from truemark.gate.conflicts.records import record_conflicts
from truemark.gate.conflicts.switches import Switchboard
from truemark.gate.context import numbers_in
from truemark.gate.statements import LONGEST_QUESTION
from truemark.text.composing import composed

MOST_NUMBERS_ALIGNED = 300  # in a response; later ones are only looked up
SHORT_SENTENCE = 24  # words


def find_conflicts(alignments: Sequence[Alignment], query: str, foreign: bool) -> list[list[Conflict]]:
    """The conflicts of each statement. Across languages only the numbers themselves can be compared."""
    has_numbers = any(aligned.statement.numbers for aligned in alignments)
    asked = numbers_in(composed(query[-LONGEST_QUESTION:]), alignments[0].index.query) if has_numbers else []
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
        if len(index.context.records) > 1:
            conflicts += record_conflicts(aligned)
        for conflict in (*name_conflicts(aligned), *polarity_conflicts(aligned)):
            conflicts.append(
                conflict if _is_near_copy(aligned, conflict.line) else conflict._replace(clear=False)
            )
        if len(alignments) == 1 and aligned.missing and not conflicts and not index.context.field_count:
            conflicts += added_words(aligned)
    return found


def _is_near_copy(aligned: Alignment, line: int | None) -> bool:
    """Long sentences, freely reworded, differ in names and negations without disagreeing."""
    length = len(aligned.index.context.stems[line or 0])
    differing = aligned.terms - aligned.covered - aligned.reworded - aligned.statement.numerals
    return len(differing) <= 2 and (length <= SHORT_SENTENCE or length <= 2.5 * len(aligned.matched))
