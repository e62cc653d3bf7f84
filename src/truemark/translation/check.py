"""The `translation` check: a score from 0 to 100 by a judge or by chrF, and 0 for what is no translation."""

import re
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Literal

import regex
from pydantic import Field

from truemark.checks.base import Check, CheckContext
from truemark.providers.judges import ANSWER_SCORE, NoRuling, Panel, Question, read_score
from truemark.records import Case, Grade
from truemark.tables import to_list
from truemark.templates import as_text
from truemark.text.composing import composed
from truemark.text.language import judge_language, recognised
from truemark.text.tags import (
    asked_script,
    base_language,
    in_wrong_script,
    language_name,
    language_tag,
    script_name,
)

Flaw = Literal["empty", "copied", "wrong_language", "wrong_script"]

# Likeness to the source, in chrF, at which an output is a copy; and at which a copy may be the right answer.
COPY = 90
BARELY_CHANGED = 80
LONGEST_GRAM = 6
# An output that is this like the reference is in its language, whatever the letter statistics say.
# They are often wrong about a few words, so those need less likeness.
LIKE_THE_REFERENCE = 80
FEW_WORDS, FEW_WORDS_LIKE_THE_REFERENCE = 3, 35
# Letter statistics cannot tell these apart within a sentence.
_TWINS = ({"bs", "hr", "sr"}, {"id", "ms"}, {"da", "nb", "nn", "no"}, {"xh", "zu"})
_NO_LETTER = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
_SPACED_WORD = re.compile(r"[^\W\u3000-\u9fff]+")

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
SEVERAL_REFERENCES = "\n\nThere are several references here. Each is as good as the others."

_FLAWS: dict[Flaw, str] = {
    "empty": "The output holds no words.",
    "copied": "The output is a copy of the source.",
    "wrong_language": "The output is not in {target}.",
    "wrong_script": "The output is not in {script}.",
}


@dataclass(frozen=True, slots=True)
class Segment:
    """A text and its reference translations. The languages are tags such as `de` or `pt-BR`."""

    source: str
    reference: str
    source_language: str
    target_language: str
    other_references: tuple[str, ...] = ()

    @property
    def references(self) -> tuple[str, ...]:
        return self.reference, *self.other_references

    @property
    def grading_version(self) -> str:
        """It names only the rules that apply, so that a board marks a change only where scores may move."""
        rules = {"references": self.other_references, "script": asked_script(self.target_language)}
        return "+".join([PROMPT_VERSION, *(name for name, applies in rules.items() if applies)])


def chrf(output: str, *references: str) -> float:
    """sacrebleu's sentence chrF at its defaults, from 0 to 100. The closest reference counts."""
    return float(_metric().sentence_score(composed(output), list(map(composed, references))).score)


def flaw_of(segment: Segment, output: str) -> Flaw | None:
    """A flaw must show against every reference, which may itself be a bare name or equal the source."""
    flaws = [_flaw_against(replace(segment, reference=each), output) for each in segment.references]
    if all(flaws):
        return flaws[0]
    return "wrong_script" if _is_in_wrong_script(segment, output) else None


def _flaw_against(segment: Segment, output: str) -> Flaw | None:
    source, reference, written = map(_letters, (segment.source, segment.reference, output))
    if not written:
        return "empty" if reference or not output.strip() else None
    if _is_a_copy(written, source) and _needs_translating(source, reference):
        return "copied"
    if foreign := _foreign_words(segment, output):
        enough = LIKE_THE_REFERENCE if len(foreign) > FEW_WORDS else FEW_WORDS_LIKE_THE_REFERENCE
        return "wrong_language" if chrf(written, reference) < enough else None
    return None


def _is_a_copy(written: str, source: str) -> bool:
    """chrF is slow. It cannot reach `COPY` unless a quarter of the source's longest n-grams recur."""
    grams = [source[at : at + LONGEST_GRAM] for at in range(len(source) - LONGEST_GRAM + 1)]
    own = {written[at : at + LONGEST_GRAM] for at in range(len(written) - LONGEST_GRAM + 1)}
    may_be = not own or 4 * sum(map(own.__contains__, grams)) >= len(grams)
    return may_be and chrf(written, source) >= COPY


def _is_in_wrong_script(segment: Segment, output: str) -> bool:
    """What a reference writes in other letters may be so written, and so may the source's names."""
    if not (script := asked_script(segment.target_language)):
        return False
    names = [word for word in _SPACED_WORD.findall(segment.source) if word != word.lower()]
    return in_wrong_script(output, script, excused=[*segment.references, *names]) and not any(
        in_wrong_script(reference, script, excused=names) for reference in segment.references
    )


