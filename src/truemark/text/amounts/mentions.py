"""Finding where a sentence speaks of a source's products."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from truemark.text.amounts import cues
from truemark.text.amounts.source import Product, Source
from truemark.text.numbers import Number, unit_named
from truemark.text.words import stem, stems, word_pattern

# Words that make another product of a name: an iPhone Pro, a case for an iPhone.
_EDITIONS = frozenset(stems("pro max plus ultra mini lite air fe se xl for для cho"))
_EVERYDAY_NAMES = _EDITIONS | frozenset(
    stems(
        "note charge go smart black white blue red green grey gray silver gold series easy home power fast slim "
        "wireless portable digital electric classic standard premium basic care free best big small light detect "
        "5g 4g 4k gb tb wi fi чорний білий черный белый máy"
    )
)
_WITHIN_A_NAME = re.compile(
    r"[\s*\"«»()/+-]*(?:(?!(?:and|or|vs|with|than|і|й|та|и|або|или|чи|và)\b)\w+[\s*()/-]+)?"
)
_MODEL_NUMBER = re.compile(r" (?!\d+ ?[GT]B|\dG\b)[A-Za-z]{0,2}\d{1,3}[A-Za-z]?\b(?![ ,.]?\d)")
_MODEL_NAME = re.compile(
    rf"\b(?!Option|Plan|Step|Item)(?:i?[A-Z][A-Za-z]+ ?){{1,3}}(?<! ){_MODEL_NUMBER.pattern}"
)


@dataclass(eq=False, slots=True)
class Mention:
    """`products` are all that fit the words; there are none for a model that the source does not have."""

    start: int
    end: int
    names: set[str]
    products: set[Product]
    quantity: Number | None = None


def find_mentions(sentence: str, numbers: Sequence[Number], source: Source) -> list[Mention]:
    priced = {at for n in numbers if n.kind == "link" or n.is_money for at in range(n.start, n.end)}
    mentions: list[Mention] = []
    for word in word_pattern(sentence).finditer(sentence):
        name = stem(word[0])
        if word.start() in priced or name not in source.named:
            continue
        last = mentions[-1] if mentions else None
        if last and _continues(last, word, sentence) and (shared := last.products & source.named[name]):
            mentions[-1] = Mention(last.start, word.end(), last.names | {name}, shared)
        elif not word[0].isdecimal() and not cues.is_plain(word[0]):
            mentions.append(Mention(word.start(), word.end(), {name}, source.named[name]))
    mentions = _without_stray_words([mention for mention in mentions if _is_telling(mention)], sentence)
    for mention in mentions:
        mention.products = _closest(mention, sentence, priced)
    return mentions


def unknown_model(sentence: str, numbers: Sequence[Number]) -> list[Mention]:
    """A name such as "Pixel 8", for a sentence that mentions nothing in the source."""
    counted = {number.end for number in numbers if number.kind == "amount" and number.unit}
    for name in _MODEL_NAME.finditer(sentence):
        if name.end() not in counted and not cues.is_plain(name[0].split()[-2]):
            return [Mention(name.start(), name.end(), set(), set())]
    return []


def _continues(mention: Mention, word: re.Match[str], sentence: str) -> bool:
    if word[0].isdecimal() or cues.is_plain(word[0]):
        return sentence[mention.end : word.start()] in (" ", "-", "/", ".")
    return bool(_WITHIN_A_NAME.fullmatch(sentence, mention.end, word.start()))


def _is_telling(mention: Mention) -> bool:
    telling = mention.names - _EVERYDAY_NAMES
    return any(not unit_named(name.lstrip("0123456789")) and len(name) > 1 for name in telling) or (
        len(mention.names) > 1 and any(map(str.isdecimal, telling))
    )


def _without_stray_words(mentions: list[Mention], sentence: str) -> list[Mention]:
    """In "Sony XM5 headphones", "headphones" does not bring up another maker's headphones."""
    kept: list[Mention] = []
    for mention in mentions:
        touches = kept and sentence[kept[-1].end : mention.start] == " "
        if (
            not touches
            or len(kept[-1].names) == len(mention.names)
            or min(len(kept[-1].names), len(mention.names)) > 1
        ):
            kept.append(mention)
        elif len(mention.names) > 1:
            kept[-1] = mention
    return kept


def _closest(mention: Mention, sentence: str, priced: set[int]) -> set[Product]:
    """ "iPhone 15" is not the iPhone 15 Pro where there is a plain one, and "Galaxy S24" is not the Galaxy A55."""
    other_model = _MODEL_NUMBER.match(sentence, mention.end)
    if other_model and mention.end + 1 not in priced and all(map(str.isalpha, mention.names)):
        is_count = other_model[0].strip().isdecimal() and int(other_model[0]) < 10
        if (
            not is_count
            and not other_model[0].startswith(" x")
            and not any(all(map(str.isalpha, p.names)) for p in mention.products)
        ):
            return set()
    if all(map(str.isalpha, mention.names)) and len(mention.names) == 1:
        return mention.products
    plain = {product for product in mention.products if _EDITIONS.isdisjoint(product.names - mention.names)}
    return plain or mention.products
