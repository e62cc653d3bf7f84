"""Tell cheaply that a response is in another language than its context, so that its words cannot be compared."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from truemark.gate.alignment import Alignment
from truemark.text.grammar import grammar_of

# With more of its common words found than this share, a response is in the context's language.
MOST_SHARED = 0.6
_OWN_LETTERS = (frozenset("іїєґ"), frozenset("ыэъ"))  # Ukrainian and Russian


def is_foreign(alignments: Sequence[Alignment]) -> bool:
    common = {word for aligned in alignments for word in aligned.words if word not in aligned.names}
    if not common:
        return False
    index = alignments[0].index
    vocabulary = index.context.vocabulary
    if not vocabulary or len(common & vocabulary) > MOST_SHARED * len(common):
        return False
    used = {word for aligned in alignments for word in aligned.statement.stems}
    grammar = index.wording.grammar
    small = used & grammar.function
    if len(small & vocabulary) > max(3, MOST_SHARED * len(small)):
        return False
    if _main_script(common) not in {_script(letter) for letter in {word[0] for word in vocabulary}}:
        return True
    if _spelled_apart(" ".join(aligned.statement.text for aligned in alignments), index.context.text):
        return True
    theirs = grammar_of(vocabulary)
    only_mine, only_theirs = grammar.function - theirs.function, theirs.function - grammar.function
    is_data = index.context.field_count > 0  # keys have few function words, and are most often English
    if is_data and not theirs.language:
        return grammar.language not in ("", "en") and not common & vocabulary
    return bool((used & only_mine) - vocabulary) and len(vocabulary & only_theirs) > len(
        vocabulary & only_mine
    ) + len(used & only_theirs)


def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


def _main_script(words: Iterable[str]) -> str:
    return Counter(_script(word[0]) for word in sorted(words)).most_common(1)[0][0]


def _spelled_apart(response: str, context: str) -> bool:
    """Whether each text has the telling letters of just one of two close languages, and not the same one."""
    if response.isascii():
        return False
    mine, theirs = (
        [not letters.isdisjoint(text) for letters in _OWN_LETTERS] for text in (response, context)
    )
    return sum(mine) == sum(theirs) == 1 and mine != theirs
