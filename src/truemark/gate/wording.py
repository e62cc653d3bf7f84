"""The words that frame, hedge or decline an answer, in each language that the gate knows."""

import re
import tomllib
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

from truemark.text.grammar import UNKNOWN, Grammar, grammars
from truemark.text.words import stems

DATA = Path(__file__).parent / "data"
_NEVER = "(?!)"


@dataclass(frozen=True, slots=True)
class Wording:
    """Sets of stems, described in `data/wording.toml`. `empty` words need no support from the context."""

    grammar: Grammar
    declining: re.Pattern[str]
    empty: frozenset[str]
    framing: frozenset[str]
    courtesy: frozenset[str]
    doubting: frozenset[str]
    knowing: frozenset[str]
    morning: frozenset[str]
    afternoon: frozenset[str]
    opening: frozenset[str]
    without: frozenset[str]
    guessing: frozenset[str]
    vague: frozenset[str]
    asking: frozenset[str]
    overview: frozenset[str]
    roughly: frozenset[str]
    reckoning: frozenset[str]
    denying: frozenset[str]
    free: frozenset[str]
    open_ended: frozenset[str]
    supposing: frozenset[str]
    yes: frozenset[str]
    no: frozenset[str]


@cache
def _tables() -> dict[str, dict[str, str]]:
    return tomllib.loads((DATA / "wording.toml").read_text(encoding="utf-8"))


@cache
def wording_of(language: str) -> Wording:
    table = _tables().get(language, {})
    grammar = grammars().get(language, UNKNOWN)
    kinds = {kind.name: frozenset(stems(table.get(kind.name, ""))) for kind in fields(Wording)[3:]}
    kinds["doubting"] |= grammar.negation
    declining = "|".join(table.get("declining", _NEVER).strip().splitlines())
    return Wording(grammar, re.compile(declining), grammar.function | kinds["framing"], **kinds)
