"""The small words of a language: its function words and negations."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from truemark.text.words import stems


@dataclass(frozen=True, slots=True)
class Grammar:
    """Sets of stems. `function` holds the words that carry no fact of their own, and includes `negation`."""

    language: str
    function: frozenset[str]
    negation: frozenset[str]


UNKNOWN = Grammar("", frozenset(), frozenset())


@cache
def grammars() -> dict[str, Grammar]:
    """Each known language by its ISO 639-1 code, English first."""
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {language: _grammar(language, table) for language, table in tables.items()}


def _grammar(language: str, table: dict[str, str]) -> Grammar:
    return Grammar(language, frozenset(stems(" ".join(table.values()))), frozenset(stems(table["negation"])))


@cache
def _all_function_words() -> frozenset[str]:
    return frozenset().union(*(grammar.function for grammar in grammars().values()))


def grammar_of(*texts: Iterable[str]) -> Grammar:
    """The grammar whose function words are used most in the stems of a text. Later texts break a tie.

    This is quick, and rough on a few words.
    """
    likely = [*grammars().values(), UNKNOWN]
    for text in texts:
        used = _all_function_words().intersection(text)
        counts = [len(grammar.function & used) for grammar in likely]
        most = max(counts)
        likely = [grammar for grammar, count in zip(likely, counts, strict=True) if count == most]
        if len(likely) == 1:
            break
    return UNKNOWN if likely[-1] is UNKNOWN else likely[0]
