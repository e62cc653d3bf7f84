"""Auditing a translation judge: on output that is no translation, and against people's ratings."""

import math
import random
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from truemark.errors import InputError, Problem
from truemark.records import Case, Columns, Grade
from truemark.stats import kendall_tau, pearson
from truemark.suite.cases import first_cell
from truemark.tables import decimal_mark, read_rows, to_number
from truemark.text.tags import base_language, language_tag
from truemark.translation.check import Flaw, Segment, chrf, flaw_of, segment_of, texts_in

SEGMENTS_TRIED = 10
FLAW_NAMES: dict[Flaw, str] = {"empty": "empty", "copied": "copied", "wrong_language": "wrong-language"}

MAX_JUDGED = 200
MAX_WITHOUT_JUDGE = 10_000
MIN_RATINGS = 20
ALL_PAIRS = "all"
COLUMNS = {
    "source": ("source", "src", "input"),
    "reference": ("reference", "ref", "expected"),
    "translation": ("translation", "hypothesis", "mt", "output"),
    "rating": ("rating", "human", "score"),
}
_PAIR_COLUMNS = ("pair", "lp")
_LANGUAGE_COLUMNS = ("source_language", "target_language")


class Output(NamedTuple):
    segment: Segment
    text: str
    case: Case | None = None


# Gives each output its `raw_grade`. The text names the outputs, in a note about those that got no score.
GradeOutputs = Callable[[Sequence[Output], str], Awaitable[list[Grade]]]


class Doubt(NamedTuple):
    """The first fields of a `runs.audit` finding, which this package cannot import."""

    kind: str
    message: str
    advice: str


@dataclass(frozen=True)
class BadOutput:
    """What the judge (or chrF) gave to outputs with one flaw, from 0 to 100, before the check zeroes them."""

    flaw: Flaw
    judges: list[str]
    tried: int
    passed: int
    mean: float
    highest: float


async def try_bad_output(
    sample: Iterable[Case], cases: Iterable[Case], unrelated: Mapping[str, str], grade: GradeOutputs
) -> list[BadOutput]:
    """Grade each kind of flawed output for a few segments of the sample.

    `cases` are all the suite's. `unrelated` holds a text in each of three languages or more, by language.
    """
    chosen = list({segment_of(case): case for case in sample}.items())[:SEGMENTS_TRIED]
    sources = {segment.source for segment, _ in chosen}
    cases = [case for case in cases if case.columns.get("input") in sources]
    results = []
    for flaw in FLAW_NAMES:
        outputs = (
            Output(segment, _flawed(segment, flaw, cases, unrelated), case) for segment, case in chosen
        )
        # A bare name or number is right when it is copied.
        flawed = [output for output in outputs if flaw_of(output.segment, output.text)]
        grades = await grade(flawed, f"{FLAW_NAMES[flaw]} outputs")
        if scores := [100 * each.score for each in grades if each.score is not None]:
            judges = sorted({each.judge for each in grades if each.judge})
            passed = sum(each.passed is True for each in grades)
            results.append(BadOutput(flaw, judges, len(scores), passed, fmean(scores), max(scores)))
    return results


def _flawed(segment: Segment, flaw: Flaw, cases: Iterable[Case], unrelated: Mapping[str, str]) -> str:
    if flaw != "wrong_language":
        return segment.source if flaw == "copied" else ""
    # The hardest to notice is a right translation into a third language, if the suite has one.
    siblings = (segment_of(case) for case in cases if case.columns.get("input") == segment.source)
    texts = [
        *((sibling.target_language, sibling.reference) for sibling in siblings),
        *unrelated.items(),
    ]
    in_pair = {base_language(segment.source_language), base_language(segment.target_language)}
    return next(text for language, text in texts if base_language(language) not in in_pair)


