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
    "board.yaml": "suite: translation\nurl: https://example.org/\ntitle: Simulated scores\nmin_samples: 2\n",
}
SCORES = "run,finished_at,scope,source_language,target_language,mode,score,judge\n" + "".join(
    f"simulated,2025-03-04,full,en,de,chat,{score},a-judge\n" for score in (70, 85, 100)
)
LEFT_OUT = (".truemark", "__pycache__", "scores.csv", "style.css", "methodology.html", "all.html")
WARRANTY = {"query": "How long is the warranty?", "context": "The warranty lasts 24 months."}


def store_a_resumed_run() -> None:
    Path("outage").touch()
    run("suite.yaml")
    Path("outage").unlink()
    command = [sys.executable, "-B", "-m", "truemark", "run", "suite.yaml", "--resume"]
    subprocess.run([*command, "--save", "baseline.json"], check=True, stdout=subprocess.DEVNULL)


def store_labels(store: Store) -> None:
    store.labels.add(store.runs.get(), [Label("wrong", "scripted", 0, "capital", False, "A port.")])
    with ReviewQueue() as hand_over:
        for response in ("The warranty lasts 36 months.", "The warranty lasts 48 months."):
            hand_over(
                **WARRANTY, response=response, verdict=Gate(nli=False).check(**WARRANTY, response=response)
            )
    queue = Queue(store.database)
    queue.label(queue.get(1), hallucinated=True, note="It is 24.")


def publish_a_month(store: Store) -> None:
    board, now = load_board("board.yaml"), datetime(2025, 4, 10, tzinfo=UTC)
    Path("scores.csv").write_text(SCORES)
    import_scores(store, board, "scores.csv", now=now)
    build(store, board, now=now)
    set_hidden(store, board, "2025-03", True, reason="These scores are simulated.", only=(), now=now)
    build(store, board, now=now)


def store_as_sql() -> str:
    """With paths that start from the fixture's folder."""
    with closing(sqlite3.connect(".truemark/store.db")) as database:
        return "\n".join([*database.iterdump(), ""]).replace(f"{Path.cwd()}{os.sep}", "")


def main(folder: Path) -> None:
    os.environ.pop("TRUEMARK_STORE", None)
    with TemporaryDirectory() as scratch, chdir(scratch):
        for name, text in INPUTS.items():
            Path(name).write_text(text, encoding="utf-8")
        store_a_resumed_run()
        with Store() as store:
            store_labels(store)
            publish_a_month(store)
        Path("store.sql").write_text(store_as_sql(), encoding="utf-8")
        Path("policy.yaml").write_text(Gate(nli=False).policy.to_yaml(), encoding="utf-8")
        shutil.copytree(".", folder, ignore=shutil.ignore_patterns(*LEFT_OUT))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute()) if len(sys.argv) == 2 else sys.exit(__doc__)
