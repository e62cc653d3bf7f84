"""Find a statement that says the reverse of its evidence, by a negation or by an opposite word."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from truemark.gate.alignment import Alignment
from truemark.gate.conflicts.conflict import Conflict
from truemark.gate.lexicon import WEIGHTY
from truemark.text.negation import Clause

NEGATION_REACH = 3
CLOSEST_SENTENCES = 3
LEAST_CLOSENESS = 0.4
CLEAR_CLOSENESS = 0.6

Opposed = dict[str, set[str]]
Stated = tuple[int, Clause]  # a clause of the context, with the number of its sentence


def polarity_conflicts(aligned: Alignment) -> Iterator[Conflict]:
    if aligned.closeness < LEAST_CLOSENESS:
        return
    index = aligned.index
    yield from _priced_as_free(aligned)
    opposed = _opposed_words(aligned)
    if not (opposed or aligned.is_negated or _evidence_denies(aligned)):
        return
    lines = [line for line in aligned.closest(CLOSEST_SENTENCES, 0.6) if line not in index.context.switches]
    stated = [(line, clause) for line in lines for clause in index.clauses(line)]
    for clause in aligned.clauses():
        for matches in _matches(aligned.terms.intersection(clause.stems), stated):
            found = [_Pair(aligned, clause, other, line).reversal(opposed) for line, other in matches]
            if all(found) and found[0]:
                yield found[0]
                break
            if clause.denied and any(other.denied for _, other in matches):
                break


def _priced_as_free(aligned: Alignment) -> Iterator[Conflict]:
    """A statement that calls free what its evidence gives a price."""
    index, line = aligned.index, aligned.lines[0]
    free = aligned.terms & index.wording.free
    if free and not aligned.is_negated and index.wording.free.isdisjoint(aligned.evidence_stems):
        is_priced = any(number.is_money and number.value for number in index.context.numbers(line))
        if is_priced and not any(number.is_money for number in aligned.statement.numbers):
            yield Conflict("opposite", aligned.statement.phrase(free), line)


def _opposed_words(aligned: Alignment) -> Opposed:
    """The statement's words that have an opposite in the best sentence, with those opposites."""
    lexicon, used = aligned.index.lexicon, set(aligned.statement.stems)
    doubtful = (aligned.terms - aligned.matched) | (lexicon.listed.keys() & used)
    doubtful -= aligned.statement.numerals
    return lexicon.opposites(doubtful, set(aligned.index.context.stems[aligned.lines[0]]) - used)


def _evidence_denies(aligned: Alignment) -> bool:
    """A quick test that spares most statements the split into clauses: is a negation near a shared word?"""
    negation, said = aligned.index.grammar.negation, aligned.index.context.stems[aligned.lines[0]]
    if negation.isdisjoint(said):
        return False
    nearby = [said[max(at - 2, 0) : at + 6] for at, word in enumerate(said) if word in negation]
    return any(not aligned.matched.isdisjoint(words) for words in nearby)


def _matches(own: set[str], stated: list[Stated]) -> Iterator[list[Stated]]:
    """The clauses that share most of these words; then their neighbours that share most of the rest.

    The second step finds the half that matters in "The Luma costs 90, and it is not in stock".
    """
    best = _sharing_most(own, stated)
    if not best or (len(own.intersection(best[0][1].stems)) < 2 < len(own)):
        return
    yield from _by_shared_words(own, best)
    lines = {line for line, _ in best}
    rest = own.difference(*(clause.stems for _, clause in best))
    if others := _sharing_most(rest, [each for each in stated if each[0] in lines]):
        yield others


def _by_shared_words(own: set[str], tied: list[Stated]) -> Iterable[list[Stated]]:
    """Clauses that tie on different words speak of different things, and are compared apart."""
    groups = defaultdict(list)
    for each in tied:
        groups[frozenset(own.intersection(each[1].stems))].append(each)
    return groups.values() if len({line for line, _ in tied}) == 1 else [tied]


def _sharing_most(words: set[str], stated: list[Stated]) -> list[Stated]:
    shared = [len(words.intersection(clause.stems)) for _, clause in stated]
    most = max(shared, default=0)
    return [each for each, count in zip(stated, shared, strict=True) if count == most > 0]


