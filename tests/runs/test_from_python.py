"""`truemark.run` with no file."""

import asyncio
import re
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from pydantic import BaseModel
from support.cli import numbered_cases, write_suite
from support.comparing import command

import truemark
from truemark import InputError
from truemark.report.exports.rows import CSV_COLUMNS

ANSWER = [{"answer": "{{ expected }}"}]
SUMS = pd.DataFrame(
    {"Question": ["1 + 1", "2 + 2", "0 + 0"], "Expected Answer": [2, 4, 0], "size": [1, None, 3]}
)


def adds(case):
    return f"The answer is {sum(map(int, case['input'].split(' + ')))}."


def test_a_dataframe_and_functions_need_no_file(server):
    server.script = "4"

    async def brief(case, reply):
        return len(reply) < 50

    result = truemark.run(
        cases=SUMS,
        targets=[adds, lambda case: "2", server.target("<i>")],
        checks=[*ANSWER, brief],
        repeats=2,
    )
    assert {target.name: target.passed for target in result.targets} == {"adds": 6, "lambda": 2, "<i>": 2}
    frame = pd.DataFrame(result.rows())
    assert list(frame.columns[: len(CSV_COLUMNS)]) == list(CSV_COLUMNS)
    assert (len(frame), set(frame["check: brief"]), set(frame["expected"])) == (18, {"passed"}, {0, 2, 4})
    assert [row["size"] for row in result.rows()[:6:2]] == [1, None, 3]
    assert "<td>&lt;i&gt;</td>" in result._repr_html_()
    assert "adds" in str(result)
    assert command("show", "--json").json["run"] == result.run
    assert "truemark.regrade()" in command("regrade").err


@pytest.mark.parametrize(
    "cases",
    [
        [{"input": "1 + 1", "expected": 2}],
        {"input": ["1 + 1"], "expected": ["2"]},
        iter([{"Question": "1 + 1", "Expected": 2.0}]),
        pd.DataFrame(
            {"input": ["1 + 1", None], "expected": [2, None], "on": pd.to_datetime(["2026-01-01", None])}
        ),
    ],
    ids=["rows", "columns", "iterator", "frame"],
)
def test_cases_in_any_shape_give_one_result(cases):
    target = truemark.run(cases=cases, targets=adds, checks=ANSWER).targets[0]
    assert (target.asked, target.passed) == (1, 1)


def test_a_problem_names_its_argument():
    with pytest.raises(InputError) as error:
        truemark.run(
            cases=[{"input": "1"}, {"input": "2", "repeats": 0}], targets=[adds], checks=[{"contians": "1"}]
        )
    assert [str(problem).split(":")[0] for problem in error.value.problems] == ["checks[0]", "cases[1]"]
    with pytest.raises(InputError, match="Did you mean 'repeats'"):
        truemark.run(cases=["1"], targets=[adds], checks=ANSWER, repeat=2)


def test_an_edited_function_is_noticed_but_its_state_is_not():
    calls = []

    def says(word):
        return lambda case: calls.append(case) or word

    def needs(word, case, reply):
        return word in reply

    keys = {"cases": ["a", "b"], "targets": [says("ok")], "checks": [partial(needs, "ok")]}
    first = truemark.run(**keys)
    assert truemark.run(**keys | {"targets": [says("ok")]}, resume=True).run == first.run
    assert truemark.regrade(**keys).grades_repeated == 0
    assert len(truemark.regrade(**keys | {"checks": [partial(needs, "no")]}).flips) == 2
    assert len(calls) == 2
    with pytest.raises(InputError, match="the targets"):
        truemark.run(**keys | {"targets": [says("no")]}, resume=True)


def test_runs_at_once_keep_their_own_functions():
    async def both():
        runs = (
            truemark.run_async(cases=["a"], targets=[lambda case, word=word: word], checks=[{"equals": "x"}])
            for word in "xy"
        )
        return await asyncio.gather(*runs)

    assert [result.targets[0].passed for result in asyncio.run(both())] == [1, 0]


def test_keys_replace_those_of_a_file_and_its_paths_still_hold():
    class Answer(BaseModel):
        total: int

    Path("evals").mkdir()
    Path("evals/cases.csv").write_text("input\n1\n2\n")
    write_suite("evals/suite.yaml", cases="cases.csv", targets=["openai:none"], timeout="soon")
    keys = {"targets": [lambda case: {"total": 1}], "checks": [{"json_schema": Answer}]}
    with pytest.raises(InputError, match=r"evals/suite.yaml:\d+: .*timeout"):
        truemark.run("evals", **keys)
    assert truemark.run("evals", **keys, timeout=5, sample=1).targets[0].passed == 1


def test_a_case_column_that_shares_a_name_with_the_csv_is_kept():
    cases = numbered_cases(1, reply="ok", state="Ohio")
    (row,) = truemark.run(write_suite(cases=cases, targets=["column:reply"])).rows()
    assert (row["state"], row["case: state"]) == ("passed", "Ohio")


@pytest.mark.parametrize(
    "keys", [{"prompt": adds}, {"checks": [{"contains": adds}]}, {"tools": [{"name": "f", "returns": adds}]}]
)
def test_a_function_is_never_taken_for_its_name(keys):
    with pytest.raises(InputError, match=rf"{next(iter(keys))}.*: A function can be"):
        truemark.run(**{"cases": SUMS, "targets": [adds], "checks": ANSWER} | keys)


def test_pythons_own_values_mean_what_they_do_in_python():
    def judge(case):
        return {"reason": "Alike.", "winner": "tie"}

    result = truemark.run(
        cases=SUMS,
        targets=[adds, {"name": "again", "model": adds}],
        judges=judge,
        checks=[{"not_regex": re.compile("ANSWER", re.IGNORECASE)}],
        pairwise={"judge": "Is right.", "against": adds},
        only={"size": 3},
    )
    assert (result["adds"].failed, result.pairwise.targets["again"].ties) == (1, 1)


def test_a_counter_that_a_function_keeps_is_no_edit_to_it():
    calls = 0

    def fails_at_first(case):
        nonlocal calls
        calls += 1
        return adds(case) if calls > 1 else 1 / 0

    keys = {"cases": SUMS, "targets": {"bot": fails_at_first}, "checks": ANSWER, "concurrency": 1}
    assert "resume=True" in str(truemark.run(**keys))
    assert truemark.run(**keys, resume=True)["bot"].passed == 3


def test_a_fault_in_the_programs_own_rows_is_raised_as_it_is():
    rows = ({"input": int(text)} for text in ("1", "x"))
    with pytest.raises(ValueError, match="invalid literal") as error:
        truemark.run(cases=rows, targets=[adds], checks=[{"contains": "1"}])
    assert not isinstance(error.value, InputError)