def lenient_judge(tried: list[BadOutput]) -> Doubt | None:
    passed = [f"{bad.passed} of {bad.tried} {FLAW_NAMES[bad.flaw]} outputs" for bad in tried if bad.passed]
    if not passed:
        return None
    return Doubt(
        "lenient_judge",
        f"The translation judge passes what is no translation: {', '.join(passed)}.",
        "The check scores these three kinds 0 whatever the judge says, but a judge that misses them will "
        "miss finer faults too. Try a stronger one.",
    )


@dataclass(frozen=True, slots=True)
class Rating:
    """A translation and what people gave it, on any scale where higher is better."""

    segment: Segment
    translation: str
    human: float


@dataclass(frozen=True)
class Correlation:
    """How the judge and chrF correlate with people's ratings. None without a judge, or if nothing varied."""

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
    rows = read_rows(path, expect=expect, on_problem=problems.append, sheet_cells="values")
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
    return random.Random(0).sample(ratings, len(ratings))


def _rating(cells: Columns, decimal: str | None) -> Rating:
    source, reference, translation, human = (first_cell(cells, names) for names in COLUMNS.values())
    references = texts_in(reference)
    if not source or not references or not any(name in cells for name in COLUMNS["translation"]):
        raise ValueError("A rating needs its `source`, `reference` and `translation`.")
    segment = Segment(source, references[0], *_languages(cells), tuple(references[1:]))
    return Rating(segment, translation, to_number(human, decimal=decimal))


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


async def correlate(ratings: list[Rating], judge: GradeOutputs | None) -> list[Correlation]:
    """Over all the ratings, and for each pair that has enough. Judge and chrF get the same translations."""
    outputs = [Output(rating.segment, rating.translation) for rating in ratings[:MAX_JUDGED]]
    grades = await judge(outputs, "rated translations") if judge else []
    judged: list[tuple[Rating, float | None]] = [
        (rating, grade.score)
        for rating, grade in zip(ratings, grades, strict=False)
        if grade.score is not None
    ]
    scored = judged or [(rating, None) for rating in ratings[:MAX_WITHOUT_JUDGE]]
    groups: dict[str, list[tuple[float, float, float | None]]] = {ALL_PAIRS: []}
    for rating, score in scored:
        segment = rating.segment
        row = (rating.human, chrf(rating.translation, *segment.references), score)
        for pair in (ALL_PAIRS, f"{segment.source_language}-{segment.target_language}"):
            groups.setdefault(pair, []).append(row)
    pairs = sorted(pair for pair, rows in groups.items() if MIN_RATINGS <= len(rows) < len(scored))
    return [_correlation(pair, groups[pair]) for pair in (ALL_PAIRS, *pairs)]


def _correlation(pair: str, rows: list[tuple[float, float, float | None]]) -> Correlation:
    human, metric = [row[0] for row in rows], [row[1] for row in rows]
    # Without a judge these are all alike, and so have no correlation.
    judge = [row[2] or 0.0 for row in rows]
    taus = kendall_tau(judge, human), kendall_tau(metric, human)
    return Correlation(
        pair, len(rows), rows[0][2] is not None, *taus, pearson(judge, human), pearson(metric, human)
    )


def weak_judge(overall: Correlation) -> Doubt | None:
    if not overall.judged or overall.chrf_tau is None or overall.ratings < MIN_RATINGS:
        return None
    if (overall.judge_tau or 0.0) > max(overall.chrf_tau, 0.0):
        return None
    judge = "none, as its scores are all alike" if overall.judge_tau is None else f"{overall.judge_tau:.2f}"
    return Doubt(
        "weak_judge",
        f"The translation judge follows people's ratings no better than chrF: over {overall.ratings} "
        f"translations, chrF's Kendall tau is {overall.chrf_tau:.2f} and the judge's is {judge}.",
        f"Chance alone moves a tau by up to {_tau_doubt(overall.ratings):.2f} here. If both are negative, "
        "see that a higher rating means a better translation; otherwise try a stronger judge.",
    )


def _tau_doubt(size: int) -> float:
    """Two standard errors of Kendall's tau between unrelated rankings."""
    return 2 * math.sqrt(2 * (2 * size + 5) / (9 * size * (size - 1)))
