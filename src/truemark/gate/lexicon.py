"""What is known of a word's meaning: the words that are near it, and those that rule it out."""

import tomllib
from collections import defaultdict
from functools import cache, lru_cache
from typing import NamedTuple

from truemark.gate.wording import DATA
from truemark.text.words import stems

LEXICON_FILE = DATA / "english.tsv"
MOST_CACHED_MEANINGS = 20_000

_NEGATING_PREFIXES = {
    "en": ("un", "non", "dis"),
    "uk": ("не", "без"),
    "ru": ("не", "без", "бес"),
    "de": ("un",),
    "fr": ("in", "im"),
    "es": ("in", "im", "des"),
}


class Meaning(NamedTuple):
    """`part` is n, v, a or r (adverb), and `familiarity` 1 to 9; a word outside the lexicon has "" and 0.

    Nouns that share one of their `kinds` are things of one sort, such as two metals.
    """

    part: str
    familiarity: int
    related: frozenset[str]
    opposite: frozenset[str]
    kinds: frozenset[str]


@cache
def _english() -> dict[str, str]:
    return dict(line.split("\t", 1) for line in LEXICON_FILE.read_text(encoding="utf-8").splitlines())


@cache
def _listed(language: str) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """The alike and the opposite words of each stem in `meanings.toml`."""
    lines = tomllib.loads((DATA / "meanings.toml").read_text(encoding="utf-8")).get(language, "")
    alike, opposite = defaultdict(set), defaultdict(set)
    for line in lines.splitlines():
        sides = [set(stems(side)) for side in line.split("|")]
        for side in sides:
            for word in side:
                alike[word] |= side
                opposite[word] |= set().union(*sides) - side
    return dict(alike), dict(opposite)


def listed_opposites(language: str) -> dict[str, set[str]]:
    return _listed(language)[1]


@lru_cache(MOST_CACHED_MEANINGS)
def meaning(word: str, language: str) -> Meaning:
    """The meaning of a stem."""
    entry = _english().get(word) if language == "en" else None
    usage, related, opposed, kinds = (entry or " 0\t\t\t").split("\t")
    alike, opposite = _listed(language)
    against = {*opposed.split(), *opposite.get(word, ()), *_by_prefix(word, language)}
    near = {*related.split(), *alike.get(word, ())} - against - {word}
    return Meaning(
        usage[0].strip(), int(usage[1]), frozenset(near), frozenset(against), frozenset(kinds.split())
    )


def _by_prefix(word: str, language: str) -> list[str]:
    """ "Safe" for "unsafe", and the other way round."""
    prefixes = _NEGATING_PREFIXES.get(language, ())
    bare = [word.removeprefix(prefix) for prefix in prefixes if word.startswith(prefix)]
    return [other for other in bare if len(other) > 3] or [
        prefix + word for prefix in prefixes if len(word) > 3
    ]
