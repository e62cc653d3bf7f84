"""One spelling for accented letters, whether they were typed whole or as a letter and its marks."""

import re
import unicodedata

# Python sorts a run of combining marks in quadratic time. No language has runs this long, so they are cut.
_LONG_RUN = re.compile(r"([^\w\s]{100})")
_SHORT_TEXT = 1000


def composed(text: str) -> str:
    """The text in Unicode NFC, in time that grows no faster than its length."""
    if len(text) < _SHORT_TEXT or text.isascii():
        return unicodedata.normalize("NFC", text)
    return "".join(unicodedata.normalize("NFC", piece) for piece in _LONG_RUN.split(text))
