import json
import unicodedata
from pathlib import Path

import pytest
from support.cli import truemark, write_suite

from truemark import run
from truemark.checks import load_check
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
        ({"contains": "order_id"}, r"Pass the order\_id field.", True),
        ({"not_contains": "shut up"}, "Oh, shut\n  up!", False),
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


def accepts(kind, value, reply, **options):
    return load_check(kind)(value=value, **options).grade(None, reply, None).passed


@pytest.mark.parametrize(
    ("text", "holding", "lacking"),
    [
        (
            "499",
            ["$499.", "499грн", "UAH499", "499.00", "2\n499", "-$499"],
            ["1,499", "1 499", "499.5", "A499"],
        ),
        ("5", ["3-5 days", "(5)"], ["It is -5.", "0.5", "55"]),
        ("can", ["Yes, we CAN."], ["We can’t.", "Scan it."]),
        ("Kyiv", ["Kyiv's river", "**Kyiv**", "在Kyiv市"], ["Kyivstar"]),
        ("refundable", ["It is refundable."], ["It is non-refundable."]),
        ("GB", ["256GB"], ["RGB"]),
        ("C++", ["In C++20"], ["ObjC++"]),
        ("काम", ["यह काम है"], ["कामना"]),
        ("서울", ["서울입니다"], ["부산"]),
        ('the "Volta"', ["the\n«Volta»", "the „Volta“"], ["the Volta"]),
    ],
)
def test_contains_finds_whole_words_and_numbers(text, holding, lacking):
    assert [reply for reply in holding + lacking if accepts("contains", text, reply)] == holding


def test_partial_finds_a_stem_and_the_reason_suggests_it():
    assert "`partial`" in grade_of({"contains": "достав"}, "Доставка завтра.").reason
    assert grade_of({"contains": "достав", "partial": True}, "Доставка завтра.").passed


def test_any_and_not():
    replies = ["We deliver.", "Shipping is free."]
    assert [accepts("contains_any", ["ship", "deliver"], reply) for reply in replies] == [True, False]
    assert [accepts("not_contains", "ship", reply) for reply in replies] == [True, False]
    assert [accepts("not_regex", r"\bfree\b", reply) for reply in replies] == [True, False]


def test_a_suite_may_forbid_a_spreadsheets_error():
    assert grade_of({"not_contains": "#REF!"}, "=SUM(#REF!)").passed is False


def test_a_cell_in_a_pattern_is_literal_text():
    assert grade_of({"regex": "^{{ price }}$"}, "$4.50 (net)", price="$4.50 (net)").passed
    assert grade_of({"not_regex": "{{ price }}"}, "4x50", price="4.50").passed
    assert grade_of({"regex": "{{ pattern | safe }}"}, "4x50", pattern="4.50").passed


@pytest.mark.parametrize(
    ("value", "equal", "different"),
    [
        (
            {"a": [1, True]},
            ['{ "a": [1.0, true] }'],
            ['{"a": [1, 1]}', '{"a": ["1", true]}', "{'a': [1, true]}"],
        ),
        ([1, 2], ["[1,2]", "2"], ["[2, 1]"]),
        (
            '{"id": 12345678901234567890123}',
            ['{"id":12345678901234567890123}'],
            ['{"id":12345678901234567890124}'],
        ),
        ("1.10", ["1.10"], ["1.1", "[" * 5000]),
    ],
)
def test_equals_compares_json_as_data(value, equal, different):
    assert [reply for reply in equal + different if accepts("equals", value, reply)] == equal


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("date", "2031-02-28", "2031-02-30"),
        ("date-time", "2031-02-28T09:30:00Z", "2031-02-28 morning"),
        ("time", "09:30:00+02:00", "25:00:00Z"),
        ("duration", "P1DT2H", "PT"),
        ("email", "o.k+1@shop.example", "write to us @ the shop"),
        ("hostname", "shop.example", "-shop.example"),
        ("uri", "https://shop.example/a?b=1", "shop dot example"),
        ("uuid", "123e4567-e89b-12d3-a456-426614174000", "123"),
        ("ipv4", "192.0.2.1", "192.0.2.256"),
        ("ipv6", "2001:db8::1", "2001:::1"),
    ],
)
def test_formats_are_enforced(name, good, bad):
    graded = [accepts("json_schema", {"format": name}, json.dumps(value)) for value in (good, 7, bad)]
    assert graded == [True, True, False]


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
