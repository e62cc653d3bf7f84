"""The figures that the model reads for each statement."""

from collections.abc import Sequence
from itertools import pairwise
from math import log1p
from typing import get_args

from truemark.gate.alignment import Alignment
from truemark.gate.conflict import Conflict, ConflictKind
from truemark.gate.lexicon import meaning
from truemark.gate.names import replacements

CONFLICT_KINDS = get_args(ConflictKind)
FEATURES = (
    "length",
    "missing",
    "missing_share",
    "missing_run",
    "missing_names",
    "missing_nouns",
    "missing_verbs",
    "missing_adj",
    "missing_adv",
    "missing_rare",
    "missing_asked",
    "missing_related",
    "reworded",
    "new_pairs",
    "new_pairs_share",
    "outside_best",
    "outside_best_share",
    "outside_two",
    "outside_two_share",
    "scattered",
    "replaced",
    "replaced_kin",
    "lone_negation",
    "numbers",
    "names",
    "framing",
    "first",
    "last",
    "new_small",
    "known_pairs_new",
    *CONFLICT_KINDS,
    "all_missing_share",
    "all_new_pairs",
    "statements",
    "context_size",
    "data",
)


def features(statements: Sequence[tuple[Alignment, list[Conflict]]]) -> list[list[float]]:
    rows = [
        _own(aligned, conflicts, n == 0, n == len(statements) - 1)
        for n, (aligned, conflicts) in enumerate(statements)
    ]
    context = statements[0][0].index.context
    total = sum(len(aligned.wording) for aligned, _ in statements) + 1
    shared = [
        sum(len(aligned.missing) for aligned, _ in statements) / total,
        sum(row[14] for row in rows) / len(rows),
        log1p(len(rows)),
        log1p(min(len(context.vocabulary), 600)),
        float(context.field_count > 0),
    ]
    return [row + shared for row in rows]


def _own(aligned: Alignment, conflicts: list[Conflict], first: bool, last: bool) -> list[float]:
    index, statement = aligned.index, aligned.statement
    words = set(aligned.wording)
    size = len(words) or 1
    asked = aligned.missing & index.asked
    missing = aligned.missing - asked
    run = longest = 0
    for word in aligned.wording:
        run = run + 1 if word in missing else 0
        longest = max(run, longest)
    meanings = [meaning(word, index.language) for word in missing - aligned.names]
    parts = [each.part for each in meanings]
    pairs = set(pairwise(statement.content))
    new = pairs - index.pairs
    new_pairs = len(new)
    present = words - aligned.absent
    best = len(present - index.hits[aligned.lines[0]]) if aligned.lines else 0
    two = len(present - aligned.covered)
    replaced = {w: o for w, o in replacements(aligned).items() if w not in aligned.reworded}
    kinds = [conflict.kind for conflict in conflicts]
    return [
        log1p(size),
        log1p(len(missing)),
        len(missing) / size,
        log1p(longest),
        log1p(len(missing & aligned.names)),
        log1p(parts.count("n")),
        log1p(parts.count("v")),
        log1p(parts.count("a")),
        log1p(parts.count("r")),
        log1p(sum(m.familiarity < 4 for m in meanings)),
        log1p(len(asked)),
        log1p(sum(not m.related.isdisjoint(index.context.vocabulary) for m in meanings)),
        log1p(len(aligned.reworded)),
        log1p(new_pairs),
        new_pairs / (len(pairs) or 1),
        log1p(best + len(missing)),
        (best + len(missing)) / size,
        log1p(two + len(missing)),
        (two + len(missing)) / size,
        log1p(two),
        log1p(len(replaced)),
        float(
            any(
                meaning(w, index.language).kinds & meaning(o, index.language).kinds
                for w, o in replaced.items()
            )
        ),
        float(aligned.is_negated and index.wording.grammar.negation.isdisjoint(aligned.evidence_stems)),
        log1p(len(statement.numbers)),
        log1p(len(aligned.names)),
        log1p(len(index.wording.framing.intersection(statement.stems))),
        float(first),
        float(last),
        log1p(len(set(statement.stems) - aligned.terms - index.context.vocabulary)),
        log1p(sum(a in present and b in present for a, b in new)),
        *[float(kind in kinds) for kind in CONFLICT_KINDS],
    ]
