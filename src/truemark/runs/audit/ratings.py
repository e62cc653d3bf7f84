"""How well the translation judge, and chrF beside it, follow people's ratings."""

import math
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from truemark.checks.translation import own_grade
from truemark.errors import InputError, Problem
from truemark.records import Columns, Grade
from truemark.runs.audit.evidence import SEED
from truemark.runs.audit.examiner import Examiner
from truemark.runs.audit.findings import Finding
from truemark.runs.audit.label_file import first_cell
from truemark.stats import kendall_tau, pearson
from truemark.tables import decimal_mark, read_rows, to_number
from truemark.text.language import language_tag
from truemark.text.translation import Segment, chrf

MOST_JUDGED = 200
MOST_WITHOUT_JUDGE = 10_000
FEWEST_RATINGS = 20
ALL_PAIRS = "all"
COLUMNS = {
    "source": ("source", "src", "input"),
    "reference": ("reference", "ref", "expected"),
    "translation": ("translation", "hypothesis", "mt", "output"),
    "rating": ("rating", "human", "score"),
}
_PAIR_COLUMNS = ("pair", "lp")
_LANGUAGE_COLUMNS = ("source_language", "target_language")


@dataclass(frozen=True, slots=True)
class Rating:
    """A translation and what people gave it, on any scale where higher is better."""

    segment: Segment
    translation: str
    human: float


@dataclass(frozen=True)
class Correlation:
    """With people's ratings of the same translations. None where there was no judge, or nothing varied."""

    pair: str
    ratings: int
    judged: bool
    judge_tau: float | None
    chrf_tau: float | None
    judge_pearson: float | None
    chrf_pearson: float | None


def read_ratings(path: Path) -> list[Rating]:
    """In a seeded order, so that the first few are a sample."""
    problems: list[Problem] = []
    expect = [*(name for names in COLUMNS.values() for name in names), *_PAIR_COLUMNS, *_LANGUAGE_COLUMNS]
    rows = read_rows(path, expect=expect, on_problem=problems.append)
    rated = [row for row in rows if first_cell(row.cells, COLUMNS["rating"])]
    decimal = decimal_mark(first_cell(row.cells, COLUMNS["rating"]) for row in rated)
    ratings = []
    for row in rated:
        try:
            ratings.append(_rating(row.cells, decimal))
        except ValueError as error:
            problems.append(Problem(str(error), path, row.line))
    if not ratings and not problems:
        problems.append(
            Problem(f"It holds no ratings. It needs the columns pair, {', '.join(COLUMNS)}.", path)
        )
    if problems:
        raise InputError(*problems)
    return random.Random(SEED).sample(ratings, len(ratings))


def _rating(cells: Columns, decimal: str | None) -> Rating:
    source, reference, translation, human = (first_cell(cells, names) for names in COLUMNS.values())
    if not source or not reference or not any(name in cells for name in COLUMNS["translation"]):
        raise ValueError("A rating needs its `source`, `reference` and `translation`.")
    return Rating(
        Segment(source, reference, *_languages(cells)), translation, to_number(human, decimal=decimal)
    )


def _languages(cells: Columns) -> tuple[str, str]:
    pair = first_cell(cells, _PAIR_COLUMNS)
    splits = [[pair[: dash.start()], pair[dash.end() :]] for dash in re.finditer("[-_>]+", pair)]
    for codes in [[first_cell(cells, [name]) for name in _LANGUAGE_COLUMNS], *splits]:
        source, target = map(language_tag, codes)
        if source and target:
            return source, target
    raise ValueError(
        "Give the languages as a `pair` such as en-de, or as source_language and target_language."
    )


async def correlate(ratings: list[Rating], examiner: Examiner | None) -> list[Correlation]:
    """Over all the ratings, and for each pair that has enough. Judge and chrF get the same translations."""
    judged = await _judge_scores(ratings[:MOST_JUDGED], examiner) if examiner else []
    scored = judged or [(rating, None) for rating in ratings[:MOST_WITHOUT_JUDGE]]
    groups: dict[str, list[tuple[float, float, float | None]]] = {ALL_PAIRS: []}
    for rating, score in scored:
        segment = rating.segment
        row = (rating.human, chrf(rating.translation, segment.reference), score)
        for pair in (ALL_PAIRS, f"{segment.source_language}-{segment.target_language}"):
            groups.setdefault(pair, []).append(row)
    pairs = sorted(pair for pair, rows in groups.items() if FEWEST_RATINGS <= len(rows) < len(scored))
    return [_correlation(pair, groups[pair]) for pair in (ALL_PAIRS, *pairs)]


async def _judge_scores(ratings: list[Rating], examiner: Examiner) -> list[tuple[Rating, float | None]]:
    if examiner.bench.judges is None:
        return []

    async def judge(rating: Rating) -> Grade:
        grade = await own_grade(rating.segment, rating.translation, examiner.bench.judges)
        examiner.count(grade)
        return grade

    grades = await examiner.each(ratings, judge)
    if faults := [grade.reason for grade in grades if grade.score is None]:
        examiner.not_done.append(
            f"{len(faults)} of {len(grades)} rated translations got no score. {faults[0]}"
        )
    return [(r, grade.score) for r, grade in zip(ratings, grades, strict=True) if grade.score is not None]


def _correlation(pair: str, rows: list[tuple[float, float, float | None]]) -> Correlation:
    human, metric = [row[0] for row in rows], [row[1] for row in rows]
    # Without a judge these are all alike, and so have no correlation.
    judge = [row[2] or 0.0 for row in rows]
    taus = kendall_tau(judge, human), kendall_tau(metric, human)
    return Correlation(
        pair, len(rows), rows[0][2] is not None, *taus, pearson(judge, human), pearson(metric, human)
    )


def weak_judge(overall: Correlation, check: str) -> Iterator[Finding]:
    if not overall.judged or overall.chrf_tau is None or overall.ratings < FEWEST_RATINGS:
        return
    if (overall.judge_tau or 0.0) > max(overall.chrf_tau, 0.0):
        return
    judge = "none, as its scores are all alike" if overall.judge_tau is None else f"{overall.judge_tau:.2f}"
    yield Finding(
        "weak_judge",
        f"The translation judge follows people's ratings no better than chrF: over {overall.ratings} "
        f"translations, chrF's Kendall tau is {overall.chrf_tau:.2f} and the judge's is {judge}.",
        f"Chance alone moves a tau by up to {_tau_doubt(overall.ratings):.2f} here. If both are negative, "
        "see that a higher rating means a better translation; otherwise try a stronger judge.",
        check,
    )


def _tau_doubt(size: int) -> float:
    """Two standard errors of Kendall's tau between unrelated rankings."""
    return 2 * math.sqrt(2 * (2 * size + 5) / (9 * size * (size - 1)))
