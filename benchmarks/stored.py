"""What is done with a stored run: summarizing, showing, comparing, auditing, exporting and regrading."""

from benchmarks.inputs import PLAIN_CHECKS, questions, write_rows, write_suite
from benchmarks.measuring import Result, command, python, timed
from benchmarks.memory import memory_goal
from truemark.store import Store

SIZES = (100, 10_000, 100_000)
UNIT = "trials, one a case"
# Updating the run outdates the summary that the store keeps.
SUMMARIZE = """
from truemark.runs.summarizing import summarize
from truemark.store import Store
with Store() as store:
    summarize(store, store.runs.update(store.runs.get()))
"""
REGRADE = {"command": command("regrade"), "Python": python("import truemark; truemark.regrade()")}


def write_collected_suite(checks):
    # The paired rule does more arithmetic than the default, and lets chance differences exit with 0.
    write_suite(["column:response"], checks, regression="paired")


def make_run(cases, seed, *options):
    write_rows("cases.jsonl", questions(cases, ["response"], seed))
    measured = timed(command("run", ".", *options))
    with Store() as store:
        return store.runs.get().id, measured


def measure(job):
    def within(seconds, step, interface, process):
        measured = timed(process)
        goals = job.goals_at(100_000, {f"{seconds} s": measured.seconds <= seconds})
        return Result(step, interface, measured, goals=goals)

    write_collected_suite(PLAIN_CHECKS)
    old, _ = make_run(job.size, 1, "--save", "baseline.json")
    new, run = make_run(job.size, 2)
    yield Result("a run of collected replies", "command", run, goals=memory_goal(job, run))
    yield within(10, "summarize", "Python", python(SUMMARIZE))
    yield within(10, "compare two runs", "command", command("compare", old, new))
    yield within(10, "compare with a baseline", "command", command("compare", "baseline.json", new))
    for name in ("show", "audit"):
        yield Result(name, "command", timed(command(name), exit_codes=(0, 1)))
    for kind in ("junit", "markdown", "csv", "html"):
        yield Result(f"`show --{kind}`", "command", timed(command("show", f"--{kind}", f"export.{kind}")))
    for interface, process in REGRADE.items():
        # An edited check has to grade every reply again.
        write_collected_suite([PLAIN_CHECKS[0], {"name": "polite", "not_contains": f"no {interface}"}])
        yield within(6, "regrade", interface, process)
