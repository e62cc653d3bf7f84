"""Put the cause of a decision into a plain sentence that quotes the words at fault."""

from collections.abc import Mapping, Sequence
from operator import attrgetter

from truemark.errors import quote
from truemark.gate.verdict import NLI_TIER, Decision, Measurements

MAX_QUOTE_CHARACTERS = 160
MAX_SPANS_QUOTED = 3

# A condition that held: the name of a score or flag, the score's bar, and whether it was turned round.
Cause = tuple[str, float | None, bool]

_SAYINGS = {
    "empty": "The response is empty.",
    "abstained": "The response declines to answer: {response}.",
    "no_context": "There is no context to check {response} against.",
    "other_language": "The response {response} is in another language than the context, so its words cannot "
    "be checked.",
    "specificity": "The response is vague: {response}.",
    "relevance": "The response {response} does not address the query {query}.",
    "context_quality": "The context does not seem to answer the query {query}.",
    "consistency": "The other answers do not agree with {response}.",
}


def quoted(sentence: str) -> str:
    """A sentence to put inside a reason: without its full stop, and with room for most sentences."""
    return quote(sentence.rstrip().removesuffix("."), MAX_QUOTE_CHARACTERS)


def explain(
    decision: Decision, causes: Sequence[Cause], measured: Measurements, scores: Mapping[str, float]
) -> str:
    if decision == "ACCEPT":
        return "The response passes every rule of the policy."
    if not causes:
        return f"No rule of the policy accepts {quoted(measured.response)}."
    name, bar, turned = causes[0]
    if name == "scorer_failed" and not turned:
        if NLI_TIER in measured.failures:
            return f"The response was not read. {measured.failures[NLI_TIER]}"
        failures = "; ".join(f"'{scorer}' {error}" for scorer, error in measured.failures.items())
        return f"The response {quoted(measured.response)} was not fully checked: the scorer {failures}."
    if name in ("attribution", "wrong_value", "wrong_number") and measured.claims and not turned:
        poor = any(cause[0] == "context_quality" and not cause[2] for cause in causes)
        about_context = f" {_SAYINGS['context_quality'].format(query=quoted(measured.query))}"
        return _weakest_claim(measured, decision) + (about_context if poor else "")
    if name in _SAYINGS and not turned:
        return _SAYINGS[name].format(response=quoted(measured.response), query=quoted(measured.query))
    if bar is None:
        return f"The policy stops {quoted(measured.response)} on '{'not ' * turned}{name}'."
    side = "at or above" if turned else "below"
    return f"The {name} score of {quoted(measured.response)} is {scores[name]:g}, {side} the bar of {bar:g}."


def _weakest_claim(measured: Measurements, decision: Decision) -> str:
    claim = min(measured.claims, key=attrgetter("support"))
    if claim.conflict:
        return f"In {quoted(claim.text)}, {claim.conflict}."
    verb = "does not" if decision == "REJECT" else "may not"
    words = [words for words in claim.unsupported[:MAX_SPANS_QUOTED] if len(words) < 0.8 * len(claim.text)]
    where = f"{' or '.join(map(quoted, words))} in " if words else ""
    closest = f" The closest it comes is {quoted(claim.evidence.text)}." if claim.evidence else ""
    return f"The context {verb} support {where}{quoted(claim.text)}.{closest}"
