"""Time each feature at a small size, the usual size and ten times that, and print one Markdown table."""

import argparse
import os
import sys
import time
import traceback
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import table
from benchmarks.measuring import Job

# Each is a module with SIZES, UNIT, and `measure(job)`, which works in an empty folder and yields results.
FEATURES = (
    *("start", "runs", "memory", "suites", "stored"),
    *("verdicts", "contexts", "turns", "logs", "serve", "proxy", "viewer", "board", "cluster"),
)


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("features", nargs="*", metavar="FEATURE", help=f"any of: {', '.join(FEATURES)}")
    parser.add_argument("--sizes", nargs="+", choices=table.SIZES, default=table.SIZES)
    parser.add_argument(
        "--data", type=Path, metavar="FOLDER", help="the gate's sets; else rows are simulated"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.features if name not in FEATURES]:
        parser.error(f"no feature is called {unknown[0]}; choose from {', '.join(FEATURES)}")
    if options.data and not any(options.data.glob("ragtruth.*.jsonl.gz")):
        parser.error(f"{options.data} holds no ragtruth.*.jsonl.gz")
    return options


def print_feature(name, sizes, data):
    """False if a step failed. What was measured before it is printed all the same."""
    feature = import_module(f"benchmarks.{name}")
    counts = {size: count for size, count in zip(table.SIZES, feature.SIZES, strict=False) if size in sizes}
    steps, began, failed = {}, time.perf_counter(), False
    try:
        for size, count in counts.items():
            with TemporaryDirectory() as folder, chdir(folder):
                for result in feature.measure(Job(count, data)):
                    steps.setdefault((result.step, result.interface), {})[size] = result
    except Exception:
        traceback.print_exc()
        failed = True
    print(*table.section(name, feature.UNIT, counts, steps), sep="\n", flush=True)
    print(
        f"{name} {'FAILED after' if failed else 'took'} {time.perf_counter() - began:.0f} s", file=sys.stderr
    )
    return not failed


def main():
    options = parse_options()
    os.environ.pop("TRUEMARK_STORE", None)  # Simulated runs must not reach a real store.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package is not compiled at each start.
    data = options.data and options.data.resolve()
    print(table.HEADER, flush=True)
    finished = [print_feature(name, options.sizes, data) for name in options.features or FEATURES]
    sys.exit(not all(finished))


if __name__ == "__main__":
    main()
