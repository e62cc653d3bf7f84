"""The built-in scorers. Each reads the shared analysis and gives a score from 0 to 1."""

from statistics import fmean
from typing import Protocol

from truemark.gate.analysis import Analysis
from truemark.gate.claims import attribution_of, chance
from truemark.gate.wording import is_question
from truemark.text.words import stems

# The model's log-odds are moved by the share of the query's words that is found. Both figures are rounded
# from a fit on train rows, and lean towards passing a good answer.
WORDS_WEIGHT, NO_WORDS = 2.5, -2.0
ONLY_IN_EVIDENCE = 0.7  # the worth of a query's word that the response leaves to its evidence


class Scorer(Protocol):
    """Measures one thing. Policies refer to the score by `name`."""

    @property
    def name(self) -> str: ...

    def score(self, analysis: Analysis) -> float | None:
        """From 0 (bad) to 1 (good), or None where the score does not apply."""


class Attribution:
    name = "attribution"

    def score(self, analysis: Analysis) -> float:
        return attribution_of(analysis.claims)


class Specificity:
    """How concrete the claims are: their words that say something, against the vague ones they add."""

    name = "specificity"

    def score(self, analysis: Analysis) -> float:
        index = analysis.index
        words = index.content(word for claim in analysis.claims for word in stems(claim.text))
        vague = (words & analysis.index.wording.vague) - index.known(words)
        concrete = len(words - vague) + len(index.known(words)) + 1
        return concrete / (concrete + 2 * len(vague))


class Relevance:
    """Whether the response addresses the query."""

    name = "relevance"

    def score(self, analysis: Analysis) -> float:
        topic, index = analysis.index.topic, analysis.index
        if analysis.is_small_talk:
            return float(_is_fitting_talk(analysis))
        if not topic:
            return 1.0
        said = set().union(*(sentence.words for sentence in analysis.sentences))
        cited = set().union(*(index.words_of(s.line) for s in analysis.sentences if s.line is not None))
        share = (len(topic & said) + ONLY_IN_EVIDENCE * len(topic & cited - said)) / len(topic)
        return _with_model(share, [reading.on_topic for reading in analysis.readings])


def _is_fitting_talk(analysis: Analysis) -> bool:
    """Whether a response that claims nothing asks for more, or leaves out no answer that it owes."""
    if is_question(analysis.response) or "requests" in analysis.roles:
        return True
    topic, courtesy = analysis.index.topic, analysis.index.wording.courtesy
    known = analysis.index.known(topic)
    if "defers" in analysis.roles:  # one word, as in "Where is my order?", is in any shop's documents
        return len(known) < max(len(topic), 2)
    if is_question(analysis.query):
        return not topic - courtesy
    is_a_search = bool(known) and 2 * len(known) >= len(topic) and courtesy.isdisjoint(topic)
    return not is_a_search


class ContextQuality:
    """Whether the context could answer the query. It can if it backs a response that does."""

    name = "context_quality"

    def score(self, analysis: Analysis) -> float:
        topic = analysis.index.topic
        if analysis.is_small_talk:
            return 1.0
        if not any(analysis.context.stems):
            return 0.0
        if not topic:
            return 1.0
        share = len(analysis.index.known(topic)) / len(topic)
        answerable = _with_model(share, [reading.answerable for reading in analysis.readings])
        answered = (
            attribution_of(analysis.claims) * analysis.scores.get("relevance", 0) if analysis.claims else 0
        )
        return max(answerable, answered)


def _with_model(share_of_words: float, log_odds: list[float]) -> float:
    """One window that the model finds to the point is enough."""
    return chance(max(log_odds) + NO_WORDS + WORDS_WEIGHT * share_of_words) if log_odds else share_of_words


class Consistency:
    """How far other answers to the same question back the response, each read as if it were the context."""

    name = "consistency"

    def score(self, analysis: Analysis) -> float | None:
        given = analysis.answers() if callable(analysis.answers) else analysis.answers
        answers = [given] if isinstance(given, str) else list(given)
        if not answers:
            return None
        backed = (Analysis(analysis.grounds.with_context(each), analysis.bare).claims for each in answers)
        return fmean(map(attribution_of, backed))


BUILT_IN_SCORERS: tuple[Scorer, ...] = (
    Attribution(),
    Specificity(),
    Relevance(),
    ContextQuality(),
    Consistency(),
)
