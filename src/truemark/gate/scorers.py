"""The built-in scorers. Each reads the shared analysis and gives a score from 0 to 1."""

from collections.abc import Iterable
from math import prod
from statistics import fmean
from typing import Protocol

from truemark.gate.analysis import Analysis
from truemark.gate.topic import coverage, relevance
from truemark.gate.verdict import SCORE_PLACES, Claim

# Of two responses with the same words, the one drawn from a context on the topic is likelier to be on it.
CONTEXT_SHARE = 0.05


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
        wording = analysis.wording
        concrete = vague = 0.0
        for aligned in analysis.alignments:
            statement = aligned.statement
            hedges = wording.vague.intersection(statement.stems) - aligned.covered - aligned.evidence_stems
            hedges |= wording.courtesy & aligned.missing
            facts = len(aligned.proper_names) + 2 * len(statement.numbers)
            # Among several hedges, and with no name or number, unsupported words are mostly filler.
            filler = 0 if facts or len(hedges) < 2 else len(aligned.missing - hedges) / 2
            concrete += facts + len(aligned.terms - hedges) - filler
            vague += len(hedges)
        return concrete / (concrete + 1.5 * vague + 1)


class Relevance:
    """How much of the query's topic the response takes up, in its own words or through its evidence."""

    name = "relevance"

    def score(self, analysis: Analysis) -> float:
        return (1 - CONTEXT_SHARE) * relevance(analysis) + CONTEXT_SHARE * coverage(analysis)


class ContextQuality:
    """Whether the context could answer the query: it has its words, or backs a response that does."""

    name = "context_quality"

    def score(self, analysis: Analysis) -> float:
        if not analysis.context.vocabulary:
            return 0.0
        if covered := coverage(analysis):
            return covered
        return attribution_of(analysis.claims) * relevance(analysis)


class Consistency:
    """How far other answers to the same question back the response, each read as if it were the context."""

    name = "consistency"

    def score(self, analysis: Analysis) -> float | None:
        given = analysis.answers() if callable(analysis.answers) else analysis.answers
        answers = [given] if isinstance(given, str) else list(given)
        if not answers:
            return None
        backed = [Analysis(analysis.query, answer, analysis.response).claims for answer in answers]
        return fmean(map(attribution_of, backed))


BUILT_IN_SCORERS: tuple[Scorer, ...] = (
    Attribution(),
    Specificity(),
    Relevance(),
    ContextQuality(),
    Consistency(),
)
