"""Find the lines of a context that bear on a sentence. The NLI model reads only these."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from heapq import nlargest
from math import fsum, log

from truemark.gate.context import Context
from truemark.gate.wording import wording_of
from truemark.text.grammar import grammar_of
from truemark.text.words import stems

# Characters of evidence for a window: a base, and more for each character of the window.
BASE_BUDGET, BUDGET_PER_CHARACTER, MIN_BUDGET = 260, 2, 450
FEW_MATCHES, BLIND_BUDGET = 0.3, 1600
LINES_PER_SENTENCE = 3
CANDIDATES = 12
MAX_LINES_PER_WORD = 200
HEADING_SHARE, QUERY_SHARE = 0.6, 0.3
NEIGHBOUR_SHARE = 0.6  # a rule's exception is often the next sentence
WEAK_SHARE = 0.2  # of the best line's score; a line below it is left out

_GROUPED_DIGITS = re.compile(r"(?<!\d)\d{1,3}(?:[,.\s]\d{3}){1,4}(?!\d)")


def search_words(text: str) -> list[str]:
    """Its stems, and each number such as 82,000 in one piece too, as data has it."""
    return stems(text) + ["".join(filter(str.isdigit, number)) for number in _GROUPED_DIGITS.findall(text)]


class Index:
    """Where the context has the words of a query and a response.

    `recalled` is what a follow-up leans on. Its words are the topic's only if the query names nothing that
    the context has, so that an answer to the earlier question does not pass for an answer to this one.
    """

    def __init__(self, context: Context, query: str, response: str, recalled: str = "") -> None:
        self.context = context
        asked, said, earlier = search_words(query), search_words(response), search_words(recalled)
        grammar = grammar_of(said + asked)
        self.language = grammar.language
        self.wording, self._function_words = wording_of(grammar.language), grammar.function
        self.asked = self.content(asked + earlier)
        self._lines_with = context.lines_with(self.asked | self.content(said))
        self._found: dict[int, set[str]] = defaultdict(set)
        for word, lines in self._lines_with.items():
            for line in lines:
                self._found[line].add(word)
        count = len(context.spans)
        self._weights = {word: log(1 + count / len(lines)) for word, lines in self._lines_with.items()}
        self.topic = self._topic(asked)
        if earlier and not self.known(self.topic):
            self.topic = (self.topic - self.wording.continuing) | self._topic(earlier)

    def _topic(self, asked: list[str]) -> set[str]:
        """What a query is about. A request for a summary has no topic: it is about everything."""
        words = self.content(asked)
        return words - self.wording.asking if self.wording.overview.isdisjoint(words) else set()

    def content(self, words: Iterable[str]) -> set[str]:
        return set(words) - self._function_words

    def known(self, words: set[str]) -> set[str]:
        """Those of the words that the context has."""
        return words & self._weights.keys()

    def is_blind_to(self, words: set[str]) -> bool:
        """Whether too few of them match to say where to look, as between two languages."""
        return len(self.known(words)) < FEW_MATCHES * len(words)

    def words_of(self, line: int) -> set[str]:
        """The words that a line, or its heading, shares with the query and the response."""
        heading = self.context.headings.get(line)
        return self._found[line] if heading is None else self._found[line] | self._found[heading]

    def closest(self, words: set[str], count: int) -> list[int]:
        """The lines that say most about these words, best first. The query's words break ties."""
        scores = self._scores(words)
        asked = self.known(self.asked - words)
        # The query's words cannot lift a line that scores less than this among the best.
        least = min(nlargest(count, scores.values()), default=0) - QUERY_SHARE * self._weight(asked) - 1e-9
        near = (line for line, score in scores.items() if score >= least)
        return nlargest(
            count, near, key=lambda line: (scores[line] + QUERY_SHARE * self._score(line, asked), -line)
        )

    def select(self, sentences: Sequence[str]) -> list[int]:
        """The lines to read a window of sentences against, with their headings and in the context's order."""
        claims = [self.content(search_words(sentence)) for sentence in sentences]
        said = set().union(*claims)
        is_blind = self.is_blind_to(said)
        budget = max(BASE_BUDGET + BUDGET_PER_CHARACTER * sum(map(len, sentences)), MIN_BUDGET)
        budget = max(budget, BLIND_BUDGET) if is_blind else budget
        covers = [self._cover(words) for words in (*claims, self.asked)]
        wanted = [cover[turn] for turn in range(LINES_PER_SENTENCE) for cover in covers if turn < len(cover)]
        wanted += self._around(said | self.asked)
        if is_blind or len(self.context.text) <= MIN_BUDGET:
            wanted += range(min(len(self.context.spans), budget))
        chosen: set[int] = set()
        for line in wanted:
            added = self.context.with_headings(line) - chosen
            cost = sum(end - start for start, end in map(self.context.spans.__getitem__, added))
            if cost <= budget or not chosen:
                chosen |= added
                budget -= cost
        return sorted(chosen)

    def _scores(self, words: set[str]) -> dict[int, float]:
        """Of the lines that have any of the words. A very common word is followed to its first lines only."""
        lines = {line for word in self.known(words) for line in self._lines_with[word][:MAX_LINES_PER_WORD]}
        return {line: self._score(line, words) for line in lines}

    def _score(self, line: int, words: set[str]) -> float:
        own = words & self._found[line]
        heading = self.context.headings.get(line)
        if not own or heading not in self._found:
            return self._weight(own)
        return self._weight(own) + HEADING_SHARE * self._weight((words & self._found[heading]) - own)

    def _weight(self, words: set[str]) -> float:
        return fsum(map(self._weights.__getitem__, words))  # the same in any order

    def _cover(self, words: set[str]) -> list[int]:
        """A few lines that between them have these words."""
        lines: list[int] = []
        while len(lines) < LINES_PER_SENTENCE and (best := self.closest(words, 1)):
            lines += best
            words = words - self.words_of(best[0])
        return lines

    def _around(self, words: set[str]) -> list[int]:
        """The best lines and their neighbours in the same passage, best first."""
        scores, passage_of = self._scores(words), self.context.passage_of
        best = nlargest(CANDIDATES, scores, key=lambda line: (scores[line], -line))
        spread: dict[int, float] = {}
        for line in best:
            for near in range(max(line - 3, 0), min(line + 4, len(passage_of))):
                if passage_of[near] == passage_of[line]:
                    share = scores[line] * NEIGHBOUR_SHARE ** abs(near - line)
                    spread[near] = max(
                        spread.get(near, 0), share + 0.3 * scores.get(near, 0) * (near != line)
                    )
        strong = [line for line in spread if spread[line] >= WEAK_SHARE * scores[best[0]]]
        return sorted(strong, key=lambda line: (-spread[line], line))
