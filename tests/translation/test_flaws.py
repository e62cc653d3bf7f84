import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.translation import TEXTS

from truemark.translation.check import COPY, Segment, _is_a_copy, chrf, flaw_of

TRAIN = TEXTS["train"]
EN_DE = Segment(TRAIN["en"], TRAIN["de"], "en", "de")
EN_UK = Segment(TRAIN["en"], "Наступний потяг відправляється через двадцять хвилин.", "en", "uk")
EN_YO = Segment("Thank you for coming to our house.", "Ẹ ṣé tí ẹ wá sí ilé wa.", "en", "yo")


@pytest.mark.parametrize(
    ("segment", "output", "flaw"),
    [
        (EN_DE, " ", "empty"),
        (EN_DE, '"..."', "empty"),
        (EN_DE, TRAIN["en"], "copied"),
        (EN_DE, "the next train leaves in twenty minutes", "copied"),
        (EN_DE, "The following train departs in 20 minutes.", "wrong_language"),
        (EN_DE, TRAIN["fr"], "wrong_language"),
        (EN_UK, "Следующий поезд отправляется через двадцать минут.", "wrong_language"),
        (Segment("Hello", "Hallo", "en", "de"), "Hello", "copied"),
        (Segment("Thank you", "Cảm ơn", "en", "vi"), "Vielen Dank", "wrong_language"),
        (EN_YO, "We are glad that you have come to see us.", "wrong_language"),
    ],
)
def test_what_is_no_translation_is_noticed(segment, output, flaw):
    assert flaw_of(segment, output) == flaw


@pytest.mark.parametrize(
    ("segment", "output"),
    [
        (EN_DE, "In 20 Minuten geht die nächste Bahn."),
        (EN_UK, "Найближчий поїзд рушає за 20 хвилин."),
        (EN_YO, "A dúpẹ́ pé ẹ wá sí ilé wa."),
        (Segment("Angela Merkel", "Angela Merkel", "en", "de"), "Angela Merkel"),
        (Segment("No.", "¡No!", "en", "es"), "No."),
        (Segment("42", "zweiundvierzig", "en", "de"), "42"),
        (Segment("Hotel Adlon", "Das Hotel Adlon", "en", "de"), "Hotel Adlon"),
        (
            Segment("Galaxy S24 Ultra 256 GB", "Galaxy S24 Ultra 256 Go", "en", "fr"),
            "Galaxy S24 Ultra 256 GB",
        ),
        (Segment("The Boston Globe", "The Boston Globe", "en", "uk"), "The Boston Globe"),
        (Segment("Vote in favour", "Vote a favor", "en", "es"), "Votar a favor"),
        (
            Segment("I like that color a lot.", "I like that colour a lot.", "en-US", "en-GB"),
            "I like that colour.",
        ),
        (Segment(TRAIN["en"], "Voz polazi uskoro.", "en", "bs"), "Sljedeći vlak kreće za dvadeset minuta."),
    ],
)
def test_a_right_translation_is_left_alone(segment, output):
    assert flaw_of(segment, output) is None


@given(
    st.text(max_size=60), st.text(max_size=60).filter(str.strip), st.sampled_from(["de", "uk", "zh", "yo"])
)
def test_the_reference_itself_never_has_a_flaw(source, reference, language):
    assert flaw_of(Segment(source, reference, "en", language), reference) is None


def test_chrf_is_full_for_equal_texts_however_short_or_composed():
    assert chrf("谢谢", "谢谢") == chrf(unicodedata.normalize("NFD", "Cảm ơn"), "Cảm ơn") == 100


def test_chrf_weighs_recall_above_precision():
    # "ab" holds 2 of the 3 letters and 1 of the 2 letter pairs of "abc", and nothing else.
    recall = (2 / 3 + 1 / 2) / 2
    assert chrf("ab", "abc") == pytest.approx(100 * 5 * recall / (4 + recall))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text("abcd", min_size=1, max_size=40), st.integers(0, 40), st.text("abcd", max_size=3))
def test_the_quick_test_for_a_copy_agrees_with_chrf(source, at, inserted):
    written = source[:at] + inserted + source[at + 1 :]
    assert _is_a_copy(written, source) is (chrf(written, source) >= COPY)
