"""The memory of long runs, and of runs with long replies. `stored` has that of collected replies."""

from benchmarks.inputs import questions, write_rows
from benchmarks.measuring import Result, timed
from benchmarks.runs import RUN, write_plain_suite
from benchmarks.servers import instant_model

SIZES = (1000, 10_000, 100_000)
UNIT = "trials over HTTP"
# 5,000 replies of 20 kB are 100 MB, so a run that kept them would be over it.
MAX_MEGABYTES = 150


def memory_goal(job, run):
    return job.goals_at(100_000, {f"{MAX_MEGABYTES} MB": run.megabytes <= MAX_MEGABYTES})


def measure(job):
    for step, reply, trials in (
        ("short replies", "ok", job.size),
        ("a twentieth as many replies, of 20 kB", "ok " + "x" * 20_000, job.size // 20),
    ):
        write_rows("cases.jsonl", questions(trials))
        with instant_model(reply) as model:
            write_plain_suite(model)
            run = timed(RUN["command"])
        yield Result(step, "command", run, goals=memory_goal(job, run))
