"""Find a statement that says the reverse of its evidence: by a negation, an opposite word or a field's state."""

from collections.abc import Iterator

from truemark.gate.alignment import Alignment
from truemark.gate.conflict import Conflict
from truemark.gate.fields import Switch
from truemark.gate.lexicon import listed_opposites, meaning
from truemark.text.negation import Clause

NEGATION_REACH = 3
CLOSEST_SENTENCES = 3


def polarity_conflicts(aligned: Alignment) -> Iterator[Conflict]:
    index = aligned.index
    negation = index.wording.grammar.negation
    opposed = _opposed_words(aligned)
    if not (opposed or aligned.is_negated or not negation.isdisjoint(aligned.evidence_stems)):
        return
    lines = [line for line in aligned.closest(CLOSEST_SENTENCES) if line not in index.context.switches]
    stated = [(line, clause) for line in lines for clause in index.clauses(line)]
    for clause in aligned.clauses:
        own = set(clause.stems) - index.wording.empty
        shared = [len(own.intersection(other.stems)) for _, other in stated]
        most = max(shared, default=0)
        if not most or (most < 2 and len(own) > 2):
            continue
        matches = [pair for pair, count in zip(stated, shared, strict=True) if count == most]
        found = [_reversal(clause, other, line, opposed, aligned) for line, other in matches]
        if all(found) and found[0]:
            yield found[0]


def _opposed_words(aligned: Alignment) -> dict[str, set[str]]:
    """Each word of the statement that its best sentence lacks, with the opposites that the evidence has."""
    if not aligned.lines:
        return {}
    index, used = aligned.index, set(aligned.statement.stems)
    others = aligned.evidence_stems - used
    opposed = {
        word: meaning(word, index.language).opposite for word in aligned.terms - index.hits[aligned.lines[0]]
    }
    listed = listed_opposites(index.language)
    small = {word: listed[word] for word in listed.keys() & used - aligned.terms}
    return {
        word: others & against
        for word, against in (opposed | small).items()
        if not others.isdisjoint(against)
    }


def _reversal(
    clause: Clause, other: Clause, line: int, opposed: dict[str, set[str]], aligned: Alignment
) -> Conflict | None:
    """One reversal is a conflict. Two cancel out: "not open" is "closed"."""
    opposite = next(
        (
            word
            for word in clause.stems
            if word in opposed and _opposes(word, opposed[word], clause, other, aligned)
        ),
        None,
    )
    if bool(clause.denied) == bool(other.denied):
        return Conflict("opposite", aligned.statement.written({opposite})[0], line) if opposite else None
    negative, positive = (clause, other) if clause.denied else (other, clause)
    denied = [word for word in negative.denied[:NEGATION_REACH] if word in positive.stems]
    if (
        opposite
        or not denied
        or not aligned.index.wording.denying.isdisjoint(set(positive.stems) - set(negative.stems))
    ):
        return None
    return Conflict("negation", " ".join(aligned.statement.written(set(denied))), line)


def _opposes(word: str, against: set[str], clause: Clause, other: Clause, aligned: Alignment) -> bool:
    """Small words such as "in" and "out" are everywhere, so they oppose only before the same word."""
    empty = aligned.index.wording.empty
    found = against.intersection(other.stems)
    if not found or word in other.stems:
        return False
    if word not in empty and not found <= empty:
        return meaning(word, aligned.index.language).related.isdisjoint(
            set(other.stems) - set(clause.stems) - empty
        )

    def next_word(stems: list[str], after: str) -> str | None:
        return next((each for each in stems[stems.index(after) + 1 :] if each not in empty), None)

    follower = next_word(clause.stems, word)
    return follower is not None and any(next_word(other.stems, each) == follower for each in found)


def field_conflicts(aligned: Alignment) -> Iterator[Conflict]:
    """A field that is false or null, spoken of as true, and the other way round."""
    index = aligned.index
    for mention, switches in index.switches_named(aligned.terms):
        fits = [
            len((aligned.terms | index.asked) & index.hits[each.line]) + 2 * aligned.overlaps[each.line]
            for each in switches
        ]
        closest = [each for each, fit in zip(switches, fits, strict=True) if fit == max(fits)]
        denied = _is_denied(mention, aligned)
        if all(each.state is not (not denied) for each in closest):
            yield _field_conflict(closest[0], mention, aligned)


def _is_denied(mention: frozenset[str], aligned: Alignment) -> bool:
    if aligned.is_negated and any(not mention.isdisjoint(clause.denied) for clause in aligned.clauses):
        return True
    denying = aligned.index.wording.denying
    if denying.isdisjoint(aligned.statement.stems):
        return False
    return any(
        not denying.isdisjoint(set(stems) - mention)
        for stems, _ in aligned.clauses
        if not mention.isdisjoint(stems)
    )


def _field_conflict(switch: Switch, mention: frozenset[str], aligned: Alignment) -> Conflict:
    kind = "unknown_field" if switch.state is None else "field"
    return Conflict(kind, " ".join(aligned.statement.written(set(mention))), switch.line)
