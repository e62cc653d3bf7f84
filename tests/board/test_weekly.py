import asyncio
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support.boards import Publisher, data, files_of, page, scores, write_board, write_scores
from support.cli import numbered_cases, start, truemark, write_suite
from support.model_server import ModelServer, chat, refusal
from support.translation import translation_suite

from truemark import run
from truemark.board import run_weekly
from truemark.errors import InputError
from truemark.runs.running import run_suite

KEYS = {"suite": "test", "run": "suite.yaml", "by": "topic"}


@pytest.fixture
def server():
    with ModelServer() as running:
        write_suite(targets=[running.target()], cases=numbered_cases(4, topic="a"), concurrency=1)
        yield running


def weekly(store, **keys):
    def runner(suite, store, resume):
        return asyncio.run(run_suite(suite, store, resume=resume))

    return run_weekly(store, write_board(**KEYS | keys), runner, now=datetime.now(UTC))


def out_of_quota_after(calls):
    return lambda call: "ok" if call.number < calls else refusal(429, "No credit", code="insufficient_quota")


def test_a_week_is_run_once(store, server):
    first = weekly(store)
    before = files_of()
    second = weekly(store)
    assert (first.summary.status, first.cause, second.summary, second.cause) == ("ok", None, None, None)
    assert len(server.calls) == 4 and data()["rows"][0]["n"] == 4 and files_of() == before


def test_a_translation_suite_is_published_with_its_judge_and_prompt(store, server):
    Path("refs.csv").write_text(
        "segment,en,de\ns1,The train is late today.,Der Zug hat heute Verspätung.\n", "utf-8"
    )
    server.script = lambda call: (
        '{"reason": "Good.", "score": 87}'
        if call.body["model"] == "strict"
        else "Der Zug kommt heute zu spät."
    )
    translation = {"references": "refs.csv", "pairs": ["en-de"]}
    suite = {"name": "test", "translation": translation, "targets": [server.target()]}
    Path("suite.yaml").write_text(json.dumps(suite | {"judges": [server.target("strict")]}))
    assert weekly(store, by=["source_language", "target_language", "mode"]).cause is None
    [row] = data()["rows"]
    assert (row["target_language"], row["median"], row["judges"][0]["name"]) == ("de", 87, "strict")
    assert "You are grading a translation" in page("methodology.html")


def test_an_unfinished_run_is_published_as_a_gap_and_then_resumed(store, server):
    server.script = out_of_quota_after(2)
    assert "quota" in weekly(store).cause
    assert data()["rows"] == [] and "quota" in page("index.html")
    server.script, calls = "ok", len(server.calls)
    assert weekly(store).cause is None
    assert (len(server.calls) - calls, len(store.runs.all()), data()["rows"][0]["n"]) == (2, 1, 4)


def test_an_unfinished_run_of_a_suite_that_has_changed_is_run_anew(store, server):
    server.script = out_of_quota_after(2)
    weekly(store)
    server.script = "ok"
    write_suite(targets=[server.target()], cases=numbered_cases(5, topic="a"))
    assert weekly(store).cause is None and data()["rows"][0]["n"] == 5


@pytest.mark.parametrize("fault", [refusal(404, "No such model"), chat("")], ids=["stopped", "max_errors"])
def test_once_a_broken_pipeline_is_mended_its_week_counts_and_has_no_zeros(store, server, fault):
    translation_suite({"pairs": "all"}, targets=[server.target()], concurrency=1, max_errors=0.5)
    server.script = fault
    assert "broken" in weekly(store, by="mode").cause
    server.script = "ok"
    assert weekly(store, by="mode").cause is None
    assert [(row["n"], row["errors"]) for row in data()["rows"]] == [(12, 0)]


def test_a_run_is_resumed_though_a_preview_came_after_it(store, server):
    server.script = out_of_quota_after(2)
    unfinished = weekly(store).summary.run
    server.script = "ok"
    run("suite.yaml", only={"id": "q0"})
    assert weekly(store).summary.run == unfinished


def test_it_prunes_only_its_own_suites_sealed_runs(store, server):
    long_ago = (datetime.now(UTC) - timedelta(days=200)).isoformat()
    Publisher(store, suite="other").stores("theirs", long_ago, [90])
    Publisher(store, suite="test").stores("ours", long_ago, [90])
    assert [gone.run for gone in weekly(store).pruned.deleted] == ["ours"]
    assert [row["sealed"] for row in data()["rows"]] == [True, False] and store.runs.get("theirs")


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"suite": "shop"}, "names agree"), ({"by": "topik"}, "no such column"), ({"out": "."}, "cannot be")],
)
def test_bad_input_is_refused_before_any_call(store, server, keys, message):
    with pytest.raises(InputError, match=message):
        weekly(store, **keys)
    assert server.calls == []


def test_two_jobs_at_once_make_one_run(server):
    write_board(**KEYS)
    jobs = [start("board", "weekly", "board.yaml") for _ in range(2)]
    said = [job.communicate(timeout=240)[0] for job in jobs]
    assert [job.returncode for job in jobs] == [0, 0] and len(server.calls) == 4
    assert sum("already has a counted run" in text for text in said) == 1


def test_a_week_without_a_counted_run_exits_with_3(server):
    server.script = out_of_quota_after(0)
    write_board(**KEYS)
    result = truemark("board", "weekly", ".")
    assert result.code == 3 and "has no counted run" in result.err and Path("site/index.html").exists()


def test_the_commands_from_import_to_a_readers_check():
    write_board()
    assert (
        truemark("board", "import", "board.yaml", write_scores(scores("r", "2026-03-02", [9, 90]))).code == 0
    )
    assert "Hid 1 row" in truemark("board", "hide", "board.yaml", "2026-03", "--reason", "A fault.").out
    assert "Sealed 2026-03" in truemark("board", "build", "board.yaml", "--out", "site").out
    assert truemark("board", "verify", "board.yaml", "site").code == 0
    assert truemark("prune", "--older-than", "90d", "--json").json["deleted"] == []
    Path("site/scores/2026-03.json").write_text(page("scores/2026-03.json").replace("9.0,", "99.0,"))
    result = truemark("board", "verify", "site")
    assert result.code == 1 and "2026-03: the edition does not match its hash" in result.out
