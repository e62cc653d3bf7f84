"""What a query is about, and how much of that a response or a context takes up."""

from itertools import dropwhile
from math import fsum

from truemark.gate.analysis import Analysis
from truemark.gate.index import SHARED_START, Index, start_of
from truemark.text.words import words

OTHER_FORM, SYNONYM, ONLY_IN_EVIDENCE = 0.8, 0.6, 0.7
NAME_WEIGHT = 0.6
TERSE = 3  # words; a response this short leans on its evidence for the topic
ONE_FACT = 7  # words; a longer response may answer in passing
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
    if _answers_another_question(analysis, {word for word in unsaid if not own[word]}, topic):
        return 0.0
    credit = {word: max(own[word], worth * borrowed[word]) for word in unsaid}
    # To pass over a word that the context speaks of elsewhere is worse than to word the query differently.
    topic |= {word: 2 * topic[word] for word in unsaid & index.context.vocabulary if not credit[word]}
    return fsum(weight * credit.get(word, 1) for word, weight in topic.items()) / fsum(topic.values())


def _answers_another_question(analysis: Analysis, passed_over: set[str], topic: dict[str, float]) -> bool:
    """Whether one sentence has the query's whole topic, and the response uses none of the part asked for.

    Asked for a kettle's warranty, it gives the kettle's price, or the warranty of another kettle.
    """
    index = analysis.index
    if len(analysis.alignments) != 1 or not 0 < len(passed_over) < len(topic):
        return False
    aligned = analysis.alignments[0]
    if len(set(aligned.words)) > ONE_FACT:
        return False
    likely = [*aligned.lines[:1], index.best(index.overlaps(set(topic)))]
    line = next((each for each in likely if each is not None and _has_all(set(topic), each, index)), None)
    if line is None:
        return False
    told = aligned.covered - index.asked
    is_named = all(topic[word] == NAME_WEIGHT for word in passed_over)
    if line in aligned.lines:
        if any(number.spelled for number in aligned.statement.numbers):
            return False  # its figure cannot be found by its digits
        return not is_named and _uses_another_clause(told, passed_over, line, index)
    if not told or all(_credits(passed_over, aligned.evidence_stems, index).values()):
        return False
    names_another = bool(aligned.proper_names - index.hits[line])
    return names_another or (not is_named and told.isdisjoint(index.hits[line]))


def _has_all(wanted: set[str], line: int, index: Index) -> bool:
    return all(_credits(wanted, set(index.context.stems[line]), index).values())


def _uses_another_clause(told: set[str], passed_over: set[str], line: int, index: Index) -> bool:
    """Whether the sentence gives a figure for what was passed over, and the response tells something else."""
    subject = next(filter(index.asked.__contains__, index.context.stems[line]), None)
    credit = {word: any(_credits(passed_over, {word}, index).values()) for word in index.context.stems[line]}
    parts = [clause.stems for clause in index.clauses(line)]
    # The first clause also names the subject, which any answer repeats.
    parts[0] = list(dropwhile(lambda word: not credit.get(word), parts[0]))
    asked_for = {word for part in parts if any(map(credit.get, part)) for word in part}
    has_figure = any(map(str.isdecimal, asked_for))
    return has_figure and subject not in passed_over and bool(told) and told.isdisjoint(asked_for)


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
    return {word: NAME_WEIGHT if word in names else 1.0 for word in index.asked - index.wording.asking}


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
