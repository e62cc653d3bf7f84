"""The built-in scorers. Each reads the shared analysis and gives a score from 0 to 1."""

from collections.abc import Iterable
from math import prod
from typing import Protocol

from truemark.gate.analysis import Analysis
from truemark.gate.lexicon import Lexicon
from truemark.gate.verdict import SCORE_PLACES, Claim


class Scorer(Protocol):
    """Measures one thing. Policies refer to the score by `name`."""

    @property
    def name(self) -> str: ...

    def score(self, analysis: Analysis) -> float | None:
        """From 0 (bad) to 1 (good), or None where the score does not apply."""


def attribution_of(claims: Iterable[Claim]) -> float:
    """The chance that every one of the claims is supported."""
    return round(prod((claim.support for claim in claims), start=1.0), SCORE_PLACES)


class Attribution:
    name = "attribution"

    def score(self, analysis: Analysis) -> float:
        return attribution_of(analysis.claims)


class Specificity:
    """How concrete the response is: numbers and names count double, and vague words count against it."""

    name = "specificity"

    def score(self, analysis: Analysis) -> float:
        concrete = vague = 0
        for aligned in analysis.alignments:
            statement = aligned.statement
            hedges = analysis.wording.vague.intersection(statement.stems) - aligned.covered
            concrete += len(aligned.terms - hedges) + len(aligned.names) + 2 * len(statement.numbers)
            vague += len(hedges)
        return concrete / (concrete + 1.5 * vague + 1)


def _topic(analysis: Analysis) -> set[str]:
    """The words that say what the query is about. A request for a summary has none: it is about everything."""
    wording = analysis.wording
    if not wording.overview.isdisjoint(analysis.query_stems):
        return set()
    return analysis.index.asked - wording.asking


def _credit(word: str, stems: set[str], starts: set[str], lexicon: Lexicon) -> float:
    if word in stems:
        return 1.0
    if word[:5] in starts or (len(word) > 4 and word[:4] in starts):
        return 0.8
    return 0.0 if stems.isdisjoint(lexicon.related_to(word)) else 0.6


class Relevance:
    """How much of the query's topic the response takes up, in its own words or through its evidence."""

    name = "relevance"

    def score(self, analysis: Analysis) -> float:
        topic = sorted(_topic(analysis))
        if not topic:
            return 1.0
        lexicon = analysis.index.lexicon
        said = {word for aligned in analysis.alignments for word in aligned.terms}
        cited = {word for aligned in analysis.alignments for word in aligned.evidence_stems}
        starts = {word[:5] for word in said}
        terse = sum(len(aligned.words) for aligned in analysis.alignments) <= 3
        credits = [
            max(_credit(word, said, starts, lexicon), (word in cited) * (1 if terse else 0.5))
            for word in topic
        ]
        return sum(credits) / len(topic)


class ContextQuality:
    """How much of the query's topic the context has, and has in one place."""

    name = "context_quality"

    def score(self, analysis: Analysis) -> float:
        index, topic = analysis.index, _topic(analysis)
        if not analysis.context.vocabulary or not topic:
            return float(bool(analysis.context.vocabulary))
        vocabulary = analysis.context.vocabulary
        found = len(topic & vocabulary) + sum(
            _credit(word, vocabulary, index.starts, index.lexicon) for word in sorted(topic - vocabulary)
        )
        return (0.7 * found + 0.3 * max(index.overlaps(topic))) / len(topic)


class Consistency:
    """How far other answers to the same question back the response, each read as if it were the context."""

    name = "consistency"

    def score(self, analysis: Analysis) -> float | None:
        given = analysis.answers() if callable(analysis.answers) else analysis.answers
        answers = [given] if isinstance(given, str) else list(given)
        if not answers:
            return None
        return sum(
            attribution_of(Analysis(analysis.query, answer, analysis.response).claims) for answer in answers
        ) / len(answers)


BUILT_IN_SCORERS: tuple[Scorer, ...] = (
    Attribution(),
    Specificity(),
    Relevance(),
    ContextQuality(),
    Consistency(),
)
