"""Assertions for any test runner."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from truemark.gate import Gate, Verdict


def assert_grounded(
    *,
    query: str | None = None,
    context: object,
    response: str | None,
    allow_review: bool = False,
    gate: "Gate | None" = None,
) -> "Verdict":
    """Raise `AssertionError` with the gate's reason unless it accepts the response. Returns the verdict."""
    __tracebackhide__ = True
    from truemark.gate import Gate

    gate = gate or Gate()
    [assessment] = gate.rescore([gate.assess(query, context, response)])
    verdict = assessment.verdict
    may_pass = allow_review and verdict.decision == "REVIEW" and not assessment.is_unchecked
    if verdict.decision == "ACCEPT" or may_pass:
        return verdict
    scores = ", ".join(f"{name} {score:.2f}" for name, score in verdict.scores.items())
    raise AssertionError(f"{verdict.decision} ({verdict.failure_type}): {verdict.reason}\nScores: {scores}")
