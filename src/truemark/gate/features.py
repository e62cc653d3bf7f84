"""The figures that the model reads for each statement."""

from collections.abc import Sequence
from itertools import pairwise
from math import fsum, log1p

from truemark.gate.alignment import Alignment
from truemark.gate.conflicts import Conflict
from truemark.gate.conflicts.names import replaces_a_word
from truemark.gate.lexicon import LIGHT, WEIGHTY

BRIEF = 12  # content words; in a response much shorter than this, every word is there for its fact

# More of any of these can only lower a statement's support. Counts are logarithms; the rest are from 0 to 1.
WORD_FEATURES = (
    "unmatched",  # the share of words that the best sentence lacks
    "lone_negation",  # the statement has a negation and its evidence has none
    "response_missing",  # the share of words in the whole response that the context lacks
    "missing_weight",  # the weight of such words in this statement
    "missing_share",  # that weight for each of its words
    "missing_names",
    "missing_at_end",  # an addition most often follows what was copied
    "missing_conjunct",  # "... and a gym"
    "little_evidence",  # words are missing, and at most two are shared with the best sentence
    "long_missing_weighty",  # such words as nouns; this counts in a long response only
    "brief_missing_at_end",  # these three count in a brief response only
    "brief_missing_names",
    "brief_replaced_word",
)
# These describe the setting, and may weigh either way.
SETTING_FEATURES = ("statements", "statements_on_data")
_NOTHING_MISSING = (0.0,) * (len(WORD_FEATURES) - WORD_FEATURES.index("missing_weight"))


def features(alignments: Sequence[Alignment]) -> list[list[float]]:
    """A row for each statement, in the order of `WORD_FEATURES` and `SETTING_FEATURES`."""
    index = alignments[0].index
    length = sum([len(aligned.words) for aligned in alignments])
    response_missing = sum([len(aligned.missing) for aligned in alignments]) / (length + 1)
    brevity = 1 / (1 + (length / BRIEF) ** 2)
    statements = log1p(len(alignments) - 1)
    return [
        [
            _unmatched(aligned),
            aligned.is_negated and not index.context.switches and _lacks_negation(aligned),
            response_missing,
            *(_missing_features(aligned, brevity) if aligned.missing else _NOTHING_MISSING),
            statements,
            statements if index.context.field_count else 0.0,
        ]
        for aligned in alignments
    ]


def conflict_features(conflicts: Sequence[Conflict]) -> list[str]:
    """The names under which the model weighs these conflicts, each once."""
    return sorted({each.kind if each.clear else f"possible_{each.kind}" for each in conflicts})


def _unmatched(aligned: Alignment) -> float:
    return len(aligned.terms.difference(aligned.matched, aligned.statement.numerals)) / (
        len(aligned.terms) + 1
    )


def _lacks_negation(aligned: Alignment) -> bool:
    return aligned.index.grammar.negation.isdisjoint(aligned.evidence_stems)


def _missing_features(aligned: Alignment, brevity: float) -> tuple[float, ...]:
    index = aligned.index
    weigh, unlisted = index.lexicon.weights.get, index.lexicon.unlisted_weight
    unasked = aligned.missing.difference(index.asked, index.grammar.granting)
    weights = {word: weigh(word, unlisted) for word in unasked - aligned.echoed}
    telling = {word for word, weight in weights.items() if weight > LIGHT}
    weight = fsum(weights.values())
    names = log1p(len(telling & aligned.proper_names))
    ending = aligned.words[len(aligned.words) // 2 :]
    return (
        log1p(weight),
        weight / (len(aligned.terms) + 1),
        names,
        len(unasked.intersection(ending)) / (len(ending) + 1),
        bool(telling) and _has_conjunct(aligned, telling),
        bool(telling) and len(aligned.matched) <= 2,
        (1 - brevity) * log1p(sum(map(WEIGHTY.__le__, weights.values()))),
        brevity * len(telling.intersection(ending)) / (len(ending) + 1),
        brevity * names,
        brevity if brevity > 0.1 and replaces_a_word(aligned) else 0.0,
    )


def _has_conjunct(aligned: Alignment, missing: set[str]) -> bool:
    said, joining = aligned.statement.stems, aligned.index.grammar.joining
    if joining.isdisjoint(said):
        return False
    telling = filter(joining.union(aligned.terms).__contains__, said)
    return any(before in joining for before, word in pairwise(telling) if word in missing)
