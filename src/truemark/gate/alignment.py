"""Match a statement with the sentences of the context that come closest to it."""

from itertools import filterfalse, pairwise

from truemark.gate.index import Index, start_of
from truemark.gate.statements import Statement
from truemark.text.negation import Clause

NEIGHBOURS = 6  # sentences on each side of the best one
# In these languages a word is mostly two syllables or characters, each of which is in many other words.
SYLLABIC = ("vi", "zh", "ja")


class Alignment:
    """A statement's words, sorted by how the context backs them. All of them are stems.

    terms, words   the content words as a set, and in order without the numbers
    lines          the best sentence, and the one that adds most to it
    matched        the terms that the first has; `covered` are those that either has
    absent         the words that the context does not have
    missing        of those, the ones with no other form there and no synonym in the evidence
    echoed         of those, the ones with a synonym elsewhere in the context
    """

    def __init__(self, statement: Statement, index: Index) -> None:
        self.statement = statement
        self.index = index
        self.terms = set(statement.content)
        self.words = list(filterfalse(statement.numerals.__contains__, statement.content))
        self.names = index.names_among(statement.words)
        self.proper_names = set() if index.grammar.capitalises_nouns else self.names
        self.is_negated = statement.denies or not index.grammar.negation.isdisjoint(statement.stems)
        self.overlaps = index.overlaps(self.terms)
        self.absent = self.terms.difference(index.context.vocabulary, statement.numerals)
        self._find_evidence()
        if self.lines and (index.is_large or index.grammar.language in SYLLABIC):
            self._set_strays_aside()
        self._sort_absent()
        self._clauses: list[Clause] = []

    def _find_evidence(self) -> None:
        index, scores = self.index, self.overlaps
        if len(self.words) <= 1:  # "Two years" fits many sentences, and the query tells which
            asked = zip(scores, index.overlaps(index.asked), strict=True)
            scores = [own + more if own or self.statement.numbers else 0 for own, more in asked]
        best = index.best(scores)
        self.lines = [] if best is None else [best]
        self.matched: set[str] = set() if best is None else self.terms & index.hits[best]
        self.covered = self.matched
        if rest := (self.terms - self.matched) & index.context.vocabulary:
            overlaps = index.overlaps(rest)
            self.lines.append(overlaps.index(max(overlaps)))
            self.covered = self.matched | (rest & index.hits[self.lines[-1]])
        self.evidence_stems: set[str] = set().union(*[index.context.stems[line] for line in self.lines])

    def _set_strays_aside(self) -> None:
        """Count as absent the words that the context has only by chance, in passages about other things."""
        index, best = self.index, self.lines[0]
        strays = set(self.words) - self.matched - self.absent
        if not strays or len(self.terms) <= 2:
            return
        lines = [*range(max(best - NEIGHBOURS, 0), min(best + NEIGHBOURS + 1, len(index.hits)))]
        lines += [line for line, overlap in enumerate(self.overlaps) if overlap > 2]
        paired = index.pairs.intersection(pairwise(self.statement.content))
        backed = [] if index.grammar.language in SYLLABIC else [index.hits[line] for line in lines]
        strays = strays.difference(*paired, *backed, () if index.is_large else self.names)
        self.absent |= strays
        self.covered = self.covered - strays
        if self.covered == self.matched:
            self.lines, self.evidence_stems = [best], set(index.context.stems[best])

    def _sort_absent(self) -> None:
        index = self.index
        self.missing: set[str] = set()
        self.echoed: set[str] = set()
        nearby = self.evidence_stems if index.is_large else index.context.vocabulary
        starts = set(map(start_of, nearby)) if index.is_large else index.starts
        for word in self.absent:
            if word not in index.context.vocabulary and index.has_form_of(word, nearby, starts):
                continue
            echoes = nearby.intersection(index.lexicon.related_to(word))
            if not echoes or self.evidence_stems.isdisjoint(echoes - self.terms):
                self.missing.add(word)
                if echoes:
                    self.echoed.add(word)

    def excuse(self, found: set[str]) -> None:
        """Count words as present that the context gives in another way, such as a month by its number."""
        self.absent -= found
        self.missing -= found

    @property
    def reworded(self) -> set[str]:
        """The words that the context has only in another form, or as a synonym."""
        return self.absent - self.missing

    @property
    def closeness(self) -> float:
        """The share of the terms that the best sentence has."""
        return len(self.matched) / (len(self.terms) or 1)

    def clauses(self) -> list[Clause]:
        """The statement's clauses. A bare "no" turns the question's round."""
        if not self._clauses:
            self._clauses = self.index.clauses_of(self.statement.text)
            if self.statement.denies:
                content = self.statement.content[::-1]
                self._clauses = [Clause(stems, [] if denied else content) for stems, denied in self._clauses]
        return self._clauses

    def closest(self, count: int, least: float = 0) -> list[int]:
        """The sentences that say most about the statement, best first, down to `least` of its overlap."""
        floor = least * len(self.matched)
        near = [line for line, overlap in enumerate(self.overlaps) if overlap > floor]
        near.sort(key=self.overlaps.__getitem__, reverse=True)
        return list(dict.fromkeys(self.lines + near[:count]))[:count]
