"""Turn aligned statements into claims, each with its support, its evidence and its words at fault."""

from collections.abc import Sequence

from truemark.gate.alignment import Alignment
from truemark.gate.conflicts import Conflict
from truemark.gate.features import features
from truemark.gate.model import Model
from truemark.gate.reasons import quote
from truemark.gate.verdict import SCORE_PLACES, Claim

_SAYINGS = {
    "moved_number": "{words} belongs to something else: the context says {evidence}",
    "negation": "the context says the reverse: {evidence}",
    "unknown_field": "{words} is not known: the context says {evidence}",
    "swapped_roles": "the names in {words} have changed places: the context says {evidence}",
}


def weigh_claims(
    response: str, alignments: Sequence[Alignment], conflicts: Sequence[list[Conflict]], model: Model
) -> tuple[Claim, ...]:
    return tuple(
        _claim(response, aligned, found, model.support(figures, found))
        for aligned, found, figures in zip(alignments, conflicts, features(alignments), strict=True)
    )


def _claim(response: str, aligned: Alignment, conflicts: list[Conflict], support: float) -> Claim:
    statement, context = aligned.statement, aligned.index.context
    lines, unsupported, saying = aligned.lines, statement.written(aligned.missing), None
    if telling := [each for each in conflicts if each.clear or each.kind == "new_number"]:
        lines = [each.line for each in telling if each.line is not None] + lines
        unsupported = list(dict.fromkeys([*(each.words for each in telling), *unsupported]))
        saying = _describe(telling[0], aligned)
    return Claim(
        text=response[statement.start : statement.end],
        start=statement.start,
        end=statement.end,
        support=round(support, SCORE_PLACES),
        evidence=context.evidence(lines[0]) if lines else None,
        unsupported=tuple(unsupported),
        conflict=saying,
    )


def _describe(conflict: Conflict, aligned: Alignment) -> str:
    if conflict.line is None:
        return f"{quote(conflict.words)} is not in the context"
    saying = _SAYINGS.get(conflict.kind, "{words} does not agree with {evidence}")
    return saying.format(
        words=quote(conflict.words), evidence=quote(aligned.index.context.sentence(conflict.line))
    )
