from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

import truemark
from truemark.inputs import documents
from truemark.suite.schema import suite_schema

EXAMPLES = Path(truemark.__file__).parent / "examples"
SUITES = [
    path for path in sorted(EXAMPLES.glob("*/*.yaml")) if "\ntargets:" in path.read_text(encoding="utf-8")
]


@pytest.fixture(scope="module")
def validator():
    Draft202012Validator.check_schema(schema := suite_schema())
    return Draft202012Validator(schema)


@pytest.mark.parametrize("path", SUITES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_the_examples_fit_the_schema(validator, path):
    assert [
        error.message for error in validator.iter_errors(documents.typed(documents.load(path).data))
    ] == []


@pytest.mark.parametrize(
    "suite", [{"timeuot": 1}, {"checks": [{"contians": "a"}]}, {"targets": [{"model": "a:b", "base": "c"}]}]
)
def test_a_mistyped_key_does_not_fit(validator, suite):
    assert not validator.is_valid(suite)