@dataclass(slots=True)
class _Pair:
    """A clause of the statement, and the `other` clause that it matches in sentence `line` of the context."""

    aligned: Alignment
    own: Clause
    other: Clause
    line: int

    def reversal(self, opposed: Opposed) -> Conflict | None:
        """One reversal is a conflict. Two cancel out: "not open" is "closed"."""
        opposites = [
            word for word in self.own.stems if word in opposed and self._opposes(word, opposed[word])
        ]
        if self._denies_once_more() and self._agrees_but_for(""):
            return self._negation()
        if bool(self.own.denied) == bool(self.other.denied):
            return self._opposite(opposites[0], opposed[opposites[0]]) if opposites else None
        if opposites:
            self.aligned.excuse(set(opposites))
            return None
        if not self._is_negation() or not self._agrees_but_for(""):
            return None
        return self._negation()

    def _negation(self) -> Conflict:
        words = self.aligned.statement.phrase(set(self.own.stems) & self.aligned.terms)
        return Conflict("negation", words, self.line)

    def _denies_once_more(self) -> bool:
        """Whether the two differ as "can ride without a ticket" and "cannot ride without a ticket" do."""
        index = self.aligned.index
        own, other = (index.grammar.negation.intersection(each.stems) for each in (self.own, self.other))
        if own == other or not own & other or index.wording.without not in (own, other):
            return False
        return index.wording.denying.isdisjoint(set(self.own.stems).symmetric_difference(self.other.stems))

    def _opposite(self, word: str, against: set[str]) -> Conflict:
        """WordNet's opposites hold in some senses only: the word must be weighty, and all others the same."""
        lexicon = self.aligned.index.lexicon
        is_listed = not against.isdisjoint(lexicon.listed.get(word, ()))
        is_verbatim = len(set(self.own.stems).difference(self.aligned.evidence_stems)) <= 1
        clear = self._agrees_but_for(word) and (
            is_listed or (is_verbatim and lexicon.weights.get(word, WEIGHTY) >= WEIGHTY)
        )
        return Conflict("opposite", self.aligned.statement.phrase({word}), self.line, clear)

    def _is_negation(self) -> bool:
        """Whether one clause denies the very thing that the other states, and neither supposes or asks."""
        index = self.aligned.index
        negative, positive = (self.own, self.other) if self.own.denied else (self.other, self.own)
        head = negative.denied[0]
        if any(word.isdecimal() and word not in positive.stems for word in negative.denied):
            return False  # "not in 10 payments" agrees with "in 3 payments"
        is_light = head in index.grammar.granting or head in index.wording.empty
        return (
            not set(positive.stems).isdisjoint(negative.denied[: NEGATION_REACH if is_light else 1])
            and index.wording.denying.isdisjoint(set(positive.stems).difference(negative.stems))
            and index.wording.supposing.isdisjoint(self.own.stems[:4] + self.other.stems[:5])
            and not index.context.sentence(self.line).endswith("?")
        )

    def _agrees_but_for(self, word: str) -> bool:
        aligned = self.aligned
        own = aligned.terms.intersection(self.own.stems)
        unshared = own.difference(aligned.index.hits[self.line], aligned.reworded, [word])
        is_close = (
            aligned.closeness >= CLEAR_CLOSENESS or len(aligned.terms) <= 3 or (len(own) > 2 and not unshared)
        )
        says_enough = len(own) > 1 or len(aligned.terms - aligned.matched) <= 1
        return is_close and says_enough and len(unshared) <= len(own) / 3

    def _opposes(self, word: str, against: set[str]) -> bool:
        """Small words such as "in" and "out" are everywhere, so they oppose only beside the same word."""
        index, own, other = self.aligned.index, self.own.stems, self.other.stems
        empty = index.wording.empty
        found = against.intersection(other)
        if not found or word in other:
            return False
        if word in empty or found <= empty:
            beside = _beside(word, own, empty)
            return any(beside & _beside(each, other, empty) for each in found)
        alike = set(index.lexicon.related_to(word)) - found - empty
        return alike.isdisjoint(set(other).difference(own))


def _beside(word: str, said: list[str], empty: frozenset[str]) -> set[str]:
    """The next content word and, for the particle of a word such as "check-in", the one just before."""
    at = said.index(word)
    after = [each for each in said[at + 1 :] if each not in empty][:1]
    return set(after + said[at - 1 : at] if word in ("in", "out") else after) - empty
