"""YAML is read as typed, and every fault comes with its line and fix."""

import pickle
from contextlib import suppress
from typing import Literal

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, ConfigDict, Field, field_validator

from truemark.errors import InputError
from truemark.inputs.documents import Data, load, parse, typed


class Target(BaseModel):
    model_config = ConfigDict(extra="forbid")
    model: str
    base_url: str | None = None
    extra: Data = None


class Suite(BaseModel):
    model_config = ConfigDict(extra="forbid")
    name: str
    repeats: int = Field(1, ge=1)
    mode: Literal["chat", "voice"] = "chat"
    strict: bool = False
    targets: list[str | Target] = []

    @field_validator("name")
    @classmethod
    def _not_reserved(cls, name, info):
        if name == (info.context or {}).get("reserved"):
            raise ValueError("That name is taken.")
        return name


@pytest.fixture
def document(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "suite.yaml").write_bytes(text.encode(encoding))
        return load(tmp_path / "suite.yaml")

    return save


def problems(action):
    with pytest.raises(InputError) as caught:
        action()
    return [(problem.line, problem.message) for problem in caught.value.problems]


@pytest.mark.parametrize("text", ["no", "010", "1.10", "12:30", "2025-01-31", "true", "1e3", "0x1F", ".nan"])
def test_a_scalar_is_kept_as_typed(document, text):
    assert document(f"expected: {text}").data == {"expected": text}


@pytest.mark.parametrize(
    "text", ["Capital of Peru?", "http://x:80/v1?a=b", "python:bots.py:a", "12:30", "a#b"]
)
def test_punctuation_needs_no_quotes_inside_brackets(document, text):
    assert document(f"- {{a: {text}, b: [{text}, c]}}").data == [{"a": text, "b": [text, "c"]}]


def test_json_escapes_and_folded_text_are_read_beside_such_punctuation(document):
    data = document('a: [Why?]\nb: "\\ud83d\\ude00"\nc: >\n  x\n  y\n\n  z\nd: &d 1\ne: *d').data
    assert data == {"a": ["Why?"], "b": "😀", "c": "x y\nz\n", "d": "1", "e": "1"}


def test_only_an_empty_value_or_a_plain_null_is_none(document):
    data = document("a:\nb: null\nc: ~\nd: 'null'\ne: ''\nnull: 1").data
    assert data == {"a": None, "b": None, "c": None, "d": "null", "e": "", "null": "1"}


def test_typed_restores_unquoted_numbers_and_booleans_even_after_pickling(document):
    data = document(
        "a: [1, '1', -1.5, True, 'true', no, 007, 1e999, {b: 2}, !!str 3, 123456789012345678901]"
    ).data
    restored = typed(pickle.loads(pickle.dumps(data)))
    assert (
        orjson.dumps(restored)
        == b'{"a":[1,"1",-1.5,true,"true","no","007","1e999",{"b":2},"3","123456789012345678901"]}'
    )
    assert orjson.loads(orjson.dumps(data)) == data


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1251"])
def test_encoding_and_line_endings_change_nothing(document, encoding):
    assert document("a: |\r\n  Скільки коштує?\r\n  Дякую\r\n", encoding).data == {
        "a": "Скільки коштує?\nДякую\n"
    }


def test_anchors_merge_and_each_use_is_its_own_copy(document):
    data = document("a: &a {x: [1], y: a}\nb: &b {y: b, z: b}\nc: {z: c, <<: [*a, *b]}\nd: *a").data
    data["a"]["x"].append("2")
    assert data["c"] == {"x": ["1"], "y": "a", "z": "c"}
    assert data["d"] == {"x": ["1"], "y": "a"}


