import os
import signal
import sys
import time

import pytest
from support.cli import numbered_cases, start, truemark, wait_until, write_suite
from support.comparing import command
from support.model_server import HANG, Response, chat, refusal
from support.translation import translation_suite, write_references

from truemark import InputError, run
from truemark.store import Store

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def stored_trials():
    with Store() as store:
        return sum(len(store.trials.states(stored)) for stored in store.runs.all())


def test_resume_asks_again_only_what_failed_for_an_outside_cause(server):
    answers = {"0": refusal(500), "1": refusal(500), "2": "wrong", "3": chat("o", finish="length"), "4": ""}
    server.script = lambda call: answers.get(call.prompt, "ok")
    suite = write_suite(cases=numbered_cases(10), targets=[server.target()], max_errors=1)
    first = run(suite)
    server.script, server.calls = "ok", []
    second = run(suite, resume=True)
    assert sorted(call.prompt for call in server.calls) == ["0", "1"]
    assert second.run == first.run
    assert (second["local"].passed, second["local"].failed, second["local"].recovered) == (7, 1, 2)
    with Store() as store:
        (trial,) = store.trials.read(store.runs.get(), case_ids=["q0"])
        assert [earlier.outcome.kind for earlier in store.trials.earlier(store.runs.get(), trial)] == [
            "server"
        ]


@posix_only
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGKILL", None)])
def test_a_stopped_run_is_incomplete_and_resumes_to_the_totals_of_an_unbroken_one(server, stop):
    server.script = lambda call: "wrong" if int(call.prompt) < 3 else HANG
    suite = write_suite(cases=numbered_cases(5), targets=[server.target()], concurrency=1)
    Store().database.close()
    process = start("run", suite)
    wait_until(lambda: stored_trials() == 3)
    with pytest.raises(InputError, match="Another process is working on run"):
        run(suite, resume=True)
    process.send_signal(stop)
    out, _ = process.communicate(timeout=60)
    if stop != signal.SIGKILL:
        assert (process.returncode, "3 of 5 trials have finished" in out) == (3, True)
    shown = truemark("show", "--json")
    assert (shown.code, shown.target["status"], shown.target["score"]) == (3, "incomplete", None)
    server.script = "ok"
    target = run(suite, resume=True)["local"]
    assert (target.asked, target.passed, target.failed, target.score) == (5, 2, 3, 0.4)


@posix_only
def test_a_full_disk_stops_the_run_and_loses_nothing_stored(server):
    import resource

    if "TRUEMARK_STORE" in os.environ:
        pytest.skip("the limit applies to a SQLite file")
    server.script = "ok " + "x" * 20_000
    suite = write_suite(cases=numbered_cases(300), targets=[server.target()], concurrency=2)
    process = start(
        "run", suite, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, 2**21))
    )
    _, err = process.communicate(timeout=120)
    assert (process.returncode, "--resume" in err, "Traceback" in err) == (3, True, False)
    assert len(server.calls) < 300
    kept, server.calls = stored_trials(), []
    assert run(suite, resume=True)["local"].passed == 300
    assert len(server.calls) == 300 - kept


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"prompt": "Q: {{ input }}"}, "the prompt"),
        ({"system": "Be brief."}, "the prompt"),
        ({"cases": numbered_cases(3)}, "the cases"),
        ({"max_tokens": 9}, "the targets"),
    ],
)
def test_resume_refuses_a_changed_question(server, change, named):
    keys = {"cases": numbered_cases(2), "targets": [server.target()]}
    run(write_suite(**keys))
    with pytest.raises(InputError, match=named):
        run(write_suite(**keys | change), resume=True)
    assert len(server.calls) == 2


def test_resume_grades_old_and_new_replies_by_the_same_checks(server):
    server.script = lambda call: refusal(500) if call.prompt == "0" else "fine"
    keys = {"cases": numbered_cases(4), "targets": [server.target()]}
    run(write_suite(**keys))
    server.script = "fine"
    assert (
        run(write_suite(**keys, checks=[{"contains": "fine"}], timeout=9), resume=True)["local"].passed == 4
    )


def test_resuming_a_finished_run_leaves_its_date_alone(server):
    suite = write_suite(cases=["hi"], targets=[server.target()])
    run(suite)
    with Store() as store:
        finished_at = store.runs.get().finished_at
        time.sleep(0.01)
        run(suite, resume=True)
        assert store.runs.get().finished_at == finished_at


def test_a_spent_budget_leaves_the_run_incomplete_until_it_is_raised(server):
    target = server.target(price={"input": 100_000, "output": 0})  # a dollar a call
    keys = {"cases": numbered_cases(10), "targets": [target], "concurrency": 1}
    summary = run(write_suite(**keys, budget=2.5))
    assert (summary.exit_code, summary["local"].pending, summary["local"].usage.cost) == (3, 7, 3)
    assert "budget" in summary["local"].cause
    assert run(write_suite(**keys, budget=4.5), resume=True)["local"].pending == 5


def test_a_budget_that_cannot_be_counted_is_refused(server):
    with pytest.raises(InputError, match="price of local is unknown"):
        run(write_suite(cases=["hi"], targets=[server.target()], budget=1))


def test_a_dry_run_calls_nothing_and_bounds_the_real_cost(server):
    target = server.target(price={"input": 1, "output": 5})
    keys = {"judges": [target], "checks": [{"judge": "Is kind.", "votes": 3}], "max_errors": 1}
    suite = write_suite(cases=numbered_cases(4), targets=[target], repeats=2, **keys)
    asked, judged = truemark("run", suite, "--dry-run", "--json").json["planned"]
    assert (asked["calls"], judged["calls"], server.calls) == (8, 24, [])
    server.script = '{"reason": "kind", "pass": true}'
    assert 0 < run(suite).spent <= asked["most_cost"] + judged["most_cost"]


def test_calls_whose_usage_is_not_reported_still_spend_the_budget(server):
    server.script = Response({"choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}]})
    target = server.target(price={"input": 0, "output": 500})  # a dollar for a reply that fills the cap
    keys = {"cases": numbered_cases(10), "targets": [target], "concurrency": 1}
    assert run(write_suite(**keys, budget=2.5))["local"].pending == 7
    assert run(write_suite(**keys, budget=4.5), resume=True)["local"].pending == 5


def test_an_endpoint_of_ones_own_has_no_tokens_and_needs_no_price(server):
    server.script = Response("ok")
    suite = write_suite(cases=["hi"], targets=[{"name": "own", "url": server.url}], budget=1)
    assert run(suite)["own"].passed == 1
    assert "tokens" not in command("run", suite, "--dry-run").out


def test_the_errors_that_stopped_a_translation_target_are_asked_again(server):
    write_references(
        texts={f"s{n}": {"en": f"Train {n} is late.", "de": f"Zug {n} ist spät."} for n in range(8)}
    )
    suite = translation_suite(targets=[server.target()], concurrency=1)
    server.script = refusal(404, "no such model")
    assert run(suite)["local"].error_kinds == {"request": 5}
    server.script = "Der Zug ist spät."
    target = run(suite, resume=True)["local"]
    assert (target.errors, target.recovered) == (0, 5)
