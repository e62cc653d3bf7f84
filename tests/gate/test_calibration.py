import json
import random
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.answers import GOOD, WRONG, row, write_rows

from truemark import Gate, Policy
from truemark.cli import main
from truemark.gate import Measurements
from truemark.gate.calibration import Labelled, calibrate
from truemark.gate.labels import is_hallucinated
from truemark.records import Columns

ONLY_ATTRIBUTION = Policy((), {"attribution": 1})


def sample(size, seed):
    """Attribution is uniform and is the true chance of support, so each bar's true shares are known."""
    draw = random.Random(seed).random
    scores = (draw() for _ in range(size))
    return [Labelled(Measurements("", "", {"attribution": score}), draw() > score) for score in scores]


TRUE_SHARE = {"served": lambda bar: (1 - bar) / 2, "hallucinations": lambda bar: (1 - bar) ** 2}


@pytest.mark.parametrize("of", TRUE_SHARE)
def test_the_chosen_bar_breaks_its_promise_in_at_most_one_sample_of_twenty(of):
    bars = [calibrate(ONLY_ATTRIBUTION, sample(400, seed), 0.25, of).bar for seed in range(60)]
    shares = [TRUE_SHARE[of](bar) for bar in bars if bar is not None]
    assert sum(share > 0.25 for share in shares) <= 6  # 3 are allowed on average
    assert len(shares) > 54
    assert sum(shares) / len(shares) > 0.15, "a needlessly strict bar would keep any promise"


def test_no_tolerance_is_so_lax_that_rejected_answers_are_served():
    result = calibrate(Policy.default().accepting_from(0.9), sample(500, 0), 0.9, "served")
    floor = next(rule.when[0].bar for rule in Policy.default().rules if rule.failure_type == "hallucination")
    assert floor <= result.bar < floor + 0.01


@pytest.mark.parametrize(
    ("column", "cell", "expected"),
    [
        ("hallucinated", True, True),
        ("hallucinated?", " No ", False),
        ("is_hallucination", 1, True),
        ("hallucinated", "pass", False),
        ("hallucinated", "так", True),
        ("supported", "yes", False),
        ("grounded", "0", True),
        ("label", "Not supported", True),
        ("label", "OK.", False),
        ("label", "", None),
    ],
)
def test_labels_are_read_as_people_type_them(column, cell, expected):
    assert is_hallucinated(Columns({column: cell})) is expected


def command(rows, *options):
    arguments = ["calibrate", "--no-nli", write_rows("labels.jsonl", rows), *options]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def labelled(good, wrong, hidden=0):
    """`hidden` are hallucinations that the gate cannot tell from good answers."""
    rows = [row(GOOD, hallucinated="no")] * good + [row(WRONG, hallucinated="yes")] * wrong
    return rows + [row(GOOD, hallucinated="yes")] * hidden


def test_it_writes_a_policy_that_the_gate_loads_and_reports_both_shares_and_the_load():
    result = command([*labelled(99, 20, hidden=1), row(GOOD, hallucinated="")], "--tolerance", "10%")
    shown = " ".join(result.stdout.split())
    assert result.exit_code == 0
    assert "at most 10% of served answers are hallucinated" in shown
    assert all(words in shown for words in ("1 of 100 1.0%", "1 of 21 4.8%", "review load 0 of 120"))
    assert "Left out 1 row with no label" in result.stderr
    gate = Gate("policy.yaml", nli=False)
    assert [gate.check(**row(each)).decision for each in (GOOD, WRONG)] == ["ACCEPT", "REJECT"]


