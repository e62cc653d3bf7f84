"""The figures that the model reads for each statement."""

from collections.abc import Sequence
from itertools import pairwise
from math import fsum, log1p

from truemark.gate.alignment import Alignment
from truemark.gate.conflict import Conflict
from truemark.gate.names import replaces_a_word

LIGHT = 0.3  # the weight of a word such as "get" or "usually", which paraphrases bring in freely

# More of any of these can only lower a statement's support. Counts are logarithms; the rest are from 0 to 1.
WORD_FEATURES = (
    "missing",  # the weight of the words that the context lacks
    "missing_share",  # the same, for each word of the statement
    "missing_names",
    "missing_at_end",  # an addition is most often made after what was copied
    "missing_conjunct",  # "... and a gym"
    "replaced_word",  # a weighty word where the evidence has another
    "new_pairs",  # the share of neighbouring words that are not neighbours in the context
    "outside_best",  # the share of words that the best sentence lacks
    "outside_two",  # words that the best two lack
    "names_elsewhere",  # names that the best sentence lacks
    "lone_negation",  # the statement has a negation and its evidence has none
    "little_evidence",  # at most two words are shared with the best sentence
    "response_missing",  # the share of missing words in the whole response
)
# These describe the setting, and may weigh either way.
SETTING_FEATURES = ("statements", "statements_on_data")


def features(alignments: Sequence[Alignment]) -> list[list[float]]:
    """A row for each statement, in the order of `WORD_FEATURES` and `SETTING_FEATURES`."""
    missing = sum([len(aligned.missing) for aligned in alignments])
    response_missing = missing / (sum([len(aligned.words) for aligned in alignments]) + 1)
    others = log1p(len(alignments) - 1)
    on_data = others if alignments[0].index.context.field_count else 0.0
    return [[*_word_features(aligned), response_missing, others, on_data] for aligned in alignments]


def conflict_features(conflicts: Sequence[Conflict]) -> list[str]:
    """The names under which the model weighs these conflicts, each once."""
    return sorted({each.kind if each.clear else f"possible_{each.kind}" for each in conflicts})


def _word_features(aligned: Alignment) -> tuple[float, ...]:
    index, numerals = aligned.index, aligned.statement.numerals
    weigh, unlisted = index.lexicon.weights.get, index.lexicon.unlisted_weight
    unexplained = aligned.missing.difference(index.asked, aligned.echoed, index.grammar.granting)
    weights = {word: weigh(word, unlisted) for word in unexplained}
    missing = {word for word, weight in weights.items() if weight > LIGHT}
    elsewhere = aligned.terms.difference(aligned.matched, aligned.absent, numerals)
    room = len(aligned.terms) + 1
    pairs = set(pairwise(aligned.statement.content))
    new_pairs = pairs - index.pairs
    weight = fsum(weights.values())
    return (
        log1p(weight),
        weight / room,
        *(_where_missing(aligned, missing) if missing else (0.0,) * 4),
        sum(map(numerals.isdisjoint, new_pairs)) / (len(pairs) + 1),
        (len(elsewhere) + len(missing)) / room,
        log1p(len(elsewhere - aligned.covered) + len(missing)),
        log1p(len(aligned.proper_names - aligned.matched)),
        aligned.is_negated
        and not index.context.switches
        and index.grammar.negation.isdisjoint(aligned.evidence_stems),
        len(aligned.matched) <= 2 and bool(missing),
    )


def _where_missing(aligned: Alignment, missing: set[str]) -> tuple[float, ...]:
    ending = aligned.words[len(aligned.words) // 2 :]
    return (
        log1p(len(missing & aligned.proper_names)),
        len(missing.intersection(ending)) / (len(ending) + 1),
        _has_missing_conjunct(aligned, missing),
        replaces_a_word(aligned),
    )


def _has_missing_conjunct(aligned: Alignment, missing: set[str]) -> bool:
    said, joining = aligned.statement.stems, aligned.index.grammar.joining
    if joining.isdisjoint(said):
        return False
    telling = filter(joining.union(aligned.terms).__contains__, said)
    return any([before in joining for before, word in pairwise(telling) if word in missing])
