"""What a prompt asks. Of several candidates, the answer is the one said in the question's own words."""

import re
from functools import cached_property, lru_cache

from truemark.text.grammar import Grammar, grammar_of
from truemark.text.numbers import find_numbers
from truemark.text.sentences import sentences
from truemark.text.words import stem, stems, words

MAX_CHARS_SEARCHED = 2000

_COUNTED = re.compile(r"\b(?:how many|wie viele|combien de|cuánt[oa]s|скільки|сколько) (?:more )?(\w+)", re.I)
_WHEN = re.compile(r"\b(?:when (?:did|was|were|is|does|will)|year|wann|quand|cuándo|коли|когда)\b", re.I)
_ALTERNATIVES = re.compile(r"(\w+),? or (?:the )?(\w+)")


@lru_cache(maxsize=4096)
def root(word: str) -> str:
    """The stem without its vowels, so that "sink" is "sank" and "wrote" is "written"."""
    key = stem(word)
    if len(key) < 3 or not (key.isascii() and key.isalpha()):
        return key
    return key[0] + re.sub(r"(.)\1+", r"\1", re.sub("[aeiou]", "_", re.sub("(?<=...)en?$", "", key)[1:]))


class Asked:
    """The sentence of a prompt that asks."""

    def __init__(self, prompt: str) -> None:
        self.prompt = prompt

    @cached_property
    def sentence(self) -> str:
        found = sentences(self.prompt[-MAX_CHARS_SEARCHED:]) or [""]
        return next((each for each in reversed(found) if each.endswith(("?", "？"))), found[-1])

    @cached_property
    def grammar(self) -> Grammar:
        return grammar_of(stems(self.sentence))

    def content(self, text: str) -> list[str]:
        """The words of a text that are no function words in the question's language."""
        return [word for word in words(text) if stem(word) not in self.grammar.function]

    @cached_property
    def roots(self) -> frozenset[str]:
        """Without the alternatives that it offers, which are candidates."""
        offered = [word for pair in _ALTERNATIVES.findall(self.sentence) for word in pair]
        return frozenset(map(root, self.content(self.sentence))).difference(map(root, offered))

    @cached_property
    def focus(self) -> frozenset[str]:
        """Its roots without names, which any sentence on the subject may hold. German capitalises nouns."""
        names = [] if self.grammar.language == "de" else filter(str.istitle, words(self.sentence)[1:])
        return self.roots.difference(map(root, names))

    def shared(self, text: str) -> frozenset[str]:
        return self.roots.intersection(map(root, words(text)))

    def closeness(self, text: str) -> int:
        """How many of its words a text has. In "When did the war end?" the event outweighs the rest."""
        shared = self.shared(text)
        return len(shared) + len(self.roots) * (self._event in shared)

    @cached_property
    def is_when(self) -> bool:
        return self.is_a_fact and not self.counted and bool(_WHEN.search(self.sentence))

    @cached_property
    def _event(self) -> str | None:
        in_order = (root(word) for word in reversed(words(self.sentence)))
        return next((each for each in in_order if each in self.focus), None) if self.is_when else None

    @cached_property
    def counted(self) -> str | None:
        """The root of "hours" in "how many hours"."""
        found = _COUNTED.search(self.sentence)
        return root(found[1]) if found else None

    @cached_property
    def is_a_fact(self) -> bool:
        """Whether it gives no numbers to work from. A fact is stated first, and a result is reached last."""
        return self.sentence.endswith(("?", "？")) and not find_numbers(self.prompt)
