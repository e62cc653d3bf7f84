import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.answers import CONTEXT, FOREIGN, GOOD, WRONG, row, supports_all, write_rows
from support.cli import write_suite
from support.model_server import ModelServer

from truemark import Gate, InputError, run
from truemark.cli import main
from truemark.gate import Analysis, LlmJudge, LocalNli
from truemark.gate.nli import MOST_CLAIMS_ASKED, claims_in_doubt

NEWS = "Regulators approved the merger on Monday. Parking is free for staff."
CONTRADICTION = row("Staff must pay for parking.", query="", context=NEWS)
PARAPHRASE = row("Regulators gave the merger the green light.", query="", context=NEWS)


def asked(response, context=CONTEXT):
    return list(claims_in_doubt(Gate().hear(Analysis("", context, response))).values())


@pytest.mark.parametrize(
    ("response", "context"),
    [
        (GOOD, CONTEXT),
        (WRONG, CONTEXT),
        (FOREIGN, CONTEXT),
        ("", CONTEXT),
        (GOOD, ""),
        ("Parking is free.", {"parking": {"free": True}}),
        ("The headphones are waterproof.", "Waterproof: yes"),
        ("The fridge can be paid in 3 payments of 6333 UAH.", "The fridge costs 18999 UAH in 3 payments."),
    ],
    ids=["quotation", "wrong number", "foreign", "empty", "no context", "data", "fragment", "derived amount"],
)
def test_the_model_is_not_asked_what_is_settled_or_what_it_cannot_read(response, context):
    assert asked(response, context) == []


def test_only_the_weakest_claims_are_sent_each_with_its_own_evidence():
    context = NEWS + " The canteen serves hot soup." * 200
    pairs = asked("The merger was approved by regulators. " * 4 + "Staff must pay for parking.", context)
    assert len(pairs) == MOST_CLAIMS_ASKED
    assert pairs[0] == ("Parking is free for staff.", "Staff must pay for parking.")


@pytest.mark.models
def test_a_real_model_sees_through_rewording_from_python_the_command_and_a_suite():
    rows = [
        CONTRADICTION,
        PARAPHRASE,
        row(GOOD),
        row("Чайник має ціну 1499 грн.", context="Чайник: 1499 грн."),
    ]
    gate = Gate(second_opinions=[LocalNli()])
    verdicts = [gate.check(**each) for each in rows]
    assert [verdict.tier for verdict in verdicts] == ["nli", "nli", "fast", "fast"]
    assert [verdict.decision == "ACCEPT" for verdict in verdicts[:3]] == [False, True, True]
    assert "Parking is free for staff" in verdicts[0].reason

    printed = CliRunner().invoke(main, ["gate", write_rows("a.jsonl", rows), "--nli", "--json"]).stdout
    for batched, alone in zip(map(json.loads, printed.splitlines()), verdicts, strict=True):
        assert batched["scores"] == pytest.approx(dict(alone.scores), abs=0.02)

    suite = write_suite(cases=rows[:2], targets=["column:response"], checks=[{"grounded": None, "nli": True}])
    assert run(suite).targets[0].passed == 1

    with ModelServer(supports_all) as server:
        both = Gate(second_opinions=[LocalNli(), LlmJudge(server.target("judge"))])
        assert [both.check(**each).tier for each in (PARAPHRASE, row(FOREIGN))] == ["nli", "judge"]


@pytest.mark.models
def test_a_folder_that_holds_no_model_is_named():
    Path("empty").mkdir()
    with pytest.raises(InputError, match="'empty' cannot be loaded"):
        LocalNli("empty")
