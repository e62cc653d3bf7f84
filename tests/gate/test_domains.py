"""Model-labelled cases from many domains and languages, in the forms that contexts and responses take."""

import json
import unicodedata

import pytest
from support.gate_cases import ALLOWED, read_cases

from truemark import Gate
from truemark.gate import context_text

GATE = Gate()
CASES = read_cases("domains")
SHOP = "The Lumen projector costs 640 EUR and has an 18-month warranty. The Corvo speaker costs 210 EUR."


def judge(case):
    return GATE.check(query=case.query, context=case.context, response=case.response)


def decomposed(text):
    return unicodedata.normalize("NFD", text)


def as_data(context):
    return json.loads(context) if context[0] in "[{" else [context]


@pytest.mark.parametrize(("name", "tolerated"), [("domains", 0.04), ("held_back", 0.1)])
def test_nearly_all_cases_get_an_allowed_decision(name, tolerated):
    cases = read_cases(name)
    wrong = [case.response for case in cases if judge(case).decision not in ALLOWED[case.kind]]
    assert len(wrong) <= tolerated * len(cases), wrong


@pytest.mark.parametrize(
    ("field", "reshape"), [("context", as_data), ("context", decomposed), ("response", decomposed)]
)
def test_the_form_of_the_input_changes_no_decision(field, reshape):
    for case in CASES:
        reshaped = case._replace(**{field: reshape(getattr(case, field))})
        assert judge(reshaped).decision == judge(case).decision, case.response


def test_spans_point_at_the_claim_and_its_evidence():
    for case in CASES:
        for claim in judge(case).claims:
            assert case.response[claim.start : claim.end] == claim.text
            if evidence := claim.evidence:
                assert context_text(case.context)[evidence.start : evidence.end] == evidence.text


def test_every_reason_to_stop_quotes_the_response_or_the_query():
    for case in CASES:
        verdict = judge(case)
        if verdict.decision != "ACCEPT":
            quoted = verdict.reason.split('"')[1].removesuffix("…")
            assert quoted in " ".join(f"{case.query} {case.response}".split()), verdict.reason


def test_a_word_slipped_into_a_true_sentence_is_named():
    verdict = GATE.check(context=SHOP, response="The refurbished Lumen projector costs 640 EUR.")
    assert verdict.decision != "ACCEPT"
    assert '"refurbished" is not in the context' in verdict.reason


@pytest.mark.parametrize(
    ("response", "failure_type"),
    [("The Lumen projector costs 640 EUR.", "off_topic"), ("It has an 18-month warranty.", "none")],
)
def test_a_price_does_not_answer_a_question_about_the_warranty(response, failure_type):
    verdict = GATE.check(query="How long is the projector's warranty?", context=SHOP, response=response)
    assert verdict.failure_type == failure_type


def test_a_lone_surrogate_between_two_days_is_read():
    text = "Open Monday abc\ud83d Sunday"
    assert GATE.check(context=text, response=text).decision == "ACCEPT"
