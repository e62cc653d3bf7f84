"""Find words slipped into, or tacked onto, a sentence that is otherwise copied from the context."""

from collections.abc import Iterator
from itertools import filterfalse, pairwise

from truemark.gate.alignment import Alignment
from truemark.gate.conflicts.conflict import Conflict
from truemark.gate.lexicon import LIGHT

LEAST_COPIED = 3  # content words
MOST_WORDS = 12


def added_words(aligned: Alignment) -> Iterator[Conflict]:
    """A paraphrase puts its new words in the place of old ones. An addition leaves all of those standing."""
    index = aligned.index
    weights, unlisted = index.lexicon.weights, index.lexicon.unlisted_weight
    new = aligned.missing.difference(aligned.echoed, index.asked, index.wording.courtesy)
    new = {word for word in new if weights.get(word, unlisted) > LIGHT}
    if not new or len(aligned.matched) < LEAST_COPIED or len(aligned.words) > MOST_WORDS:
        return
    # With no weights, a slipped-in word is as likely to be a harmless "exactly" as a new fact.
    if added := new & (_tacked_on(aligned) | (_slipped_in(aligned) if weights else set())):
        yield Conflict("added_word", aligned.statement.phrase(added))


def _tacked_on(aligned: Alignment) -> set[str]:
    """The words of a last clause that has nothing from the best sentence, after clauses copied from it."""
    *copied, last = [aligned.terms.intersection(clause.stems) for clause in aligned.clauses()] or [set()]
    is_copy = bool(copied) and all(aligned.missing.isdisjoint(clause) for clause in copied)
    ends_anew = aligned.words[-1] in aligned.missing
    return last if is_copy and ends_anew and last.isdisjoint(aligned.matched) else set()


def _slipped_in(aligned: Alignment) -> set[str]:
    """The words whose two neighbours stand side by side in the best sentence, but for "maximum 8"."""
    index, own = aligned.index, aligned.statement.content
    if len(aligned.terms - aligned.matched - aligned.statement.numerals) > 1:
        return set()
    if own[0] != aligned.statement.stems[0]:  # "The new ..." is about the thing, and "Yeah, ..." is not
        own = ["", *own]
    stated = filterfalse(index.wording.empty.__contains__, index.context.stems[aligned.lines[0]])
    pairs = set(pairwise(["", *stated]))
    trios = zip(own, own[1:], own[2:], strict=False)
    return {word for before, word, after in trios if (before, after) in pairs and not after.isdecimal()}
