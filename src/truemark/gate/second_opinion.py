"""The outer step: where a verdict is in doubt, ask a slower scorer and decide again with the same policy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from random import SystemRandom
from typing import Any, Protocol, TypedDict

from truemark.gate.analysis import Analysis
from truemark.gate.history import History
from truemark.gate.policy import Policy
from truemark.gate.verdict import Measurements, Verdict
from truemark.records import Usage

NEVER_DRAWN = 1.0


class Exchange(TypedDict, total=False):
    """What may come with a query: the turns before it, and an id and metadata for the verdict to echo."""

    history: History
    id: Any
    metadata: Mapping[str, Any] | None


@dataclass(frozen=True, slots=True)
class Assessment:
    """One response on its way through the tiers. `usage` is what asking a judge has cost.

    `draw` is a random number below 1, by which a tier can want a share of the responses.
    """

    analysis: Analysis
    measured: Measurements
    verdict: Verdict
    usage: Usage | None = None
    draw: float = field(default_factory=SystemRandom().random, compare=False)

    @property
    def is_unchecked(self) -> bool:
        """Whether it is up for REVIEW with a part that failed, which says nothing of the response."""
        return bool(self.measured.failures) and self.verdict.decision == "REVIEW"


@dataclass(frozen=True, slots=True)
class Revision:
    """A tier's answer: new measurements, or as text why it has none.

    An ACCEPT that a tier gave no answer on becomes REVIEW, unless the tier was asked as an audit.
    """

    result: Measurements | str
    usage: Usage | None = None
    is_an_audit: bool = False


class SecondOpinion(Protocol):
    """A scorer that is too slow or too dear for every response. Verdicts that it revises bear its `tier`."""

    @property
    def tier(self) -> str: ...

    def wants(self, assessment: Assessment) -> bool:
        """Whether it is worth asking."""

    async def revise(self, assessments: Sequence[Assessment]) -> list[Revision]:
        """One revision for each assessment, in order. They come together so that they can be batched."""


async def rescore(
    assessments: Sequence[Assessment], opinions: Sequence[SecondOpinion], policy: Policy
) -> list[Assessment]:
    """Each tier sees the verdicts as the tier before it left them."""
    current = list(assessments)
    for opinion in opinions:
        places = [place for place, assessment in enumerate(current) if opinion.wants(assessment)]
        revisions = await _ask(opinion, [current[place] for place in places]) if places else []
        for place, revision in zip(places, revisions, strict=True):
            current[place] = _decide_again(current[place], revision, opinion.tier, policy)
    return current


async def _ask(opinion: SecondOpinion, assessments: list[Assessment]) -> list[Revision]:
    try:
        return await opinion.revise(assessments)
    except Exception as error:
        return [Revision(f"raised {type(error).__name__}: {error}")] * len(assessments)


def _decide_again(assessment: Assessment, revision: Revision, tier: str, policy: Policy) -> Assessment:
    measured, verdict = assessment.measured, assessment.verdict
    if isinstance(revision.result, Measurements):
        measured = replace(revision.result, tier=tier)
        verdict = policy.decide(measured)
    else:
        if not revision.is_an_audit:
            measured = replace(measured, failures={**measured.failures, tier: revision.result})
        if verdict.decision == "ACCEPT" and measured.failures:
            verdict = policy.decide(measured)
        else:  # what led here still stands, and says more than the failure does
            verdict = replace(
                verdict, reason=f"{verdict.reason} The {tier} tier {revision.result.rstrip('.')}."
            )
    verdict = replace(verdict, id=assessment.verdict.id, metadata=assessment.verdict.metadata)
    return replace(assessment, measured=measured, verdict=verdict, usage=revision.usage or assessment.usage)
