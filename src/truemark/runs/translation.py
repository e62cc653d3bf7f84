"""A translation run's scores: the pipeline's own failures are zeros, and ours leave it without any."""

from collections import Counter, defaultdict
from math import fsum
from statistics import fmean

from truemark.runs.summary import PairScore, TargetSummary, TranslationScores
from truemark.stats import clustered_mean
from truemark.store import Run, Store
from truemark.store.runs import OUR_FAULTS

_PLACE = ("segment", "source_language", "target_language", "mode")


def faults_on_our_side(target: TargetSummary) -> str:
    """As in "2 quota, 5 ungraded"; empty if there are none."""
    counts: dict[str, int] = {kind: target.error_kinds.get(kind, 0) for kind in OUR_FAULTS}
    counts["ungraded"] = max(check.ungraded for check in target.checks.values())
    return ", ".join(f"{count:,} {fault}" for fault, count in counts.items() if count)


def translation_scores(store: Store, run: Run, target: str) -> TranslationScores | None:
    """The interval is clustered by segment, since a hard sentence is hard in every pair and mode."""
    check = next(check.name for check in run.plan.checks if check.kind == "translation")
    places = {
        planned.case.id: [planned.case.columns[name] for name in _PLACE] for planned in store.runs.cases(run)
    }
    by_segment: dict[str, list[float]] = defaultdict(list)
    by_pair: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    errors: Counter[tuple[str, str, str]] = Counter()
    scored_by: Counter[str] = Counter()
    flaws: Counter[str] = Counter()
    for trial in store.trials.read(run, target=target):
        segment, source_language, target_language, mode = places[trial.case]
        pair, score = (source_language, target_language, mode), 0.0
        if grade := trial.grades.get(check):
            score = 100 * (grade.score or 0)
            scored_by[grade.judge or ""] += 1
            if flaw := (grade.detail or {}).get("flaw"):
                flaws[flaw] += 1
        else:
            errors[pair] += 1
        by_segment[segment].append(score)
        by_pair[pair].append(score)
    estimate = clustered_mean(((fsum(scores), len(scores)) for scores in by_segment.values()), high=100)
    if estimate is None:
        return None
    pairs = [PairScore(*pair, len(scores), errors[pair], fmean(scores)) for pair, scores in by_pair.items()]
    return TranslationScores(*estimate, dict(scored_by.most_common()), dict(flaws), pairs)
