"""Finding a phrase as whole words and whole numbers."""

import re
from collections.abc import Iterator
from functools import lru_cache

from truemark.text.composing import SPACED_LETTER
from truemark.text.units import currency_before, unit_after

_NEAR = 30
# "Can" is not in "can't", "ясо" in "м'ясо", or "refundable" in "non-refundable". "Kyiv" is in "Kyiv's".
_JOINED_BEFORE = re.compile(r"(?:[а-яіїєґ]'|\bnon-)\Z", re.IGNORECASE)
_JOINED_AFTER = re.compile(r"'(?:t\b|[а-яіїєґ])", re.IGNORECASE)
_PART_BEFORE = re.compile(r"\d|[-−.]\Z")
_PART_AFTER = re.compile(r".?\d")
_NO_CENTS = re.compile(r"[.,]00?")


def holds_whole(phrase: str, text: str) -> bool:
    """As `find_whole`. Most texts are decided without a pattern, which is slow to compile."""
    if not (words := phrase.split()) or words[0] not in text:
        return False
    start = text.find(phrase := phrase.strip())
    if start >= 0 and _is_whole(text, start, start + len(phrase)):
        return True
    return any(find_whole(phrase, text))


def find_whole(phrase: str, text: str) -> Iterator[tuple[int, int]]:
    """Each place where the phrase is not part of a longer word or number. Any white space is a space."""
    if not (phrase := phrase.strip()):
        return
    pattern = _pattern_of(phrase)
    found = pattern.search(text)
    while found:
        start, end = found.span()
        if _is_whole(text, start, end):
            yield start, end
        found = pattern.search(text, start + 1)


@lru_cache(maxsize=1024)
def _pattern_of(phrase: str) -> re.Pattern[str]:
    # The look-behind lets the engine pass over the inside of a long word or number by itself.
    alike = r"\d" if phrase[0].isdecimal() else "[a-zа-я]" if SPACED_LETTER.match(phrase) else "(?!)"
    rest = r"\s+".join(map(re.escape, re.split(r"\s+", phrase[1:])))
    return re.compile(f"{re.escape(phrase[0])}(?<!{alike}.){rest}")


def _is_whole(text: str, start: int, end: int) -> bool:
    is_spaced = text[start - 1 : start] in " \n" and text[end : end + 1] in " \n.,!?"
    if is_spaced and not (text[start].isdecimal() or text[end - 1].isdecimal()):
        return True  # The usual case, decided without a pattern.
    return _starts_cleanly(text, start) and _ends_cleanly(text, end) and not _cuts_a_number(text, start, end)


def _starts_cleanly(text: str, start: int) -> bool:
    if not start or not SPACED_LETTER.match(text, start):
        return True
    if not SPACED_LETTER.match(text, start - 1):
        return not _JOINED_BEFORE.search(text, max(start - 4, 0), start)
    if text[start].isdecimal():
        return bool(currency_before(text[max(start - 4, 0) : start].upper(), min(start, 4)))
    return text[start - 1].isdecimal() and bool(unit_after(text, start))


def _ends_cleanly(text: str, end: int) -> bool:
    if not SPACED_LETTER.match(text, end - 1):
        return True
    if not SPACED_LETTER.match(text, end):
        return not _JOINED_AFTER.match(text, end)
    # Korean writes its particles onto the word, and a unit may be written onto its number.
    return "가" <= text[end] <= "힣" or (text[end - 1].isdecimal() and bool(unit_after(text, end)))


def _cuts_a_number(text: str, start: int, end: int) -> bool:
    if not (text[start].isdecimal() or text[end - 1].isdecimal()):
        return False
    if not (_PART_BEFORE.search(text, max(start - 2, 0), start) or _PART_AFTER.match(text, end)):
        return False
    from truemark.text.numbers import find_numbers  # Its patterns are slow to load.

    left = max(start - _NEAR, 0)
    for number in find_numbers(text[left : end + _NEAR], spelled=False):
        digits = re.match(r"[-−]?[\d.,'\s]*\d", number.text)
        if number.kind != "amount" or not digits:
            continue
        first, last = left + number.start, left + number.start + digits.end()
        # A dash before a price or a discount is as often punctuation as a sign.
        first += number.text[0] in "-−" and max(number.values) > 0
        if first < start < last or (first < end < last and not _NO_CENTS.fullmatch(text, end, last)):
            return True
    return False
