"""What starting costs. It has no size."""

from benchmarks.measuring import Result, command, median_of, python

SIZES = (1,)
UNIT = "a new process"
FIRST_VERDICT = """
from truemark import Gate
Gate().check(query="How much?", context="The kettle costs 1,499 UAH.", response="Its price is 1,499 UAH.")
"""


def measure(job):
    bare, help_page, verdict = median_of(9, python(""), command("--help"), python(FIRST_VERDICT))
    yield Result("Python itself", "", bare)
    yield Result("`--help`", "command", help_page, goals={"0.15 s": help_page.seconds <= 0.15})
    goals = {"0.5 s": verdict.seconds <= 0.5, "120 MB": verdict.megabytes <= 120}
    yield Result("first verdict", "Python", verdict, goals=goals)
