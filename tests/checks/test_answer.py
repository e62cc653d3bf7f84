"""The `answer` check. The replies in material/answers.list are model-written and model-labelled."""

import json
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.cli import write_suite

from truemark import InputError, run
from truemark.checks import CheckContext, load_check
from truemark.records import Case, Columns, Reply, Request

MATERIAL = Path(__file__).parent / "material"


def grade(value, reply, question="", kind="answer", **options):
    case = Case("1", Columns())
    context = CheckContext(case, Request(case, question), Reply(reply), None, 60)
    return load_check(kind)(value=value, **options).grade(case, reply, context)


def labelled_replies():
    """A line `Q :: question` holds for the lines `label :: expected :: reply` after it."""
    question = ""
    for line in (MATERIAL / "answers.list").read_text(encoding="utf-8").splitlines():
        label, *parts = line.replace("⏎", "\n").split(" :: ")
        if label == "Q":
            (question,) = parts
        else:
            yield label == "pass", *parts, question


def test_replies_in_many_styles_are_graded_as_labelled():
    graded = [
        (passes, reply, grade(value, reply, asked)) for passes, value, reply, asked in labelled_replies()
    ]
    assert len(graded) > 150
    assert [(reply, given.reason) for passes, reply, given in graded if given.passed is not passes] == []


@pytest.mark.parametrize("line", (MATERIAL / "checks.jsonl").read_text(encoding="utf-8").splitlines())
def test_small_cases_of_every_check(line):
    case = json.loads(line)
    (kind, value), *options = case["check"].items()
    assert grade(value, case["reply"], kind=kind, **dict(options)).passed is case["passes"]


@pytest.mark.parametrize(
    ("value", "reply", "reason"),
    [
        ("17", "3 x 4 = 12, so the answer is 17.", 'The reply\'s answer is "17".'),
        ("12", "3 x 4 = 12, so the answer is 17.", 'The reply\'s answer is "17", not "12".'),
        ("B", "Either B or C.", 'The reply gives more than one answer, "B or C", and "B" was expected.'),
        ("7", "No idea.", 'No answer was found in "No idea.", and "7" was expected.'),
    ],
)
def test_the_reason_quotes_what_was_taken(value, reply, reason):
    assert grade(value, reply).reason == reason


def test_a_list_means_any_one_of_its_answers():
    names = ["Mumbai", "Bombay"]
    replies = ["It is Bombay.", "Mumbai or Bombay.", "Mumbai or Delhi.", "Delhi."]
    assert [grade(names, reply).passed for reply in replies] == [True, True, False, False]
    assert grade([4, "four legs"], "The answer is 4.").passed


def test_labels_may_be_listed_in_the_system_prompt():
    cases = [{"input": "Charged twice.", "reply": "It mentions shipping, but the category is billing."}]
    settings = {"cases": cases, "system": "Classify as billing or shipping.", "targets": ["column:reply"]}
    scores = [run(write_suite(**settings, checks=[{"answer": label}])) for label in ("billing", "shipping")]
    assert [score.targets[0].passed for score in scores] == [1, 0]


def test_initials_and_phrases_that_happen_to_be_sorted_are_text():
    assert grade("Washington, D.C.", "The capital is Washington DC.").passed
    assert grade("free returns today", "We offer free returns today only.").passed


def test_a_worked_solution_serves_as_the_expected_answer():
    assert grade("She sells 16 - 7 = <<16-7=9>>9 eggs.\n#### 1,018", "It is $1018.").passed
    assert not grade(r"Halving 3 gives $\boxed{\frac{3}{2}}$.", "It is 3.").passed


def test_a_run_resolves_an_option_from_the_rendered_prompt():
    cases = [
        {"input": "Capital of Peru?", "options": "A. Cusco\nB. Lima", "expected": "B", "reply": "It is Lima."}
    ]
    suite = write_suite(
        cases=cases,
        prompt="{{ input }}\n{{ options }}",
        targets=["column:reply"],
        checks=[{"answer": "{{ expected }}"}],
    )
    assert run(suite).targets[0].passed == 1


@pytest.mark.parametrize("kind", ["answer", "number"])
@pytest.mark.parametrize(
    ("table", "meant"),
    [
        ("input;expected;reply\na;18.999;{0}\nb;18.999 kg;{0}\nc;2,5;2.5\n", "18999"),
        ("input,expected,reply\na,18.999,{0}\nb,18.999 kg,{0}\nc,2.5,2.5\n", "18.9990"),
    ],
)
def test_an_expected_number_follows_its_files_decimal_mark(kind, table, meant):
    suite = write_suite(cases="cases.csv", targets=["column:reply"], checks=[{kind: "{{ expected }}"}])
    for reply in ("18999", "18.9990"):
        Path("cases.csv").write_text(table.format(reply))
        assert run(suite).targets[0].passed == (3 if reply == meant else 1)


@pytest.mark.parametrize("kind", ["answer", "number", "contains", "contains_any", "not_contains", "equals"])
def test_a_spreadsheets_error_is_refused_with_its_line(kind):
    Path("cases.csv").write_text("input,expected\na,1\nb,#DIV/0!\n")
    with pytest.raises(InputError, match=r"cases.csv:3.*spreadsheet's error"):
        run(write_suite(cases="cases.csv", targets=["column:input"], checks=[{kind: "{{ expected }}"}]))


EXPECTED = ["17", "B", "no", "Lima", "x^2+1", "] )", "ant bee cat"]
PIECES = [
    *"{}()$*/^-=.,\n 17Bx√½⟦",
    r"\boxed{",
    r"\frac",
    r"\sqrt",
    "answer is ",
    "Answer:",
    " or ",
    "no",
    "Lima",
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_any_reply_gets_a_grade(reply):
    assert all(grade(value, reply, "A. 17\nB. Lima").passed in (True, False) for value in EXPECTED)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.integers(-(10**9), 10**9), st.integers(1, 99))
def test_only_the_marked_number_passes(number, other):
    reply = f"First I got {number + other}.\n\n**Final answer:** {number:,}"
    assert grade(number, reply).passed
    assert not grade(number + other, reply).passed


@pytest.mark.parametrize(
    "piece", [r"\boxed{", "the answer is ", "1/", "(", " ", "B or ", "$a", "*", "1 2 3\n"]
)
def test_a_runaway_reply_is_read_quickly(piece):
    started = time.process_time()
    assert not any(grade(value, piece * (30_000 // len(piece))).passed for value in ("17", "C", "Lima"))
    assert time.process_time() - started < 10
