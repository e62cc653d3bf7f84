"""How long each of the viewer's pages takes on a run of 100,000 trials. The goal is 300 ms.

Usage: python benchmarks/viewer.py [TRIALS]
"""

import json
import sys
import time
from contextlib import chdir
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import quote
from urllib.request import urlopen

import psutil
from listening import listening

import truemark
from truemark.store import Store

TARGETS = ("a", "b", "c", "d")
REPEATS = 2
ROUNDS = 5
SUITE = {
    "cases": "cases.jsonl",
    "targets": [f"column:{name}" for name in TARGETS],
    "repeats": REPEATS,
    "checks": [{"name": "ok", "contains": "ok"}, {"name": "polite", "not_contains": "shut up"}],
}
WORDS = ("delivery", "price", "warranty", "returns", "the", "is", "free", "доставка", "ціна", "1499", "and")


def make_run(cases: int, seed: int) -> str:
    """Scripted replies of about 400 characters, of which one in ten fails."""
    random = Random(seed)

    def reply() -> str:
        return " ".join([*random.choices(WORDS, k=60), "ok" if random.random() < 0.9 else "no"])

    rows = (
        {"id": f"q{n}", "input": f"Question {n}", "tags": f"t{n % 20}"} | {name: reply() for name in TARGETS}
        for n in range(cases)
    )
    Path("cases.jsonl").write_text("\n".join(json.dumps(row) for row in rows))
    Path("suite.yaml").write_text(json.dumps(SUITE))
    return truemark.run("suite.yaml").run


def pages(old: str, run: str, cases: int) -> dict[str, str]:
    """A filter that matches nothing is the slow kind, as it has to look at every trial."""
    grid, trial = f"/runs/{run}/grid", f"/runs/{run}/trial?case=q{cases // 2}&on=column:a"
    return {
        "runs": "/",
        "run": f"/runs/{run}",
        "grid": grid,
        "grid, last page": f"{grid}?page={cases // 50}",
        "grid, a heat map's cell": f"{grid}?show=failed&slice=t7&target=column:b",
        "grid, targets differ": f"{grid}?show=differ",
        "grid, flaky, no match": f"{grid}?show=flaky",
        "grid, errors, no match": f"{grid}?show=error",
        "grid, a check, no match": f"{grid}?show=failed&check=polite",
        "search, no match": f"{grid}?q=absent",
        "search in Ukrainian, no match": f"{grid}?q={quote('відсутнє')}",
        "trial": f"{trial}&show=failed",
        "trial within a search, no match": f"{trial}&q=absent",
        "labels": f"/runs/{run}/labels",
        "two runs": f"/compare?old={old}&new={run}",
    }


def milliseconds(url: str) -> float:
    began = time.perf_counter()
    with urlopen(url) as response:
        response.read()
    return 1000 * (time.perf_counter() - began)


def seconds_until_whole(url: str) -> float:
    """A large run's audit and comparison follow their page, which fetches itself until they are there."""
    began = time.perf_counter()
    while b"data-live" in urlopen(url).read():
        time.sleep(0.2)
    return time.perf_counter() - began


def report(label: str, times: list[float], more: str = "") -> None:
    print(f"{label:32} first {times[0]:4.0f} ms, median {median(times):4.0f}, most {max(times):4.0f}{more}")


def cpu_milliseconds(pid: int) -> float:
    """On a busy machine, this is nearer to what a page takes on a quiet one."""
    return 1000 * sum(psutil.Process(pid).cpu_times()[:2])


def while_running(url: str, store: Store, addresses: dict[str, str]) -> None:
    """The run is opened again and written to, so that its summary is out of date for every page."""
    run = store.runs.update(store.runs.get(), finished_at=None)
    some = list(store.trials.read(run, case_ids=["q0"]))
    with store.runs.claim(run):
        for label in ("runs", "run", "grid"):
            times = []
            for _ in range(ROUNDS):
                store.trials.add(run, some)
                times.append(milliseconds(url + addresses[label]))
                time.sleep(0.3)
            report(f"{label}, in progress", times)


def main(trials: int) -> None:
    cases = trials // len(TARGETS) // REPEATS
    with TemporaryDirectory() as folder, chdir(folder):
        addresses = pages(make_run(cases, 1), make_run(cases, 2), cases)
        with listening("view") as (pid, url), Store() as store:
            for label, address in addresses.items():
                first = milliseconds(url + address)
                if label in ("run", "two runs"):
                    print(f"({label}: whole {seconds_until_whole(url + address):.1f} s later)")
                began = cpu_milliseconds(pid)
                later = [milliseconds(url + address) for _ in range(ROUNDS)]
                report(label, [first, *later], f"; CPU {(cpu_milliseconds(pid) - began) / ROUNDS:4.0f}")
            while_running(url, store, addresses)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
