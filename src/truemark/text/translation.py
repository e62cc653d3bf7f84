"""What can be told of a translation without a judge: its chrF, and whether it is a translation at all."""

import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from truemark.text.language import code_problem, judge_language
from truemark.text.language.tags import base_language

Flaw = Literal["empty", "copied", "wrong_language"]

# Likeness to the source, in chrF, at which an output is a copy; and at which a copy may be the right answer.
COPY = 90
BARELY_CHANGED = 80
# An output that is this like the reference is in its language, whatever the letter statistics say.
LIKE_THE_REFERENCE = 60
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
    output, reference = (unicodedata.normalize("NFC", text) for text in (output, reference))
    return float(_metric().sentence_score(output, [reference]).score)


def flaw_of(segment: Segment, output: str) -> Flaw | None:
    """Each flaw is measured against the reference, which may itself be a bare name or equal the source."""
    source, reference, written = map(_letters, (segment.source, segment.reference, output))
    if not written:
        return "empty" if reference or not output.strip() else None
    if chrf(written, source) >= COPY and _needs_translating(source, reference):
        return "copied"
    if _is_foreign(segment, output) and (written == source or chrf(written, reference) < LIKE_THE_REFERENCE):
        return "wrong_language"
    return None


def _letters(text: str) -> str:
    """Without case, spacing and punctuation, which a transcript of the source would change."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(char for char in folded if unicodedata.category(char)[0] in "LMN")


def _needs_translating(source: str, reference: str) -> bool:
    return not source.isdigit() and chrf(reference, source) < BARELY_CHANGED


def _is_foreign(segment: Segment, output: str) -> bool:
    source, target = base_language(segment.source_language), base_language(segment.target_language)
    if code_problem(target):  # We cannot recognise the target language, but may notice the source's.
        return not code_problem(source) and _is_in(output, source) and not _is_in(segment.reference, source)
    verdict = judge_language(output, target)
    if verdict.matches is not False or any({target, verdict.found} <= twins for twins in _TWINS):
        return False
    return judge_language(segment.reference, target).found != verdict.found


def _is_in(text: str, language: str) -> bool:
    return judge_language(text, language).matches is True


@cache
def _metric() -> Any:
    from sacrebleu.metrics import CHRF

    return CHRF()
