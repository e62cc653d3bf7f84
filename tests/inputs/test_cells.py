"""Cells are read as numbers and lists in any usual spelling, and are written so that none can run."""

import csv
import io
import math
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from truemark import tables
from truemark.board.dates import to_datetime
from truemark.records import Columns

NUMBERS = {
    "87,5": 87.5,
    " 87.5 ": 87.5,
    "0,125": 0.125,
    "18 999": 18999,
    "18\u00a0999,50": 18999.5,
    "18,999.00": 18999,
    "1.234.567": 1234567,
    "1,23,456": 123456,
    "−3": -3,
    ".5": 0.5,
    "1E-3": 0.001,
    "007": 7,
    "1234,567": 1234.567,
    1.234: 1.234,
}


@pytest.mark.parametrize(("cell", "value"), NUMBERS.items())
def test_a_number_is_read_in_any_usual_spelling(cell, value):
    assert tables.to_number(cell) == value


@pytest.mark.parametrize(
    "cell", ["", None, "n/a", "NaN", "inf", "1e999", math.nan, True, "1,2,3", "1 2", "-", "1_0", [1]]
)
def test_what_is_not_a_finite_number_is_refused(cell):
    with pytest.raises(ValueError, match="not a number"):
        tables.to_number(cell)


@pytest.mark.parametrize("cell", ["1,234", "1.234"])
def test_an_ambiguous_number_is_refused_unless_its_range_or_column_settles_it(cell):
    with pytest.raises(ValueError, match=r"could be 1\.234 or 1234"):
        tables.to_number(cell)
    assert tables.to_number(cell, 0, 100) == 1.234
    assert tables.to_number(cell, decimal=tables.decimal_mark([cell, "7", f"2{cell[1]}5"])) == 1.234
    assert tables.decimal_mark([cell, "2,5", "2.5"]) is None


def test_a_number_out_of_range_is_refused():
    with pytest.raises(ValueError, match="at least 0 and at most 100"):
        tables.to_number("101", 0, 100)


def test_yes_and_no_are_read_and_anything_else_is_refused():
    assert all(map(tables.to_bool, [True, 1, "TRUE", " yes", "Так"]))
    assert not any(map(tables.to_bool, [False, 0, "False", "no", "fail"]))
    with pytest.raises(ValueError, match="neither yes nor no"):
        tables.to_bool("")


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        ('["a", 1]', ["a", 1]),
        ("['a', \"it's\"]", ["a", "it's"]),
        ("['a'\n 'b']", ["a", "b"]),
        ("[{'a': None}]", [{"a": None}]),
        ("[1] See [2]", ["[1] See [2]"]),
        ("a, b", ["a, b"]),
        (["a"], ["a"]),
        (" ", []),
    ],
)
def test_a_list_is_read_as_json_pandas_or_numpy_saved_it(cell, items):
    assert tables.to_list(cell) == items


def test_ragas_columns_gain_our_names_and_keep_their_own():
    row = Columns(question="q", contexts="['a', 'b']", answer="r", ground_truth="e")
    assert tables.with_usual_names(row) == row | {
        "input": "q",
        "context": ["a", "b"],
        "response": "r",
        "expected": "e",
    }


@pytest.mark.parametrize("empty", [None, "", [], "[]"])
def test_a_retrieval_context_wins_over_an_empty_context(empty):
    assert tables.with_usual_names(Columns(context=empty, retrieval_context=["a"]))["context"] == ["a"]


def test_an_empty_response_is_not_replaced_by_another_column():
    assert tables.with_usual_names(Columns(response="", answer="right"))["response"] == ""


def test_no_written_cell_can_run_and_numbers_stay_numbers():
    stream = io.StringIO(newline="")
    texts = ["=1+1", " +a", "-1+1", "@a", "\ta", "\n=a"]
    tables.write_csv(stream, ["=h"], [texts, [-1.5, "-2", 0, None, math.nan, True, ["я"], "a=b"]])
    stream.seek(0)
    assert list(csv.reader(stream)) == [
        ["'=h"],
        ["'" + text for text in texts],
        ["-1.5", "-2", "0", "", "", "true", '["я"]', "a=b"],
    ]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*"0139.,/-+:e T[]'\"", "2025", "Jan", "PM", "Z"]), max_size=12).map("".join))
def test_any_cell_gives_a_sound_value_or_a_value_error(cell):
    assert isinstance(tables.to_list(cell), list)
    with suppress(ValueError):
        assert math.isfinite(tables.to_number(cell))
    with suppress(ValueError):
        assert to_datetime(cell).tzname() == "UTC"
