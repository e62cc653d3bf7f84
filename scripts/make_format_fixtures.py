"""Write a small store, baseline, policy and site in today's formats, for later releases to open.

python scripts/make_format_fixtures.py tests/formats/v2

Make a new folder when a format's version is raised. A folder that was released is never made again.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import chdir, closing
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from truemark import Gate, run
from truemark.board import build, import_scores, load_board, set_hidden
from truemark.store import Label, Store
from truemark.store.queue import Queue
from truemark.web.handover import ReviewQueue

INPUTS = {
    "suite.yaml": """\
name: capitals
targets: [{name: scripted, model: "python:bot.py:answer"}]
repeats: 2
max_errors: 0.5
checks: [{name: capital, contains: "{{ expected }}"}]
cases:
  - {id: right, input: Столиця України?, expected: Київ, says: Київ, tags: europe}
  - {id: wrong, input: Capital of Chile?, expected: Santiago, says: Valparaíso}
  - {id: silent, input: Capital of Laos?, expected: Vientiane, says: ""}
  - {id: recovered, input: Capital of Peru?, expected: Lima, says: Lima}
""",
    "bot.py": """\
from pathlib import Path


def answer(case):
    if case["id"] == "recovered" and Path("outage").exists():
        raise ConnectionError("a scripted outage")
    return case["says"]
""",
    "assistant.yaml": """\
name: assistant
targets:
  - {name: careful, model: "python:assistant.py:careful"}
  - {name: careless, model: "python:assistant.py:careless"}
tools: [assistant.py:find_order]
user: {model: "python:assistant.py:customer", max_turns: 2}
judges: [python:assistant.py:judge]
pairwise: {judge: Is right., against: careful}
checks:
  - {name: looks-up, calls: find_order}
  - {name: finds, retrieves: terms}
  - {name: grounded, grounded: {nli: false}}
  - {name: months, contains: "{{ expected }}"}
cases:
  - {id: warranty, input: I have a question., expected: 24 months}
""",
    "assistant.py": """\
from pathlib import Path

from truemark import Reply, ToolCall

PASSAGES = [{"id": "terms", "title": "Terms", "text": "The warranty lasts 24 months."}]


def find_order(number: int):
    "Look an order up."
    return {"item": "kettle"}


def careful(case, request, months=24):
    if not request.case.messages:
        return "What would you like to know?"
    if not request.turns:
        return Reply("", tool_calls=[ToolCall("find_order", {"number": 7})])
    return Reply(f"The warranty lasts {months} months.", passages=PASSAGES)


def careless(case, request):
    return careful(case, request, 24 if Path("lucky").exists() else 36)


def customer(case):
    return "How long is the warranty?" if case["input"].endswith("?") else "[END]"


def judge(case):
    first, second = case["input"].rfind("24 months"), case["input"].rfind("36 months")
    return {"reason": Path("reason.txt").read_text(), "winner": "tie" if second < 0 else "AB"[second < first]}
""",
    "reason.txt": "It has the right figure.",
    "board.yaml": "suite: translation\nurl: https://example.org/\ntitle: Simulated scores\nmin_samples: 2\n",
}
SCORES = "run,finished_at,scope,source_language,target_language,mode,score,judge\n" + "".join(
    f"simulated,2025-03-04,full,en,de,chat,{score},a-judge\n" for score in (70, 85, 100)
)
LEFT_OUT = (".truemark", "__pycache__", "scores.csv", "built")
EARLIER_TURNS = [{"role": "user", "content": "I have a kettle."}, {"role": "assistant", "content": "Good."}]
WARRANTY = {"query": "How long is the warranty?", "context": "The warranty lasts 24 months."}


def truemark(*words: str, code: int = 0) -> None:
    ended = subprocess.run([sys.executable, "-B", "-m", "truemark", *words], capture_output=True, check=False)
    assert ended.returncode == code, ended


def store_a_regressed_assistant() -> None:
    """With turns, tool calls, passages, verdicts, pairs and confirming tries."""
    Path("lucky").touch()
    truemark("run", "assistant.yaml", "--save", "assistant-baseline.json")
    Path("lucky").unlink()
    truemark("run", "assistant.yaml", "--baseline", "assistant-baseline.json", code=1)
    with Store() as store:
        labels = [("grounded", False, "It is 24."), ("finds", None, "A note alone.")]
        store.labels.add(store.runs.get(), [Label("warranty", "careless", 0, *label) for label in labels])


def store_a_resumed_run() -> None:
    Path("outage").touch()
    run("suite.yaml")
    Path("outage").unlink()
    truemark("run", "suite.yaml", "--resume", "--save", "baseline.json")


def store_labels(store: Store) -> None:
    store.labels.add(store.runs.get(), [Label("wrong", "scripted", 0, "capital", False, "A port.")])
    with ReviewQueue() as hand_over:
        for months, history in ((36, None), (48, EARLIER_TURNS)):
            answer = WARRANTY | {"response": f"The warranty lasts {months} months.", "history": history}
            hand_over(**answer, verdict=Gate(nli=False).check(**answer))
    queue = Queue(store.database)
    queue.label(queue.get(1), hallucinated=True, note="It is 24.")


def publish_a_month(store: Store) -> None:
    board, now = load_board("board.yaml"), datetime(2025, 4, 10, tzinfo=UTC)
    Path("scores.csv").write_text(SCORES)
    import_scores(store, board, "scores.csv", now=now)
    build(store, board, Path("built"), now=now)
    set_hidden(store, board, "2025-03", True, reason="These scores are simulated.", only=(), now=now)
    build(store, board, Path("built"), now=now)
    with ZipFile("built/site.zip") as archive:  # The whole site, without a binary file.
        archive.extractall("site")


def store_as_sql() -> str:
    """With paths that start from the fixture's folder."""
    with closing(sqlite3.connect(".truemark/store.db")) as database:
        sql = "\n".join([*database.iterdump(), ""]).replace(f"{Path.cwd()}{os.sep}", "")
    assert f'"{os.sep}' not in sql, "The store names a file of this machine."
    return sql


def main(folder: Path) -> None:
    os.environ.pop("TRUEMARK_STORE", None)
    with TemporaryDirectory() as scratch, chdir(scratch):
        for name, text in INPUTS.items():
            Path(name).write_text(text, encoding="utf-8")
        store_a_regressed_assistant()
        store_a_resumed_run()
        with Store() as store:
            store_labels(store)
            publish_a_month(store)
        Path("store.sql").write_text(store_as_sql(), encoding="utf-8")
        Path("policy.yaml").write_text(Gate(nli=False).policy.to_yaml(), encoding="utf-8")
        shutil.copytree(".", folder, ignore=shutil.ignore_patterns(*LEFT_OUT))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute()) if len(sys.argv) == 2 else sys.exit(__doc__)
