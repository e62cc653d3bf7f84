"""How fast the gate is, against plain word overlap: python benchmarks/gate.py DATA_FOLDER

One thread, CPU time. Each context is timed once, on its first use.
"""

import gzip
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median, quantiles

from truemark import Gate

WORD = re.compile(r"\w+")
FIRST_VERDICT = """
import time
start = time.perf_counter()
from truemark import Gate
Gate().check(query="How much?", context="The kettle costs 1,499 UAH.", response="Its price is 1,499 UAH.")
print(time.perf_counter() - start, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def word_overlap(context: str, response: str) -> float:
    known = set(WORD.findall(context.lower()))
    used = WORD.findall(response.lower())
    return sum(word in known for word in used) / max(len(used), 1)


def milliseconds(call: Callable[..., object], **arguments: str) -> float:
    start = time.thread_time()
    call(**arguments)
    return 1000 * (time.thread_time() - start)


def rows_with_new_contexts(folder: Path) -> list[dict[str, str]]:
    rows = {}
    for path in sorted(folder.glob("ragtruth.*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for place, row in enumerate(map(json.loads, lines)):
                if row["context"] not in rows or place % 5 == 0:  # vary the model that wrote the response
                    rows[row["context"]] = {key: row[key] for key in ("query", "context", "response")}
    return list(rows.values())


def typical_rows(gate: Gate, rows: list[dict[str, str]]) -> None:
    plain, gated = [], []
    for row in rows:
        plain.append(milliseconds(word_overlap, context=row["context"], response=row["response"]))
        gated.append(milliseconds(gate.check, **row))
    print(
        f"{len(rows)} RAGTruth rows: median {median(gated):.2f} ms, p90 {quantiles(gated, n=10)[-1]:.2f} ms"
    )
    print(f"word overlap: median {median(plain):.3f} ms; the gate takes {median(gated) / median(plain):.1f}x")


def long_contexts(gate: Gate, rows: list[dict[str, str]]) -> None:
    prose = [row for row in rows if not row["context"].startswith("{")]
    words = " ".join(row["context"] for row in prose).split() * 3
    for size in (1000, 10_000, 100_000):
        context = " ".join(words[:size])
        taken = median(milliseconds(gate.check, **row | {"context": context}) for row in prose[:5])
        print(f"{size:>7,} words: {taken:.1f} ms, {1000 * taken / size:.2f} µs a word")


def first_verdict() -> None:
    runs = [
        subprocess.check_output([sys.executable, "-c", FIRST_VERDICT], text=True).split() for _ in range(5)
    ]
    seconds, kilobytes = min((float(seconds), int(kilobytes)) for seconds, kilobytes in runs)
    print(f"import to first verdict: {seconds:.2f} s, {kilobytes / 1024:.0f} MB")


if __name__ == "__main__":
    ragtruth = rows_with_new_contexts(Path(sys.argv[1]))
    typical_rows(Gate(), ragtruth)
    long_contexts(Gate(), ragtruth)
    first_verdict()
