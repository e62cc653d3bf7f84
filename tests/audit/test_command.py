from pathlib import Path

from support.auditing import numbered, run_replies
from support.cli import numbered_cases, truemark, write_suite

from truemark import run


def test_hints_follow_a_run_as_lines_and_in_json():
    targets = [{"name": name, "model": "column:input"} for name in "ab"]
    write_suite(cases=numbered_cases(2), targets=targets)
    message = "Every target fails 2 of the 2 cases: q0, q1."
    assert f"Hints\n  {message}\n" in truemark("run", "suite.yaml").out
    assert truemark("show", "--json").json["hints"] == [
        {"kind": "failed_by_all", "check": None, "message": message}
    ]


def test_an_audit_prints_sentences_and_replies_exits_0_and_calls_no_target(server):
    server.script = "wrong \x1b[2J[bold]"
    run(write_suite(cases=numbered_cases(2), targets=[server.target("a"), server.target("b")], min_score=1))
    Path("labels.csv").write_text("case,target,label\nq0,a,pass\n")
    text, data = truemark("audit", "--labels", "labels.csv"), truemark("audit", "--json")
    assert (text.code, data.code, len(server.calls)) == (0, 0, 4)
    assert "1. Every target fails 2 of the 2 cases" in text.out
    assert r"reply  wrong \x1b[2J[bold]" in text.out
    assert "labels for some replies that failed" in text.out
    assert data.json["findings"][0]["replies"][0]["case"] == "q0"


def test_without_its_suite_file_a_run_is_not_called_sound():
    run_replies({"a": numbered("ok", 3)})
    Path("suite.yaml").unlink()
    result = truemark("audit")
    assert result.code == 0
    assert "the audit is not complete" in result.out
    assert "No check or judge was tried" in result.out


def test_bad_input_exits_2():
    run_replies({"a": ["ok"]})
    result = truemark("audit", "--labels", "missing.csv")
    assert (result.code, result.out) == (2, "")
    assert "missing.csv" in result.err
