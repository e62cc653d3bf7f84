"""A translation run's mean scores, in which the pipeline's own failures are zeros."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from math import fsum
from statistics import fmean

from truemark.stats import clustered_mean
from truemark.store import Run, Store

_PLACE = ("segment", "source_language", "target_language", "mode")


@dataclass(frozen=True)
class PairScore:
    source_language: str
    target_language: str
    mode: str
    n: int
    errors: int
    mean: float


@dataclass(frozen=True)
class TranslationScores:
    """Out of 100, with each error as a zero. `scored_by` counts the scores of each judge, or of chrF."""

    mean: float
    interval: tuple[float, float]
    scored_by: dict[str, int]
    flaws: dict[str, int]
    pairs: list[PairScore]


def translation_scores(store: Store, run: Run, target: str) -> TranslationScores | None:
    """The interval is clustered by segment, since a hard sentence is hard in every pair and mode."""
    check = run.plan.check_of_kind("translation") or ""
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
