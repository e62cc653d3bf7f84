"""Try each limit just below and just past it, and input made to be slow, under caps on time and memory.

python scripts/try_limits.py [--quick] [WORDS]
"""

import argparse
import os
import resource
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # For the scripted model server.

from limits_tried import AWKWARD, ENDLESS, ENDLESS_AND_LARGE, LIMITS

from truemark import InputError

MOST_SECONDS = 30  # Of the processor.
MOST_BYTES = 4 << 30
TAKEN, TURNED_AWAY, CRASHED = "taken", "turned away", "crashed"
OUTCOMES = [TAKEN, TURNED_AWAY, CRASHED]


def trials(*, quick: bool) -> Iterator[tuple[str, Callable[[], Any], set[str]]]:
    """Each trial's name, what it does, and the outcomes that are right."""
    for limit in LIMITS:
        if limit.bring and not (quick and limit.is_large):
            yield f"{limit.row}, {limit.most:,}: at the limit", partial(limit.bring, limit.most), {TAKEN}
            yield f"{limit.row}, {limit.most:,}: past it", partial(limit.bring, limit.most + 1), {TURNED_AWAY}
    endless = ENDLESS if quick else ENDLESS | ENDLESS_AND_LARGE
    yield from ((name, bring, {TURNED_AWAY}) for name, bring in endless.items())
    yield from ((name, bring, {TAKEN, TURNED_AWAY}) for name, bring in AWKWARD.items())


def outcome_of(bring: Callable[[], Any]) -> str:
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    try:
        return TURNED_AWAY if bring() is False else TAKEN
    except InputError:
        return TURNED_AWAY
    except BaseException:
        traceback.print_exc(limit=-5)
        return CRASHED


def in_own_process(bring: Callable[[], Any]) -> tuple[str, resource.struct_rusage]:
    with TemporaryDirectory() as folder, chdir(folder):
        if (child := os.fork()) == 0:
            os._exit(OUTCOMES.index(outcome_of(bring)))
        _, status, usage = os.wait4(child, 0)
    return "killed" if os.WIFSIGNALED(status) else OUTCOMES[os.WEXITSTATUS(status)], usage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="?", default="", help="only the trials whose name holds this")
    parser.add_argument("--quick", action="store_true", help="leave out the limits that take large inputs")
    options = parser.parse_args()
    os.environ.pop("TRUEMARK_STORE", None)
    wrong = 0
    for name, bring, right in trials(quick=options.quick):
        if options.words in name:
            outcome, usage = in_own_process(bring)
            wrong += outcome not in right
            cost = f"{usage.ru_utime + usage.ru_stime:5.1f} s {usage.ru_maxrss >> 10:5} MB"
            print(f"{'ok' if outcome in right else 'WRONG':5} {cost}  {name}: {outcome}", flush=True)
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()
