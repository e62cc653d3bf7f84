import csv
import json
import re
from pathlib import Path

import pytest
from support.cli import write_suite
from support.comparing import command
from support.model_server import refusal

# For each case, the quality of the old reply and of the new one. An empty reply is an error.
QUALITIES = [(1, 2)] * 5 + [(2, 1), (1, 1), (1, 1)]


def replies_in(call):
    return re.findall(r"<reply-[AB]-\w+>\n(.*)\n", call.prompt)


def fair(call):
    first, second = (int(reply[-1]) for reply in replies_in(call))
    return json.dumps({"reason": "Scripted.", "winner": "tie" if first == second else "AB"[second > first]})


def suite(server, qualities=QUALITIES, criterion="Is better.", **keys):
    cases = [
        {"id": f"q{n}", "input": f"ask {n}", "old": old and f"ok, old {old}", "new": new and f"ok, new {new}"}
        for n, (old, new) in enumerate(qualities)
    ]
    defaults = {
        "targets": [{"name": name, "model": f"column:{name}"} for name in ("old", "new")],
        "judges": [server.target("judge", price={"input": 1000, "output": 0})],
        "pairwise": {"judge": criterion, "against": "old"},
        "checks": [],
    }
    return write_suite(cases=cases, **defaults | keys)


def counts(result, *names):
    return [result.json["pairwise"]["targets"]["new"][name] for name in names]


