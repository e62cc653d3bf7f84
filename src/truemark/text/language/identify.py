"""Deciding whether a text is in a given language."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from truemark.text.language.clues import clues, is_everyday
from truemark.text.language.prose import Word, prose_of

# All in units of log-likelihood.
RARE_LANGUAGE_COST = 8.0
SMALLEST_LEAD = 2.0
SMALLEST_LEAD_OF_PLAIN_WORDS = 5.0
NO_EVIDENCE = -1e30

_WIDELY_USED = frozenset("en uk ru vi de fr es it pt pl nl tr id zh ja ko ar hi".split())  # noqa: SIM905
_OFTEN_MEANT = {
    "ua": "uk", "ukr": "uk", "ukrainian": "uk", "rus": "ru", "russian": "ru", "eng": "en", "english": "en",
    "us": "en", "gb": "en", "vn": "vi", "vietnamese": "vi", "jp": "ja", "japanese": "ja", "cn": "zh",
    "chinese": "zh", "german": "de", "french": "fr", "spanish": "es", "polish": "pl", "kr": "ko", "cz": "cs",
    "by": "be", "gr": "el", "dk": "da", "kz": "kk", "nb": "no", "iw": "he", "rs": "sr",
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class LanguageVerdict:
    """`matches` is None where the text does not tell. `found` is the likeliest language, and `rival` one that
    fits as well. `words` are the words that were judged."""

    matches: bool | None
    found: str | None = None
    rival: str | None = None
    words: str = ""


def judge_language(text: str, expected: str) -> LanguageVerdict:
    """Whether most of the text's own words are in `expected`, a code that `code_problem` accepts."""
    prose = prose_of(text)
    if not prose:
        return LanguageVerdict(None)
    words = " ".join(word.text for word in prose)
    scores = _scores(prose, expected)
    found, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
    is_plain = not any(word.is_telling or word.script != "latin" for word in prose)
    if is_plain and len(prose) < 4 and scores[found] - scores[second] < SMALLEST_LEAD_OF_PLAIN_WORDS:
        return LanguageVerdict(None, words=words)  # As likely a product's name as a sentence.
    rival = second if found == expected else expected
    if scores[found] - scores[rival] < SMALLEST_LEAD:
        return LanguageVerdict(None, found, rival, words)
    return LanguageVerdict(found == expected, found, words=words)


def code_problem(code: str) -> str | None:
    """Why `code` names no language that can be recognised, or None if it does."""
    if code in _known_codes():
        return None
    bare = code.lower().replace("_", "-").partition("-")[0]
    meant = _OFTEN_MEANT.get(bare, bare)
    if meant in _known_codes():
        return f"'{code}' is not an ISO 639-1 language code. Did you mean '{meant}'?"
    return (
        f"'{code}' is not a known ISO 639-1 language code. Use one of: {', '.join(sorted(_known_codes()))}."
    )


def _scores(prose: list[Word], expected: str) -> dict[str, float]:
    words = [word.text for word in prose]
    points = clues(words, expected)
    # Letter statistics on a word or two are noise beside knowing the words.
    all_known = len(words) <= 2 and all(map(is_everyday, words))
    return {
        language: (0 if all_known or score < NO_EVIDENCE else score)
        + points.get(language, 0)
        - (0 if language in _WIDELY_USED or language == expected else RARE_LANGUAGE_COST)
        for language, score in _model().rank(f" {' '.join(words)} ")
        if language in _known_codes()
    }


@cache
def _known_codes() -> frozenset[str]:
    return frozenset(label for label in _model().labels if len(label) == 2)


@cache
def _model() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
