"""What raises and lowers a claim's support, when nothing in it contradicts the context."""

import pytest

from truemark.gate import Analysis

REPORT = (
    "The council closed the river bridge on Monday. Engineers found cracks in two concrete pillars. "
    "Repairs will last until autumn. Buses now cross at the northern ford. "
    "Shop owners fear losing customers. The mayor promised a weekly bulletin. Schools stay open."
)


def last_claim(context, response):
    return Analysis(None, context, response).claims[-1]


def test_an_added_fact_costs_more_than_added_commentary():
    fact, commentary = (
        last_claim(REPORT, f"{REPORT} Engineers found cracks in the pillars, {addition}.")
        for addition in ("after a tornado", "with some emphasis")
    )
    assert len(fact.unsupported) == len(commentary.unsupported) == 1
    assert fact.support < commentary.support - 0.03


def test_words_joined_from_distant_sentences_count_against_a_claim():
    near, far = (
        last_claim(REPORT, f"The council closed the river bridge on Monday for {reason}.")
        for reason in ("repairs", "schools")
    )
    assert not near.unsupported
    assert not far.unsupported
    assert far.support < near.support


@pytest.mark.parametrize(
    ("context", "response"),
    [
        ("El poeta fue nacido en la ciudad de Lima.", "El poeta nació en la ciudad de Lima."),
        ("Le musée expose une pièce en or.", "Le musée expose une pièce d'or."),
        ("Eine Ratenzahlung ist für den Herd möglich.", "Die Zahlung ist für den Herd in Raten möglich."),
        ("Ціна квитка до Одеси є на сайті.", "На сайті є ціна на квиток до Одеси."),
        ("Lima es la capital de Perú.", "Como se menciona en el pasaje 1, Lima es la capital de Perú."),
        ("यह किताब हिन्दी में ज़रूरी है।", "यह किताब हिंदी में जरूरी है।"),
    ],
)
def test_another_form_or_spelling_of_a_word_is_not_unsupported(context, response):
    assert last_claim(context, response).unsupported == ()


def test_a_german_date_does_not_end_a_claim():
    said = "Der Bau begann am 13. August 1961, lange nach dem 2. Weltkrieg."
    assert [claim.text for claim in Analysis(None, said, f"{said} {said}").claims] == [said, said]


def test_another_word_is_unsupported_in_a_language_without_a_lexicon():
    claim = last_claim("El poeta nació en la ciudad de Lima.", "El poeta murió en la ciudad de Lima.")
    assert claim.unsupported == ("murió",)
