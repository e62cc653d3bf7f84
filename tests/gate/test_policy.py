"""Policies as data, and scorers that plug into them."""

from dataclasses import dataclass, replace

import pytest

from truemark import Gate, Policy
from truemark.errors import InputError
from truemark.gate import Measurements

CONTEXT = "The Volta X2 kettle costs 1,499 UAH. Opened items cannot be returned."
GOOD = {"query": "How much is the kettle?", "context": CONTEXT, "response": "The kettle costs 1,499 UAH."}
FINE = {"attribution": 0.95, "specificity": 0.9, "relevance": 0.9, "context_quality": 0.9}


@dataclass
class Fixed:
    name: str
    result: object

    def score(self, analysis):
        if isinstance(self.result, Exception):
            raise self.result
        return self.result


def decide(policy=None, **scores):
    return (policy or Policy.default()).decide(Measurements("Why?", "Because.", FINE | scores))


def saved(tmp_path, text):
    path = tmp_path / "policy.yaml"
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ({}, ("ACCEPT", "none", "serve")),
        ({"attribution": 0.1}, ("REJECT", "hallucination", "regenerate_grounded")),
        ({"attribution": 0.1, "specificity": 0.1}, ("REVIEW", "weak_grounding", "retry_specific")),
        ({"attribution": 0.1, "context_quality": 0.0}, ("REJECT", "poor_retrieval", "retrieve_more")),
        ({"context_quality": 0.0}, ("REVIEW", "poor_retrieval", "retrieve_more")),
        ({"relevance": 0.0}, ("REVIEW", "off_topic", "retry_on_topic")),
        ({"attribution": 0.5}, ("REVIEW", "uncertain", "human_review")),
    ],
)
def test_the_default_policy_tells_an_invention_from_a_weak_answer(scores, expected):
    verdict = decide(**scores)
    assert (verdict.decision, verdict.failure_type, verdict.next_action) == expected


def test_confidence_grows_with_the_distance_from_a_bar():
    assert decide(attribution=0.8).confidence < decide(attribution=0.9).confidence
    assert decide(attribution=0.2).confidence < decide(attribution=0.1).confidence


def test_a_printed_policy_loads_as_itself(tmp_path):
    assert Policy.load(saved(tmp_path, str(Policy.default()))) == Policy.default()


@pytest.mark.parametrize("bar", [0.0, 0.2, 0.6, 0.9137, 1.0])
def test_a_policy_can_accept_from_any_attribution(bar):
    policy = Policy.default().accepting_from(0.99).accepting_from(bar)
    assert decide(policy, attribution=bar).decision == "ACCEPT"
    assert bar == 0 or decide(policy, attribution=bar - 0.0001).decision != "ACCEPT"


def test_a_new_scorer_decides_through_a_rule_alone(tmp_path):
    class Politeness:
        name = "politeness"

        def score(self, analysis):
            return float("idiot" not in analysis.response)

    rule = (
        "- {when: politeness < 0.5, decision: REJECT, failure_type: low_quality, next_action: human_review}"
    )
    gate = Gate(saved(tmp_path, f"version: 1\nrules:\n{rule}"), scorers=[Politeness()], nli=False)
    assert gate.check(**GOOD).decision == "ACCEPT"
    verdict = gate.check(**GOOD | {"response": "It costs 1,499 UAH, idiot."})
    assert (verdict.decision, verdict.scores["politeness"]) == ("REJECT", 0)
    assert "politeness" in verdict.reason


@pytest.mark.parametrize("result", [RuntimeError("down"), float("nan"), 1.5, -0.1, "high"])
def test_a_failing_scorer_never_yields_accept_whatever_the_policy(result):
    for policy in (Policy.default(), replace(Policy.default(), rules=())):
        verdict = Gate(policy, nli=False, scorers=[Fixed("tone", result)]).check(**GOOD)
        assert (verdict.decision, verdict.failure_type) == ("REVIEW", "uncertain")
        assert "'tone'" in verdict.reason
        assert "tone" not in verdict.scores


def test_a_misspelt_score_is_refused_rather_than_never_applied(tmp_path):
    path = saved(tmp_path, str(Policy.default()).replace("relevance <", "relevence <"))
    with pytest.raises(InputError, match="Did you mean 'relevance'"):
        Gate(path)


def test_every_bad_condition_is_reported_with_its_line(tmp_path):
    text = str(Policy.default()).replace('"empty"', '"emty"').replace("overall < 0.4", "overall < 40")
    with pytest.raises(InputError) as caught:
        Policy.load(saved(tmp_path, text))
    lines = [text.splitlines()[problem.line - 1].strip() for problem in caught.value.problems]
    assert lines == ['- when: ["emty"]', '- when: ["overall < 40"]']


def test_a_newer_policy_is_refused(tmp_path):
    with pytest.raises(InputError, match="Upgrade"):
        Policy.load(saved(tmp_path, "version: 3\nsomething: new\n"))


@pytest.mark.nli
def test_consistency_is_scored_only_when_other_answers_are_given():
    gate = Gate()
    assert "consistency" not in gate.check(**GOOD).scores
    agreeing = gate.check(
        **GOOD, answers=["It is 1499 UAH for the kettle.", "The kettle's price is 1,499 UAH."]
    )
    differing = gate.check(**GOOD, answers=lambda: ["The kettle costs 999 UAH.", "It costs 2,100 UAH."])
    assert agreeing.scores["consistency"] > 0.5
    assert differing.scores["consistency"] < 0.2
