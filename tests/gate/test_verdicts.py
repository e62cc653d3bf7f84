"""What a verdict holds, and what the gate takes as input."""

import json
import os
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.gate_cases import read_cases

from truemark import Gate
from truemark.errors import InputError
from truemark.gate import context_text
from truemark.gate.analysis import MAX_RESPONSE_CHARACTERS
from truemark.gate.context import MAX_CONTEXT_CHARACTERS

GATE = Gate(nli=False)
SHOP = "The Volta X2 kettle costs 1,499 UAH. The Nordik 500 fridge costs 18,999 UAH. Delivery is free."
BOTH_GATES = pytest.mark.parametrize("nli", [False, pytest.param(True, marks=pytest.mark.nli)])


@BOTH_GATES
def test_a_claim_points_at_its_words_and_its_evidence(nli):
    response = "Sure! The kettle costs 1,499 UAH. The fridge costs 17,999 UAH."
    verdict = Gate(nli=nli).check(query="What do they cost?", context=SHOP, response=response)
    right, wrong = verdict.claims
    assert response[wrong.start : wrong.end] == wrong.text == "The fridge costs 17,999 UAH."
    assert SHOP[wrong.evidence.start : wrong.evidence.end] == "The Nordik 500 fridge costs 18,999 UAH."
    assert (right.unsupported, wrong.unsupported) == ((), ("17,999",))
    assert [response[start:end] for start, end in wrong.spans] == ["17,999"]
    assert verdict.scores["attribution"] == pytest.approx(right.support * wrong.support, abs=1e-4)
    assert (verdict.failure_type, verdict.next_action) == ("hallucination", "regenerate_grounded")
    assert '"17,999" does not agree with "The Nordik 500 fridge costs 18,999 UAH"' in verdict.reason


@BOTH_GATES
def test_the_reason_for_an_addition_quotes_it(nli):
    response = "The kettle costs 1,499 UAH and has a titanium spout."
    verdict = Gate(nli=nli).check(context=SHOP, response=response)
    [blamed] = verdict.claims[0].unsupported
    assert verdict.decision != "ACCEPT"
    assert blamed.endswith("titanium spout")
    assert "kettle" not in blamed
    assert f'"{blamed}"' in verdict.reason


@pytest.mark.nli
def test_only_the_wrong_sentence_is_blamed():
    context = "Take one tablet twice a day with food. Store the tablets below 25 °C."
    response = "Of course! Keep them below 25 °C. Take one tablet twice a day on an empty stomach. Get well!"
    verdict = Gate().check(query="How do I take and store these?", context=context, response=response)
    right, wrong = verdict.claims
    assert (verdict.decision, verdict.tier, right.unsupported) == ("REJECT", "nli", ())
    assert "empty stomach" in wrong.unsupported[0]
    assert wrong.evidence.text == "Take one tablet twice a day with food."


def test_evidence_from_data_is_a_line_of_its_text():
    context = {"shop": "Volta", "items": [{"name": "Kettle", "price_uah": 1499}]}
    [claim] = GATE.check(context=context, response="The kettle costs 1,499 UAH.").claims
    assert claim.evidence.text == "items: name: Kettle; price uah: 1499"
    assert context_text(context)[claim.evidence.start : claim.evidence.end] == claim.evidence.text


@pytest.mark.nli
def test_data_is_judged_alike_as_an_object_as_json_and_inside_text():
    data = {"name": "Harbor Cafe", "outdoor_seating": False}
    for context in (data, [data], json.dumps(data, indent=2), f"The tool returned: {json.dumps(data)} Done."):
        verdict = Gate().check(context=context, response="Harbor Cafe has outdoor seating.")
        assert verdict.decision == "REJECT"
        assert "outdoor seating: no" in verdict.reason


