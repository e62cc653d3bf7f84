"""A board with its store, and simulated scores to fill it with."""

import csv
import json
from datetime import UTC, datetime
from pathlib import Path

from truemark.board import build, import_scores, load_board, set_hidden
from truemark.records import Case, Columns, Failure, Grade, Reply, Trial
from truemark.store import Plan, PlannedCase, PlannedCheck, PlannedTarget, Run

URL = "https://example.org/benchmark/"
# March 2026 is the weeks 10 to 13, from 2 to 29 March. It is sealed from 2 April.
IN_MARCH, IN_APRIL = "2026-03-28", "2026-04-02"


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def scores(run, day, values, **columns):
    """The rows of a score file."""
    usual = {"scope": "full", "source_language": "en", "target_language": "de", "mode": "chat", "judge": "j1"}
    return [{"run": run, "finished_at": day, **usual, "score": value, **columns} for value in values]


def write_scores(*runs, path="scores.csv"):
    rows = [row for run in runs for row in run]
    with Path(path).open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list({name: None for row in rows for name in row}))
        writer.writeheader()
        writer.writerows(rows)
    return Path(path)


def write_board(**keys):
    Path("board.yaml").write_text(json.dumps({"suite": "translation", "url": URL, "min_samples": 2} | keys))
    return load_board("board.yaml")


def files_of(folder="site"):
    paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def page(name):
    return Path("site", name).read_text(encoding="utf-8")


def data():
    return json.loads(page("data.json"))


class Publisher:
    def __init__(self, store, **keys):
        self.store = store
        self.board = write_board(**keys)

    def imports(self, *runs, now="2026-12-31", **options):
        return import_scores(self.store, self.board, write_scores(*runs), now=at(now), **options)

    def builds(self, now=IN_MARCH, out="site"):
        """The rows of data.json."""
        build(self.store, self.board, Path(out), now=at(now))
        return json.loads(Path(out, "data.json").read_bytes())["rows"]

    def hides(self, month, hidden=True, *, reason="A runner fault.", only=(), now=IN_APRIL):
        return set_hidden(self.store, self.board, month, hidden, reason=reason, only=only, now=at(now))

    def stores(self, name, day, outcomes, *, judge="j1", prompt="1", references="r1", only=(), max_errors=1):
        """A translation run. An outcome is a score, an error's kind, "ungraded" or "pending"."""
        pair = {"source_language": "en", "target_language": "de", "mode": "chat"}
        cases = [Case(f"c{n}", Columns(pair | {"segment": f"s{n}"})) for n in range(len(outcomes))]
        judges = () if judge == "chrF" else (PlannedTarget(judge, "", {}),)
        check = PlannedCheck("translation", "translation", "")
        target = PlannedTarget("pipeline", "", {})
        references = f"{references}-{len(cases)}"
        plan = Plan(references, (target,), (check,), judges, max_errors, None, 0, "cases", "mean")
        run = Run(name, self.board.suite, "suite.yaml", plan, at(day), only, finished_at=at(day))
        self.store.runs.add(run, [PlannedCase(case, (), (check.name,), "") for case in cases])
        self.grades(run, outcomes, judge=judge, prompt=prompt)
        return run

    def grades(self, run, outcomes, *, judge="j1", prompt="1"):
        finished = [(f"c{n}", outcome) for n, outcome in enumerate(outcomes) if outcome != "pending"]
        self.store.trials.add(run, [_trial(case, outcome, judge, prompt) for case, outcome in finished])


def _trial(case, outcome, judge, prompt):
    if outcome == "ungraded":
        grade = Grade(None, "The judges are down.")
    elif isinstance(outcome, str):
        return Trial(case, "pipeline", 0, Failure(outcome, "The provider's own words."))
    else:
        grade = Grade(True, "", outcome / 100, judge, detail={"prompt_version": prompt})
    return Trial(case, "pipeline", 0, Reply("Hallo"), {"translation": grade})
