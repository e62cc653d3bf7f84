"""What the gate measures and what it decides."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from truemark.errors import quote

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
Flag = Literal[
    "empty",
    "abstained",
    "small_talk",
    "no_context",
    "other_language",
    "wrong_value",
    "wrong_number",
    "scorer_failed",
]

SCORE_PLACES = 4
NLI_TIER = "nli"
MAX_QUOTE_CHARACTERS = 160


@dataclass(frozen=True, slots=True)
class Evidence:
    """A sentence of the context, a row of a table or a record. The span is in `context_text(context)`.

    `passage` is the id of its passage or, if that has none, its number from 1.
    """

    text: str
    start: int
    end: int
    passage: str = "1"
    title: str | None = None


@dataclass(frozen=True, slots=True)
class Claim:
    """One sentence of the response, at `start:end`. `support` is the chance that the context backs it.

    `unsupported` are the words at fault, which stand at `spans` of the response. `conflict` says how the
    claim contradicts the context, where that is known.
    """

    text: str
    start: int
    end: int
    support: float
    evidence: Evidence | None
    unsupported: tuple[str, ...] = ()
    conflict: str | None = None
    spans: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True, slots=True)
class Measurements:
    """All that a policy decides on. `failures` says why each scorer or tier that gave no result did not."""

    query: str
    response: str
    scores: Mapping[str, float]
    claims: tuple[Claim, ...] = ()
    flags: frozenset[Flag] = frozenset()
    failures: Mapping[str, str] = field(default_factory=dict)
    tier: str = "fast"
    model: str | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    """Whether a response may be served, why, and what to do next. `tier` names what judged it.

    `policy` and `model` are names with versions, and `rule` is the conditions of the rule that decided.
    `id` and `metadata` are the caller's own.
    """

    decision: Decision
    reason: str
    failure_type: FailureType
    next_action: NextAction
    confidence: float
    scores: Mapping[str, float]
    claims: tuple[Claim, ...]
    tier: str = "fast"
    policy: str = ""
    rule: str = ""
    model: str | None = None
    id: Any = None
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """The same fields as plain JSON data. `id` and `metadata` are left out unless they were given."""
        claims = [
            asdict(claim) | {"unsupported": list(claim.unsupported), "spans": list(map(list, claim.spans))}
            for claim in self.claims
        ]
        data = {name: getattr(self, name) for name in self.__slots__ if name not in ("id", "metadata")}
        named = {} if self.id is None else {"id": self.id}
        marked = {"metadata": dict(self.metadata)} if self.metadata else {}
        return named | data | {"scores": dict(self.scores), "claims": claims} | marked


def quoted(sentence: str) -> str:
    """A sentence to put inside a reason: without its full stop, and with room for most sentences."""
    return quote(sentence.rstrip().removesuffix("."), MAX_QUOTE_CHARACTERS)
