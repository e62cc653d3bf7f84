import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.comparing import MEASURE, compared

from truemark.runs.compare.regression import CasePair, RegressionRule
from truemark.runs.compare.snapshot import TargetResult

RULE = RegressionRule(max_drop=0.05, names={"gate": "gate"})


def kind(old, new):
    return next((change.kind for change in RULE.by_case([CasePair("q", old, new)])), None)


def scored(*scores, decision=None):
    return TargetResult(len(scores), len(scores), scores={"gate": list(scores)}, decision=decision)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (TargetResult(1, 1), TargetResult(1, 0, 1), "regressed"),
        (TargetResult(1, 0, 1), TargetResult(1, 1), "better"),
        (TargetResult(5, 5), TargetResult(5, 4, 1), "worse"),
        (TargetResult(5, 5), TargetResult(5, 1, 4), "regressed"),
        (TargetResult(3, 3), TargetResult(3, 1, 2), "worse"),  # exactly two standard errors
        (scored(0.85), scored(0.80), None),  # exactly max_drop
        (scored(0.85), scored(0.79), "regressed"),
        (scored(0.6, 0.8, 1.0), scored(0.5, 0.7, 0.9), "worse"),
        (scored(0.79, 0.8, 0.81), scored(0.69, 0.7, 0.71), "regressed"),
        (scored(0.7, decision="ACCEPT"), scored(0.69, decision="REJECT"), "regressed"),
        (scored(0.7, decision="REVIEW"), scored(0.69, decision="REJECT"), None),
        (TargetResult(1, 1), TargetResult(1), "undecided"),
        (TargetResult(1), TargetResult(1, 0, 1), "undecided"),
        (TargetResult(1), TargetResult(1, 1), "better"),
        (TargetResult(1), TargetResult(1), "undecided"),
        (TargetResult(5, 5), TargetResult(5, 4), None),  # one error is no regression
        (TargetResult(5, 5), TargetResult(5, 1), "undecided"),  # four could hide one
        (TargetResult(5, 5), TargetResult(5, 0, 3), "regressed"),
        (TargetResult(1, 0, 1, {"gate": [0.9]}), TargetResult(1, 0, 1, {"gate": []}), "undecided"),
    ],
)
def test_a_case_regresses_beyond_max_drop_and_its_own_noise(old, new, expected):
    assert kind(old, new) == expected


@given(passed=st.integers(1, 9), failed=st.integers(0, 9), kept=st.integers(0, 9), lost=st.integers(1, 9))
def test_lost_trials_neither_make_a_regression_nor_hide_one(passed, failed, kept, lost):
    old = TargetResult(passed + failed, passed, failed)
    with_errors = kind(old, TargetResult(kept + lost, kept))
    assert with_errors != "regressed"
    if kind(old, TargetResult(kept + lost, kept, lost)) == "regressed":
        assert with_errors == "undecided"


@given(st.lists(st.floats(0, 1), min_size=1, max_size=6))
def test_a_result_never_regresses_from_itself(scores):
    assert kind(scored(*scores), scored(*reversed(scores))) is None


def test_a_falling_score_is_not_hidden_by_another_that_rises():
    rule = RegressionRule(0.05, {"a": "a", "b": "b"})
    old, new = (TargetResult(1, 1, scores={"a": [a], "b": [b]}) for a, b in ((0.5, 0.9), (0.9, 0.5)))
    [change] = rule.by_case([CasePair("q", old, new)])
    assert (change.kind, change.measure) == ("regressed", "b")


@pytest.mark.parametrize(("max_drop", "code"), [(0.05, 1), (0.3, 0)])
def test_max_drop_comes_from_the_suite(max_drop, code):
    assert compared({"q1": "0.9"}, {"q1": "0.7"}, checks=[MEASURE], max_drop=max_drop).code == code


def test_a_vanished_case_is_a_regression():
    result = compared({"q1": "ok", "q2": "no"}, {"q1": "ok"})
    assert (result.code, result.target["regressed"]) == (1, ["q2"])


@pytest.mark.parametrize("reply", ["!", "unmeasurable"])
def test_a_case_with_no_graded_reply_is_not_measured(reply):
    result = compared({"q1": "0.9", "q2": "0.9"}, {"q1": "0.9", "q2": reply}, checks=[MEASURE])
    assert (result.code, result.target["regressed"], result.target["undecided"]) == (3, [], ["q2"])


def failing(numbers):
    return {f"q{n}": "no" if n in numbers else "ok" for n in range(20)}


def test_the_paired_rule_lets_noise_pass_and_stops_a_real_fall():
    noise = compared(failing({0, 1}), failing({2, 3, 4}), regression="paired")
    assert (noise.code, noise.target["regressed"]) == (0, [])
    fall = compared(failing(()), failing(range(7)), regression="paired")
    assert (fall.code, len(fall.target["regressed"])) == (1, 7)


def test_the_paired_rule_sees_scores_and_is_not_fooled_by_errors():
    def kinds(old, new):
        return {change.kind for change in RULE.by_suite([CasePair(f"q{n}", old, new) for n in range(10)])}

    assert kinds(scored(0.9), scored(0.7)) == {"regressed"}
    assert kinds(scored(0.9), scored(0.88)) == set()
    assert kinds(TargetResult(2, 2), TargetResult(2, 1)) == {"undecided"}
    assert kinds(TargetResult(1, 1), TargetResult(1)) == {"undecided"}
