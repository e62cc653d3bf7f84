"""Sentences, words, stems and negation."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from truemark.text.grammar import grammar_of
from truemark.text.sentences import sentences
from truemark.text.words import stem, stems, word_pattern, words


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. J. Smith paid 1,499.50 UAH, e.g. on Monday [1].", "It is 5 p.m.", "Why?"],
        ["Ціна 5 тис. грн. за штуку.", "Так!"],
        ["这台冰箱售价三千元。", "可以送货。"],
        ["कीमत 500 रुपये है।", "धन्यवाद।"],
    ],
)
def test_sentences_end_at_their_marks_and_not_at_abbreviations(expected):
    assert sentences(" ".join(expected)) == expected


def test_each_line_of_a_list_is_a_sentence():
    assert sentences("Prices:\n1. Kettle 5\n\n- fridge 9\n") == ["Prices:", "1. Kettle 5", "- fridge 9"]


@pytest.mark.parametrize(
    "forms",
    [
        "return Returned returns",
        "гарантія гарантії гарантією",
        "билет билета билеты",
        "hoà hòa",
        "can't not",
        "l'eau eau",
    ],
)
def test_the_forms_of_a_word_share_a_stem(forms):
    assert len(set(stems(forms))) == 1


def test_accents_tell_words_apart_and_marks_do_not_split_them():
    assert stem("bán") != stem("bàn")
    assert words("किताबें पढ़ो, 这台X2") == ["किताबें", "पढ़ो", "这", "台", "X2"]


@settings(derandomize=True)
@given(st.lists(st.sampled_from(["it's", "'a'", "X2", "a_b", "1,5", "-", "dogs'"])).map(" ".join))
def test_the_quick_split_of_english_finds_the_words_of_the_pattern(text):
    assert words(text) == word_pattern(text).findall(text)


def test_a_language_is_guessed_from_its_small_words():
    texts = {
        "de": "Der Preis ist nicht hoch",
        "uk": "Це не є для нас",
        "vi": "Giá của nó là",
        "": "Volta 500",
    }
    assert {grammar_of(stems(text)).language: text for text in texts.values()} == texts
