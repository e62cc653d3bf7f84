"""Match a statement with the sentences of the context that come closest to it."""

from itertools import filterfalse, pairwise

from truemark.gate.index import Index, start_of
from truemark.gate.statements import Statement
from truemark.text.negation import Clause, clauses

LARGE_VOCABULARY = 600
NEIGHBOURS = 2  # sentences on each side of the best one


class Alignment:
    """A statement's words, sorted by how the context backs them.

    `lines` are the best sentence and the one that adds most to it; `matched` are the terms that the first has,
    and `covered` those that either has. `words` are the content words without the numbers. Of those that are
    `absent` from the context, the `missing` ones have no other form there, and no synonym in the evidence;
    `echoed` are the missing ones with a synonym elsewhere in the context.
    """

    def __init__(self, statement: Statement, index: Index) -> None:
        self.statement = statement
        self.index = index
        self.terms = set(statement.content)
        self.names = index.names_among(statement.words)
        # German capitalises all nouns.
        self.proper_names = set() if index.grammar.language == "de" else self.names
        self.is_negated = statement.denies or not index.grammar.negation.isdisjoint(statement.stems)
        self.overlaps = index.overlaps(self.terms)
        self.lines: list[int] = []
        self.matched: set[str] = set()
        self.covered: set[str] = set()
        self.evidence_stems: set[str] = set()
        self._find_evidence()
        self.words = list(filterfalse(statement.numerals.__contains__, statement.content))
        self.absent = set(self.words) - index.context.vocabulary
        if len(index.context.vocabulary) > LARGE_VOCABULARY:
            self.absent |= self._strays()
        self.missing: set[str] = set()
        self.echoed: set[str] = set()
        self._sort_absent()
        self._clauses: list[Clause] = []

    def _find_evidence(self) -> None:
        index = self.index
        best = index.best(self.overlaps)
        if best is None:
            return
        self.lines = [best]
        self.matched = self.terms & index.hits[best]
        if rest := (self.terms - self.matched) & index.context.vocabulary:
            overlaps = index.overlaps(rest)
            self.lines.append(overlaps.index(max(overlaps)))
        self.covered = self.matched | (rest & index.hits[self.lines[-1]])
        self.evidence_stems = {*index.context.stems[best], *index.context.stems[self.lines[-1]]}

    def _strays(self) -> set[str]:
        """Words that the context has only in passages about other things. A long text has most words somewhere."""
        index = self.index
        strays = set(self.words) - self.matched - self.absent
        if not strays:
            return strays
        best = self.lines[0]
        lines = [line for line, overlap in enumerate(self.overlaps) if overlap > 2]
        lines += range(max(best - NEIGHBOURS, 0), min(best + NEIGHBOURS + 1, len(index.hits)))
        paired = index.pairs.intersection(pairwise(self.statement.content))
        strays = strays.difference(*paired, *[index.hits[line] for line in lines])
        self.covered -= strays
        if self.covered == self.matched:
            self.lines, self.evidence_stems = [best], set(index.context.stems[best])
        return strays

    def _sort_absent(self) -> None:
        index = self.index
        is_large = len(index.context.vocabulary) > LARGE_VOCABULARY
        starts = set(map(start_of, self.evidence_stems)) if is_large else index.starts
        for word in self.absent:
            if index.has_form_of(word, starts):
                continue
            echoes = index.context.vocabulary.intersection(index.lexicon.related_to(word))
            if self.evidence_stems.isdisjoint(echoes - self.terms):
                self.missing.add(word)
                if echoes and not is_large:
                    self.echoed.add(word)

    def excuse(self, found: set[str]) -> None:
        """Count words as present that the context gives in another way, such as a month by its number."""
        self.absent -= found
        self.missing -= found

    @property
    def closeness(self) -> float:
        """The share of the terms that the best sentence has."""
        return len(self.matched) / (len(self.terms) or 1)

    def clauses(self) -> list[Clause]:
        """The statement's clauses. A bare "no" turns the question's round."""
        if not self._clauses:
            self._clauses = clauses(self.statement.text, self.index.grammar)
            if self.statement.denies:
                content = self.statement.content[::-1]
                self._clauses = [Clause(stems, [] if denied else content) for stems, denied in self._clauses]
        return self._clauses

    def closest(self, count: int, least: float = 0) -> list[int]:
        """The sentences that say most about the statement, best first, with over `least` of the best's overlap."""
        if not self.lines:
            return []
        floor = least * len(self.matched)
        near = [line for line, overlap in enumerate(self.overlaps) if overlap > floor]
        near.sort(key=self.overlaps.__getitem__, reverse=True)
        return list(dict.fromkeys(self.lines + near[:count]))[:count]
