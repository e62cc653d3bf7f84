"""Find a name or word that stands where the evidence has another, and two names that have changed places."""

from collections.abc import Iterator
from itertools import filterfalse, pairwise

from truemark.gate.alignment import Alignment
from truemark.gate.conflicts.conflict import Conflict
from truemark.gate.lexicon import WEIGHTY

LEAST_CLOSENESS = 0.5
MOST_REPLACED = 2
LONGEST_BORROWING = 8
MOST_LENDERS = 10


def replaces_a_word(aligned: Alignment) -> bool:
    """Whether a weighty word is missing, and the best sentence has another between the same neighbours."""
    if len(aligned.missing) > MOST_REPLACED or aligned.closeness < LEAST_CLOSENESS:
        return False
    index, own = aligned.index, ["", *aligned.statement.content, ""]
    stated = ["", *filterfalse(index.wording.empty.__contains__, index.context.stems[aligned.lines[0]]), ""]
    # The words of an open question name its topic, where those of a closed one may be what is claimed.
    new = (
        aligned.missing if index.wording.open_ended.isdisjoint(index.query) else aligned.missing - index.asked
    )
    weighty = {word for word in new if index.lexicon.weights.get(word, WEIGHTY) >= WEIGHTY}
    filled = {ends for ends, between in _gaps(own, aligned.missing) if not weighty.isdisjoint(between)}
    unused = set(stated) - aligned.terms - {""}
    return any(ends in filled for ends, _ in _gaps(stated, unused))


def _gaps(said: list[str], among: set[str]) -> Iterator[tuple[tuple[str, str], list[str]]]:
    """Each short run of these words, after the two words that stand around it."""
    for length in range(1, MOST_REPLACED + 1):
        for at in range(1, len(said) - length):
            if among.issuperset(run := said[at : at + length]):
                yield (said[at - 1], said[at + length]), run


def name_conflicts(aligned: Alignment) -> Iterator[Conflict]:
    if not aligned.lines or not aligned.names:
        return
    if borrowed := _borrowed_fact(aligned):
        yield borrowed
        return
    reworded = aligned.reworded
    strangers = aligned.names - aligned.matched - reworded - aligned.statement.numerals
    if not strangers:
        yield from _swapped_roles(aligned) if len(aligned.names) > 1 else ()
        return
    unexplained = len(aligned.terms - strangers - aligned.matched - reworded - aligned.statement.numerals)
    if 2 * unexplained > len(aligned.matched):
        return
    index, line = aligned.index, aligned.lines[0]
    rivals = index.names_in(line) - aligned.terms
    # "Gov." is no rival to "Governor".
    rivals = {
        rival for rival in rivals if not any(name.startswith(rival) for name in strangers if name.isalpha())
    }
    stated = list(filterfalse(index.wording.empty.__contains__, index.context.stems[line]))
    if rivals and _neighbours(rivals, stated) & _neighbours(strangers, aligned.statement.content):
        if new := strangers & aligned.missing:
            is_common = all(index.lexicon.weights.get(name, 1) < WEIGHTY for name in new)
            yield Conflict(
                "changed_name", aligned.statement.phrase(new), line, unexplained <= 1 and not is_common
            )
        else:
            clear = not unexplained and not _is_spoken_of(strangers, aligned)
            yield Conflict("moved_name", aligned.statement.phrase(strangers), line, clear)


def _borrowed_fact(aligned: Alignment) -> Conflict | None:
    """A short statement about one named thing, with words that the context has only about another."""
    index, own = aligned.index, aligned.proper_names.intersection(aligned.statement.stems[:2])
    if len(aligned.lines) < 2 or len(aligned.terms) > LONGEST_BORROWING or not own:
        return None
    about = [line for line in aligned.lines if own <= index.hits[line]]
    if len(about) != 1:
        return None
    borrowed = aligned.covered - index.hits[about[0]]
    lenders = [line for line, hits in enumerate(index.hits) if borrowed <= hits][:MOST_LENDERS]
    for line in lenders:
        subject = index.names_in(line).intersection(index.context.stems[line][:2])
        if not subject or own <= index.hits[line] or not subject.isdisjoint(index.context.stems[about[0]]):
            return None
        if not subject.isdisjoint(aligned.terms):
            return None
    return Conflict("moved_name", aligned.statement.phrase(own), lenders[0]) if borrowed and lenders else None


def _neighbours(names: set[str], content: list[str]) -> set[tuple[str, int]]:
    """The words just before (-1) and just after (1) each run of these names."""
    pairs = list(pairwise(content))
    before = {(first, -1) for first, second in pairs if second in names and first not in names}
    return before | {(second, 1) for first, second in pairs if first in names and second not in names}


def _is_spoken_of(strangers: set[str], aligned: Alignment) -> bool:
    """Whether the best sentence may be about these names all the same: they belong to a name that it has."""
    joined = {pair for pair in pairwise(aligned.statement.content) if not strangers.isdisjoint(pair)}
    return any(
        pair in aligned.index.pairs and not aligned.matched.isdisjoint(aligned.names & set(pair))
        for pair in joined
    )


def _swapped_roles(aligned: Alignment) -> Iterator[Conflict]:
    """The same words between two names, and the names turned round: "B bought A" for "A bought B"."""
    line, names, own = aligned.lines[0], aligned.names, aligned.statement.stems
    stated = aligned.index.context.stems[line]
    once = [name for name in filter(names.__contains__, own) if stated.count(name) == own.count(name) == 1]
    for left, right in pairwise(once):
        first, last = stated.index(right), stated.index(left)
        if first < last:
            between = own[own.index(left) + 1 : own.index(right)]
            is_same = between == [word for word in stated[first + 1 : last] if word not in names]
            if is_same and not aligned.terms.isdisjoint(between):
                yield Conflict("swapped_roles", aligned.statement.phrase({left, right}), line)
