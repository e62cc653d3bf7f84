import pytest
from pydantic import ValidationError
from support.asking import grade_all

from truemark.checks.python import Python


def check_returning(folder, expression, **options):
    imports = "import time, numpy\nfrom truemark.records import Grade\nnan = float('nan')"
    (folder / "rule.py").write_text(f"{imports}\ndef rule(case, reply): return {expression}")
    return Python.model_validate({"value": "rule.py:rule", **options}, context={"folder": folder})


@pytest.mark.parametrize(
    ("expression", "passed", "score", "words"),
    [
        ("reply == 'yes' and case['input'] == '0'", True, None, "returned True"),
        ("1", True, None, "True"),
        ("0", False, None, "False"),
        ("numpy.bool_(False)", False, None, "False"),
        ("0.5", True, 0.5, "scored 0.5"),
        ("0.2, 'weak'", False, 0.2, "weak"),
        ("False, 'why'", False, None, "why"),
        ("{'pass': False, 'score': 0.9, 'reason': 'why'}", False, 0.9, "why"),
        ("{'score': 1}", True, 1, "scored 1"),
        ("Grade(True, 'why', 0.3)", True, 0.3, "why"),
    ],
)
def test_a_function_grades_in_any_usual_form(tmp_path, expression, passed, score, words):
    [grade] = grade_all(check_returning(tmp_path, expression), ["yes"])
    assert (grade.passed, grade.score) == (passed, score)
    assert words in grade.reason


@pytest.mark.parametrize(
    "expression",
    [
        *("None", "nan", "'False'", "87", "-0.5", "[]", "['a', 'b']", "numpy.ones(3)", "None, 'cannot tell'"),
        *("{'reason': 'x'}", "{'pass': 'no'}", "{'pass': True, 'score': nan}", "Grade(True, 'x', nan)"),
        *("Grade(None, '')", "Grade(True, 'x', detail={'a': nan})", "1 / 0"),
    ],
)
def test_anything_else_is_ungraded_with_a_reason(tmp_path, expression):
    [grade] = grade_all(check_returning(tmp_path, expression), ["yes"])
    assert (grade.passed, grade.score, grade.detail) == (None, None, None)
    assert "rule.py:rule" in grade.reason


def test_a_function_that_hangs_is_ungraded(tmp_path):
    [grade] = grade_all(check_returning(tmp_path, "time.sleep(3600)"), ["yes"], timeout=0.2)
    assert grade.passed is None
    assert "did not return" in grade.reason


def test_the_bar_can_be_set_and_an_edit_changes_the_fingerprint(tmp_path):
    check = check_returning(tmp_path, "0.7", min_score=0.8)
    before = check.fingerprint()
    assert grade_all(check, ["yes"])[0].passed is False
    assert check_returning(tmp_path, "0.9").fingerprint() != before


def test_a_missing_function_is_found_before_the_run(tmp_path):
    with pytest.raises(ValidationError, match=r"no file absent\.py"):
        Python.model_validate({"value": "absent.py:rule"}, context={"folder": tmp_path})
