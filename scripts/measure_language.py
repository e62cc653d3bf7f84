"""How often the `language` check is right: python scripts/measure_language.py DATA_FOLDER

The folder holds sentences.jsonl, with `language` and `text` on each line.
"""

import json
import sys
from collections import Counter
from pathlib import Path

from truemark.text.language import judge_language

FEWEST_WORDS = 4


def share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / total:.1%})"


def main(folder: Path) -> None:
    lines = (folder / "sentences.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [row for row in map(json.loads, lines) if len(row["text"].split()) >= FEWEST_WORDS]
    languages = sorted({row["language"] for row in rows})
    totals = Counter(row["language"] for row in rows)
    outcomes = Counter(
        (row["language"], expected, judge_language(row["text"], expected).matches)
        for row in rows
        for expected in languages
    )
    for language in languages:
        print(f"{language}: right {share(outcomes[language, language, True], totals[language])}")
    for label, matches in (("right", True), ("wrong", False), ("ungraded", None)):
        print(f"all: {label}", share(sum(outcomes[code, code, matches] for code in languages), len(rows)))
    mistaken = sum(count for (own, asked, matches), count in outcomes.items() if matches and own != asked)
    print("passed as another of these languages:", share(mistaken, len(rows) * (len(languages) - 1)))
    swapped = outcomes["uk", "ru", True] + outcomes["ru", "uk", True]
    print("Ukrainian passed as Russian, or the reverse:", share(swapped, totals["uk"] + totals["ru"]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
