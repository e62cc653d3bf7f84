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
from truemark.gate import Analysis, context_text
from truemark.gate.analysis import MOST_RESPONSE_CHARACTERS
from truemark.gate.context import MOST_CONTEXT_CHARACTERS

GATE = Gate()
SHOP = "The Volta X2 kettle costs 1,499 UAH. The Nordik 500 fridge costs 18,999 UAH. Delivery is free."


def test_a_claim_points_at_its_words_and_its_evidence():
    response = "Sure! The kettle costs 1,499 UAH. The fridge costs 17,999 UAH."
    verdict = GATE.check(query="What do they cost?", context=SHOP, response=response)
    right, wrong = verdict.claims
    assert response[wrong.start : wrong.end] == wrong.text == "The fridge costs 17,999 UAH."
    assert SHOP[wrong.evidence.start : wrong.evidence.end] == "The Nordik 500 fridge costs 18,999 UAH."
    assert (right.unsupported, wrong.unsupported) == ((), ("17,999",))
    assert verdict.scores["attribution"] == pytest.approx(right.support * wrong.support, abs=1e-4)
    assert (verdict.failure_type, verdict.next_action) == ("hallucination", "regenerate_grounded")
    assert '"17,999" does not agree with "The Nordik 500 fridge costs 18,999 UAH"' in verdict.reason


def test_the_reason_for_an_addition_quotes_it():
    verdict = GATE.check(context=SHOP, response="The kettle costs 1,499 UAH and has a titanium spout.")
    assert verdict.decision != "ACCEPT"
    assert '"titanium spout"' in verdict.reason


def test_evidence_from_data_is_a_line_of_its_text():
    context = {"shop": "Volta", "items": [{"name": "Kettle", "price_uah": 1499}]}
    [claim] = GATE.check(context=context, response="The kettle costs 1,499 UAH.").claims
    assert claim.evidence.text == "Volta / items / Kettle / price uah: 1499 uah"
    assert context_text(context)[claim.evidence.start : claim.evidence.end] == claim.evidence.text


def test_data_is_judged_alike_as_an_object_as_json_and_inside_text():
    data = {"name": "Harbor Cafe", "outdoor_seating": False}
    for context in (data, [data], json.dumps(data, indent=2), f"The tool returned: {json.dumps(data)} Done."):
        verdict = GATE.check(context=context, response="Harbor Cafe has outdoor seating.")
        assert verdict.decision == "REJECT"
        assert "outdoor seating: false" in verdict.reason


def test_decomposed_letters_match_composed_ones_and_accents_matter():
    context = "Cửa hàng bán máy giặt với bảo hành 24 tháng."
    assert GATE.check(context=unicodedata.normalize("NFD", context), response=context).decision == "ACCEPT"
    assert GATE.check(context="Cửa hàng bán ghế.", response="Cửa hàng bán bàn.").claims[0].unsupported == (
        "bàn",
    )


@pytest.mark.parametrize(
    ("context", "response", "failure_type"),
    [
        (SHOP, None, "empty"),
        (SHOP, " ... ", "empty"),
        (SHOP, "It doesn't say.", "abstained"),
        (SHOP, "The documents provided do not list the weight.", "abstained"),
        (SHOP, "The data plan does not include roaming.", "hallucination"),
        (SHOP, "We do not sell your personal information to advertisers.", "hallucination"),
        (None, "The kettle costs 1,499 UAH.", "poor_retrieval"),
        ([], "The kettle costs 1,499 UAH.", "poor_retrieval"),
        ({}, "The kettle costs 1,499 UAH.", "poor_retrieval"),
        (SHOP, "Чайник коштує 1 499 грн.", "uncertain"),
        (SHOP, "Чайник коштує 1 999 грн.", "hallucination"),
        (SHOP, "I don't know, but it is probably made of Norwegian copper.", "hallucination"),
    ],
)
def test_what_cannot_be_judged_is_no_hallucination(context, response, failure_type):
    assert GATE.check(context=context, response=response).failure_type == failure_type


def test_an_outer_judge_gets_the_best_sentences_of_a_claim():
    analysis = Analysis("", SHOP, "The fridge costs more than the kettle, and it costs 18,999 UAH.")
    assert [each.text[:10] for each in analysis.evidence_for(0, count=3)] == ["The Nordik", "The Volta "]


@pytest.mark.parametrize(
    "arguments",
    [
        {"context": "x" * (MOST_CONTEXT_CHARACTERS + 1)},
        {"context": '{"a":' * 100_000 + "1" + "}" * 100_000},
        {"context": b"bytes"},
        {"response": "x" * (MOST_RESPONSE_CHARACTERS + 1)},
        {"query": 7},
    ],
    ids=["long context", "deep context", "bytes", "long response", "number"],
)
def test_input_past_a_limit_or_of_a_wrong_type_is_refused(arguments):
    with pytest.raises(InputError):
        GATE.check(**{"context": SHOP, "response": "Yes."} | arguments)


PIECES = "kettle not 1,499 UAH $5 9 am Monday to , . \n ? : ** no Yes but Volta May не 冰 {\" [1] ' free"
WORDS = st.sampled_from(PIECES.split(" "))
TEXTS = st.text(max_size=40) | st.lists(WORDS, max_size=14).map(" ".join)
DATA = st.recursive(
    st.none() | st.booleans() | st.floats() | TEXTS,
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(TEXTS, DATA, TEXTS)
def test_any_input_gives_plain_json_with_scores_from_0_to_1(query, context, response):
    verdict = GATE.check(query=query, context=context, response=response)
    assert json.loads(json.dumps(verdict.to_dict(), allow_nan=False)) == verdict.to_dict()
    assert set(verdict.scores) == {"attribution", "specificity", "relevance", "context_quality", "overall"}
    assert all(0 <= score <= 1 for score in (*verdict.scores.values(), verdict.confidence))
    assert all(response[claim.start : claim.end] == claim.text for claim in verdict.claims)


def judge(case):
    return GATE.check(query=case.query, context=case.context, response=case.response).to_dict()


def test_threads_share_one_gate():
    cases = read_cases("unseen") * 3
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(judge, cases)) == list(map(judge, cases))


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_another_process_gives_the_same_verdicts_and_loads_nothing_heavy(hash_seed):
    program = """
import json, sys
from support.gate_cases import read_cases
from truemark import Gate
cases = read_cases("fitted")
verdicts = [Gate().check(query=c.query, context=c.context, response=c.response).to_dict() for c in cases]
heavy = {"pydantic", "numpy", "aiohttp", "sqlalchemy", "py3langid"} & set(sys.modules)
print(json.dumps([verdicts, sorted(heavy)]))
"""
    environment = os.environ | {"PYTHONHASHSEED": hash_seed, "PYTHONPATH": str(Path(__file__).parents[1])}
    verdicts, heavy = json.loads(subprocess.check_output([sys.executable, "-c", program], env=environment))
    assert verdicts == list(map(judge, read_cases("fitted")))
    assert heavy == []
