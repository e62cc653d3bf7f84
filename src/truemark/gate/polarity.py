"""Find a statement that says the reverse of its evidence, by a negation or by an opposite word."""

from collections.abc import Iterator

from truemark.gate.alignment import Alignment
from truemark.gate.conflict import Conflict
from truemark.text.negation import Clause

NEGATION_REACH = 3
CLOSEST_SENTENCES = 3
LEAST_CLOSENESS = 0.4

Opposed = dict[str, set[str]]


def polarity_conflicts(aligned: Alignment) -> Iterator[Conflict]:
    if aligned.closeness < LEAST_CLOSENESS:
        return
    index = aligned.index
    opposed = _opposed_words(aligned)
    if not (opposed or aligned.is_negated or _evidence_denies(aligned)):
        return
    lines = aligned.closest(CLOSEST_SENTENCES, least=0.6)
    stated = [
        (line, clause)
        for line in lines
        if line not in index.context.switches
        for clause in index.clauses(line)
    ]
    for clause in aligned.clauses():
        own = aligned.terms.intersection(clause.stems)
        shared = [len(own.intersection(other.stems)) for _, other in stated]
        most = max(shared, default=0)
        if most >= 2 or (most and len(own) <= 2):
            matches = [pair for pair, count in zip(stated, shared, strict=True) if count == most]
            found = [_reversal(clause, other, line, opposed, aligned) for line, other in matches]
            if all(found) and found[0]:
                yield found[0]


def _evidence_denies(aligned: Alignment) -> bool:
    """A quick test that spares most statements the split into clauses: is a negation near a shared word?"""
    negation = aligned.index.grammar.negation
    if negation.isdisjoint(aligned.evidence_stems):
        return False
    said = aligned.index.context.stems[aligned.lines[0]]
    nearby = [said[max(at - 2, 0) : at + 6] for at, word in enumerate(said) if word in negation]
    return any(not aligned.matched.isdisjoint(words) for words in nearby)


def _opposed_words(aligned: Alignment) -> Opposed:
    """Each word of the statement that its best sentence lacks, with the opposites that the sentence has."""
    lexicon, used = aligned.index.lexicon, set(aligned.statement.stems)
    stated = set(aligned.index.context.stems[aligned.lines[0]])
    small = (lexicon.listed.keys() & used) - aligned.terms
    return lexicon.opposites((aligned.terms - stated) | small, stated - used)


def _reversal(
    clause: Clause, other: Clause, line: int, opposed: Opposed, aligned: Alignment
) -> Conflict | None:
    """One reversal is a conflict. Two cancel out: "not open" is "closed"."""
    opposites = [
        word for word in clause.stems if word in opposed and _opposes(word, opposed, clause, other, aligned)
    ]
    own = aligned.terms.intersection(clause.stems)
    unshared = own.difference(other.stems, opposites, aligned.absent - aligned.missing)
    is_close = aligned.closeness >= 0.6 or (len(own) > 2 and not unshared) or len(aligned.terms) <= 3
    agrees_otherwise = is_close and len(unshared) <= len(own) / 3 and len(own) >= min(len(aligned.terms), 2)
    if bool(clause.denied) == bool(other.denied):
        if not opposites:
            return None
        is_listed = not opposed[opposites[0]].isdisjoint(aligned.index.lexicon.listed.get(opposites[0], ()))
        clear = agrees_otherwise and (is_listed or not unshared)
        return Conflict("opposite", aligned.statement.written(set(opposites))[0], line, clear)
    negative, positive = (clause, other) if clause.denied else (other, clause)
    denied = [word for word in negative.denied[:NEGATION_REACH] if word in positive.stems]
    wording = aligned.index.wording
    if (
        opposites
        or not denied
        or not wording.denying.isdisjoint(set(positive.stems).difference(negative.stems))
    ):
        return None
    head = negative.denied[0]
    is_direct = head in denied or head in wording.grammar.granting or head in wording.empty
    is_supposed = not wording.supposing.isdisjoint(clause.stems[:4] + other.stems[:4])
    is_asked = aligned.index.context.sentence(line).endswith("?")
    clear = agrees_otherwise and is_direct and not is_supposed and not is_asked
    return (
        Conflict("negation", aligned.statement.phrase({*clause.stems} - wording.empty), line)
        if clear
        else None
    )


def _opposes(word: str, opposed: Opposed, clause: Clause, other: Clause, aligned: Alignment) -> bool:
    """Small words such as "in" and "out" are everywhere, so they oppose only before the same word."""
    empty = aligned.index.wording.empty
    found = opposed[word].intersection(other.stems)
    if not found:
        return False
    if word not in empty and not found <= empty:
        alike = set(aligned.index.lexicon.related_to(word)) - found - empty
        return alike.isdisjoint(set(other.stems).difference(clause.stems))

    def next_word(stems: list[str], after: str) -> str | None:
        return next((each for each in stems[stems.index(after) + 1 :] if each not in empty), None)

    follower = next_word(clause.stems, word)
    return follower is not None and any(next_word(other.stems, each) == follower for each in found)
