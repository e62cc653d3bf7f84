"""What is known of a word: how much it says, which words are near it, and which rule it out."""

import tomllib
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from truemark.gate.wording import DATA
from truemark.text.words import stems

LEXICON_FILE = DATA / "english.tsv"
LIGHT = 0.3  # the weight of a word such as "get" or "usually", which paraphrases bring in freely
WEIGHTY = 0.65  # that of most nouns and adjectives
RARE_WORD_WEIGHT = 1.5
USUAL_WORD_WEIGHT = 0.7  # of every word in a language with no weights
SHORTEST_PREFIXED = 4

# English words with such prefixes are paired in the lexicon file.
_NEGATING_PREFIXES = {
    "uk": ("не", "без"),
    "ru": ("не", "без", "бес"),
    "de": ("un",),
    "fr": ("in", "im"),
    "es": ("in", "im", "des"),
}


@dataclass(frozen=True, slots=True)
class Lexicon:
    """Tables by stem, from `meanings.toml` and, for English, from WordNet.

    A word's weight is how much it says: a rare noun weighs most, and a common verb or adverb least.
    `listed` are the opposites of `meanings.toml` alone, which hold in any sentence.
    """

    weights: dict[str, float]
    unlisted_weight: float
    related: dict[str, str]  # stems between spaces: few are ever looked up, so none is split beforehand
    opposed: dict[str, set[str]]
    listed: dict[str, set[str]]
    prefixes: tuple[str, ...]

    def related_to(self, word: str) -> list[str]:
        return self.related.get(word, "").split()

    def opposites(self, words: set[str], among: set[str]) -> dict[str, set[str]]:
        """For each of the words that has opposites among the others, those opposites."""
        found = {word: self.opposed[word] & among for word in self.opposed.keys() & words}
        for prefix in self.prefixes:
            for word in words:
                bare = word.removeprefix(prefix)
                if (
                    len(bare) >= SHORTEST_PREFIXED
                    and (other := prefix + word if bare == word else bare) in among
                ):
                    found[word] = {other, *found.get(word, ())}
        return {word: against for word, against in found.items() if against}


@cache
def lexicon_of(language: str) -> Lexicon:
    text = LEXICON_FILE.read_text(encoding="utf-8") if language == "en" else ""
    cells = text.replace("\n", "\t").split("\t")[:-1]
    words = cells[::4]
    weights = dict(zip(words, map(float, cells[1::4]), strict=True))
    related = dict(zip(words, cells[2::4], strict=True))
    opposed = {
        word: set(against.split()) for word, against in zip(words, cells[3::4], strict=True) if against
    }
    listed: dict[str, set[str]] = defaultdict(set)
    for line in (
        tomllib.loads((DATA / "meanings.toml").read_text(encoding="utf-8")).get(language, "").splitlines()
    ):
        sides = [stems(side) for side in line.split("|")]
        for side in sides:
            # WordNet ties "red" to "colour", but one of many alternatives is backed by nothing wider.
            related |= {
                word: " ".join([related.get(word, "") if len(sides) < 3 else "", *side]) for word in side
            }
            for word in side if len(sides) > 1 else ():
                listed[word] |= set().union(*sides).difference(side)
    opposed |= {word: against | opposed.get(word, set()) for word, against in listed.items()}
    unlisted_weight = RARE_WORD_WEIGHT if weights else USUAL_WORD_WEIGHT
    return Lexicon(
        weights, unlisted_weight, related, opposed, dict(listed), _NEGATING_PREFIXES.get(language, ())
    )