@BOTH_GATES
def test_decomposed_letters_match_composed_ones(nli):
    texts = {
        "query": "Bảo hành bao lâu?",
        "context": "Cửa hàng bán máy giặt với bảo hành 24 tháng.",
        "response": "Máy giặt bảo hành 24 tháng.",
    }
    verdict = Gate(nli=nli).check(**texts)
    assert verdict.decision == "ACCEPT"
    for name, text in texts.items():
        assert (
            Gate(nli=nli).check(**texts | {name: unicodedata.normalize("NFD", text)}).scores == verdict.scores
        )


def test_accents_matter():
    [claim] = GATE.check(context="Cửa hàng bán ghế.", response="Cửa hàng bán bàn.").claims
    assert claim.unsupported == ("bàn",)


@BOTH_GATES
@pytest.mark.parametrize(
    ("context", "response", "failure_type"),
    [
        (SHOP, None, "empty"),
        (SHOP, " ... ", "empty"),
        (SHOP, "It doesn't say.", "abstained"),
        (SHOP, "The documents provided do not list the weight.", "abstained"),
        (SHOP, "The data plan does not include roaming.", "hallucination"),
        (None, "The kettle costs 1,499 UAH.", "poor_retrieval"),
        ([], "The kettle costs 1,499 UAH.", "poor_retrieval"),
        ({}, "The kettle costs 1,499 UAH.", "poor_retrieval"),
        (SHOP, "Чайник коштує 1 999 грн.", "hallucination"),
        (SHOP, "I don't know, but it is probably made of Norwegian copper.", "hallucination"),
    ],
)
def test_what_cannot_be_judged_is_no_hallucination(nli, context, response, failure_type):
    assert Gate(nli=nli).check(context=context, response=response).failure_type == failure_type


@BOTH_GATES
@pytest.mark.parametrize(
    "response", ["We do not sell your personal information to advertisers.", "It depends on various factors."]
)
def test_a_denial_or_a_vague_answer_is_no_abstention(nli, response):
    verdict = Gate(nli=nli).check(query="What do you do with my data?", context=SHOP, response=response)
    assert verdict.decision != "ACCEPT"
    assert verdict.failure_type != "abstained"


@pytest.mark.parametrize(
    ("nli", "outcome"), [(False, "uncertain"), pytest.param(True, "none", marks=pytest.mark.nli)]
)
def test_it_takes_the_model_to_read_an_answer_in_another_language(nli, outcome):
    verdict = Gate(nli=nli).check(
        query="Скільки коштує доставка?", context=SHOP, response="Доставка безкоштовна."
    )
    assert verdict.failure_type == outcome


@pytest.mark.nli
@pytest.mark.parametrize("response", ["Employees get 25 days of leave.", "Leave is agreed with a manager."])
def test_wrong_documents_lead_to_more_retrieval_and_not_to_another_answer(response):
    guarded = Gate().guard(lambda *_: response, query="How much annual leave do I get?", context=SHOP)
    assert [each.next_action for each in guarded.trail] == ["retrieve_more"]


@pytest.mark.nli
def test_declining_is_no_honest_abstention_when_the_context_answers():
    response = "The documents don't say how much the kettle costs."
    verdict = Gate().check(query="How much is the kettle?", context=SHOP, response=response)
    assert (verdict.decision, verdict.next_action) == ("REJECT", "regenerate_grounded")
    assert "The Volta X2 kettle costs 1,499 UAH" in verdict.reason


@BOTH_GATES
@pytest.mark.parametrize(
    ("query", "response", "is_accepted"),
    [
        ("Thank you!", "You're welcome!", True),
        ("How much is it?", "Do you mean the kettle or the fridge?", True),
        ("How much is the fridge?", "Sure! Here it is:", False),
        ("fridge price", "Happy to help!", False),
    ],
)
def test_small_talk_is_no_answer_to_a_question(nli, query, response, is_accepted):
    verdict = Gate(nli=nli).check(query=query, context=SHOP, response=response)
    assert (verdict.decision == "ACCEPT") == is_accepted, verdict


