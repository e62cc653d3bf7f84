"""The `translation` check: a score from 0 to 100 against the reference, by a judge or else by chrF."""

from dataclasses import replace

from pydantic import Field

from truemark.checks.base import Check, Means
from truemark.judge import ANSWER_SCORE, NoRuling, Panel, Question, read_score
from truemark.records import Case, Grade
from truemark.templates import as_text
from truemark.text.language import language_name, language_tag
from truemark.text.translation import Flaw, Segment, chrf, flaw_of

PROMPT_VERSION = "translation-1"
CHRF = "chrF"
# The default pass marks. A good translation that words things its own way gets a low chrF.
JUDGE_BAR = 50
CHRF_BAR = 20

TASK = """You are grading a translation from {source} into {target}.

The reference is a good translation by a person. The translation need not use its words: judge how much of \
the source's meaning it carries, and then how naturally it reads in {target}. Use this scale.

90 to 100: all of the meaning, in natural language.
70 to 89: the meaning is kept, with small slips of wording or grammar.
50 to 69: the gist is kept, but a detail is lost, added or wrong.
25 to 49: a serious error, such as a wrong name, number or negation, or a missing clause.
1 to 24: little of the meaning is left.
0: it is empty, left untranslated, not in {target}, or an answer to the source instead of its translation."""

_FLAWS: dict[Flaw, str] = {
    "empty": "The output holds no words.",
    "copied": "The output is a copy of the source.",
    "wrong_language": "The output is not in {target}.",
}


class Translation(Check):
    """Translates `input`, with `expected` as the reference. The value is the score that passes."""

    value: float | None = Field(None, ge=0, le=100)

    def needs_judges(self) -> None:
        return None

    def fingerprint(self) -> str:
        return PROMPT_VERSION

    def problem_with(self, case: Case) -> str | None:
        try:
            segment_of(case)
        except ValueError as error:
            return str(error)
        return None

    async def grade(self, case: Case, reply: str, means: Means) -> Grade:
        segment = segment_of(case)
        grade = await own_grade(segment, reply, means.judges, bar=self.value, case=case)
        if grade.score is None or not (flaw := flaw_of(segment, reply)):
            return grade
        reason = _FLAWS[flaw].format(target=language_name(segment.target_language))
        return replace(
            grade,
            passed=False,
            score=0.0,
            reason=f"{reason} It scores 0; {grade.judge} gave it {100 * grade.score:.0f}.",
            detail={**(grade.detail or {}), "flaw": flaw, "own_score": grade.score},
        )


def segment_of(case: Case) -> Segment:
    """Raises ValueError."""
    names = ("input", "expected", "source_language", "target_language")
    source, reference, *codes = cells = [as_text(case.columns.get(name)).strip() for name in names]
    if missing := [name for name, cell in zip(names, cells, strict=True) if not cell]:
        raise ValueError(f"It needs {', '.join(missing)}. A `translation:` block makes such cases.")
    source_language, target_language = map(language_tag, codes)
    if not (source_language and target_language):
        raise ValueError(f"Write the languages as codes such as en or pt-BR, not {' and '.join(codes)}.")
    return Segment(source, reference, source_language, target_language)


async def own_grade(
    segment: Segment, output: str, judges: Panel | None, *, bar: float | None = None, case: Case | None = None
) -> Grade:
    """What the judges say of an output, or chrF when there are none, before its flaws are looked for."""
    if judges is None:
        score, bar = chrf(output, segment.reference), CHRF_BAR if bar is None else bar
        return Grade(score >= bar, f"chrF is {score:.1f}, and the bar is {bar:g}.", score / 100, CHRF)
    ruling = await judges.ask(_question(segment, output), case)
    if isinstance(ruling, NoRuling):
        outage = {"prompt_version": PROMPT_VERSION, "outage": ruling.outage}
        return Grade(None, ruling.reason, usage=ruling.usage, detail=outage)
    [vote], bar = ruling.votes, JUDGE_BAR if bar is None else bar
    reason = f"Scored {vote.value:g}, and the bar is {bar:g}. {vote.reason}".strip()
    detail = {"prompt_version": PROMPT_VERSION, "fallback": ruling.fallback, "model": ruling.model}
    return Grade(vote.value >= bar, reason, vote.value / 100, ruling.judge, ruling.usage, detail)


def _question(segment: Segment, output: str) -> Question[float]:
    source, target = language_name(segment.source_language), language_name(segment.target_language)
    data = {"source": segment.source, "reference": segment.reference, "translation": output}
    return Question(PROMPT_VERSION, TASK.format(source=source, target=target), data, ANSWER_SCORE, read_score)
