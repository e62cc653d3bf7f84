"""Trying a translation judge on output that is empty, copied from the source, or in the wrong language."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import get_args

from truemark.checks.translation import own_grade, segment_of
from truemark.records import Case, Grade
from truemark.runs.audit.evidence import Evidence
from truemark.runs.audit.examiner import Examiner
from truemark.runs.audit.findings import Finding
from truemark.runs.audit.probes import UNRELATED
from truemark.text.language import base_language
from truemark.text.translation import Flaw, Segment, flaw_of

SEGMENTS_TRIED = 10
FLAW_NAMES = {"empty": "empty", "copied": "copied", "wrong_language": "wrong-language"}


@dataclass(frozen=True)
class BadOutput:
    """What the judge (or chrF) gave to outputs with one flaw, from 0 to 100, before the check zeroes them."""

    flaw: Flaw
    judges: list[str]
    tried: int
    passed: int
    mean: float
    highest: float


async def try_bad_output(evidence: Evidence, examiner: Examiner, check: str) -> list[BadOutput]:
    stored = evidence.cases_of(evidence.sample)
    cases = {segment_of(stored[trial.case]): stored[trial.case] for trial in evidence.sample}
    chosen = list(cases.values())[:SEGMENTS_TRIED]
    results = [await _try(examiner, check, flaw, chosen) for flaw in get_args(Flaw)]
    return [result for result in results if result]


async def _try(examiner: Examiner, check: str, flaw: Flaw, cases: list[Case]) -> BadOutput | None:
    async def judge(job: tuple[Case, str]) -> Grade:
        case, output = job
        bar = examiner.rules[check].check_for(case).value
        grade = await own_grade(segment_of(case), output, examiner.bench.judges, bar=bar, case=case)
        examiner.count(grade)
        return grade

    outputs = ((case, _flawed(segment_of(case), flaw, examiner.bench.suite.cases)) for case in cases)
    # A bare name or number is right when it is copied.
    jobs = [(case, output) for case, output in outputs if flaw_of(segment_of(case), output)]
    grades = await examiner.each(jobs, judge)
    scores = [100 * grade.score for grade in grades if grade.score is not None]
    if faults := [grade.reason for grade in grades if grade.score is None]:
        examiner.not_done.append(
            f"{len(faults)} of {len(grades)} {FLAW_NAMES[flaw]} outputs got no score. {faults[0]}"
        )
    if not scores:
        return None
    judges = sorted({grade.judge for grade in grades if grade.judge})
    passed = sum(grade.passed is True for grade in grades)
    return BadOutput(flaw, judges, len(scores), passed, fmean(scores), max(scores))


def _flawed(segment: Segment, flaw: Flaw, cases: Sequence[Case]) -> str:
    if flaw != "wrong_language":
        return segment.source if flaw == "copied" else ""
    # The hardest to notice is a right translation into a third language, if the suite has one.
    siblings = (segment_of(case) for case in cases if case.columns.get("input") == segment.source)
    texts = [*((sibling.target_language, sibling.reference) for sibling in siblings), *UNRELATED.items()]
    in_pair = {base_language(segment.source_language), base_language(segment.target_language)}
    return next(text for language, text in texts if base_language(language) not in in_pair)


def lenient_judge(tried: list[BadOutput], check: str) -> Iterator[Finding]:
    passed = [f"{bad.passed} of {bad.tried} {FLAW_NAMES[bad.flaw]} outputs" for bad in tried if bad.passed]
    if passed:
        yield Finding(
            "lenient_judge",
            f"The translation judge passes what is no translation: {', '.join(passed)}.",
            "The check scores these three kinds 0 whatever the judge says, but a judge that misses them will "
            "miss finer faults too. Try a stronger one.",
            check,
        )
