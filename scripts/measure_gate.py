"""Measure the gate on labelled sets: python scripts/measure_gate.py DATA_FOLDER [dev|train]"""

import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean

from gate_data import Row, read_rows, word_overlap
from sklearn.metrics import f1_score, roc_auc_score

from truemark.gate import Gate, Verdict

FITTED = ("ragtruth", "summedits", "refchecker", "mtrag", "expertqa", "q2", "begin")
UNSEEN = ("vihallu", "wice", "lfqa", "qags")
F1_BARS = (0.5, 0.6)  # even odds, and the best on the train rows

Judged = list[tuple[Row, Verdict]]


def judge(folder: Path, name: str, split: str) -> Judged:
    gate = Gate()
    return [
        (row, gate.check(query=row["query"], context=row["context"], response=row["response"]))
        for row in read_rows(folder, name, split)
    ]


def grouped(judged: Judged, key: str) -> dict[str, Judged]:
    groups = defaultdict(list)
    for row, verdict in judged:
        groups[row[key]].append((row, verdict))
    return dict(sorted(groups.items()))


def print_attribution(judged: Judged) -> None:
    for name, group in grouped(judged, "set").items():
        good = [not row["hallucinated"] for row, _ in group]
        plain = roc_auc_score(good, [word_overlap(row["context"], row["response"]) for row, _ in group])
        gated = roc_auc_score(good, [verdict.scores["attribution"] for _, verdict in group])
        print(f"{name:22}{len(group):6}{plain:9.3f}{gated:7.3f}")


def print_decisions(judged: Judged) -> None:
    bad = [row["hallucinated"] for row, _ in judged]
    print("\nOn RAGTruth:")
    for bar in F1_BARS:
        f1 = f1_score(bad, [verdict.scores["attribution"] < bar for _, verdict in judged])
        print(f"F1 with attribution below {bar} as a hallucination: {f1:.3f}")
    for label, hallucinated in (("hallucinated", True), ("good", False)):
        decisions = [verdict.decision for row, verdict in judged if row["hallucinated"] == hallucinated]
        shares = (
            f"{name} {mean(each == name for each in decisions):.1%}"
            for name in ("ACCEPT", "REVIEW", "REJECT")
        )
        print(f"{len(decisions)} {label} answers: {', '.join(shares)}")


def print_calibration(judged: Judged) -> None:
    bands = defaultdict(list)
    for row, verdict in judged:
        bands[min(int(verdict.scores["attribution"] * 5), 4) / 5].append(not row["hallucinated"])
    for low, good in sorted(bands.items()):
        print(f"attribution {low:.1f} to {low + 0.2:.1f}: {mean(good):.0%} of {len(good)} answers are good")


def print_relevance(judged: Judged) -> None:
    print(f"\n{'xquad_relevance':16}{'overlap':>9}{'relevance':>11}{'overlap':>9}{'context_quality':>17}")
    for language, group in (grouped(judged, "lang") | {"all": judged}).items():
        columns = (
            [word_overlap(row["response"], row["query"]) for row, _ in group],
            [verdict.scores["relevance"] for _, verdict in group],
            [word_overlap(row["context"], row["query"]) for row, _ in group],
            [verdict.scores["context_quality"] for _, verdict in group],
        )
        a, b, c, d = (
            roc_auc_score([row["meta"]["relevant"] for row, _ in group], column) for column in columns
        )
        print(f"{language:16}{a:9.3f}{b:11.3f}{c:9.3f}{d:17.3f}")


def main(folder: Path, split: str = "dev") -> None:
    print(f"{f'AUROC on {split}':22}{'rows':>6}{'overlap':>9}{'gate':>7}")
    judged = {name: judge(folder, name, split) for name in (*FITTED, *UNSEEN)}
    for rows in judged.values():
        print_attribution(rows)
    print_decisions(judged["ragtruth"])
    print_calibration(judged["ragtruth"])
    print_relevance(judge(folder, "xquad_relevance", split))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
