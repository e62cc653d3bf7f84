import re
from random import Random

import pytest
from support.cli import truemark, write_suite
from support.comparing import MEASURE, bot, command, compared, run, run_id
from support.model_server import ModelServer

FINE = {"q1": "ok", "q2": "ok"}


def first_failing(count, total=40):
    return {f"q{n}": "no" if n < count else "ok" for n in range(total)}


@pytest.mark.parametrize(("wins", "p_value"), [(6, 0.03125), (5, 0.0625)])
def test_the_p_value_is_paired_and_exact(wins, p_value):
    result = compared(first_failing(wins), first_failing(0))
    assert result.code == 0
    assert result.target["p_value"] == pytest.approx(p_value)
    assert result.target["delta"] == pytest.approx(wins / 40)
    assert result.target["regressed"] == []
    assert (result.target["cases_to_settle"] is None) == (p_value < 0.05)


def test_cases_pair_by_id_in_any_order_and_new_ones_are_left_out():
    result = compared({"a": "ok", "b": "no"}, {"c": "no", "b": "no", "a": "ok"})
    assert (result.code, result.target["delta"], result.target["added"]) == (0, 0, ["c"])


def test_the_slices_p_values_are_corrected_for_their_number():
    columns = {f"q{n}": {"tags": "few" if n < 6 else f"other{n}"} for n in range(9)}
    old = run_id(dict.fromkeys(columns, "ok"), columns=columns)
    new = run_id(
        {case: "no" if cells["tags"] == "few" else "ok" for case, cells in columns.items()}, columns=columns
    )
    assert command("compare", old, new, "--json").target["slices"]["few"]["p_value"] == 2 / 2**6
    [row] = [line for line in command("compare", old, new).out.splitlines() if line.startswith("  few")]
    assert row.endswith("p = 0.125")


def test_the_report_shows_slices_and_both_replies_of_what_changed():
    columns = {"q1": {"tags": "delivery"}, "q2": {"tags": "prices"}}
    old = run_id({"q1": "ok, by Friday", "q2": "ok"}, columns=columns)
    new = run_id({"q1": "who knows\x1b[2J", "q2": "ok"}, columns=columns)
    report = truemark("compare", old, new)
    assert report.code == 3
    assert "Undecided: a drop in 1 case could not be confirmed." in report.out
    for words in ("q1 1.00 -> 0.00: fails contains", "ok, by Friday", "who knows\\x1b[2J", "cases to settle"):
        assert words in report.out
    slices = command("compare", old, new, "--json").target["slices"]
    assert {name: gap["delta"] for name, gap in slices.items()} == {"delivery": -1, "prices": 0}


def test_the_delta_is_the_difference_of_the_scores_with_errors_counted():
    result = compared({"a": ["ok"] * 3, "b": "ok"}, {"a": ["ok", "ok", "!"], "b": "ok"})
    assert (result.target["old_score"], result.target["new_score"]) == (1, 0.75)
    assert result.target["delta"] == pytest.approx(-0.25)
    assert result.code == 0


def test_two_runs_of_one_target_each_compare_models():
    old, new = run_id(FINE, targets=[bot("small")]), run_id(FINE, targets=[bot("large")], system="Be kind.")
    result = command("compare", old, new, "--json")
    assert (result.code, result.target["old_name"], result.target["name"]) == (0, "small", "large")


def test_a_target_that_is_gone_is_not_green_and_a_new_one_is_only_named():
    one, two = run_id(FINE, targets=[bot("a")]), run_id(FINE, targets=[bot("a"), bot("b")])
    assert command("compare", two, one).code == 3
    grown = command("compare", one, two, "--json")
    assert (grown.code, grown.json["new_targets"]) == (0, ["b"])


@pytest.mark.parametrize("order", [1, -1])
def test_a_broken_run_on_either_side_gives_no_delta(order):
    runs = [run_id(FINE), run_id({"q1": "!", "q2": "ok"}, max_errors=0.1)]
    result = command("compare", *runs[::order], "--json")
    assert (result.code, result.target["delta"], result.target["regressed"]) == (3, None, [])
    assert "broken" in result.target["cause"]


def test_renaming_and_reordering_checks_changes_nothing():
    old = run_id({"q1": "ok 0.9"}, checks=[{"contains": "ok"}, MEASURE])
    new = run_id({"q1": "ok 0.5"}, checks=[MEASURE | {"name": "style"}, {"name": "polite", "contains": "ok"}])
    result = command("compare", old, new, "--json")
    assert (result.code, result.target["changed"][0]["measure"]) == (3, "style")


