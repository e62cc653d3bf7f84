"""The memory of long runs, and of runs with long replies."""

from benchmarks.inputs import questions, write_rows
from benchmarks.measuring import Result, timed
from benchmarks.runs import RUN, write_plain_suite
from benchmarks.servers import instant_model

SIZES = (1000, 10_000, 100_000)
UNIT = "trials over HTTP"
# 20,000 replies of 20 kB are 400 MB, so a run that kept them would be far over it.
MOST_MEGABYTES = 250


def measure(job):
    for step, reply, trials in (
        ("short replies", "ok", job.size),
        ("a fifth as many replies, of 20 kB", "ok " + "x" * 20_000, job.size // 5),
    ):
        write_rows("cases.jsonl", questions(trials))
        with instant_model(reply) as model:
            write_plain_suite(model)
            run = timed(RUN["command"])
        goals = job.goals_at(100_000, {f"{MOST_MEGABYTES} MB": run.megabytes < MOST_MEGABYTES})
        yield Result(step, "command", run, goals=goals)
