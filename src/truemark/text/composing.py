"""Letters: the kinds that scripts have, and one spelling for accents and quotation marks however typed."""

import re
import unicodedata
from typing import Literal

# Python sorts a run of combining marks in quadratic time. No language has runs this long, so they are cut.
_LONG_RUN = re.compile(r"([^\w\s]{100})")
_SHORT_TEXT = 1000

# `\w` leaves out combining marks, and so would cut Hindi, Arabic and decomposed Vietnamese words apart.
MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
HAN = "\u3400-\u9fff\uf900-\ufaff"
UNSPACED = f"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff{HAN}"
LETTER = rf"(?:[^\W_{UNSPACED}]|[{MARKS}])"

_QUOTES = dict.fromkeys("’‘‚‛ʼʻʹ′´＇‹›", "'") | dict.fromkeys("“”„‟«»″＂「」『』〝〞", '"')
_TICK_IN_A_WORD = re.compile(r"(?<=[^\W\d])`(?=[^\W\d])")
SPACED_LETTER = re.compile(LETTER)
"""A letter or digit of a script that puts spaces between words."""


def composed(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """The text in that Unicode form, in time that grows no faster than its length."""
    if len(text) < _SHORT_TEXT or text.isascii():
        return unicodedata.normalize(form, text)
    return "".join(unicodedata.normalize(form, piece) for piece in _LONG_RUN.split(text))


def same_quotes(text: str) -> str:
    """The text with one shape of apostrophe and one of quotation mark."""
    if not text.isascii():
        for mark, plain in _QUOTES.items():  # Many times quicker than `translate`.
            if mark in text:
                text = text.replace(mark, plain)
    return _TICK_IN_A_WORD.sub("'", text) if "`" in text else text
