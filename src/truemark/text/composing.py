"""One spelling for accented letters, whether they were typed whole or as a letter and its marks."""

import re
import unicodedata
from typing import Literal

# Python sorts a run of combining marks in quadratic time. No language has runs this long, so they are cut.
_LONG_RUN = re.compile(r"([^\w\s]{100})")
_SHORT_TEXT = 1000


def composed(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """The text in that Unicode form, in time that grows no faster than its length."""
    if len(text) < _SHORT_TEXT or text.isascii():
        return unicodedata.normalize(form, text)
    return "".join(unicodedata.normalize(form, piece) for piece in _LONG_RUN.split(text))
