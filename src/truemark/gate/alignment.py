"""Match each statement with the sentences of the context that come closest to it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from functools import cached_property
from heapq import nlargest
from itertools import chain, filterfalse, pairwise
from operator import itemgetter

from truemark.gate.calendar import calendar_of
from truemark.gate.context import Context
from truemark.gate.fields import Switch
from truemark.gate.lexicon import meaning
from truemark.gate.statements import Statement
from truemark.gate.wording import Wording
from truemark.text.negation import Clause, clauses
from truemark.text.words import stem, words

# Stems that agree this far are taken for forms of one word, which serves languages with no stemmer here.
SHARED_START = 5

_start_of = itemgetter(slice(SHARED_START))


class Index:
    """The context, seen through the words that the response and the query use."""

    def __init__(self, context: Context, wording: Wording, asked: list[str], used: Iterable[str]) -> None:
        self.context = context
        self.wording = wording
        self.language = wording.grammar.language
        self.calendar = calendar_of(self.language)
        self.query = asked
        self.asked = set(asked) - wording.empty
        self.hits = list(map(self.asked.union(used).intersection, context.stems))
        self.pairs = set(
            pairwise(filterfalse(wording.empty.__contains__, chain.from_iterable(context.stems)))
        )
        self._clauses: dict[int, list[Clause]] = {}

    @cached_property
    def starts(self) -> set[str]:
        return set(map(_start_of, self.context.vocabulary))

    @cached_property
    def days(self) -> dict[int, set[int]]:
        """The days of the week that each sentence speaks of, for the sentences that name any."""
        names = self.calendar.days.keys() & self.context.vocabulary
        lines = [line for line, stems in enumerate(self.context.stems) if not names.isdisjoint(stems)]
        return {line: self.calendar.days_in(self.context.sentence(line)) for line in lines}

    @cached_property
    def _switches(self) -> dict[frozenset[str], list[Switch]]:
        """The on-or-off fields, under each set of words that names them."""
        switches = self.context.switches.values()
        keys = {each.key.text: each.key for each in switches}
        prefixes = Counter(key.stems[0] for key in keys.values())
        named = defaultdict(list)
        for each in switches:
            for name in each.key.names(shared_prefix=prefixes[each.key.stems[0]] > 1):
                named[name].append(each)
        return named

    def switches_named(self, terms: set[str]) -> list[tuple[frozenset[str], list[Switch]]]:
        return [(name, switches) for name, switches in self._switches.items() if name <= terms]

    def overlaps(self, terms: Set[str]) -> list[int]:
        """How many of the terms each sentence has."""
        return list(map(len, map(set(terms).intersection, self.hits)))

    def best(self, overlaps: list[int]) -> int | None:
        """The sentence with most of the terms. Of equals, the one closest to the query, then the shortest."""
        most = max(overlaps, default=0)
        if not most:
            return None
        if overlaps.count(most) == 1:
            return overlaps.index(most)
        tied = [line for line, overlap in enumerate(overlaps) if overlap == most]
        return max(tied, key=lambda line: (len(self.hits[line] & self.asked), -len(self.context.stems[line])))

    def clauses(self, line: int) -> list[Clause]:
        if line not in self._clauses:
            self._clauses[line] = clauses(self.context.sentence(line), self.wording.grammar)
        return self._clauses[line]

    def names(self, line: int) -> set[str]:
        return names_among(words(self.context.sentence(line)), self)

    def has_form_of(self, word: str) -> bool:
        """Whether the context has a word that differs from this one only in its ending."""
        if len(word) < SHARED_START - 1 or (not word[-1].isalpha() and not word.isalpha() and word.isascii()):
            return False
        return _start_of(word) in self.starts or (len(word) > 4 and word[:-1] in self.context.vocabulary)


def names_among(written: list[str], index: Index) -> set[str]:
    """The stems of the capitalised words. The first word counts only if it is no common English word."""
    names = set(map(stem, filterfalse(str.islower, written[1:])))
    if written and index.language == "en" and not meaning(stem(written[0]), "en").part:
        names.add(stem(written[0]))
    return {name for name in names - index.wording.empty if name[0].upper() != name[0]}


class Alignment:
    """A statement's words, sorted by how the context backs them.

    `lines` are the best sentence and the one that adds most to it. Of the words that the context lacks,
    `reworded` have another form or a synonym there, and the rest are `missing`.
    """

    def __init__(self, statement: Statement, index: Index) -> None:
        self.statement = statement
        self.index = index
        self.terms = set(statement.content)
        self.overlaps = index.overlaps(self.terms)
        self.lines = self._lines()
        self.covered: set[str] = set().union(*(index.hits[line] for line in self.lines))
        self.names = names_among(statement.words, index)
        self.wording = [word for word in statement.content if word not in statement.numerals]
        self.absent = set(self.wording) - index.context.vocabulary
        self.reworded = set(filter(self._is_reworded, self.absent))
        self.missing = self.absent - self.reworded

    def _lines(self) -> list[int]:
        best = self.index.best(self.overlaps)
        if best is None:
            return []
        rest = (self.terms - self.index.hits[best]) & self.index.context.vocabulary
        if not rest:
            return [best]
        overlaps = self.index.overlaps(rest)
        return [best, overlaps.index(max(overlaps))]

    def excuse(self, found: set[str]) -> None:
        """Count words as present that the context gives in another way, such as a month by its number."""
        self.absent -= found
        self.reworded -= found
        self.missing -= found

    def _is_reworded(self, word: str) -> bool:
        if self.index.has_form_of(word):
            return True
        related = meaning(word, self.index.language).related
        return word not in self.names and not related.isdisjoint(self.evidence_stems)

    @cached_property
    def evidence_stems(self) -> set[str]:
        return set().union(*(self.index.context.stems[line] for line in self.lines))

    @cached_property
    def clauses(self) -> list[Clause]:
        """The statement's clauses. A bare "no" turns the question's round."""
        grammar = self.index.wording.grammar
        found = clauses(self.statement.text, grammar)
        if not self.statement.denies:
            return found
        return [
            Clause(stems, [] if denied else [w for w in stems[::-1] if w not in grammar.function])
            for stems, denied in found
        ]

    @property
    def is_negated(self) -> bool:
        return self.statement.denies or not self.index.wording.grammar.negation.isdisjoint(
            self.statement.stems
        )

    def closest(self, count: int) -> list[int]:
        """The sentences that say most about the statement, best first."""
        ranked = nlargest(count, range(len(self.overlaps)), key=self.overlaps.__getitem__)
        return list(dict.fromkeys([*self.lines, *(line for line in ranked if self.overlaps[line])]))[:count]