def _letters(text: str) -> str:
    """Without case, spacing and punctuation, which a transcript of the source would change."""
    return _NO_LETTER.sub("", composed(text, "NFKC").casefold())


def _needs_translating(source: str, reference: str) -> bool:
    return not source.isdigit() and source not in reference and chrf(reference, source) < BARELY_CHANGED


def _foreign_words(segment: Segment, output: str) -> list[str]:
    """The output's own words, if they seem to be in a language that the reference does not seem to be in."""
    target = recognised(segment.target_language)
    # Where the target language is not one that we recognise, we can still notice the source's.
    if not (known := target or recognised(segment.source_language)):
        return []
    verdict = judge_language(output, known)
    suspect = verdict.matches is (target is None)
    pair = {base_language(segment.target_language), verdict.found}
    if not suspect or any(pair <= twins for twins in _TWINS):
        return []
    return [] if judge_language(segment.reference, known).found == verdict.found else verdict.words.split()


@cache
def _metric() -> Any:
    from sacrebleu.metrics import CHRF

    return CHRF()


class Translation(Check):
    """Translates `input`, with `expected` as the reference or a list of them. The value is the pass mark."""

    version: ClassVar[int] = 2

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
        target, script = segment.target_language, asked_script(segment.target_language)
        reason = _FLAWS[flaw].format(target=language_name(target), script=script and script_name(script))
        return replace(
            grade,
            passed=False,
            score=0.0,
            reason=f"{reason} It scores 0; {grade.judge} gave it {100 * grade.score:.0f}.",
            detail={**(grade.detail or {}), "flaw": flaw, "own_score": grade.score},
        )


def texts_in(cell: Any) -> list[str]:
    """A cell's text, or each text of its list. "[1]" and "[Applause]" are texts."""
    items = to_list(cell)
    if not (isinstance(cell, list) or (items and all(isinstance(item, str) for item in items))):
        items = [cell]
    return [text for item in items if (text := as_text(item).strip())]


def segment_of(case: Case) -> Segment:
    """Raises ValueError."""
    names = ("input", "source_language", "target_language")
    source, *codes = cells = [as_text(case.columns.get(name)).strip() for name in names]
    references = texts_in(case.columns.get("expected"))
    given = dict(zip(names, map(bool, cells), strict=True), expected=bool(references))
    if missing := [name for name, is_given in given.items() if not is_given]:
        raise ValueError(f"It needs {', '.join(missing)}. A `translation:` block makes such cases.")
    source_language, target_language = map(language_tag, codes)
    if not (source_language and target_language):
        raise ValueError(f"Write the languages as codes such as en or pt-BR, not {' and '.join(codes)}.")
    return Segment(source, references[0], source_language, target_language, tuple(references[1:]))


async def raw_grade(
    segment: Segment, output: str, judges: Panel | None, *, bar: float | None = None, case: Case | None = None
) -> Grade:
    """What the judges say of an output, or chrF when there are none, before its flaws are looked for."""
    version = segment.grading_version
    if judges is None:
        score, bar = chrf(output, *segment.references), CHRF_BAR if bar is None else bar
        reason = f"chrF is {score:.1f}, and the bar is {bar:g}."
        rules = None if version == PROMPT_VERSION else {"prompt_version": version}
        return Grade(score >= bar, reason, score / 100, CHRF, detail=rules)
    ruling = await judges.ask(_question(segment, output), case)
    if isinstance(ruling, NoRuling):
        outage = {"prompt_version": version, "outage": ruling.outage}
        return Grade(None, ruling.reason, usage=ruling.usage, detail=outage)
    [vote], bar = ruling.votes, JUDGE_BAR if bar is None else bar
    reason = f"Scored {vote.value:g}, and the bar is {bar:g}. {vote.reason}".strip()
    detail = {"prompt_version": version, "fallback": ruling.fallback, "model": ruling.model}
    return Grade(vote.value >= bar, reason, vote.value / 100, ruling.judge, ruling.usage, detail)


def _question(segment: Segment, output: str) -> Question[float]:
    source, target = language_name(segment.source_language), language_name(segment.target_language)
    others = {f"reference-{number}": text for number, text in enumerate(segment.other_references, start=2)}
    data = {"source": segment.source, "reference": segment.reference, **others, "translation": output}
    task = TASK.format(source=source, target=target) + (SEVERAL_REFERENCES if others else "")
    return Question(PROMPT_VERSION, task, data, ANSWER_SCORE, read_score)
