"""The gate's commands on a file of answers."""

from benchmarks.inputs import chat_answers, write_rows
from benchmarks.measuring import Result, command, timed
from truemark.errors import FELL_SHORT, FINE, NOT_MEASURED

SIZES = (20, 200, 2000)
UNIT = "rows, of which the model reads a tenth; the ratio is the gain over one process"


def measure(job):
    rows = chat_answers(job.size, job.data)
    yield from commands(rows, "--no-nli")
    yield from commands(rows[: job.size // 10], "--nli")


def commands(rows, kind):
    write_rows("log.jsonl", rows)
    one = timed(command("gate", kind, "log.jsonl", "--json", "--workers", 1))
    every = timed(command("gate", kind, "log.jsonl", "--json"))
    yield Result(f"`gate {kind}`, one process", "command", one)
    yield Result(f"`gate {kind}`, all cores", "command", every, one.seconds / every.seconds)
    # It does the same work whether or not the labels are enough for a policy.
    calibration = timed(command("calibrate", kind, "log.jsonl", "--force"), (FINE, FELL_SHORT, NOT_MEASURED))
    yield Result(f"`calibrate {kind}`", "command", calibration)
