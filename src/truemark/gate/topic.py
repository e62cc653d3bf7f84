"""What a query is about, and how much of that a response or a context takes up."""

from math import fsum

from truemark.gate.analysis import Analysis
from truemark.gate.index import SHARED_START, Index, start_of
from truemark.text.words import words

OTHER_FORM, SYNONYM, ONLY_IN_EVIDENCE = 0.8, 0.6, 0.7
TERSE = 3  # words; a response this short leans on its evidence for the topic
LONGEST_HEADING = 6


def relevance(analysis: Analysis) -> float:
    index, alignments = analysis.index, analysis.alignments
    topic = _topic(analysis)
    if not topic:
        return 1.0
    said: set[str] = set().union(*[aligned.terms for aligned in alignments])
    unsaid = topic.keys() - said
    if not unsaid:
        return 1.0
    lines = {line for aligned in alignments for line in aligned.lines}
    headings = {line - 1 for line in lines if line and len(index.context.stems[line - 1]) <= LONGEST_HEADING}
    cited: set[str] = set().union(*[index.context.stems[line] for line in lines])
    headed: set[str] = set().union(*[index.hits[line] for line in headings if _is_heading(line, index)])
    worth = 1.0 if sum([len(aligned.words) for aligned in alignments]) <= TERSE else ONLY_IN_EVIDENCE
    own, borrowed = _credits(unsaid, said, index), _credits(unsaid, cited | headed, index)
    credit = {word: max(own[word], worth * borrowed[word]) for word in unsaid}
    # To pass over a word that the context speaks of elsewhere is worse than to word the query differently.
    topic |= {word: 2 * topic[word] for word in unsaid & index.context.vocabulary if not credit[word]}
    return fsum(weight * credit.get(word, 1) for word, weight in topic.items()) / fsum(topic.values())


def coverage(analysis: Analysis) -> float:
    """How much of the query's topic the context has, and has in one sentence."""
    index, topic = analysis.index, _topic(analysis)
    if not topic:
        return 1.0
    credit = _credits(topic.keys() - index.context.vocabulary, index.context.vocabulary, index)
    anywhere = fsum(credit.get(word, 1) for word in topic)
    return (0.6 * anywhere + 0.4 * max(index.overlaps(set(topic)), default=0)) / len(topic)


def _topic(analysis: Analysis) -> dict[str, float]:
    """The query's content words with their weights. A request for a summary has none: it is about everything.

    A name counts for less, since an answer to another question about the same thing has it too.
    """
    index = analysis.index
    if not index.wording.overview.isdisjoint(index.query):
        return {}
    names = index.names_among(words(analysis.query))
    return {word: 0.6 if word in names else 1.0 for word in index.asked - index.wording.asking}


def _credits(wanted: set[str], found: set[str], index: Index) -> dict[str, float]:
    starts = set(map(start_of, found)) if wanted else set()

    def credit(word: str) -> float:
        if word in found:
            return 1.0
        if word[:SHARED_START] in starts or word[: SHARED_START - 1] in starts:
            return OTHER_FORM
        return 0.0 if found.isdisjoint(index.lexicon.related_to(word)) else SYNONYM

    return {word: credit(word) for word in wanted}


def _is_heading(line: int, index: Index) -> bool:
    return not index.context.field_count and not index.context.sentence(line).endswith((".", "!", "。", "।"))
