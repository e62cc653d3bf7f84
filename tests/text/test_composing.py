import time
import unicodedata

from truemark.text.composing import composed


def test_a_long_text_is_composed_like_a_short_one():
    text = unicodedata.normalize("NFD", "Cửa hàng bán ґанок, її край. " * 100 + "-" * 250 + " é")
    assert composed(text) == unicodedata.normalize("NFC", text) != text


def test_an_endless_run_of_marks_does_not_hang():
    began = time.process_time()
    assert len(composed("\u0301\u0316" * 200_000)) == 400_000
    assert time.process_time() - began < 10
