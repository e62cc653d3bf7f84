"""An edit to the user's code is an edit to the target or to the check, whichever can reach it."""

from pathlib import Path

import pytest
from support.cli import write_suite
from support.comparing import command

FILES = {
    "shop.py": """
import app
import effects
from rules.bars import fits

GREETING = "Hello. "

def bot(case):
    return GREETING + app.answer(case["hint"])

def _wanted(case):
    return case["Right Answer"]

def check(case, reply):
    return fits(reply, _wanted(case))
""",
    "app.py": "def answer(hint): return hint",
    "effects.py": "LOADED = 1",
    "rules/__init__.py": "",
    "rules/bars.py": "from .matching import within\ndef fits(reply, wanted): return within(wanted, reply)",
    "rules/matching.py": "def within(part, whole): return part in whole",
    "cases.csv": "id,Question,hint,Right Answer\nq1,Capital of Peru?,It is Lima,Lima\n",
}


@pytest.fixture
def suite():
    Path("rules").mkdir()
    for name, text in FILES.items():
        Path(name).write_text(text)
    suite = write_suite(
        cases="cases.csv", targets=["python:shop.py:bot"], checks=[{"python": "shop.py:check"}]
    )
    assert command("run", suite, "--save", "baseline.json").code == 0
    return suite


def edit(name, old, new):
    assert old in FILES[name]
    Path(name).write_text(FILES[name].replace(old, new))


@pytest.mark.parametrize(
    ("name", "old", "new", "code"),
    [
        ("rules/matching.py", "part in whole", "True", 3),
        ("effects.py", "1", "22", 3),
        ("shop.py", 'case["Right Answer"]', '""', 3),
        ("cases.csv", ",Lima", ",is", 3),
        ("cases.csv", "It is Lima", "It is Cusco", 1),
        ("cases.csv", "Capital of Peru?", "Peru's capital?", 0),
        ("app.py", "return hint", "return 'Cusco!'", 1),
        ("shop.py", "Hello", "Hi", 0),
    ],
)
def test_only_an_edit_to_the_grading_makes_a_baseline_not_comparable(suite, name, old, new, code):
    edit(name, old, new)
    assert command("run", suite, "--baseline", "baseline.json").code == code


def test_an_edit_to_a_checks_data_makes_a_baseline_not_comparable_until_it_is_renewed():
    reading = (
        "from pathlib import Path\ndef check(case, reply): return reply in Path('words.txt').read_text()"
    )
    Path("allowed.py").write_text(reading)
    Path("words.txt").write_text("Lima")
    suite = write_suite(cases=["Lima"], targets=["column:input"], checks=[{"python": "allowed.py:check"}])
    trusted = command("run", suite, "--save", "baseline.json", "--json").json["run"]
    assert command("run", suite, "--baseline", "baseline.json").code == 0
    Path("words.txt").write_text("Lima, Cusco")
    loosened = command("run", suite, "--baseline", "baseline.json")
    assert loosened.code == 3 and "reads has changed: words.txt" in loosened.out
    command("regrade", trusted)
    command("show", trusted, "--save", "baseline.json")
    assert command("run", suite, "--baseline", "baseline.json").code == 0


def test_regrade_uses_an_edited_helper(suite):
    edit("rules/matching.py", "part in whole", "False")
    assert command("regrade", "--json").target["failed"] == 1


def test_resume_refuses_an_edited_helper_of_the_target_but_not_an_edited_check(suite):
    edit("shop.py", "return fits(", "return not fits(")
    assert command("run", suite, "--resume", "--json").target["failed"] == 1
    edit("app.py", "return hint", "return 'Cusco!'")
    assert "the targets" in command("run", suite, "--resume").err
