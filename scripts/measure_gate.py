"""Measure the gate on labelled sets, with its default policy. Needs the `fit` extra.

python scripts/measure_gate.py DATA_FOLDER
python scripts/measure_gate.py DATA_FOLDER assistant mtrag --no-nli
python scripts/measure_gate.py DATA_FOLDER summedits --every 3
python scripts/measure_gate.py DATA_FOLDER tests/gate/cases/fresh.jsonl
"""

import argparse
import re
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import mean

from gate_data import Row, read_rows, read_written, word_overlap
from sklearn.metrics import roc_auc_score

from truemark.gate import Gate, Verdict, context_text
from truemark.gate.parallel import map_on_cores

Judged = list[tuple[Row, Verdict]]

HEADER = """\
| Set | Answers | AUROC | Overlap | Good accepted | Wrong accepted | Good rejected | Precision | Recall |
| --- | --- | --- | --- | --- | --- | --- | --- | --- |"""


def judge(nli: bool, row: Row) -> Verdict:
    assessment = Gate(nli=nli).assess(row["query"], row["context"], row["response"])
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", default=["assistant", "ragtruth", "summedits", "vihallu"])
    parser.add_argument("--split", default="dev")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth row")
    parser.add_argument("--no-nli", action="store_true")
    given = parser.parse_args()
    print(HEADER)
    for name in given.sets:
        rows = (
            read_written(Path(name))
            if name.endswith(".jsonl")
            else read_rows(given.folder, name, given.split)
        )
        rows = rows[:: given.every]
        sets: dict[str, Judged] = defaultdict(list)
        for row, verdict in zip(rows, map_on_cores(partial(judge, not given.no_nli), rows), strict=True):
            sets[row["set"]].append((row, verdict))
        for part, judged in sorted(sets.items()):
            print((relevance_line if part == "xquad_relevance" else grounding_line)(part, judged), flush=True)


if __name__ == "__main__":
    main()
