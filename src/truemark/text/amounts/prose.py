"""Reading prices and terms out of running text or a list."""

import csv
import re
from collections.abc import Sequence

from truemark.text.amounts import cues
from truemark.text.amounts.reading import prices_among
from truemark.text.amounts.source import Product, Source, Term
from truemark.text.amounts.table import source_from_rows
from truemark.text.numbers import Number, find_numbers, unit_named
from truemark.text.sentences import sentences, split_at_pauses
from truemark.text.words import stem, words

MOST_NAME_WORDS = 12
_CSV_HEADER = re.compile(r"\s*[^\W\d][\w ]*([,;\t])\w[^\d\n.]*\n")
# With two columns, a table is as often a list of fields ("Price | 5"), which reads better as sentences.
_MARKDOWN_TABLE = re.compile(r"^ *\|.*\n *(?:\|[ :-]+){3,}\|? *(?:\n *\|.*)+", re.MULTILINE)
_NAME_FOLLOWS = re.compile(r"\S{0,8} ?\S{0,8} (?:for|за|cho|[-–—]) ")
_NAME_FIELD = re.compile(r"\W*(?:name|product|model|назва|товар|название)", re.IGNORECASE)


def source_from_prose(text: str) -> Source:
    # In a table pasted as text, the comma of "Charge 5,5499" is no decimal mark.
    if header := _CSV_HEADER.match(text):
        titles, *rows = csv.reader(text.strip().splitlines(), delimiter=header[1])
        if all(len(row) == len(titles) for row in rows):
            return source_from_rows([dict(zip(map(str.lower, titles), row, strict=True)) for row in rows])
    parts = [source_from_rows(_markdown_rows(table)) for table in _MARKDOWN_TABLE.findall(text)]
    parts.append(_source_from_sentences(_MARKDOWN_TABLE.sub("", text)))
    return Source(
        (product for part in parts for product in part.products),
        (term for part in parts for term in part.terms),
        (number for part in parts for number in part.others),
    )


def _markdown_rows(table: str) -> list[dict[str, str]]:
    titles, _, *rows = (line.strip()[1:].split("|") for line in table.splitlines())
    return [dict(zip(map(str.lower, titles), map(str.strip, row), strict=False)) for row in rows]


def _source_from_sentences(text: str) -> Source:
    products: dict[frozenset[str], Product] = {}
    terms: list[Term] = []
    others: list[Number] = []
    topic: list[str] = []
    for sentence in sentences(text):
        numbers = [number for number in find_numbers(sentence) if number.kind in ("amount", "name")]
        prices = prices_among(numbers, sentence)
        others += sorted(set(numbers).difference(prices))
        if not prices:
            topic = _heading(sentence) or topic
        term = None
        for price, label in zip(prices, _labels(prices, sentence), strict=True):
            name = _name_in(label)
            # "Delivery is 5 in town, 9 elsewhere" goes on about the fee.
            goes_on = (
                term is not None
                and term.role == "fee"
                and not _has_latin_name(label)
                and not _has_model(name)
            )
            if term := _term(price, label, name, sentence) or (Term(price, "fee") if goes_on else None):
                terms.append(term)
                continue
            topic = _topic(name, label, topic)
            key = frozenset(map(stem, topic))
            product = products.setdefault(key, Product(" ".join(topic), key))
            product.prices.append(price)
            product.has_plan |= bool(
                cues.RECURRING.search(sentence, max(price.start - 20, 0), price.end + 20)
            )
    return Source(products.values(), terms, others)


def _labels(prices: Sequence[Number], sentence: str) -> list[str]:
    """The words that say what each price is for: before it, or after it in "5 for tea, 7 for coffee"."""
    starts = [0, *(price.end for price in prices)]
    ends = [*(price.start for price in prices), len(sentence)]
    gaps = [sentence[start:end] for start, end in zip(starts, ends, strict=True)]
    price_first = _NAME_FOLLOWS.match(gaps[-1]) and not _name_in(gaps[0]) and not _is_about_terms(gaps[0])
    return gaps[1:] if price_first else gaps[:-1]


def _name_in(label: str) -> list[str]:
    """A label's proper names with their neighbours ("Volta X2 kettle"), or else its telling words."""
    found = words(label)[-5 * MOST_NAME_WORDS :]
    telling = [
        at for at, word in enumerate(found) if not cues.is_plain(word) and (at > 1 or not unit_named(word))
    ]
    proper = [at for at in telling if _is_proper(found[at], at)]
    if proper:
        telling = [at for at in telling if proper[0] - 2 <= at <= proper[-1] + 2]
    if telling:
        telling += [at for at in range(telling[0], telling[-1]) if found[at] in ("for", "для", "cho")]
    name = [found[at] for at in sorted(telling)]
    return name[-MOST_NAME_WORDS:] if any(word[0].isalpha() and not unit_named(word) for word in name) else []


def _is_proper(word: str, place: int) -> bool:
    return word[1:] != word[1:].lower() or (word[0].isupper() and (place > 0 or not word.isalpha()))


def _has_proper_name(text: str) -> bool:
    return any(_is_proper(word, at) and not unit_named(word) for at, word in enumerate(words(text)))


def _has_latin_name(text: str) -> bool:
    return _has_proper_name(" ".join(word if word.isascii() else "_" for word in words(text)))


def _heading(sentence: str) -> list[str]:
    """The product that a sentence with no price brings up."""
    is_title = len(words(sentence)) <= 4 and ":" not in sentence[:-1] and not sentence.endswith(".")
    is_other_field = ":" in sentence and not _NAME_FIELD.match(sentence)
    names_a_product = _has_proper_name(sentence) and not is_other_field and not _is_about_terms(sentence)
    return _name_in(sentence) if is_title or names_a_product else []


def _topic(name: list[str], label: str, topic: list[str]) -> list[str]:
    """A label that only goes on about the last product ("or 3 payments of") keeps to that product."""
    goes_on = not _has_proper_name(label) and cues.INSTALMENT.search(label)
    return topic if not name or (goes_on and topic) else name


def _is_about_terms(text: str) -> bool:
    return bool(cues.FEE.search(text) or cues.DISCOUNT.search(text))


def _term(price: Number, label: str, name: list[str], sentence: str) -> Term | None:
    """The price as a fee, a discount or a threshold, if the words around it make it one."""
    names = frozenset(map(stem, name))
    after = " ".join(words(sentence[price.end : price.end + 30])[:2])
    if (
        cues.BOUND.search(label)
        and (_is_about_terms(sentence) or cues.TOTAL.search(label))
        and not _has_model(name)
    ):
        return Term(price, "threshold", names)
    if _has_model(name):  # In "The X2, with a 2-year warranty, costs 5" only the last words count.
        label = cues.AND.split(split_at_pauses(label)[-1])[-1]
    if cues.DISCOUNT.search(label) or cues.DISCOUNT.search(after):
        return None if cues.PRICE.search(label) or _has_model(name) else Term(price, "discount", names)
    return Term(price, "fee", names) if cues.FEE.search(label) else None


def _has_model(name: Sequence[str]) -> bool:
    """Whether a name has a model number, as "Nordik 500" and "Galaxy A55" do."""
    return any(
        not word.isalpha() and (word[0].isalpha() or (at > 0 and _is_proper(name[at - 1], 1)))
        for at, word in enumerate(name)
    )
