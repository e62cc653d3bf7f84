from pathlib import Path

import pytest
from support.cli import numbered_cases, truemark, write_suite
from support.model_server import ModelServer, refusal

from truemark import InputError, NotMeasured, regrade, run
from truemark.runs.planning import plan_of, planned_cases
from truemark.runs.summarizing import summarize
from truemark.store import Store
from truemark.store.trials import TRIALS_PER_READ
from truemark.suite import load_suite

PASS = '{"reason": "fine", "pass": true}'


@pytest.fixture
def judge():
    with ModelServer(PASS) as judge:
        yield judge


def test_regrade_lists_flips_keeps_earlier_grades_and_calls_no_target(server):
    server.script = lambda call: "fine" if call.prompt == "0" else "ok fine"
    keys = {"cases": numbered_cases(3), "targets": [server.target()]}
    first = run(write_suite(**keys))
    write_suite(**keys, checks=[{"contains": "fine"}])
    result = truemark("regrade", "--json")
    assert (result.json["run"], result.target["passed"], len(server.calls)) == (first.run, 3, 3)
    assert [(f["case"], f["before"], f["after"]) for f in result.json["flips"]] == [
        ("q0", "failed", "passed")
    ]
    with Store() as store:
        (trial,) = store.trials.read(store.runs.get(), case_ids=["q0"])
        [earlier] = store.trials.earlier(store.runs.get(), trial)
        assert (earlier.state, earlier.outcome) == ("failed", trial.outcome)


def test_regrade_repeats_only_changed_and_ungraded_grades(judge):
    judge.script = lambda call: "unsure" if "second" in call.prompt else PASS
    cases = [{"input": "a", "reply": "first ok"}, {"input": "b", "reply": "second ok"}]
    keys = {"cases": cases, "targets": ["column:reply"], "judges": [judge.target()]}
    assert (
        run(write_suite(**keys, checks=[{"judge": "Is polite."}, {"contains": "ok"}])).targets[0].ungraded
        == 1
    )
    judge.script, judge.calls = PASS, []
    write_suite(
        **keys, checks=[{"contains": "o", "partial": True}, {"name": "renamed", "judge": "Is polite."}]
    )
    regraded = regrade()
    assert (len(judge.calls), regraded.grades_repeated, regraded.summary.targets[0].passed) == (1, 3, 2)
    assert regrade().grades_repeated == 0


def test_regrade_uses_a_corrected_answer_but_not_a_changed_question():
    keys = {"targets": ["column:reply"], "checks": [{"equals": "{{ expected }}"}]}
    cases = numbered_cases(2, reply="Lima", expected="Lyma")
    run(write_suite(cases=cases, **keys))
    cases[0]["expected"] = cases[1]["expected"] = "Lima"
    cases[1]["input"] = "another question"
    write_suite(cases=cases, **keys)
    assert [flip.case for flip in regrade().flips] == ["q0"]


def test_regrade_of_the_same_cases_takes_up_new_branches_and_slices():
    cases = [{"id": topic, "input": "?", "reply": "ok", "topic": topic} for topic in ("price", "stock")]
    run(write_suite(cases=cases, targets=["column:reply"], slices=[]))
    checks = [{"contains": "ok"}, {"name": "priced", "contains": "UAH", "when": {"topic": "price"}}]
    write_suite(cases=cases[::-1], targets=["column:reply"], slices=["topic"], checks=checks)
    target = regrade().summary.targets[0]
    assert (target.checks["priced"].asked, target.checks["priced"].failed) == (1, 1)
    assert (target.slices["topic=price"].passed, target.slices["topic=stock"].passed) == (0, 1)
    with Store() as store:
        assert [planned.case.id for planned in store.runs.cases(store.runs.get())] == ["price", "stock"]


def test_regrade_notices_an_edited_python_check_and_needs_no_working_target():
    Path("bot.py").write_text("def bot(case): return 'hi'")
    Path("rule.py").write_text("def rule(case, reply): return False")
    run(write_suite(cases=["a"], targets=["python:bot.py:bot"], checks=[{"python": "rule.py:rule"}]))
    Path("bot.py").unlink()
    Path("rule.py").write_text("def rule(case, reply): return True")
    assert regrade().summary.targets[0].passed == 1


def test_regrade_adopts_new_slices_without_grading_again():
    keys = {"cases": numbered_cases(2, reply="ok", topic="price"), "targets": ["column:reply"]}
    run(write_suite(**keys))
    write_suite(**keys, slices=["topic"])
    regraded = regrade()
    assert (regraded.grades_repeated, list(regraded.summary.targets[0].slices)) == (0, ["topic=price"])


def test_an_interrupted_regrade_gives_no_score_from_two_gradings():
    keys = {"cases": numbered_cases(4, reply="ok"), "targets": ["column:reply"]}
    run(write_suite(**keys))
    suite = load_suite(write_suite(**keys, checks=[{"contains": "no"}]))
    with Store() as store:
        store.trials.reopen_grades(store.runs.get(), plan_of(suite), planned_cases(suite, suite.cases))
        assert summarize(store, store.runs.get()).targets[0].ungraded == 4
    assert regrade().summary.targets[0].failed == 4


def test_a_check_that_gets_its_example_wrong_stops_the_run(server):
    examples = {"pass": ["10 months is not available, only 2 or 3 payments"], "fail": ["10 months? Sure."]}
    checks = [{"not_contains": "10 months", "examples": examples}]
    with pytest.raises(InputError, match=r"suite\.yaml:\d+: .* must pass \"10 months is not"):
        run(write_suite(cases=["hi"], targets=[server.target()], checks=checks))
    assert server.calls == []


def test_a_judge_that_is_down_stops_the_run_at_the_examples(server, judge):
    judge.script = refusal(401, "bad key")
    checks = [{"judge": "Is polite.", "examples": {"pass": ["Thank you."]}}]
    with pytest.raises(NotMeasured, match="bad key"):
        run(write_suite(cases=["hi"], targets=[server.target()], judges=[judge.target()], checks=checks))
    assert server.calls == []


def test_regrade_reaches_each_trial_once_when_a_case_spans_two_reads():
    cases = [{"id": name, "input": "?", "a": "ok", "b": "ok"} for name in ("z", "m", "a")]
    keys = {"cases": cases, "targets": ["column:b", "column:a"], "repeats": TRIALS_PER_READ // 3}
    run(write_suite(**keys))
    write_suite(**keys, checks=[{"contains": "no"}])
    regraded = regrade()
    flipped = {(flip.case, flip.target, flip.repeat) for flip in regraded.flips}
    assert regraded.grades_repeated == len(flipped) == 3 * 2 * keys["repeats"]


def test_regrade_leaves_other_runs_alone():
    keys = {"cases": numbered_cases(2, reply="ok"), "targets": ["column:reply"]}
    other, _ = run(write_suite(**keys)), run(write_suite(**keys))
    write_suite(**keys, checks=[{"contains": "no"}])
    assert regrade().summary.targets[0].failed == 2
    with Store() as store:
        assert set(store.trials.states(store.runs.get(other.run)).values()) == {"passed"}
