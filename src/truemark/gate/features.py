"""The figures that the model reads for each statement."""

from collections.abc import Sequence
from itertools import pairwise, repeat
from math import fsum, log, log1p, sqrt
from typing import NamedTuple

from truemark.gate.alignment import Alignment
from truemark.gate.conflicts import Conflict
from truemark.gate.conflicts.names import replaces_a_word
from truemark.gate.lexicon import LIGHT

BRIEF = 12  # content words; in a response much shorter than this, every word is there for its fact
PASSAGE_REACH = 2  # sentences on each side of the best one

# More of any of these can only lower a statement's support. Counts are logarithms; the rest are from 0 to 1.
EVIDENCE_FEATURES = (
    "outside_weight",  # for each word, the weight of those that are neither in the best sentence nor near it
    "long_outside_share",  # their share, reworded ones too; these two count in a long response only
    "long_new_wording",  # the share of all words, the small ones too, that the context lacks
    "evidence_unused",  # the share of the best sentence's words that the statement does not take up
    "uncovered_names",  # names that the best two sentences lack
    "lone_negation",  # the statement has a negation and its evidence has none
)
MISSING_FEATURES = (
    "missing_weight",  # the weight of the words that the context lacks
    "missing_share",  # that weight for each of the statement's words
    "missing_names",
    "missing_at_end",  # an addition most often follows what was copied
    "missing_conjunct",  # "... and a gym"
    "brief_missing_at_end",  # these three count in a brief response only
    "brief_missing_names",
    "brief_replaced_word",
)
# These describe the setting, and may weigh either way.
SETTING_FEATURES = (
    "response_missing",  # the share of words in the whole response that the context lacks
    "opens_long_response",  # such a sentence mostly restates the question or the topic
    "statements",
    "statements_on_data",
)
FEATURES = (*EVIDENCE_FEATURES, *MISSING_FEATURES, *SETTING_FEATURES)
_NOTHING_MISSING = (0.0,) * len(MISSING_FEATURES)


class Features(NamedTuple):
    """`row` is in the order of `FEATURES`. The own risk of each `doubted` word counts by `word_scale`."""

    row: list[float]
    doubted: list[str]
    word_scale: float


def features(alignments: Sequence[Alignment]) -> list[Features]:
    length = sum([len(aligned.words) for aligned in alignments])
    response_missing = sum([len(aligned.missing) for aligned in alignments]) / (length + 1)
    brevity = 1 / (1 + (length / BRIEF) ** 2)
    statements = log(len(alignments) or 1)
    found = []
    for place, aligned in enumerate(alignments):
        row = [
            *_evidence_features(aligned, 1 - brevity),
            *(_missing_features(aligned, brevity) if aligned.missing else _NOTHING_MISSING),
            response_missing,
            1 - brevity if statements and not place else 0.0,
            statements,
            statements if aligned.index.context.field_count else 0.0,
        ]
        doubted = _doubted(aligned)
        found.append(Features(row, doubted, (1 - brevity) / sqrt(len(doubted) + 2)))
    return found


def conflict_features(conflicts: Sequence[Conflict]) -> list[str]:
    """The names under which the model weighs these conflicts, each once."""
    return sorted({each.kind if each.clear else f"possible_{each.kind}" for each in conflicts})


def _doubted(aligned: Alignment) -> list[str]:
    """English words that the evidence lacks, and a second time those that the whole context lacks."""
    index = aligned.index
    if not index.lexicon.weights:
        return []
    return [*aligned.terms.difference(aligned.covered, index.asked), *(aligned.missing - index.asked)]


def _evidence_features(aligned: Alignment, longness: float) -> tuple[float, ...]:
    index, statement = aligned.index, aligned.statement
    best = aligned.lines[0] if aligned.lines else 0
    passage = index.hits[max(best - PASSAGE_REACH, 0) : best + PASSAGE_REACH + 1]
    stated = len(set(index.context.stems[best]) - index.wording.empty) if aligned.lines else 0
    outside = aligned.terms.difference(statement.numerals, *passage)
    weights = map(
        index.lexicon.weights.get, outside - aligned.reworded, repeat(index.lexicon.unlisted_weight)
    )
    used, terms = set(statement.stems), len(aligned.terms) + 1
    return (
        fsum(weights) / terms,
        longness * len(outside) / terms,
        longness * len(used - index.context.vocabulary) / (len(used) + 1),
        1 - len(aligned.matched) / (stated + 3),
        log1p(len(aligned.proper_names - aligned.covered)),
        aligned.is_negated and _is_lone_negation(aligned),
    )


def _is_lone_negation(aligned: Alignment) -> bool:
    """A false field needs no negation of its own, and to deny what only the query says is to correct it."""
    index = aligned.index
    return (
        not index.context.switches
        and index.grammar.negation.isdisjoint(aligned.evidence_stems)
        and index.asked.isdisjoint(aligned.terms - aligned.matched)
    )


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