def test_too_few_labels_are_said_to_be_so_and_the_number_asked_for_is_enough():
    few = command(labelled(8, 2), "--tolerance", "20%")
    assert (few.exit_code, Path("policy.yaml").exists()) == (3, False)
    assert "too few" in few.stdout
    shortfall = json.loads(command(labelled(8, 2), "--tolerance", "20%", "--json").stdout)["shortfall"]
    needed = shortfall["labels_needed"]
    assert command(labelled(needed - needed // 5, needed // 5), "--tolerance", "20%").exit_code == 0
    assert command(labelled(8, 2), "--tolerance", str(shortfall["tolerance"]), "--force").exit_code == 0


@pytest.mark.parametrize("of", ["served", "hallucinations"])
@pytest.mark.parametrize("rows", [labelled(2, 0, hidden=1), labelled(0, 3), labelled(3, 0)])
def test_a_handful_of_labels_is_too_few_whatever_they_say(rows, of):
    assert command(rows, "--of", of).exit_code == 3


def test_a_tolerance_that_no_bar_can_keep_falls_short():
    result = command(labelled(70, 0, hidden=30))
    assert (result.exit_code, Path("policy.yaml").exists()) == (1, False)
    assert "No bar" in result.stdout


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([row(GOOD, label="good"), row(GOOD, label=1)], "labels.jsonl:2: The label '1' could mean either"),
        ([row(GOOD, hallucinated="maybe")], "labels.jsonl:1: 'maybe' is neither"),
        ([row(GOOD)], "No row has a label"),
    ],
)
def test_unclear_labels_are_refused(rows, cause):
    result = command(rows)
    assert result.exit_code == 2
    assert cause in result.stderr


def scored(good, wrong):
    groups = ((good, False), (wrong, True))
    return [
        Labelled(Measurements("", "", {"attribution": score, "specificity": 1}), label)
        for scores, label in groups
        for score in scores
    ]


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        (scored([0.9] * 100, [0.9] * 100), "does not tell"),
        (scored([0.9] * 100, [0.9] * 30 + [0.1] * 70), "serves 0 of 100 good answers"),
    ],
)
def test_a_policy_that_would_serve_next_to_nothing_is_refused(answers, cause):
    result = calibrate(Policy.default(), answers, 0.05, "hallucinations")
    assert (result.bar, cause in result.refusal) == (None, True)


def test_the_reject_bar_is_fitted_and_the_bar_for_accept_goes_no_lower_than_pays():
    result = calibrate(Policy.default(), scored([0.9] * 200, [0.5] * 50), 0.05, "served")
    assert (result.reject_bar, result.bar) == (0.505, 0.7)
    assert (result.before.rejected, result.after.rejected, result.after.served) == (0, 50, 200)
    assert {each.bar: each.load.hallucinations_served for each in result.trade_off}[0.5] == 50


def marked(rows, **cells):
    return [each | cells for each in rows]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (marked(labelled(100, 20), chosen_by="reviewer"), "not chosen at random"),
        (marked(labelled(100, 20), chosen_by=""), "not chosen at random"),
        (marked(labelled(100, 20), note=""), "top of the review queue"),
        (marked(labelled(100, 20), chosen_by="random", sample_size=200), "Only 120 of the 200"),
        (marked([*labelled(100, 20), row(GOOD)], chosen_by="random"), "Only 120 of the 121"),
        ([row(GOOD, hallucinated="")] * 50 + labelled(100, 20), "skipped 50"),
        (labelled(2, 100), "accepts 2 of these 102"),
    ],
)
def test_no_bound_is_stated_from_a_sample_that_is_not_random(rows, cause):
    result = command(rows)
    assert (result.exit_code, Path("policy.yaml").exists()) == (3, False)
    assert cause in " ".join(result.stdout.split())
    assert "confidence" not in result.stdout


def test_an_existing_policy_is_not_replaced_unasked():
    Path("policy.yaml").write_text("mine")
    assert command(labelled(100, 0)).exit_code == 2
    assert Path("policy.yaml").read_text() == "mine"


def test_a_calibrated_policy_is_refused_by_the_other_kind_of_gate():
    assert command(labelled(100, 0)).exit_code == 0
    for policy in ("policy.yaml", Path(__file__).parents[1] / "formats" / "calibrated-policy.yaml"):
        assert Gate(policy, nli=False).policy.calibrated_with_nli is False
        with pytest.raises(ValueError, match="calibrated without the NLI model"):
            Gate(policy)
