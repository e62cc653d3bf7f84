"""What starting costs. It has no size."""

from benchmarks.measuring import Result, command, median_of, python
from truemark import Gate

SIZES = (1,)
UNIT = "a new process"
FIRST_VERDICT = """
from truemark import Gate
Gate(nli={}).check(query="How much?", context="The kettle costs 1,499 UAH.", response="It is 1,499 UAH.")
"""


def measure(job):
    Gate().prepare()
    verdicts = (python(FIRST_VERDICT.format(nli)) for nli in (True, False))
    bare, help_page, verdict, by_words = median_of(5, python(""), command("--help"), *verdicts)
    yield Result("Python itself", "", bare)
    yield Result("`--help`", "command", help_page, goals={"0.15 s": help_page.seconds <= 0.15})
    goals = {"2 s": verdict.seconds <= 2, "600 MB": verdict.megabytes <= 600}
    yield Result("first verdict", "Python", verdict, goals=goals)
    yield Result("first verdict, `nli=False`", "Python", by_words)
