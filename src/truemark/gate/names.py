"""Find a name that stands where the evidence has another, and two names that have changed places."""

from collections.abc import Iterator
from itertools import pairwise

from truemark.gate.alignment import Alignment
from truemark.gate.conflict import Conflict


def replacements(aligned: Alignment) -> dict[str, str]:
    """Each word that the best sentence lacks, with the word that it has in that place, between the same neighbours."""
    if not aligned.lines:
        return {}
    index = aligned.index
    own, hits = aligned.statement.content, index.hits[aligned.lines[0]]
    if len(hits & aligned.terms) * 2 < len(aligned.terms) or hits >= aligned.terms:
        return {}
    stated = [
        "",
        *(word for word in index.context.stems[aligned.lines[0]] if word not in index.wording.empty),
        "",
    ]
    follows = dict(pairwise(stated))
    precedes = dict(pairwise(reversed(stated)))
    found = {}
    for before, word, after in zip(["", *own], own, [*own[1:], ""], strict=False):
        if word not in hits and word not in aligned.statement.numerals:
            other = follows.get(before)
            if other and other == precedes.get(after) and other not in aligned.terms:
                found[word] = other
    return found


def name_conflicts(aligned: Alignment) -> Iterator[Conflict]:
    if not aligned.names or not aligned.lines:
        return
    index, line = aligned.index, aligned.lines[0]
    strangers = aligned.names - index.hits[line] - aligned.reworded - aligned.statement.numerals
    if strangers and len(aligned.terms - strangers - index.hits[line]) * 2 < aligned.overlaps[line]:
        if rivals := index.names(line) - aligned.terms:
            yield from _replaced_name(strangers, rivals, aligned)
    elif len(aligned.names) > 1 and not strangers:
        yield from _swapped_roles(aligned)


def _neighbours(names: set[str], stems: list[str], empty: frozenset[str]) -> set[tuple[str, int]]:
    """The words just before (-1) and after (1) each run of these names."""
    content = [word for word in stems if word not in empty]
    before = {(first, -1) for first, second in pairwise(content) if second in names and first not in names}
    return before | {
        (second, 1) for first, second in pairwise(content) if first in names and second not in names
    }


def _replaced_name(strangers: set[str], rivals: set[str], aligned: Alignment) -> Iterator[Conflict]:
    index, line = aligned.index, aligned.lines[0]
    empty = index.wording.empty
    places = _neighbours(rivals, index.context.stems[line], empty)
    for name in sorted(strangers):
        if name in aligned.missing:
            if places & _neighbours(strangers, aligned.statement.stems, empty):
                yield Conflict(
                    "changed_name", " ".join(aligned.statement.written(strangers & aligned.missing)), line
                )
                return
    if places & _neighbours(strangers, aligned.statement.stems, empty):
        yield Conflict("moved_name", " ".join(aligned.statement.written(strangers)), line)


def _swapped_roles(aligned: Alignment) -> Iterator[Conflict]:
    """ "B bought A" against "A bought B": the same words between two names, and the names turned round."""
    line = aligned.lines[0]
    stated = aligned.index.context.stems[line]
    own = aligned.statement.stems
    places = [at for at, word in enumerate(own) if word in aligned.names]
    for left, right in pairwise(places):
        between = own[left + 1 : right]
        if (
            aligned.index.wording.empty.issuperset(between)
            or own[left] not in stated
            or own[right] not in stated
        ):
            continue
        first, last = stated.index(own[right]), stated.index(own[left])
        if first < last and stated.count(own[left]) == stated.count(own[right]) == 1:
            if [word for word in stated[first + 1 : last] if word not in aligned.names] == between:
                yield Conflict(
                    "swapped_roles", " and ".join(aligned.statement.written({own[left], own[right]})), line
                )
