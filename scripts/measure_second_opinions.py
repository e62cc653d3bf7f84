"""Measure the gate's tiers on dev rows: python scripts/measure_second_opinions.py DATA_FOLDER [JUDGE [URL]]

Prints accuracy and the share escalated. With a judge, such as anthropic:claude-haiku-4-5, it calls that too.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from gate_data import Row, read_rows
from sklearn.metrics import roc_auc_score

from truemark.gate import Analysis, Gate, Hearing, LlmJudge, LocalNli, SecondOpinion

SETS = ("summedits", "ragtruth")
HEADER = "set", "tier", "AUROC", "asked", "bad accepted", "good accepted", "good rejected", "REVIEW"


def figures(rows: Sequence[Row], hearings: Sequence[Hearing], asked: float) -> list[str]:
    good = [not row["hallucinated"] for row in rows]
    auroc = roc_auc_score(good, [hearing.verdict.scores["attribution"] for hearing in hearings])

    def share(decision: str, among: tuple[bool, ...]) -> float:
        labelled = zip(hearings, good, strict=True)
        return mean(hearing.verdict.decision == decision for hearing, label in labelled if label in among)

    shares = (share("ACCEPT", (False,)), share("ACCEPT", (True,)), share("REJECT", (True,)))
    return [f"{auroc:.3f}", *(f"{each:.0%}" for each in (asked, *shares, share("REVIEW", (True, False))))]


def print_row(name: str, *cells: str) -> None:
    print(f"{name:26}", *(f"{cell:>13}" for cell in cells), flush=True)


def main(folder: Path, judge: str | None = None, url: str | None = None) -> None:
    opinions: list[SecondOpinion] = [LocalNli()]
    opinions += [LlmJudge({"model": judge, "base_url": url})] if judge else []
    sets = defaultdict(list)
    for row in (row for name in SETS for row in read_rows(folder, name, "dev")):
        sets[row["set"]].append(row)
    print_row(*HEADER)
    for name, rows in sorted(sets.items()):
        fast = [Gate().hear(Analysis(row["query"], row["context"], row["response"])) for row in rows]
        print_row(f"{name} ({len(rows)})", "fast", *figures(rows, fast, 0))
        for opinion in opinions:
            revised = Gate(second_opinions=[opinion]).reconsider(fast)
            print_row("", opinion.tier, *figures(rows, revised, mean(map(opinion.wants, fast))))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
