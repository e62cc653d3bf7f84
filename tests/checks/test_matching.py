import json
import unicodedata
from pathlib import Path

import pytest
from support.cli import truemark, write_suite

from truemark import run
from truemark.store import Store

PERSON = {"type": "object", "required": ["age"], "properties": {"age": {"type": "integer", "minimum": 0}}}


def grade_of(check, reply, **columns):
    run(
        write_suite(
            cases=[{"input": "q", "reply": reply, **columns}], targets=["column:reply"], checks=[check]
        )
    )
    with Store() as store:
        (trial,) = store.trials.read(store.runs.get())
    (grade,) = trial.grades.values()
    assert grade.reason
    return grade


@pytest.mark.parametrize(
    ("check", "reply", "passes"),
    [
        ({"equals": "Дякую вам"}, " дякую\u00a0вам\n", True),
        ({"equals": "bán"}, "bàn", False),
        ({"equals": "bán"}, unicodedata.normalize("NFD", "BÁN"), True),
        ({"contains": "ban"}, unicodedata.normalize("NFD", "bań"), False),
        ({"equals": ["yes", "sure"]}, "Sure", True),
        ({"contains": "Kyiv", "match_case": True}, "kyiv", False),
        ({"contains": ["a", "z"]}, "abc", False),
        ({"not_contains": ["x", "B"]}, "abc", False),
        ({"not_contains": "x"}, "abc", True),
        ({"regex": r"\d{2} місяці"}, "Гарантія: 24 місяці.", True),
        ({"regex": r"^\d+$"}, "about 24", False),
        ({"regex": "^(a|aa|a)+$"}, "a" * 80 + "!", None),
        ({"json_schema": PERSON}, '{"age": 3}', True),
        ({"json_schema": PERSON}, '{"age": -1}', False),
        ({"json_schema": PERSON}, '{"age": NaN}', False),
        ({"json_schema": PERSON}, '```json\n{"age": 3}\n```', False),
        ({"json_schema": PERSON, "allow_fence": True}, '```json\n{"age": 3}\n```', True),
        ({"json_schema": {"$ref": "other.json"}}, "1", None),
        ({"json_schema": {"pattern": r"^\w+$"}}, '"Київ"', True),
        ({"json_schema": {"uniqueItems": True}}, '[1, true, [1], [true], {"a": 1}]', True),
        ({"json_schema": {"uniqueItems": True}}, '[{"a": 1, "b": 2}, {"b": 2, "a": 1.0}]', False),
        (
            {"json_schema": {"patternProperties": {"^x-": {}}, "unevaluatedProperties": False}},
            '{"x-a": 1}',
            True,
        ),
        ({"json_schema": {"$defs": {"person": PERSON}, "items": {"$ref": "#/$defs/person"}}}, "[{}]", False),
        ({"regex": r"^(\w+ ){2,500}[+(]\d{1,3}.{0,999999}$"}, "call me +380", True),
    ],
)
def test_checks_decide_as_named(check, reply, passes):
    assert grade_of(check, reply).passed is passes


def test_a_schema_may_come_from_a_file_or_a_column():
    Path("person.json").write_text(json.dumps(PERSON))
    assert "age" in grade_of({"json_schema": {"file": "person.json"}}, "{}").reason
    assert grade_of({"json_schema": "{{ schema }}"}, '{"age": 1}', schema=PERSON).passed


def test_an_outside_package_adds_a_check_by_entry_point():
    Path("short_check-1.dist-info").mkdir()
    Path("short_check-1.dist-info/METADATA").write_text("Name: short-check\nVersion: 1\n")
    Path("short_check-1.dist-info/entry_points.txt").write_text(
        "[truemark.checks]\nshort = short_check:Short\n"
    )
    Path("short_check.py").write_text(
        "from truemark import Check, Grade\n"
        "class Short(Check):\n"
        "    value: int\n"
        "    def grade(self, case, reply, context):\n"
        "        return Grade(len(reply) <= self.value, f'{len(reply)} characters')\n"
    )
    suite = write_suite(cases=["abc", "abcdef"], targets=["column:input"], checks=[{"short": 4}])
    target = truemark("run", suite, "--json", env={"PYTHONPATH": str(Path.cwd())}).target
    assert (target["passed"], target["failed"]) == (1, 1)
