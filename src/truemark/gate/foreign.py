"""Tell cheaply that a response is in another language than its context."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

from truemark.gate.alignment import Alignment
from truemark.gate.index import Index
from truemark.text.grammar import grammar_of

# With more of its common words found than this share, a response is in the context's language.
MOST_SHARED = 0.6
_TELLING_LETTERS = (frozenset("іїєґ"), frozenset("ыэъ"))  # of Ukrainian, and of Russian


def is_foreign(alignments: Sequence[Alignment]) -> bool:
    if 3 * sum([len(aligned.absent) for aligned in alignments]) < sum(
        [len(aligned.words) for aligned in alignments]
    ):
        return False
    common: set[str] = set().union(*[set(aligned.words) - aligned.proper_names for aligned in alignments])
    if not common:
        return False
    index = alignments[0].index
    vocabulary = index.context.vocabulary
    if not vocabulary or len(common & vocabulary) > MOST_SHARED * len(common):
        return False
    used: set[str] = set().union(*[aligned.statement.stems for aligned in alignments])
    small = used & index.grammar.function
    if len(small & vocabulary) > max(3, MOST_SHARED * len(small)):
        return False
    script = Counter(_script(word[0]) for word in sorted(common)).most_common(1)[0][0]
    if script not in map(_script, {word[0] for word in vocabulary}):
        return True
    if script == "LATIN":
        return _has_other_grammar(used, index)
    return _is_spelled_apart(" ".join(aligned.statement.text for aligned in alignments), index.context.text)


def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


def _has_other_grammar(used: set[str], index: Index) -> bool:
    """Whether the response's function words are of a language that no sentence of the context is in."""
    context, mine = index.context, index.grammar
    theirs = grammar_of(context.vocabulary)
    if (
        context.field_count and not theirs.language
    ):  # keys have few function words, and are most often English
        return mine.language not in ("", "en") and context.vocabulary.isdisjoint(used & mine.function)
    only_mine, only_theirs = mine.function - theirs.function, theirs.function - mine.function
    if not (used & only_mine) - context.vocabulary or len(only_theirs & context.vocabulary) <= len(
        only_theirs & used
    ):
        return False
    return not any(
        len(only_mine.intersection(said)) > 1 + len(only_theirs.intersection(said)) for said in context.stems
    )


def _is_spelled_apart(response: str, context: str) -> bool:
    """Whether each text has the telling letters of just one of two close languages, and not the same one."""
    mine, theirs = (
        [not letters.isdisjoint(text) for letters in _TELLING_LETTERS] for text in (response, context)
    )
    return sum(mine) == sum(theirs) == 1 and mine != theirs
