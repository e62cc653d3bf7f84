"""What the gate measures and what it decides."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Decision = Literal["ACCEPT", "REVIEW", "REJECT"]
FailureType = Literal[
    "none",
    "hallucination",
    "weak_grounding",
    "poor_retrieval",
    "off_topic",
    "abstained",
    "empty",
    "low_quality",
    "uncertain",
]
NextAction = Literal[
    "serve", "regenerate_grounded", "retry_specific", "retry_on_topic", "retrieve_more", "human_review"
]
Flag = Literal["empty", "abstained", "no_context", "other_language", "wrong_number", "scorer_failed"]

SCORE_PLACES = 4


@dataclass(frozen=True, slots=True)
class Evidence:
    """A sentence of the context, or a field of its data. The span is in `context_text(context)`."""

    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Claim:
    """One statement of the response, at `start:end`. `support` is the chance that the context backs it.

    `conflict` says how it contradicts the context, when it does.
    """

    text: str
    start: int
    end: int
    support: float
    evidence: Evidence | None
    unsupported: tuple[str, ...] = ()
    conflict: str | None = None


@dataclass(frozen=True, slots=True)
class Measurements:
    """All that a policy decides on. `failures` has the error of each scorer that gave no score."""

    query: str
    response: str
    scores: Mapping[str, float]
    claims: tuple[Claim, ...] = ()
    flags: frozenset[Flag] = frozenset()
    failures: Mapping[str, str] = field(default_factory=dict)
    tier: str = "fast"


@dataclass(frozen=True, slots=True)
class Verdict:
    """Whether a response may be served, why, and what to do next. `tier` names what judged it."""

    decision: Decision
    reason: str
    failure_type: FailureType
    next_action: NextAction
    confidence: float
    scores: Mapping[str, float]
    claims: tuple[Claim, ...]
    tier: str = "fast"

    def to_dict(self) -> dict[str, Any]:
        """The same fields as plain JSON data."""
        claims = [asdict(claim) | {"unsupported": list(claim.unsupported)} for claim in self.claims]
        return {name: getattr(self, name) for name in self.__slots__} | {
            "scores": dict(self.scores),
            "claims": claims,
        }
