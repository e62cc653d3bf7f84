"""How `truemark gate` scales with cores and rows: python benchmarks/gate_command.py DATA_FOLDER"""

import gzip
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from measuring import TRUEMARK, timed

from truemark.gate.parallel import usable_cores

SIZES = (2000, 20_000)

if __name__ == "__main__":
    rows = gzip.decompress((Path(sys.argv[1]) / "ragtruth.train.jsonl.gz").read_bytes()).splitlines(True)
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            log = Path(folder, "log.jsonl")
            with log.open("wb") as file:
                file.writelines(islice(cycle(rows), size))
            cores = usable_cores()
            one, many = (timed([*TRUEMARK, "gate", log, "--json", "--workers", n]) for n in (1, cores))
            gain = one.seconds / many.seconds
            print(f"{size:,} rows: 1 process {one}; {cores} processes {many}; {gain:.2f}x")
