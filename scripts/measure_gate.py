"""Measure the gate on labelled sets, with its default policy. Needs the `fit` extra.

python scripts/measure_gate.py DATA_FOLDER
python scripts/measure_gate.py DATA_FOLDER assistant mtrag --no-nli
python scripts/measure_gate.py DATA_FOLDER summedits --every 3
python scripts/measure_gate.py DATA_FOLDER tests/gate/cases/fresh.jsonl tests/gate/cases/turns.jsonl
python scripts/measure_gate.py DATA_FOLDER assistant --stream --sample 150
"""

import argparse
import random
import re
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from gate_data import Row, read_rows, read_written, word_overlap
from sklearn.metrics import roc_auc_score

from truemark.gate import Clearance, Gate, Verdict, context_text
from truemark.gate.parallel import map_on_cores

Judged = list[tuple[Row, Verdict]]

HEADER = """\
| Set | Answers | AUROC | Overlap | Good accepted | Wrong accepted | Good rejected | Precision | Recall |
| --- | --- | --- | --- | --- | --- | --- | --- | --- |"""


def judge(nli: bool, row: Row) -> Verdict:
    assessment = Gate(nli=nli).assess(
        row["query"], row["context"], row["response"], history=row.get("history")
    )
    if assessment.measured.failures:
        raise SystemExit(assessment.verdict.reason)
    return assessment.verdict


def grounding_line(name: str, judged: Judged) -> str:
    good = [not row["hallucinated"] for row, _ in judged]
    gated = roc_auc_score(good, [verdict.scores["attribution"] for _, verdict in judged])
    plain = roc_auc_score(
        good, [word_overlap(context_text(row["context"]), row["response"]) for row, _ in judged]
    )
    shares = [
        mean(verdict.decision == decision for row, verdict in judged if row["hallucinated"] == wrong)
        for wrong, decision in ((False, "ACCEPT"), (True, "ACCEPT"), (False, "REJECT"))
    ]
    cells = [name, len(judged), f"{gated:.3f}", f"{plain:.3f}", *(f"{share:.0%}" for share in shares)]
    return f"| {' | '.join(map(str, [*cells, *span_figures(judged)]))} |"


def span_figures(judged: Judged) -> tuple[str, str]:
    """Over all words of all answers: those that the gate blames, against those labelled wrong."""
    blamed = labelled = both = 0
    for row, verdict in judged:
        if row["spans"] is None:
            return "", ""
        ours = words_at(row["response"], [span for claim in verdict.claims for span in claim.spans])
        theirs = words_at(row["response"], [(span["start"], span["end"]) for span in row["spans"]])
        blamed, labelled, both = blamed + len(ours), labelled + len(theirs), both + len(ours & theirs)
    return f"{both / max(blamed, 1):.0%}", f"{both / max(labelled, 1):.0%}"


def words_at(text: str, spans: list[tuple[int, int]]) -> set[int]:
    found = (word.span() for word in re.finditer(r"\w+", text))
    return {start for start, end in found if any(start < last and first < end for first, last in spans)}


def relevance_line(name: str, judged: Judged) -> str:
    relevant = [row["meta"]["relevant"] for row, _ in judged]
    figures = (
        f"{score} {roc_auc_score(relevant, [verdict.scores[score] for _, verdict in judged]):.3f}"
        for score in ("relevance", "context_quality")
    )
    return f"\nAUROC on {len(judged)} rows of {name}: {', '.join(figures)}"


class Streamed(NamedTuple):
    """One row, checked whole and streamed. `shown` is the characters let through, `early` before the end."""

    checked: str
    streamed: str
    check_seconds: float
    stream_seconds: float
    shown: int
    early: int


def stream(nli: bool, row: Row) -> Streamed:
    started = time.process_time()
    checked = judge(nli, row)
    halfway = time.process_time()
    clearance = Clearance(
        Gate(nli=nli), query=row["query"], context=row["context"], history=row.get("history")
    )
    early = sum(len(clearance.feed(token)) for token in re.findall(r"(?s).{1,4}", row["response"]))
    shown = early + len(clearance.finish())
    seconds = halfway - started, time.process_time() - halfway
    return Streamed(checked.decision, clearance.verdict.decision, *seconds, shown, early)


def stream_lines(rows: list[Row], results: list[Streamed]) -> str:
    pairs = list(zip(rows, results, strict=True))
    wrong = [(row["spans"], each) for row, each in pairs if row["spans"]]
    served = [(len(row["response"]), each.early) for row, each in pairs if each.streamed == "ACCEPT"]
    same = sum(each.checked == each.streamed for each in results)
    leaked = sum(any(span["start"] < each.shown for span in spans) for spans, each in wrong)
    accepted = sum(each.checked == "ACCEPT" for _, each in wrong)
    whole, streamed = (
        mean(each.check_seconds for each in results),
        mean(each.stream_seconds for each in results),
    )
    return (
        f"The same decision as check: {same} of {len(rows)}\n"
        f"CPU an answer: {whole:.2f} s whole, {streamed:.2f} s streamed ({streamed / whole:.1f} times)\n"
        f"Of {len(wrong)} wrong answers, the wrong words of {leaked} were shown; check accepts {accepted}\n"
        f"Served text shown early: {sum(n for _, n in served) / sum(n for n, _ in served):.0%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", default=["assistant", "ragtruth", "summedits", "vihallu"])
    parser.add_argument("--split", default="dev")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth row")
    parser.add_argument("--no-nli", action="store_true")
    parser.add_argument("--sample", type=int, metavar="N", help="take N rows, drawn with a fixed seed")
    parser.add_argument("--stream", action="store_true", help="compare streaming with checking the whole")
    given = parser.parse_args()
    if not given.stream:
        print(HEADER)
    for name in given.sets:
        rows = (
            read_written(Path(name))
            if name.endswith(".jsonl")
            else read_rows(given.folder, name, given.split)
        )
        rows = rows[:: given.every]
        rows = random.Random(0).sample(rows, given.sample) if given.sample else rows
        if given.stream:
            for text in ("It is ready soon.", "Це буде скоро готово."):  # loading the models is not timed
                judge(not given.no_nli, {"query": "", "context": text * 2, "response": text})
            print(stream_lines(rows, [stream(not given.no_nli, row) for row in rows]))
            continue
        sets: dict[str, Judged] = defaultdict(list)
        for row, verdict in zip(rows, map_on_cores(partial(judge, not given.no_nli), rows), strict=True):
            sets[row["set"]].append((row, verdict))
        for part, judged in sorted(sets.items()):
            print((relevance_line if part == "xquad_relevance" else grounding_line)(part, judged), flush=True)


if __name__ == "__main__":
    main()
