from pathlib import Path

import pytest
from support.cli import truemark
from support.comparing import MEASURE, calls, command, run, scripted_suite

FINE = {"q1": "ok", "q2": "ok"}
WORSE = {"q1": "ok", "q2": "no"}
BASE = Path("base.json")


@pytest.fixture
def saved(own_folder):
    assert run(FINE, "--save", BASE).code == 0
    return BASE.read_bytes()


def test_a_baseline_passes_the_same_replies_and_fails_worse_ones(saved):
    assert run(FINE, "--baseline", BASE).code == 0
    result = truemark("run", scripted_suite(WORSE), "--baseline", BASE, "--json")
    assert result.code == 1
    assert result.target["score"] == 0.5
    assert result.json["comparison"]["targets"][0]["regressed"] == ["q2"]


def test_the_same_results_give_the_same_bytes_and_a_change_is_one_line(tmp_path):
    def lines(replies):
        run(replies, "--save", BASE, checks=[MEASURE])
        return BASE.read_text().splitlines()

    first = lines({"a": ["0.9", "0.7"], "b": "0.5", "c": "0.5"})
    assert lines({"c": "0.5", "b": "so 0.5", "a": ["0.7", "0.9"]}) == first
    [changed] = set(lines({"a": ["0.9", "0.7"], "b": "0.6", "c": "0.5"})) - set(first)
    assert changed.startswith('"b": ')
    assert tmp_path.name not in "".join(first)


def test_a_broken_run_is_not_saved(saved):
    result = run({"q1": "ok", "q2": "!"}, "--save", BASE, max_errors=0.1)
    assert (result.code, "was not saved" in result.err) == (3, True)
    assert BASE.read_bytes() == saved


def test_an_error_in_the_baseline_cannot_hide_a_failure():
    saving = run({"q1": "ok", "q2": "!"}, "--save", BASE)
    assert (saving.code, "lacks a graded reply to 1 case" in saving.err) == (0, True)
    assert run(WORSE, "--baseline", BASE).code == 3
    assert run(FINE, "--baseline", BASE).code == 0


def test_a_run_below_min_score_was_measured_and_is_saved():
    assert run(WORSE, "--save", "new/folder/base.json", min_score=0.9).code == 1
    assert [path.name for path in Path("new/folder").iterdir()] == ["base.json"]


def test_one_file_for_both_options_is_replaced_only_by_a_run_that_holds(saved):
    both = ("--baseline", BASE, "--save", BASE.resolve())
    assert run(WORSE, *both).code == 1
    assert run(WORSE, *both, checks=[{"contains": "o"}]).code == 3
    assert BASE.read_bytes() == saved
    assert run(FINE | {"q3": "ok"}, *both).code == 0
    assert '"q3"' in BASE.read_text()


def test_a_stored_run_can_be_saved_later(saved):
    assert command("show", "--save", "later.json").code == 0
    assert Path("later.json").read_bytes() == saved


def test_an_edited_check_says_how_to_make_a_new_baseline(saved):
    result = run(WORSE, "--baseline", BASE, checks=[{"contains": "o"}])
    assert result.code == 3
    assert "truemark regrade RUN, then truemark show RUN --save base.json" in result.out


def test_a_preview_is_held_to_its_own_cases_and_cannot_be_saved():
    checks = [{"contains": "ok"}, {"contains": "{{ id }}", "when": {"id": "q2"}}]
    run(FINE, "--save", BASE, checks=checks)
    assert run(FINE, "--baseline", BASE, "--only", "id=q1", checks=checks).code == 0
    assert (run(FINE, "--save", "other.json", "--only", "id=q1").code, calls()) == (2, [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_survives_an_editor_and_windows_line_endings(encoding):
    replies = {"ціна": "ok", "giá": "ok"}
    run(replies, "--save", BASE)
    BASE.write_text(BASE.read_text("utf-8"), encoding, newline="\r\n")
    assert run(replies, "--baseline", BASE).code == 0


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: "", "not a whole baseline"),
        (lambda text: text[:-20], "not a whole baseline"),
        (lambda text: text.replace('"q2"', '<<<<<<< HEAD\n"q2"'), "base.json:12"),
        (lambda text: "[]", "not a baseline"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "Upgrade truemark"),
        (lambda text: text.replace('"asked":1', '"asked":0'), "damaged"),
        (lambda text: text.replace('"passed":1', '"passed":2'), "do not add up"),
        (lambda text: text.replace('{"bot"', '{"other"'), "one result for each target"),
        (lambda text: text.replace('["contains"]', '["regex"]'), "not listed"),
    ],
)
def test_a_damaged_baseline_is_refused_before_any_call(saved, damage, words):
    BASE.write_text(damage(saved.decode()))
    result = run(FINE, "--baseline", BASE)
    assert (result.code, calls()) == (2, [])
    assert words in result.err


@pytest.mark.parametrize(
    "options",
    [
        ("--baseline", "missing.json"),
        ("--save", "suite.yaml/base.json"),
        ("--junit", "suite.yaml/junit.xml"),
        ("--markdown", "."),
        ("--save", "suite.yaml"),
        ("--csv", "cases.csv"),
        ("--junit", "out", "--csv", "out"),
        ("--baseline", BASE, "--html", BASE),
    ],
)
def test_a_path_that_cannot_or_must_not_be_written_is_refused_before_any_call(saved, options):
    Path("cases.csv").write_text("input\nhello\n")
    assert (run(FINE, *options).code, calls()) == (2, [])
