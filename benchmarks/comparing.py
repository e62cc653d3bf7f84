"""How long `truemark compare` takes on two stored runs of 100,000 trials, and on a baseline of that size.

Usage: python benchmarks/comparing.py [CASES]
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from measuring import TRUEMARK, timed

# The paired rule, so that the random replies exit with 0. It does more arithmetic than the default rule.
SUITE = """
cases: cases.csv
targets: [column:response]
checks: [{contains: ok}, {not_contains: sorry}]
regression: paired
"""
TOPICS = 20


def make_run(folder: Path, cases: int, seed: int) -> str:
    """One trial a case, and one in ten fails."""
    random = Random(seed)
    rows = (f"q{n},ask {n},t{n % TOPICS},{'ok' if random.random() < 0.9 else 'no'}\n" for n in range(cases))
    (folder / "cases.csv").write_text("id,input,tags,response\n" + "".join(rows))
    command = [*TRUEMARK, "run", ".", "--json", "--save", f"{seed}.json"]
    return json.loads(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout)["run"]


def children_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system


def main(cases: int) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "suite.yaml").write_text(SUITE)
        old, new = (make_run(folder, cases, seed) for seed in (1, 2))
        commands = {"two stored runs": (old, new), "a baseline and a stored run": ("1.json", new)}
        for label, sides in commands.items():
            before = children_cpu()
            result = timed([*TRUEMARK, "compare", *sides], folder)
            print(f"{cases:,} trials a side, {label}: {result}, {children_cpu() - before:.1f} s of CPU")
        print(f"The baseline takes {(folder / '1.json').stat().st_size / cases:.0f} bytes a case.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
