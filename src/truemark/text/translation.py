"""What can be told of a translation without a judge: its chrF, and whether it is a translation at all."""

import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from truemark.text.composing import composed
from truemark.text.language import base_language, code_problem, judge_language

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
