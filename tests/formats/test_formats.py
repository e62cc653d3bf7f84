"""What earlier releases wrote still opens. Each folder was made by scripts/make_format_fixtures.py."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.comparing import command

from truemark.board import verify_site
from truemark.runs.compare import read_baseline
from truemark.store import Store
from truemark.store.queue import Queue
from truemark.store.schema import VERSION

HERE = Path(__file__).parent
TOTALS = {"asked": 8, "passed": 4, "failed": 2, "errors": 2, "recovered": 2, "score": 0.5}


def restore(folder):
    Path(".truemark").mkdir()
    with closing(sqlite3.connect(".truemark/store.db")) as database:
        database.executescript((folder / "store.sql").read_text(encoding="utf-8"))


@pytest.fixture(params=sorted(folder.name for folder in HERE.glob("v*")))
def old_files(request, monkeypatch):
    monkeypatch.delenv("TRUEMARK_STORE", raising=False)
    shutil.copytree(HERE / request.param, ".", dirs_exist_ok=True)
    restore(HERE / request.param)
    return request.param


since_v2 = pytest.mark.parametrize("old_files", ["v2"], indirect=True)


def assistant_run(store):
    return store.runs.all("assistant")[0]


@pytest.mark.parametrize("words", ["show", "run suite.yaml --resume"])
def test_a_run_keeps_its_totals(old_files, words):
    result = command(*words.split(), "--json")
    assert (result.code, {key: result.target[key] for key in TOTALS}) == (0, TOTALS)


def test_a_run_is_listed_regraded_audited_and_exported(old_files):
    assert "capitals" in command("runs").out
    assert [command(name).code for name in ("regrade", "audit")] == [0, 0]
    assert command("show", "--html", "run.html", "--csv", "run.csv", "--junit", "run.xml").code == 0
    assert "Valparaíso" in Path("run.html").read_text(encoding="utf-8")


def test_earlier_errors_labels_and_the_queue_are_kept(old_files):
    with Store() as store:
        run, queue = store.runs.get(), Queue(store.database)
        trial, _ = store.trials.read(run, case_ids=["recovered"])
        assert [earlier.outcome.kind for earlier in store.trials.earlier(run, trial)] == ["crash"]
        assert [(label.case, label.note) for label in store.labels.of(run)] == [("wrong", "A port.")]
        assert [(item.hallucinated, item.note) for item in queue.items(labelled=True)] == [
            (True, "It is 24.")
        ]
        assert [item.verdict["decision"] for item in queue.items(labelled=False)] == ["REJECT"]


@pytest.mark.parametrize(("capital", "code"), [("Lima", 0), ("Cusco", 1)])
def test_a_baseline_still_stops_a_regression(old_files, capital, code):
    Path("bot.py").write_text(f"def answer(case):\n    return case['expected'].replace('Lima', '{capital}')")
    with Store() as store:
        trusted = store.runs.get().id
    if old_files == "v1":  # `contains` has since come to grade whole words.
        assert "truemark regrade" in command("run", "suite.yaml", "--baseline", "baseline.json").out
        command("regrade", trusted, "--suite", "suite.yaml")
        command("show", trusted, "--save", "baseline.json")
    assert command("run", "suite.yaml", "--baseline", "baseline.json").code == code


@pytest.mark.nli
def test_a_policy_still_decides(old_files):
    rows = [{"context": "It costs 500 UAH.", "response": f"It costs {price} UAH."} for price in (500, 700)]
    Path("log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    verdicts = command("gate", "log.jsonl", "--policy", "policy.yaml", "--json").out.splitlines()
    assert [json.loads(verdict)["decision"] for verdict in verdicts] == ["ACCEPT", "REJECT"]


def test_a_published_edition_verifies_and_is_rebuilt_byte_for_byte(old_files):
    edition = Path("site/scores/2025-03.json").read_bytes()
    for words in ("site", "board.yaml site"):
        checked = json.loads(command("board", "verify", *words.split(), "--json").out)
        assert [(each["editions"], each["faults"]) for each in checked.values()] == [(1, [])] * len(checked)
    for words in ("build board.yaml", "verify site", "verify board.yaml site"):
        result = command("board", *words.split())
        assert result.code == 0, result
    [row] = json.loads(Path("site/data.json").read_bytes())["rows"]
    assert (row["median"], row["sealed"], row["hidden"]) == (85, True, True)
    assert Path("site/scores/2025-03.json").read_bytes() == edition


@since_v2
def test_conversations_passages_verdicts_pairs_and_notes_are_kept(old_files):
    with Store() as store:
        run = assistant_run(store)
        [trial] = store.trials.read(run, target="careless")
        reply = trial.outcome
        assert ("user", "How long is the warranty?") in [(turn.role, turn.content) for turn in reply.turns]
        [call] = reply.tool_calls
        assert (call.name, call.arguments, call.result) == ("find_order", {"number": 7}, '{"item":"kettle"}')
        assert [(passage.id, passage.title) for passage in reply.passages] == [("terms", "Terms")]
        verdict = trial.grades["grounded"].detail
        assert (verdict["decision"], verdict["claims"][0]["evidence"]["passage"]) == ("REJECT", "terms")
        assert [(pair.outcome, pair.votes) for pair in store.pairs.read(run)] == [("loss", ["B", "A"])]
        labels = {(label.check, label.passes, label.note) for label in store.labels.with_notes(run)}
        assert labels == {("grounded", False, "It is 24."), ("finds", None, "A note alone.")}
        [waiting] = Queue(store.database).items(labelled=False)
        assert waiting.history[0] == {"role": "user", "content": "I have a kettle."}


@since_v2
def test_an_assistants_run_is_shown_compared_resumed_and_regraded(old_files):
    with Store() as store:
        run = assistant_run(store).id
    assert list(read_baseline(Path("assistant-baseline.json")).files) == ["reason.txt"]
    [careful, careless] = command("compare", "assistant-baseline.json", run, "--json").json["targets"]
    assert (careful["changed"], careless["changed"][0]["confirmation"]) == ([], "confirmed")
    for words in (
        f"show {run} --html run.html --csv run.csv",
        "run assistant.yaml --resume",
        f"regrade {run}",
    ):
        shown = command(*words.split(), "--json").json
        assert (shown["run"], shown["pairwise"]["targets"]["careless"]["losses"]) == (run, 1)
        assert [(t["score"], t["retrieval"]["finds"]["mean_recall"]) for t in shown["targets"]] == [
            (1, 1),
            (0, 1),
        ]
    assert all("find_order" in Path(name).read_text("utf-8") for name in ("run.html", "run.csv"))


@since_v2
def test_a_site_is_made_again_from_its_site_json(old_files):
    verified = verify_site(Path("site"))
    assert (verified.faults, verified.absent) == ([], [])
    # Later releases may word the pages otherwise.
    assert [name for name in verified.unchecked if not name.endswith((".html", ".css"))] == []


def tables_in(folder):
    with closing(sqlite3.connect(Path(folder, "store.db"))) as database:
        rows = database.execute("SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL")
        return {name: " ".join(sql.split()) for name, sql in rows}


def test_the_tables_change_only_with_the_schemas_version():
    """If this fails: raise VERSION, write a migration, and make that version's folder."""
    restore(HERE / f"v{VERSION}")
    Store("today").database.close()
    assert tables_in("today") == tables_in(".truemark")
