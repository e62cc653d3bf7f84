"""The context, seen through the words that the response and the query use."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, filterfalse, pairwise
from operator import itemgetter

from truemark.gate.calendar import calendar_of
from truemark.gate.context import Context
from truemark.gate.lexicon import lexicon_of
from truemark.gate.wording import Wording
from truemark.text.negation import Clause, clauses
from truemark.text.words import ROOTED_LANGUAGES, roots, stem, words

# Stems that agree this far are taken for forms of one word, which serves languages with no stemmer here.
SHARED_START = 5
LONGEST_ACRONYM_RUN = 3  # words; a longer text in capitals alone is shouted, and shows no names
LARGE_VOCABULARY = 600  # stems; a longer text has most common words somewhere

start_of = itemgetter(slice(SHARED_START))


class Index:
    """`hits[n]` are the used words that sentence `n` has."""

    def __init__(self, context: Context, wording: Wording, query: list[str], used: Iterable[str]) -> None:
        self.context = context
        self.wording = wording
        self.grammar = wording.grammar
        self.lexicon = lexicon_of(self.grammar.language)
        self.calendar = calendar_of(self.grammar.language)
        self.query = query
        self.asked = set(query) - wording.empty
        self.hits = list(map(self.asked.union(used).intersection, context.stems))
        self._lines_with: dict[str, list[int]] = defaultdict(list)
        for line, hits in enumerate(self.hits):
            for word in hits:
                self._lines_with[word].append(line)
        self.is_large = len(context.vocabulary) > LARGE_VOCABULARY
        self.starts = set(map(start_of, context.vocabulary))
        self._clauses: dict[int, list[Clause]] = {}

    @cached_property
    def pairs(self) -> set[tuple[str, str]]:
        """The context's neighbouring content words."""
        return set(
            pairwise(filterfalse(self.wording.empty.__contains__, chain.from_iterable(self.context.stems)))
        )

    @cached_property
    def days(self) -> dict[int, set[int]]:
        """The days of the week that each sentence speaks of, for the sentences that name any."""
        names = self.calendar.days.keys() & self.context.vocabulary
        lines = [line for line, stems in enumerate(self.context.stems) if not names.isdisjoint(stems)]
        return {line: self.calendar.days_in(self.context.sentence(line)) for line in lines}

    def overlaps(self, terms: set[str]) -> list[int]:
        """How many of the terms each sentence has."""
        counts = [0] * len(self.hits)
        for word in terms:
            for line in self._lines_with.get(word, ()):
                counts[line] += 1
        return counts

    def best(self, overlaps: list[int]) -> int | None:
        """The sentence with most of the terms. Of equals, the one closest to the query, then the shortest."""
        most = max(overlaps, default=0)
        if not most:
            return None
        if overlaps.count(most) == 1:
            return overlaps.index(most)
        hits, stems = self.hits, self.context.stems
        tied = [line for line, overlap in enumerate(overlaps) if overlap == most]
        return min([(-len(hits[line] & self.asked), len(stems[line]), line) for line in tied])[-1]

    def clauses(self, line: int) -> list[Clause]:
        if line not in self._clauses:
            self._clauses[line] = self.clauses_of(self.context.sentence(line))
        return self._clauses[line]

    def clauses_of(self, sentence: str) -> list[Clause]:
        """A colon joins a label to its value, as in "Pets: not allowed"."""
        return clauses(sentence.replace(": ", " "), self.grammar)

    def names_in(self, line: int) -> set[str]:
        return self.names_among(words(self.context.sentence(line)))

    def names_among(self, written: list[str]) -> set[str]:
        """The stems of the capitalised words. The first word counts only if it is no common English word."""
        if not written or (
            len(written) > LONGEST_ACRONYM_RUN and all(word == word.upper() for word in written)
        ):
            return set()
        names = {stem(word) for word in filterfalse(str.islower, written[1:]) if word[0].isupper()}
        common = self.lexicon.weights
        if common and stem(written[0]) not in common and written[0][0].isupper():
            names.add(stem(written[0]))
        return names - self.wording.empty - self.calendar.names

    def has_form_of(self, word: str, among: set[str], starts: set[str]) -> bool:
        """Whether one of these words, which have these starts, is another form of this one."""
        if word[:SHARED_START] in starts:
            return word.isalpha() or not word.isascii()  # the ending of a code such as "SM2040" matters
        if self.lexicon.weights or len(word) < SHARED_START - 1:
            return False
        if len(word) >= SHARED_START and word[:-1] in starts:
            return True
        language = self.grammar.language
        if language not in ROOTED_LANGUAGES or not word.isalpha():
            return False
        # German wraps a root in "ge-" and joins it to others: "gezahlt", "Ratenzahlung".
        is_german = language == "de"
        [root] = roots([word.removeprefix("ge").removesuffix("t") if is_german else word], language)
        kin = [other for other in among if root in other]
        return len(root) >= SHARED_START - 1 and bool(kin) if is_german else root in roots(kin, language)
