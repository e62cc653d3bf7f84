"""The gate's commands on a file of answers."""

from benchmarks.inputs import chat_answers, write_rows
from benchmarks.measuring import Result, command, timed
from truemark.errors import FELL_SHORT, FINE, NOT_MEASURED

SIZES = (20, 200, 2000)
UNIT = "rows; the ratio is the gain over one process"


def measure(job):
    write_rows("log.jsonl", chat_answers(job.size, job.data))
    one = timed(command("gate", "log.jsonl", "--json", "--workers", 1))
    every = timed(command("gate", "log.jsonl", "--json"))
    yield Result("`gate`, one process", "command", one)
    yield Result("`gate`, all cores", "command", every, one.seconds / every.seconds)
    # It does the same work whether or not the labels are enough for a policy.
    calibration = timed(command("calibrate", "log.jsonl"), exit_codes=(FINE, FELL_SHORT, NOT_MEASURED))
    yield Result("`calibrate`", "command", calibration)
    yield Result("`gate --no-nli`", "command", timed(command("gate", "log.jsonl", "--json", "--no-nli")))
