"""Put the cause of a decision into a plain sentence that quotes the words at fault."""

from collections.abc import Mapping, Sequence
from operator import attrgetter

from truemark.gate.verdict import Decision, Measurements

LONGEST_QUOTE = 160
MOST_WORDS_QUOTED = 6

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


def quote(text: str) -> str:
    """The text on one line and in quotation marks, without its full stop, and cut short if it is long."""
    line = " ".join(text[: 2 * LONGEST_QUOTE].split()).removesuffix(".")
    return f'"{line}"' if len(line) <= LONGEST_QUOTE else f'"{line[:LONGEST_QUOTE].rstrip()}…"'


def explain(
    decision: Decision, causes: Sequence[Cause], measured: Measurements, scores: Mapping[str, float]
) -> str:
    if decision == "ACCEPT":
        return "The response passes every rule of the policy."
    if not causes:
        return f"No rule of the policy accepts {quote(measured.response)}."
    name, bar, turned = causes[0]
    if name == "scorer_failed" and not turned:
        failures = "; ".join(f"'{scorer}' {error}" for scorer, error in measured.failures.items())
        return f"The response {quote(measured.response)} was not fully checked: the scorer {failures}."
    if name in ("attribution", "wrong_number") and measured.claims and not turned:
        return _weakest_claim(measured, decision)
    if name in _SAYINGS and not turned:
        return _SAYINGS[name].format(response=quote(measured.response), query=quote(measured.query))
    if bar is None:
        return f"The policy stops {quote(measured.response)} on '{'not ' * turned}{name}'."
    side = "at or above" if turned else "below"
    return f"The {name} score of {quote(measured.response)} is {scores[name]:g}, {side} the bar of {bar:g}."


def _weakest_claim(measured: Measurements, decision: Decision) -> str:
    claim = min(measured.claims, key=attrgetter("support"))
    if claim.conflict:
        return f"In {quote(claim.text)}, {claim.conflict}."
    verb = "does not" if decision == "REJECT" else "may not"
    opening = f"The context {verb} support {quote(claim.text)}"
    if claim.unsupported:
        return f"{opening}: it has nothing on {', '.join(map(quote, claim.unsupported[:MOST_WORDS_QUOTED]))}."
    return (
        f"{opening}: the closest it comes is {quote(claim.evidence.text)}."
        if claim.evidence
        else f"{opening}."
    )
