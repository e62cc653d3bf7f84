"""Clauses, and the words in them that a negation reaches."""

from collections.abc import Iterator
from typing import NamedTuple

from truemark.text.grammar import Grammar
from truemark.text.sentences import split_at_pauses
from truemark.text.words import stems

LONGEST_LIST_ITEM = 4


class Clause(NamedTuple):
    """The stems of a clause, and those of them that are denied, nearest to the negation first."""

    stems: list[str]
    denied: list[str]


def clauses(sentence: str, grammar: Grammar) -> list[Clause]:
    """The clauses of a sentence. A negation carries along a list: "no wifi, music or parking"."""
    pieces = list(_pieces(sentence, grammar))
    if sentence.rstrip().endswith("?") and pieces and pieces[-1][-1] in grammar.negation:
        pieces[-1].pop()  # "..., or not?" asks, and denies nothing
    found: list[Clause] = []
    for piece in pieces:
        denied, reaches_back = _denied(piece, grammar)
        if reaches_back and piece[0] in grammar.joining:
            _deny_list_before(found, grammar)
        elif not denied and found and found[-1].denied and _continues_list(piece, found[-1], grammar):
            denied = _content(piece, grammar)
        found.append(Clause(piece, denied))
    return found


def _pieces(sentence: str, grammar: Grammar) -> Iterator[list[str]]:
    for stretch in map(stems, split_at_pauses(sentence)):
        start = 0
        for at, word in enumerate(stretch):
            if at and (word in grammar.contrast or word in grammar.joining):
                yield stretch[start:at]
                start = at
        if stretch:
            yield stretch[start:]


def _content(piece: list[str], grammar: Grammar) -> list[str]:
    return [word for word in piece if word not in grammar.function]


def _denied(piece: list[str], grammar: Grammar) -> tuple[list[str], bool]:
    """The denied words, and whether they include the subject before the negation."""
    if grammar.negation.isdisjoint(piece):
        return [], False
    at = next(at for at, word in enumerate(piece) if word in grammar.negation)
    if not grammar.stressing.isdisjoint(piece[at + 1 : at + 2]):
        return [], False
    after = _content(piece[at + 1 :], grammar)
    if piece[at] == "non" and grammar.language == "en":
        return after[:1], False
    if after and after[0] not in grammar.granting:
        return after, False
    return after + _content(piece[:at], grammar)[::-1], True


def _continues_list(piece: list[str], before: Clause, grammar: Grammar) -> bool:
    """A list goes on from its last item, and its items are bare: they have no verb such as "is" or "has"."""
    if not grammar.granting.isdisjoint(piece):
        return False
    bare = len(piece) - len(_content(piece, grammar)) <= 1 + (len(piece) > 2 and piece[0] in grammar.joining)
    numbered = any(word[0].isdigit() for word in piece)
    short = len(piece) <= LONGEST_LIST_ITEM and grammar.contrast.isdisjoint(piece)
    return bare and short and not numbered and before.stems[-1] == before.denied[-1]


def _deny_list_before(found: list[Clause], grammar: Grammar) -> None:
    for at in reversed(range(len(found))):
        item = found[at].stems
        if len(item) > LONGEST_LIST_ITEM or not grammar.function.isdisjoint(item[1:]):
            return
        found[at] = Clause(item, _content(item, grammar))
        if item[0] in grammar.contrast:
            return
