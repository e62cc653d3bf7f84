"""The `translation` check: a score from 0 to 100 by a judge or by chrF, and 0 for what is no translation."""

import unicodedata
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

from pydantic import Field

from truemark.checks.base import Check, CheckContext
from truemark.providers.judges import ANSWER_SCORE, NoRuling, Panel, Question, read_score
from truemark.records import Case, Grade
from truemark.templates import as_text
from truemark.text.composing import composed
from truemark.text.language import base_language, code_problem, judge_language, language_name, language_tag

Flaw = Literal["empty", "copied", "wrong_language"]

# Likeness to the source, in chrF, at which an output is a copy; and at which a copy may be the right answer.
COPY = 90
BARELY_CHANGED = 80
# An output that is this like the reference is in its language, whatever the letter statistics say.
# They are often wrong about a few words, so those need less likeness.
LIKE_THE_REFERENCE = 80
FEW_WORDS, FEW_WORDS_LIKE_THE_REFERENCE = 3, 35
# Letter statistics cannot tell these apart within a sentence.
_TWINS = ({"bs", "hr", "sr"}, {"id", "ms"}, {"da", "nb", "nn", "no"}, {"xh", "zu"})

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


@dataclass(frozen=True, slots=True)
class Segment:
    """A text and its reference translation. The languages are tags such as `de` or `pt-BR`."""

    source: str
    reference: str
    source_language: str
    target_language: str


def chrf(output: str, reference: str) -> float:
    """sacrebleu's sentence chrF at its defaults, from 0 to 100."""
    output, reference = composed(output), composed(reference)
    return float(_metric().sentence_score(output, [reference]).score)


def flaw_of(segment: Segment, output: str) -> Flaw | None:
    """Each flaw is measured against the reference, which may itself be a bare name or equal the source."""
    source, reference, written = map(_letters, (segment.source, segment.reference, output))
    if not written:
        return "empty" if reference or not output.strip() else None
    if chrf(written, source) >= COPY and _needs_translating(source, reference):
        return "copied"
    if foreign := _foreign_words(segment, output):
        enough = LIKE_THE_REFERENCE if len(foreign) > FEW_WORDS else FEW_WORDS_LIKE_THE_REFERENCE
        return "wrong_language" if chrf(written, reference) < enough else None
    return None


def _letters(text: str) -> str:
    """Without case, spacing and punctuation, which a transcript of the source would change."""
    folded = composed(text, "NFKC").casefold()
    return "".join(char for char in folded if unicodedata.category(char)[0] in "LMN")


def _needs_translating(source: str, reference: str) -> bool:
    return not source.isdigit() and source not in reference and chrf(reference, source) < BARELY_CHANGED


def _foreign_words(segment: Segment, output: str) -> list[str]:
    """The output's own words, if they seem to be in a language that the reference does not seem to be in."""
    source, target = base_language(segment.source_language), base_language(segment.target_language)
    # Where the target language is not one that we recognise, we can still notice the source's.
    known = next((language for language in (target, source) if not code_problem(language)), None)
    if known is None:
        return []
    verdict = judge_language(output, known)
    suspect = verdict.matches is False if known == target else verdict.matches is True
    if not suspect or any({target, verdict.found} <= twins for twins in _TWINS):
        return []
    return [] if judge_language(segment.reference, known).found == verdict.found else verdict.words.split()


@cache
def _metric() -> Any:
    from sacrebleu.metrics import CHRF

    return CHRF()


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

    async def grade(self, case: Case, reply: str, context: CheckContext) -> Grade:
        segment = segment_of(case)
        grade = await raw_grade(segment, reply, context.judges, bar=self.value, case=case)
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


async def raw_grade(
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
