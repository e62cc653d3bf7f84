"""Which language a text is in, and the words that frame, hedge, decline or put off an answer in it."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from truemark.text.composing import LETTER, composed, same_quotes
from truemark.text.grammar import UNKNOWN, grammar_of, grammars
from truemark.text.words import stems

DATA = Path(__file__).parent / "data"
SAMPLE_CHARACTERS = 2000
MAX_TALK_CHARACTERS = 300

_KINDS = ("vague", "asking", "overview", "courtesy", "framing", "referring", "continuing")
_QUESTION_MARK = re.compile(r"\?(?!\w+=)|[？؟]")  # and not the one in a link
_LETTER = re.compile(r"[^\W\d_]")
_CODE = re.compile(r"\b[A-Z]{2,3}\b")  # "DE" and "MIT" are no German
_NOT_LATIN = re.compile(r"[^\W\d_a-zA-Z\u00aa-\u024f\u1e00-\u1eff]")


@dataclass(frozen=True, slots=True)
class Wording:
    """Sets of stems, described in `data/wording.toml`."""

    declining: re.Pattern[str]
    negation: frozenset[str]
    vague: frozenset[str]
    asking: frozenset[str]
    overview: frozenset[str]
    courtesy: frozenset[str]
    framing: frozenset[str]
    referring: frozenset[str]
    continuing: frozenset[str]


@cache
def _tables(name: str) -> dict[str, dict[str, str]]:
    return tomllib.loads((DATA / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def wording_of(language: str) -> Wording:
    table = _tables("wording").get(language, {})
    declining = re.compile(_any_line(table.get("declining", "(?!)")))
    kinds = (stems(table.get(kind, "")) for kind in _KINDS)
    return Wording(declining, grammars().get(language, UNKNOWN).negation, *map(frozenset, kinds))


def talk_in(sentence: str, language: str) -> set[str]:
    """The kinds of pattern in `data/talk.toml` that make up the sentence. Empty if it has any other word."""
    if len(sentence) > MAX_TALK_CHARACTERS:
        return set()
    text = " ".join(same_quotes(composed(sentence)).lower().replace("*", "").split())
    languages = [each for each in _tables("talk") if each == language or not language]
    return next(filter(None, (_kinds_in(text, _talk_pattern(each)) for each in languages)), set())


def _kinds_in(text: str, pattern: re.Pattern[str]) -> set[str]:
    kinds, at = set(), 0
    while part := pattern.match(text, at):
        kinds.add(str(part.lastgroup))
        at = part.end()
    return set() if any(map(str.isalnum, text[at:])) else kinds


@cache
def _talk_pattern(language: str) -> re.Pattern[str]:
    kinds = (f"(?P<{kind}>{_any_line(lines)})" for kind, lines in _tables("talk")[language].items())
    return re.compile(rf"\W*(?:{'|'.join(kinds)})(?!(?<={LETTER}){LETTER})")


def _any_line(patterns: str) -> str:
    return "|".join(patterns.strip().splitlines())


def is_question(text: str) -> bool:
    return bool(_QUESTION_MARK.search(text))


def is_english(text: str) -> bool:
    """A text that does not tell, such as a price list or a name, counts as English."""
    text = text[:SAMPLE_CHARACTERS]
    if not text.isascii() and 5 * len(_NOT_LATIN.findall(text)) > len(_LETTER.findall(text)):
        return False
    used = stems(text if text.isupper() else _CODE.sub("", text))
    english = grammars()["en"].function
    other = grammar_of(used).function - english
    ours, theirs = (sum(word in function for word in used) for function in (english, other))
    is_bare = ":" in text or len(used) < 8  # data and short answers have few function words in any language
    if not theirs and (7 * ours >= len(used) or (is_bare and text.isascii())):
        return True
    from truemark.text.language import judge_language  # slow to import, and seldom needed for English

    return judge_language(text, "en").matches is not False
