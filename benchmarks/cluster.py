"""`truemark gate` on a real Dask scheduler with one worker and with two, and the coordinator's memory."""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path

from measuring import TRUEMARK, timed

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.dask_cluster import dask_cluster

THINGS = ["kettle", "fridge", "laptop", "speaker", "heater", "monitor", "camera", "printer", "router", "drill"]
BRANDS = ["Volta", "Nordik", "Aqua", "Lumen", "Orion", "Kestrel", "Mistral", "Tundra"]


def write_log(path, rows):
    """Simulated answers, each with a context of its own, of about 150 words."""
    chance = random.Random(rows)
    with path.open("w") as log:
        for _ in range(rows):
            facts = [
                f"The {chance.choice(BRANDS)} {thing} costs {chance.randrange(500, 50_000)} UAH "
                f"and comes with a warranty of {chance.randrange(6, 60)} months."
                for thing in THINGS
            ]
            answer = " ".join(chance.sample(facts, 2)).replace("months", chance.choice(["months", "years"]))
            row = {"query": "What does it cost?", "context": " ".join(facts), "response": answer}
            log.write(json.dumps(row) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder, dask_cluster() as cluster:
        small, large = Path(folder, "small.jsonl"), Path(folder, "large.jsonl")
        write_log(small, rows // 10)
        write_log(large, rows)

        def gate(log, count, workers):
            cluster.fill(workers)
            measured = timed([*TRUEMARK, "gate", log, "--json", "--scheduler", cluster.address])
            print(f"{workers} workers, {count:,} rows: {measured}, {count / measured.seconds:,.0f} rows a second")
            return measured.seconds

        one, two = gate(large, rows, 1), gate(large, rows, 2)
        gate(small, rows // 10, 2)
        print(f"two workers are {one / two:.2f}x as fast as one")


if __name__ == "__main__":
    main()
