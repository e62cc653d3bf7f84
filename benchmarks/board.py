"""Time a board over a year of simulated history: 72 pairs x 2 modes x 100 segments a week.

    python benchmarks/board.py [--source stored] [--weeks 52] [--languages 9] [--segments 100] [--keep FOLDER]

The scores are simulated, and say nothing of any real pipeline or judge. They have a change of judge, a bad
month, failed calls and a missed week, so that `--keep` leaves a site with every kind of page to look at.
"""

import argparse
import os
import random
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import permutations, product
from pathlib import Path

from measuring import TRUEMARK, timed

from truemark.records import Case, Columns, Failure, Grade, Reply, Trial
from truemark.runs.summarizing import summarize
from truemark.store import Plan, PlannedCase, PlannedCheck, PlannedTarget, Run, Store
from truemark.tables import write_csv

# How many points each language loses, in this simulation.
HANDICAPS = {"en": 0, "de": 1, "es": 1, "fr": 1, "pl": 5, "uk": 5, "ja": 11, "vi": 14, "sw": 24}
COLUMNS = ("source_language", "target_language", "mode", "segment")
BOARD = """\
suite: translation
url: https://example.org/benchmark/
title: Simulated translation benchmark
publisher: Example Ltd
about: These scores are simulated. They show what a board looks like, and measure nothing.
contact: quality@example.org
"""

Segment = tuple[str, str, str, str]
Scored = tuple[Segment, int | None, str]  # The score is None for a failed call.


def simulated_weeks(weeks: int, segments: list[Segment]) -> Iterator[tuple[datetime, list[Scored]]]:
    chance = random.Random(0)
    hardness = {segment: chance.expovariate(1) for segment in segments}
    for week in range(weeks):
        if week == weeks * 4 // 5:
            continue
        primary = "simulated-judge-1" if week < weeks // 2 else "simulated-judge-2"
        bad_month = weeks // 4 <= week < weeks // 4 + 4
        scores = []
        for segment in segments:
            source, target, mode, _ = segment
            loss = 4 + (HANDICAPS[source] + HANDICAPS[target]) * (1.5 if mode == "voice" else 0.8)
            loss = (
                loss * (1.1 - 0.3 * week / weeks)
                + 5 * (mode == "voice")
                + 14 * (bad_month and mode == "chat")
            )
            score = max(0, min(100, round(98 - loss * hardness[segment] + chance.gauss(0, 3))))
            judge = "simulated-fallback" if chance.random() < 0.01 else primary
            scores.append((segment, None if chance.random() < 0.004 else score, judge))
        yield datetime.now(UTC) - timedelta(weeks=weeks - 1 - week), scores


def write_history(path: Path, weeks: int, segments: list[Segment]) -> None:
    rows = (
        (f"simulated-{at:%G-%V}", at.isoformat(), "full", "simulated", *segment, score, judge, score is None)
        for at, scores in simulated_weeks(weeks, segments)
        for segment, score, judge in scores
    )
    with path.open("w", newline="", encoding="utf-8") as stream:
        write_csv(
            stream, ("run", "finished_at", "scope", "target", *COLUMNS, "score", "judge", "error"), rows
        )


def store_history(folder: Path, weeks: int, segments: list[Segment]) -> None:
    """The same history as the store's own runs, with texts of a usual length."""
    text = "A simulated sentence, about as long as those in a reference set usually are. " * 2
    texts = {"input": text, "expected": text}
    cases = [Case("-".join(s), Columns(dict(zip(COLUMNS, s, strict=True)) | texts)) for s in segments]
    check = PlannedCheck("translation", "translation", "")
    with Store(folder / ".truemark") as store:
        for at, scores in simulated_weeks(weeks, segments):
            target, judge = PlannedTarget("simulated", "", {}), PlannedTarget("simulated-judge-2", "", {})
            plan = Plan(None, "", "simulated", (target,), (check,), (judge,), 1, None, 0, "cases", True)
            run = Run(f"simulated-{at:%G-%V}", "translation", "", plan, at, finished_at=at)
            store.runs.add(run, (PlannedCase(case, (), (check.name,), "") for case in cases))
            store.trials.add(
                run, [_trial(case, *score[1:], text) for case, score in zip(cases, scores, strict=True)]
            )
            summarize(store, store.runs.get(run.id))  # as every real run ends


def _trial(case: Case, score: int | None, judge: str, text: str) -> Trial:
    if score is None:
        return Trial(case.id, "simulated", 0, Failure("server", "A simulated failure."))
    grade = Grade(True, text, score / 100, judge, detail={"prompt_version": "1"})
    return Trial(case.id, "simulated", 0, Reply(text), {"translation": grade})


def report(name: str, folder: Path, *arguments: str) -> None:
    print(f"{name:<28}{timed([*TRUEMARK, 'board', *arguments], cwd=folder)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--source", choices=("imported", "stored"), default="imported")
    parser.add_argument("--weeks", type=int, default=52)
    parser.add_argument("--languages", type=int, default=len(HANDICAPS))
    parser.add_argument("--segments", type=int, default=100)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the store and the site")
    options = parser.parse_args()
    os.environ.pop("TRUEMARK_STORE", None)  # Simulated runs must not reach a real store.
    pairs = permutations(list(HANDICAPS)[: options.languages], 2)
    everything = product(pairs, ("chat", "voice"), range(options.segments))
    segments = [(source, target, mode, f"s{number}") for (source, target), mode, number in everything]
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(exist_ok=True, parents=True)
        (folder / "board.yaml").write_text(BOARD)
        print(
            f"{options.weeks} simulated weeks of {len(segments):,} {options.source} scores, one week missed"
        )
        if options.source == "stored":
            store_history(folder, options.weeks, segments)
        else:
            write_history(folder / "history.csv", options.weeks, segments)
            report("import", folder, "import", "board.yaml", "history.csv")
        report("build, sealing every month", folder, "build", "board.yaml")
        report("build again", folder, "build", "board.yaml")
        report("verify store and site", folder, "verify", "board.yaml", "site")


if __name__ == "__main__":
    main()
