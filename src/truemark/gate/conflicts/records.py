"""Find a value that is said of one numbered record and belongs to another, as an order's status can."""

from collections.abc import Iterator
from itertools import pairwise

from truemark.gate.alignment import Alignment
from truemark.gate.conflicts.conflict import Conflict

UNMISTAKABLE_ID = 3  # characters; a shorter one could be a count, unless it follows its record's kind


def record_conflicts(aligned: Alignment) -> Iterator[Conflict]:
    index = aligned.index
    named = _records_named(aligned.statement.stems, aligned) or _records_named(index.query, aligned)
    if len(named) != 1 or aligned.is_negated:
        return
    own = index.context.records[named.pop()]
    foreign = aligned.terms.difference(aligned.statement.numerals, *(index.hits[line] for line, _ in own))
    for record in index.context.records.values() if foreign else ():
        for line, key in record:
            if borrowed := foreign & index.hits[line]:
                for own_line in (own_line for own_line, own_key in own if own_key == key):
                    yield Conflict("moved_name", aligned.statement.phrase(borrowed), own_line)
                    return


def _records_named(said: list[str], aligned: Alignment) -> set[str]:
    context = aligned.index.context
    return {
        word
        for before, word in pairwise(["", *said])
        if word in context.records
        and (len(word) >= UNMISTAKABLE_ID or before in context.stems[context.records[word][0][0]])
    }