def test_without_checks_the_score_is_the_win_rate_in_every_report(server):
    server.script = fair
    files = ("--csv", "run.csv", "--markdown", "run.md", "--junit", "run.xml", "--html", "run.html")
    result = command("run", suite(server, min_score=0.7), "--json", *files)
    assert (result.code, len(server.calls)) == (0, 16)
    assert counts(result, "wins", "ties", "losses", "rate") == [5, 2, 1, 0.75]
    assert [target["score"] for target in result.json["targets"]] == [0.5, 0.75]
    assert result.json["targets"][1]["judge_usage"]["cost"] == pytest.approx(0.16)
    assert result.json["pairwise"]["first_share"] == 0.5
    rows = csv.DictReader(Path("run.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [row["pairwise"] for row in rows] == [""] * 8 + ["win"] * 5 + ["loss", "tie", "tie"]
    assert "| new | 5 | 2 | 1 | 0.750 |" in Path("run.md").read_text()
    shown = command("show").out
    assert "replied  win rate" in shown
    assert "passed" not in shown
    assert command("run", suite(server, min_score=0.8), "--junit", "run.xml").code == 1
    assert "below min_score" in Path("run.xml").read_text()


def test_show_lists_lost_and_unjudged_pairs_with_both_replies_and_the_reason(server):
    server.script = lambda call: refusal(400) if "ask 3" in call.prompt else fair(call)
    command("run", suite(server, [(1, 2), (3, 1), (1, 1), (1, 2)], max_errors=1))
    shown = command("show").out
    assert re.findall(r"(?m)^(\w+) (q\d) on new against old$", shown) == [("lost", "q1"), ("unjudged", "q3")]
    assert "input  ask 1\n  reply  ok, new 1\n  other  ok, old 3\n  why    With this reply as A: Scr" in shown
    assert "won q0 on new against old" in command("show", "--case", "q0").out
    assert " on new against" not in command("show", "--target", "old").out
    listed = command("show", "--json", "--limit", "1").json
    (pair,) = listed["pairs"]
    assert (pair["outcome"], pair["other_reply"]["text"], listed["more_pairs"]) == ("loss", "ok, old 3", True)


def test_a_judge_that_always_takes_the_first_gives_only_ties(server):
    server.script = '{"reason": "It comes first.", "winner": "A"}'
    result = command("run", suite(server, QUALITIES * 2), "--json")
    assert counts(result, "ties", "disagreements", "rate") == [16, 16, 0.5]
    assert "the judge favours the first" in command("show").out


def test_faults_stay_in_the_denominator_and_only_a_targets_own_count_against_it(server):
    server.script = lambda call: refusal(400) if "ask 3" in call.prompt else fair(call)
    qualities = [(1, 2), (1, None), (None, 1), (1, 2)]
    result = command("run", suite(server, qualities, max_errors=1), "--json")
    states = ("asked", "wins", "losses", "errors", "against_errors", "unjudged", "pending", "rate")
    assert counts(result, *states) == [4, 1, 0, 1, 1, 1, 0, 0.5]


def test_a_judge_that_is_down_measures_nothing_and_a_resume_pays_only_for_what_is_missing(server):
    server.script = lambda call: fair(call) if "old" in replies_in(call)[0] else refusal(400)
    path = suite(server, checks=[{"contains": "ok"}])
    down = command("run", path, "--json", "--html", "run.html")
    assert all(
        words in Path("run.html").read_text("utf-8") for words in ("pairs are not measured", "--resume")
    )
    assert (down.code, down.json["status"], down.json["targets"][1]["score"]) == (3, "incomplete", 1)
    assert counts(down, "unjudged", "losses", "rate") == [8, 0, None]
    server.script, server.calls = fair, []
    for _ in range(2):
        resumed = command("run", path, "--resume", "--json")
        assert (resumed.code, counts(resumed, "wins"), len(server.calls)) == (0, [5], 8)


def test_a_regrade_judges_again_only_what_changed(server):
    server.script = fair
    command("run", suite(server))

    def calls(path, *options):
        server.calls = []
        assert command("regrade", "--suite", path, *options).code == 0
        return len(server.calls)

    assert calls(suite(server, checks=[{"contains": "ok"}])) == 0
    assert calls(suite(server, criterion="Is kinder about {{ id }}.")) == 16
    assert "Is kinder about q0." in "".join(call.prompt for call in server.calls)
    assert calls("suite.yaml", "--all") == 16
    assert calls(suite(server, pairwise={"judge": "Is better.", "against": "new"})) == 16
    assert command("show", "--json").json["pairwise"]["targets"]["old"]["losses"] == 5
    assert calls(suite(server, pairwise=None, checks=[{"contains": "ok"}])) == 0
    assert command("show", "--json").json["pairwise"] is None


def test_pairs_are_estimated_and_kept_within_the_budget(server):
    server.script = fair
    assert command("run", suite(server), "--dry-run", "--json").json["planned"][-1]["calls"] == 16
    halted = command("run", suite(server, budget=0.045), "--json")
    assert (halted.code, len(server.calls)) == (3, 5)
    assert "the budget" in halted.json["targets"][1]["cause"]
    resumed = command("run", suite(server, budget=100), "--resume", "--json")
    assert (resumed.code, counts(resumed, "wins"), len(server.calls)) == (0, [5], 16)


def test_a_run_that_leaves_out_the_other_side_says_so(server):
    result = command("run", suite(server, checks=[{"contains": "ok"}]), "--target", "new")
    assert (result.code, "this run leaves out old" in result.out) == (0, True)
    refused = command("run", suite(server), "--target", "new")
    assert (refused.code, "name both with --target" in refused.err, server.calls) == (2, True, [])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"pairwise": {"judge": "Is better.", "against": "olt"}}, "Did you mean 'old'?"),
        ({"pairwise": "Is better."}, "Write it as in"),
        ({"pairwise": {"judge": "{{ goal }}", "against": "old"}}, "no such column"),
        ({"judges": []}, "needs a judge"),
        ({"targets": [{"name": "old", "model": "column:old"}]}, "needs a second target"),
    ],
)
def test_a_faulty_pairwise_is_refused(server, keys, message):
    result = command("run", suite(server, **keys))
    assert (result.code, message in result.err) == (2, True), result.err


def test_a_fall_in_the_win_rate_is_a_regression(server):
    server.script = fair
    assert command("run", suite(server, [(1, 2)] * 10), "--save", "baseline.json").code == 0
    one_lost = [(2, 1)] + [(1, 2)] * 9
    assert command("run", suite(server, one_lost), "--baseline", "baseline.json").code == 0
    fallen = command("run", suite(server, [(2, 1)] * 10), "--baseline", "baseline.json", "--json")
    assert (fallen.code, list(fallen.json["comparison"]["targets"][0]["fallen"])) == (1, ["win rate"])
    assert "can fail" not in command("audit").out
