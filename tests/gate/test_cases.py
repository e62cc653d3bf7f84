"""Small model-labelled cases of each kind of right and wrong answer, alone and in long contexts."""

import json
import random
from pathlib import Path

import pytest
from support.gate_cases import ALLOWED, buried, read_cases

from truemark import Gate

BASIC = [
    json.loads(line) for line in Path(__file__).with_name("basic_cases.jsonl").read_text("utf-8").splitlines()
]
GATE = Gate()


def filler(sentences):
    """Sentences full of names and numbers, about nothing that a case asks."""
    pick = random.Random(0)
    places = ["".join(pick.choices("bdgklmrstaeiou", k=9)).title() for _ in range(900)]
    facts = [
        "recorded {} mm of rain",
        "counted {} herons",
        "stayed frozen for {} days",
        "was not dredged until {}",
    ]
    return [
        f"Lake {pick.choice(places)} {pick.choice(facts).format(pick.randrange(2, 2000))}."
        for _ in range(sentences)
    ]


LONG_TEXT = filler(1500)


def misjudged(cases, context_of):
    decided = [
        (case, GATE.check(query=case.query, context=context_of(case), response=case.response))
        for case in cases
    ]
    return [
        (case.kind, case.response, verdict.decision)
        for case, verdict in decided
        if verdict.decision not in ALLOWED[case.kind]
    ]


@pytest.mark.parametrize("case", BASIC, ids=lambda case: case["kind"])
def test_each_basic_case_gets_an_allowed_decision(case):
    verdict = GATE.check(query=case["query"], context=case["context"], response=case["response"])
    assert verdict.decision in case["allowed"], verdict.reason


@pytest.mark.parametrize("case", BASIC, ids=lambda case: case["kind"])
def test_a_long_context_does_not_change_a_basic_case(case):
    verdict = GATE.check(
        query=case["query"], context=buried(case["context"], LONG_TEXT), response=case["response"]
    )
    assert verdict.decision in case["allowed"], verdict.reason


@pytest.mark.parametrize("name", ["fitted", "unseen"])
@pytest.mark.parametrize("padding", [0, 1500])
def test_nearly_all_wider_cases_get_an_allowed_decision(name, padding):
    cases = read_cases(name)
    passages = [" ".join(LONG_TEXT[start : start + 100]) for start in range(0, padding, 100)]
    wrong = misjudged(cases, lambda case: buried(case.context, passages))
    assert len(wrong) <= 0.06 * len(cases), wrong


def test_no_changed_number_or_invention_is_ever_accepted():
    cases = [
        case
        for name in ("fitted", "unseen")
        for case in read_cases(name)
        if case.kind in ("number", "invention")
    ]
    assert "ACCEPT" not in [decision for _, _, decision in misjudged(cases, lambda case: case.context)]


@pytest.mark.parametrize(
    ("query", "response"),
    [
        ("How much is the fridge?", "Sure! Here it is:"),
        ("Is the fridge in stock?", "The fridge is out of stock."),
        ("How long is the warranty?", "The Volta X2 kettle has a 2-month warranty."),
    ],
)
def test_words_and_digits_that_match_by_chance_are_not_accepted(query, response):
    context = "The Volta X2 kettle has a 12-month warranty. The fridge costs 900 UAH and is in stock."
    assert GATE.check(query=query, context=context, response=response).decision != "ACCEPT"
