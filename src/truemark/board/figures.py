"""From individual scores to the figures that are published."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from truemark.board.scores import RunRecord, Sample, Score, Series
from truemark.stats import clustered_mean, quantile

BINS = 20
# A judge with a smaller share of a week, such as a fallback that stepped in twice, is no change of judge.
MAIN_JUDGE_SHARE = 0.1
_DIGITS = 10  # Enough to be exact, and few enough to drop the noise of binary fractions.


@dataclass(frozen=True, slots=True)
class Figures:
    """`errors` are among the `n` scores, as zeros. `interval` is the mean's, at 95%, clustered by segment."""

    n: int
    errors: int
    median: float
    mean: float
    interval: tuple[float, float]
    min: float
    max: float
    p10: float
    p90: float


@dataclass(frozen=True, slots=True)
class Judged:
    """One judge's part of a row. `share` is of the scores that had a judge, so not of failed calls."""

    name: str
    share: float
    figures: Figures


@dataclass(frozen=True, slots=True)
class Week:
    """One kept run's part of a row. `judges` are those who gave a sizeable share of its scores."""

    week: str
    run: str
    figures: Figures
    judges: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Row:
    """A series in one month. `histogram` counts the judged scores in `BINS` equal steps from 0 to 100."""

    series: Series
    figures: Figures
    judges: list[Judged]
    weeks: list[Week]
    histogram: list[int]


def rows_of(samples: Iterable[Sample], runs: Mapping[str, RunRecord]) -> list[Row]:
    by_series = defaultdict(list)
    for sample in samples:
        by_series[sample.series].append(sample)
    return [_row(series, by_series[series], runs) for series in sorted(by_series)]


def figures_of(scores: Sequence[Score]) -> Figures:
    values = sorted(score.value for score in scores)
    segments = defaultdict(list)
    for position, score in enumerate(scores):
        segments[score.segment or position].append(score.value)  # Without a segment, a score stands alone.
    mean = clustered_mean(((sum(group), len(group)) for group in segments.values()), 0, 100)
    assert mean is not None
    p10, median, p90 = (round(quantile(values, q), _DIGITS) for q in (0.1, 0.5, 0.9))
    return Figures(
        n=len(values),
        errors=sum(score.error is not None for score in scores),
        median=median,
        mean=round(mean.value, _DIGITS),
        interval=(round(mean.interval[0], _DIGITS), round(mean.interval[1], _DIGITS)),
        min=values[0],
        max=values[-1],
        p10=p10,
        p90=p90,
    )


def _row(series: Series, samples: Sequence[Sample], runs: Mapping[str, RunRecord]) -> Row:
    scores = [score for sample in samples for score in sample.scores]
    judges = [Judged(name, share, figures_of(own)) for name, share, own in _by_judge(scores)]
    weeks = sorted((_week(sample, runs[sample.run]) for sample in samples), key=lambda week: week.week)
    histogram = [0] * BINS
    for score in scores:
        if score.error is None:
            histogram[min(int(score.value * BINS / 100), BINS - 1)] += 1
    return Row(series, figures_of(scores), judges, weeks, histogram)


def _week(sample: Sample, run: RunRecord) -> Week:
    main = sorted(name for name, share, _ in _by_judge(sample.scores) if share >= MAIN_JUDGE_SHARE)
    return Week(run.week, run.id, figures_of(sample.scores), tuple(main))


def _by_judge(scores: Iterable[Score]) -> list[tuple[str, float, list[Score]]]:
    """Each judge's name, share and scores, the busiest first."""
    given = defaultdict(list)
    for score in scores:
        if score.judge is not None:
            given[score.judge].append(score)
    total = sum(map(len, given.values()))
    busiest_first = sorted(given, key=lambda name: (-len(given[name]), name))
    return [(name, round(len(given[name]) / total, _DIGITS), given[name]) for name in busiest_first]
