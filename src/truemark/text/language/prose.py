"""The words in which a text speaks, apart from the names, prices, links and code that it carries."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, replace

import regex

from truemark.text.language.clues import is_everyday
from truemark.text.numbers import CURRENCIES, LINK, unit_named

LONGEST_SAMPLE = 5000
FEW_WORDS = 4
_CODE = regex.compile(
    r"```.*?```|`[^`\n]+`|</?[a-zA-Z][^<>\n]*>|&\w+;|\"\w+\" ?:|\b[\w-]+\.(?:com|ua|ru|net|org)\b", regex.S
)
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}"
_TOKEN = regex.compile(
    rf"(?V1)[{_UNSPACED}]+|[\w--[_{_UNSPACED}]]+(?:'\p{{L}}+)*|«[^«»\n]*»|“[^“”\n]*”|[.!?\n:]"
)
_SCRIPT = regex.compile(
    rf"(?P<latin>\p{{Latin}})|(?P<cyrillic>\p{{Cyrillic}})|(?P<unspaced>[{_UNSPACED}])|(?P<other>\p{{L}})"
)
_JOINS_NAMES = frozenset({"for", "with", "and", "of", "by", "the", "in"})


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    script: str
    is_name: bool

    @property
    def is_telling(self) -> bool:
        """Product names are written in plain Latin letters, in any case. Other words show a language."""
        return not self.is_name and (not self.text.isascii() or is_everyday(self.text))

    @property
    def weight(self) -> float:
        if self.is_name:
            return 0 if self.script == "latin" else 0.2
        if self.script == "unspaced":
            return len(self.text)
        return 3 if is_everyday(self.text) else 1.5 if self.is_telling else 0.4


def prose_of(text: str) -> list[Word]:
    """The words of the script that carries the text; names only where there is nothing else."""
    text = unicodedata.normalize("NFC", text[:LONGEST_SAMPLE]).replace("’", "'").replace("ʼ", "'")
    words = _words(_CODE.sub("\n", LINK.sub("\n", text))) or _words(LINK.sub("\n", text).replace("`", " "))
    weights: Counter[str] = Counter()
    for word in words:
        weights[word.script] += round(10 * word.weight)
    if not weights.total():
        return []
    [(script, _)] = weights.most_common(1)
    in_script = [word for word in words if word.script == script]
    return [word for word in in_script if not word.is_name] or in_script


def _words(text: str) -> list[Word]:
    tokens = [".", *_TOKEN.findall(text), "."]
    shouted = text.isupper()
    own_words = sum(token.isalpha() and not _is_latin_name(token) for token in tokens)
    words = []
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if token[0] in "«“":
            # A quotation is a name or someone else's words, unless the text is little more than it.
            quoted = _words(token[1:-1])
            is_aside = own_words >= FEW_WORDS or (own_words > 0 and len(quoted) < FEW_WORDS)
            words += [replace(word, is_name=True) for word in quoted] if is_aside else quoted
        elif (script := _SCRIPT.match(token)) and not _is_part_of_amount(before, token):
            is_name = _is_name(before, token, after) and not (shouted and not token.isascii())
            words.append(Word(token.lower(), str(script.lastgroup), is_name))
    return words


def _is_part_of_amount(before: str, token: str) -> bool:
    """Whether this is a model number or a short unit: грн and ГБ are written alike in several languages."""
    if any(map(str.isdigit, token)):
        return True
    unit = unit_named(token) if len(token) <= 3 else None
    return bool(unit) and (before[-1].isdigit() or (unit in CURRENCIES and len(token) == 3))


def _is_name(before: str, token: str, after: str) -> bool:
    lower = token.lower()
    if lower in _JOINS_NAMES and _is_latin_name(before) and _is_latin_name(after):
        return not token.isupper()
    if token == lower:
        return False
    opens_sentence = before in ".!?\n:"
    if is_everyday(lower):
        return len(token) <= 2 and token.isascii() and not (opens_sentence or lower in ("i", "is"))
    if token.isascii():
        return not (opens_sentence and token.istitle() and after.islower() and after.isascii())
    return not opens_sentence


def _is_latin_name(token: str) -> bool:
    return token.isascii() and token != token.lower()
