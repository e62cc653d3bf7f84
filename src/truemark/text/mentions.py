"""The words of a sentence that name a catalog's products, or a product that the catalog lacks."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from string import digits

from truemark.text import cues
from truemark.text.catalog import Catalog, Product
from truemark.text.numbers import Number
from truemark.text.units import unit_named
from truemark.text.words import stem, stems, word_pattern, words

MAX_NAME_LENGTH = 120
# Words that make another product of a name: an iPhone Pro, a case for an iPhone.
_EDITIONS = frozenset(stems("pro max plus ultra mini lite air fe se xl for для cho"))
_EVERYDAY_NAMES = _EDITIONS | frozenset(
    stems(
        "note charge go smart black white blue red green grey gray silver gold series easy home power fast "
        "slim wireless portable digital electric classic standard premium basic care free best big small "
        "light detect 5g 4g 4k gb tb wi fi чорний білий черный белый máy"
    )
)
_WITHIN_A_NAME = re.compile(r"[\s*\"«»()/+-]*(?:(?!(?:or|vs|with|than|або|или|чи)\b)\w+[\s*()/-]+)?")
# After a name: S24 or 16, but not 256GB, 5G, x2, a single digit or the start of a price.
_MODEL_NUMBER = re.compile(r" (?!\d+ ?[GT]B|\dG?\b|x\d)[A-Za-z]{0,2}\d{1,3}[A-Za-z]?\b(?![ ,.]?\d)")
_MODEL_NAME = re.compile(
    rf"\b(?!Option|Plan|Step|Item)(i?[A-Z][A-Za-z]{{1,20}})(?:{_MODEL_NUMBER.pattern}| \d\b(?![ ,.]?\d))"
)
# "Topeak JoeBlow pump costs", "Pixel 8 is", "«Милан» стоит": a proper name as the subject of a price.
_PRICED_NAME = re.compile(
    r"(«[^«»]{1,40}»|\bi?[A-Z][A-Za-z]+(?: [A-Z0-9][\w-]*){1,4})\**(?: [^\W\d]+)? "
    r"(?:is|are|costs?|коштує|коштують|стоит|стоят|giá|kostet|kosztuje|cuesta) [*$€£₴]*\Z"
)


@dataclass(eq=False, slots=True)
class ProductMention:
    """Words that name products. `products` is empty for a model that the catalog lacks."""

    start: int
    end: int
    names: set[str]
    products: set[Product]
    quantity: Number | None = None


def find_mentions(sentence: str, numbers: Sequence[Number], catalog: Catalog) -> list[ProductMention]:
    priced = {at for n in numbers if n.kind == "link" or n.is_money for at in range(n.start, n.end)}
    measured = priced | {n.start for n in numbers if n.kind == "amount" and n.unit}
    mentions: list[ProductMention] = []
    for word in word_pattern(sentence).finditer(sentence):
        name = _name_of(word[0], catalog)
        if word.start() in priced or name not in catalog.named:
            continue
        last = mentions[-1] if mentions else None
        if last and _continues(last, word, sentence) and (shared := last.products & catalog.named[name]):
            mentions[-1] = ProductMention(last.start, word.end(), last.names | {name}, shared)
        elif not word[0].isdecimal() and not cues.is_plain(word[0]):
            mentions.append(ProductMention(word.start(), word.end(), {name}, catalog.named[name]))
    mentions = _without_stray_words([mention for mention in mentions if _names_a_product(mention)], sentence)
    for mention in mentions:
        is_numbered = mention.end + 1 not in measured and _MODEL_NUMBER.match(sentence, mention.end)
        mention.products = set() if is_numbered and _lacks_model_number(mention) else _best_fits(mention)
    return mentions


def unknown_model(sentence: str, numbers: Sequence[Number]) -> list[ProductMention]:
    """A name such as "Pixel 8", for a sentence that mentions nothing in the catalog."""
    counted = {number.end for number in numbers if number.kind == "amount" and number.unit}
    for name in _MODEL_NAME.finditer(sentence):
        if name.end() not in counted and not cues.is_plain(name[1]):
            return [ProductMention(name.start(), name.end(), set(), set())]
    return []


def unknown_name(lead: str, catalog: Catalog) -> list[ProductMention]:
    """The proper name just before a price, in a sentence that mentions no known product."""
    name = _PRICED_NAME.search(lead, max(len(lead) - MAX_NAME_LENGTH, 0))
    if not name:
        return []
    telling = [word for word in words(name[1]) if not cues.is_plain(word)]
    # A name in another script than the catalog's may be a translation of one of them.
    is_comparable = any(known.isascii() == "".join(telling).isascii() for known in catalog.named)
    is_a_name = len(telling) > 1 or (telling and name[1].startswith("«"))
    return [ProductMention(*name.span(1), set(), set())] if is_a_name and is_comparable else []


def _name_of(word: str, catalog: Catalog) -> str:
    """The word's stem, unless that cuts too deep: "стола" is a form of "стол", though it ends as verbs do."""
    shorter = word[:-1].lower()
    return shorter if shorter.endswith("л") and shorter in catalog.named else stem(word)


def _continues(mention: ProductMention, word: re.Match[str], sentence: str) -> bool:
    if word[0].isdecimal() or cues.is_plain(word[0]):
        return sentence[mention.end : word.start()] in (" ", "-", "/", ".")
    gap = sentence[mention.end : word.start()]
    return bool(_WITHIN_A_NAME.fullmatch(gap)) and not cues.AND.search(gap)


def _names_a_product(mention: ProductMention) -> bool:
    """Whether the words name a product: "Charge 5" and "Air Max" do, "Pro" and "256GB" do not."""
    telling = mention.names - _EVERYDAY_NAMES
    is_numbered = len(mention.names) > 1 and any(map(str.isdecimal, telling))
    is_a_phrase = len(mention.names) > 1 and _are_words(mention.names)
    return (
        is_numbered
        or is_a_phrase
        or any(len(name) > 1 and not unit_named(name.lstrip(digits)) for name in telling)
    )


def _without_stray_words(mentions: list[ProductMention], sentence: str) -> list[ProductMention]:
    """In "Sony XM5 headphones", "headphones" does not bring up another maker's headphones."""
    stray = set()
    for one, other in pairwise(mentions):
        shorter, longer = sorted((one, other), key=lambda mention: len(mention.names))
        if (
            other.start - one.end == 1
            and sentence[one.end] == " "
            and len(shorter.names) == 1 < len(longer.names)
        ):
            stray.add(shorter)
    return [mention for mention in mentions if mention not in stray]


def _lacks_model_number(mention: ProductMention) -> bool:
    """Whether its products have model numbers and it has matched none: "Galaxy S24" is not the Galaxy A55."""
    return _are_words(mention.names) and not any(_are_words(product.names) for product in mention.products)


def _best_fits(mention: ProductMention) -> set[Product]:
    """The products that a mention fits best: "iPhone 15" is not the Pro if there is a plain one."""
    if len(mention.names) == 1 and _are_words(mention.names):
        return mention.products
    plain = {product for product in mention.products if _EDITIONS.isdisjoint(product.names - mention.names)}
    return plain or mention.products


def _are_words(names: Iterable[str]) -> bool:
    return all(map(str.isalpha, names))