BRANCHED = {"checks": [{"contains": "{{ expected }}"}, {"not_contains": "x", "unless": {"tags": "off"}}]}
CELLS = {"q1": {"expected": "ok", "tags": "on"}, "q2": {"expected": "ok", "tags": "off"}}
CELLS["q3"] = CELLS["q1"]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ({"checks": [{"contains": "o"}, BRANCHED["checks"][1]]}, "Checks changed: contains."),
        ({"checks": BRANCHED["checks"][:1]}, "Checks removed: not_contains."),
        ({"checks": [*BRANCHED["checks"], {"regex": "k"}]}, "Checks added: regex."),
        ({"columns": CELLS | {"q1": {"expected": "o", "tags": "on"}}}, "`expected`, changed in: q1."),
        ({"columns": CELLS | {"q1": {"expected": "ok", "tags": "off"}}}, "`unless` changed) to: q1."),
    ],
)
def test_an_edited_check_makes_runs_not_comparable(edit, words):
    replies, keys = dict.fromkeys(CELLS, "ok"), BRANCHED | {"columns": CELLS}
    old, new = run_id(replies, **keys), run_id(replies, **(keys | edit))
    report = command("compare", old, new)
    assert report.code == 3
    assert words in report.out
    assert f"truemark regrade {old}" in report.out
    assert command("compare", old, new, "--json").target["delta"] is None


def test_regrading_makes_runs_comparable_again():
    old, new = run_id(FINE), run_id(FINE, checks=[{"contains": "o"}])
    command("regrade", old)
    assert command("compare", old, new).code == 0


def test_another_judge_makes_runs_not_comparable():
    with ModelServer('{"reason": "fine", "pass": true}') as server:
        old, new = (run_id(FINE, checks=[{"judge": "Is kind."}], judges=[server.target(n)]) for n in "ab")
    report = command("compare", old, new)
    assert report.code == 3
    assert "The judges differ." in report.out


def test_runs_with_no_case_in_common_are_not_comparable():
    assert compared({"a": "ok"}, {"b": "ok"}).code == 3


def test_files_compare_without_a_store(monkeypatch):
    run(FINE, "--save", "old.json")
    run(FINE | {"q2": "no"}, "--save", "new.json")
    monkeypatch.setenv("TRUEMARK_STORE", "nowhere")
    result = command("compare", "old.json", "new.json", "--json")
    assert (result.code, result.target["undecided"]) == (3, ["q2"])


def test_an_unknown_run_or_file_is_bad_input():
    known = run_id(FINE)
    assert "no run '1999'" in command("compare", "1999", known).err
    missing = command("compare", "base.json", known)
    assert (missing.code, "no baseline at base.json" in missing.err) == (2, True)


def test_the_gate_names_what_went_wrong():
    def suite(response):
        context = "The Nordik kettle costs 899 UAH and has a warranty of 12 months."
        case = {"id": "q1", "input": "What does the Nordik kettle cost?", "context": context}
        return write_suite(
            cases=[case | {"response": response}],
            targets=["column:response"],
            checks=[{"grounded": {"nli": False}}],
        )

    assert command("run", suite("The Nordik kettle costs 899 UAH."), "--save", "base.json").code == 0
    wrong = suite("The Nordik kettle costs 2450 UAH and was designed by Bosch in Munich in 1987.")
    result = command("run", wrong, "--baseline", "base.json", "--json")
    [change] = result.json["comparison"]["targets"][0]["changed"]
    assert (result.code, change["measure"]) == (1, "grounded")
    line = f"q1 {change['old']:.2f} -> {change['new']:.2f}: confident hallucination"
    assert line in command("show", "--baseline", "base.json").out


def test_a_cap_on_replies_neither_cuts_off_the_judge_nor_changes_the_grading():
    with ModelServer('{"reason": "kind", "pass": true}') as server:
        keys = {"judges": [server.target()], "checks": [{"judge": "Is kind."}]}
        assert command("compare", run_id(FINE, **keys), run_id(FINE, **keys, max_tokens=5)).code == 0
    assert {call.body["max_tokens"] for call in server.calls} == {2000}


def test_a_corrected_answer_is_regraded_though_the_file_now_holds_newer_replies():
    def collected(response, expected):
        case = {"id": "q", "input": "Capital of Peru?", "response": response, "expected": expected}
        suite = write_suite(
            cases=[case], targets=["column:response"], checks=[{"contains": "{{ expected }}"}]
        )
        return command("run", suite, "--json").json["run"]

    old, new = collected("Lima", "Lyma"), collected("Cusco", "Lima")
    assert command("regrade", old, "--json").target["passed"] == 1
    assert command("compare", old, new, "--json").target["regressed"] == ["q"]


def test_scores_that_fall_under_an_unchanged_pass_rate_are_shown():
    old, new = (run_id({"q1": f"ok {score}", "q2": "ok 0.9"}, checks=[MEASURE]) for score in (0.9, 0.5))
    assert "rates are the same.\n  quality: mean 0.900 -> 0.700" in command("compare", old, new).out


def test_two_runs_of_a_random_bot_are_no_regression():
    old, new = ({f"q{n}": random.choice(["ok", "no"]) for n in range(40)} for random in map(Random, (1, 2)))
    report = command("compare", run_id(old), run_id(new))
    assert report.code == 0
    assert re.search(r"No regression. A drop in \d+ cases was not confirmed", report.out)