def test_a_line_is_that_of_the_nearest_known_key(document):
    loaded = document("# note\nname: a\ncases:\n  - input: b\n\n  - input: c\n    tags:\n      - d\n")
    places = [(), ("cases",), ("cases", 1), ("cases", 1, "tags", 0), ("cases", 1, "absent"), ("name", 3)]
    assert [loaded.line(*keys) for keys in places] == [2, 3, 6, 8, 6, 2]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a: 1\nb: 2\na: 3", 3, "already set on line 1"),
        ("a:\n\tb: 1", 2, "spaces, not tabs"),
        ("a: 1\nb: {{ x }}", 2, "must be in quotes"),
        ("a: 1\nb: {{ x }} and more\nc: 1", 2, "must be in quotes"),
        ("a: 1\nb: Note: this\n", 2, "Put the text in quotes"),
        ('a: 1\nb: "\\d+"', 2, "single quotes"),
        ('a: 1\nb: "open\nc: 2\nd: 3', 2, "quotes"),
        ("a: 1\nb: [1, 2\nc: 3\n", 2, "brackets"),
        ("a: 1\nb: *bold*", 2, "in quotes"),
        ("a: 1\nb: [*a]", 2, "no anchor above"),
        ("a: &a [*a]", 1, "holds itself"),
        ("a: !python/object x", 1, "tag"),
        ("a: так\nb: ! sorry", 2, "tag"),
        ("a: !\nb: 1", 1, "tag"),
        ("a: 1\nb: &b ! sorry", 2, "tag"),
        ("a: é\nb: \x07", 2, "control character"),
        ("a: 1\n---\nb: 2", 3, "second document"),
        ("a: {é: 😀, b: , c: null}\nd: {input: Hi, you, e: 1}", 2, "a comma ends the text"),
        ("a: {é: 😀?, b: , c: null}\nd: {input: Hi, you }", 2, "a comma ends the text"),
        ("a: {<<: 1}", 1, "merges"),
        pytest.param("a: " + "[" * 100_000, 1, "nested", id="deep"),
        pytest.param(
            f"a: &a {'[' * 40}{']' * 40}\nb: {'[' * 40}*a{']' * 40}", 1, "nested", id="deep by alias"
        ),
        pytest.param(BOMB, 18, "Aliases add", id="alias bomb"),
    ],
)
def test_a_malformed_file_is_refused_with_line_and_fix(document, text, line, words):
    [(found, message)] = problems(lambda: document(text))
    assert found == line
    assert words in message


def test_a_valid_document_becomes_a_model_with_free_form_fields_typed(document):
    suite = document(
        "name: 1.10\nrepeats: 2\ntargets: [a, {model: 4, extra: {top_p: 0.5, id: '7'}}]"
    ).validate(Suite)
    assert (suite.name, suite.repeats, suite.targets[1].model) == ("1.10", 2, "4")
    assert suite.targets[1].extra == {"top_p": 0.5, "id": "7"}


def test_every_fault_is_listed_once_in_plain_words(document):
    loaded = document(
        "repeats: 0\nmode: vioce\nstrct: 1\ntargets:\n  - model: a\n    base_ur: b\n  - [c]\nstrict: maybe"
    )
    assert problems(lambda: loaded.validate(Suite)) == [
        (1, "'name' is missing. Add it."),
        (1, "'repeats' should be at least 1, but is '0'."),
        (2, "'mode' should be 'chat' or 'voice', but is 'vioce'. Did you mean 'voice'?"),
        (3, "Unknown key 'strct'. Did you mean 'strict'?"),
        (6, "Unknown key 'base_ur'. Did you mean 'base_url'?"),
        (7, "Item 2 of 'targets' should be text or keys with values, but is a list."),
        (8, "'strict' should be true or false, but is 'maybe'."),
    ]


def test_a_part_is_validated_with_its_own_lines_and_a_context(document):
    loaded = document("a: 1\nsuites:\n  - repeats: 1\n    name: shop\n")
    found = problems(lambda: loaded.validate(Suite, "suites", 0, context={"reserved": "shop"}))
    assert found == [(4, "'name': That name is taken.")]
    assert loaded.validate(Suite, "suites", 0, data={"name": "other"}).name == "other"


def test_an_empty_file_is_missing_its_required_keys(document):
    assert problems(lambda: document("").validate(Suite)) == [(1, "'name' is missing. Add it.")]


PIECES = [
    *"[]{}:,-?|>'\"#!%\t\n\\é",
    "\n  ",
    ": ",
    "- ",
    "&a ",
    "*a ",
    "<<: ",
    "---\n",
    "name",
    "1",
    '"\\ud800"',
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_any_text_gives_json_data_or_an_input_error(text):
    with suppress(InputError):
        data = parse(text, "suite.yaml").value
        assert orjson.loads(orjson.dumps(data)) == data
