"""The small words of a language: function words, negations and the words that join clauses."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from truemark.text.words import stems


@dataclass(frozen=True, slots=True)
class Grammar:
    """Sets of stems. `function` includes the other three."""

    language: str
    function: frozenset[str]
    negation: frozenset[str]
    contrast: frozenset[str]
    joining: frozenset[str]


UNKNOWN = Grammar("", frozenset(), frozenset(), frozenset(), frozenset())


@cache
def grammars() -> dict[str, Grammar]:
    """Each known language by its ISO 639-1 code, English first."""
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {language: _grammar(language, table) for language, table in tables.items()}


def _grammar(language: str, table: dict[str, str]) -> Grammar:
    kinds = {kind: frozenset(stems(listed)) for kind, listed in table.items()}
    kinds["function"] = frozenset().union(*kinds.values())
    return Grammar(language, **kinds)


def grammar_of(text_stems: Iterable[str]) -> Grammar:
    """The grammar whose function words a text uses most. This is quick, and rough on a few words."""
    used = frozenset(text_stems)
    best = max(grammars().values(), key=lambda grammar: len(grammar.function & used))
    return UNKNOWN if best.function.isdisjoint(used) else best
