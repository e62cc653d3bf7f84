"""Work on a real Dask scheduler, with one worker and with two. The memory is the coordinator's."""

import sys
from pathlib import Path

from benchmarks.inputs import simulated_answers, write_rows, write_suite
from benchmarks.measuring import Result, command, timed

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.dask_cluster import dask_cluster

SIZES = (2000, 20_000, 200_000)
UNIT = "simulated rows; the ratio is the gain over one worker"
ROWS_FOR_A_TRIAL = 200


def measure(job):
    write_rows("log.jsonl", simulated_answers(job.size))
    write_rows("cases.jsonl", simulated_answers(job.size // ROWS_FOR_A_TRIAL))
    write_suite(["column:response"], [{"grounded": None}], prompt="{{ query }}")
    with dask_cluster() as cluster:
        gate = command("gate", "--no-nli", "log.jsonl", "--json", "--scheduler", cluster.address)
        cluster.fill(1)
        one = timed(gate)
        yield Result("`gate`, one worker", "command", one)
        cluster.fill(2)
        two = timed(gate)
        gain = one.seconds / two.seconds
        yield Result(
            "`gate`, two workers", "command", two, gain, job.goals_at(200_000, {"1.6x": gain >= 1.6})
        )
        run = timed(command("run", ".", "--scheduler", cluster.address))
        yield Result(f"`run`, a `grounded` trial for {ROWS_FOR_A_TRIAL} rows", "command", run)
