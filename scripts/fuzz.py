"""Feed seeded, damaged inputs to all that truemark parses itself. A crash, hang or NaN exits with 1.

python scripts/fuzz.py [--inputs N] [--seed N] [TARGET...]
"""

import argparse
import signal
import sys
import time
import traceback
from collections import Counter
from contextlib import chdir
from tempfile import TemporaryDirectory

from fuzz_inputs import Inputs
from fuzz_targets import FUZZED, SHARES

SECONDS_TO_A_HANG = 5  # Of the processor, so that a busy machine fails no input.


class Hang(BaseException):
    """Not an `Exception`, which the code under test might catch."""


def raise_hang(*_: object) -> None:
    raise Hang


def fuzz(target: str, count: int, seed: int) -> int:
    """Print the outcomes, and the shortest input for each place that failed. Return the number of faults."""
    make, check = FUZZED[target]
    count = round(count * SHARES.get(target, 1))
    inputs, began = Inputs(f"{target} {seed}"), time.process_time()
    outcomes: Counter[str] = Counter()
    faults: dict[tuple[str, int | None], str] = {}
    for _ in range(count):
        given = make(inputs)
        signal.setitimer(signal.ITIMER_PROF, SECONDS_TO_A_HANG)
        try:
            outcomes[check(*given)] += 1
        except (Exception, Hang) as error:
            outcomes["faults"] += 1
            place = traceback.extract_tb(error.__traceback__)[-1]
            report = f"{given!r}\n{traceback.format_exc(limit=-4)}"
            key = place.filename, place.lineno
            faults[key] = min(report, faults.get(key, report), key=len)
        signal.setitimer(signal.ITIMER_PROF, 0)
    failed = outcomes.pop("faults", 0)
    kinds = ", ".join(f"{number:,} {kind}" for kind, number in outcomes.most_common())
    seconds = time.process_time() - began
    print(f"{target}: {count:,} inputs, {failed:,} faults ({kinds}) in {seconds:.0f} s", flush=True)
    for report in faults.values():
        print(report, file=sys.stderr)
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"default: {' '.join(FUZZED)}")
    parser.add_argument("--inputs", type=int, default=100_000, help="for each target (default: 100000)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.targets) - set(FUZZED):
        parser.error(f"no target {', '.join(unknown)}; choose from {', '.join(FUZZED)}")
    signal.signal(signal.SIGPROF, raise_hang)
    with TemporaryDirectory() as folder, chdir(folder):
        failed = sum(fuzz(target, options.inputs, options.seed) for target in options.targets or FUZZED)
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