@pytest.mark.nli
@pytest.mark.parametrize(
    ("query", "response", "tier"),
    [
        ("What does the kettle cost?", "The Volta X2 kettle costs 1,499 UAH.", "fast"),
        ("What does the kettle cost?", "The kettle costs 1,999 UAH.", "fast"),
        ("What does the kettle cost?", "The Nordik 500 fridge costs 18,999 UAH.", "nli"),
        ("What does it cost?", "The Volta X2 kettle costs 1,499 UAH.", "nli"),
        ("What does the Orion kettle cost?", "The Volta X2 kettle costs 1,499 UAH.", "nli"),
    ],
)
def test_the_model_is_skipped_only_where_a_wrong_value_or_a_sure_quotation_settles_it(query, response, tier):
    assert Gate().check(query=query, context=SHOP, response=response).tier == tier


@pytest.mark.parametrize(
    "arguments",
    [
        {"context": "x" * (MAX_CONTEXT_CHARACTERS + 1)},
        {"context": '{"a":' * 100_000 + "1" + "}" * 100_000},
        {"context": b"bytes"},
        {"response": "x" * (MAX_RESPONSE_CHARACTERS + 1)},
        {"query": 7},
    ],
    ids=["long context", "deep context", "bytes", "long response", "number"],
)
def test_input_past_a_limit_or_of_a_wrong_type_is_refused(arguments):
    with pytest.raises(InputError):
        GATE.check(**{"context": SHOP, "response": "Yes."} | arguments)


PIECES = "kettle not 1,499 UAH $5 9 am Monday to , . \n ? : ** no Yes but Volta May "
PIECES += "не 冰 {\" [1] ' free [SEP] \ud83d ``` |"
WORDS = st.sampled_from(PIECES.split(" "))
TEXTS = st.text(max_size=40) | st.lists(WORDS, max_size=14).map(" ".join)
DATA = st.recursive(
    st.none() | st.booleans() | st.floats() | TEXTS,
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner),
    max_leaves=6,
)


def assert_sound(gate, query, context, response):
    verdict = gate.check(query=query, context=context, response=response)
    assert json.loads(json.dumps(verdict.to_dict(), allow_nan=False)) == verdict.to_dict()
    assert set(verdict.scores) == {"attribution", "specificity", "relevance", "context_quality", "overall"}
    assert all(0 <= score <= 1 for score in (*verdict.scores.values(), verdict.confidence))
    for claim in verdict.claims:
        assert response[claim.start : claim.end] == claim.text
        assert tuple(response[start:end] for start, end in claim.spans) == claim.unsupported
        if evidence := claim.evidence:
            assert context_text(context)[evidence.start : evidence.end] == evidence.text


@settings(max_examples=300)
@given(TEXTS, DATA, TEXTS)
def test_any_input_gives_plain_json_with_scores_from_0_to_1_and_true_spans(query, context, response):
    assert_sound(GATE, query, context, response)


@pytest.mark.nli
@settings(max_examples=40)
@given(TEXTS, DATA, TEXTS)
def test_the_model_takes_any_input_too(query, context, response):
    assert_sound(Gate(), query, context, response)


@BOTH_GATES
def test_threads_and_other_processes_give_the_same_verdicts_and_load_nothing_heavy(nli):
    program = f"""
import json, sys
from support.gate_cases import read_cases
from truemark import Gate
cases = read_cases("answers")[:: 6 if {nli} else 1]
verdicts = [Gate(nli={nli}).check(**case.texts).to_dict() for case in cases]
heavy = {{"pydantic", "aiohttp", "httpx", "sqlalchemy", "torch", "transformers", "onnxruntime"}}
print(json.dumps([verdicts, sorted(heavy & set(sys.modules))]))
"""
    environment = os.environ | {"PYTHONHASHSEED": "1", "PYTHONPATH": str(Path(__file__).parents[1])}
    verdicts, heavy = json.loads(subprocess.check_output([sys.executable, "-c", program], env=environment))
    gate, cases = Gate(nli=nli), read_cases("answers")[:: 6 if nli else 1]
    with ThreadPoolExecutor(8) as pool:
        assert verdicts == list(pool.map(lambda case: gate.check(**case.texts).to_dict(), cases))
    assert heavy == ["onnxruntime"] * nli
