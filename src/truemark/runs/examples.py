"""Trying each check on its own examples, before any target is called."""

from truemark.errors import InputError, NotMeasured, Problem, quote
from truemark.runs.bench import Bench
from truemark.runs.workers import for_each
from truemark.suite import Example, Rule


async def verify_examples(bench: Bench) -> None:
    """Raises `InputError` if a check gets one wrong, and `NotMeasured` if the judges gave no grade."""
    suite = bench.suite
    wrong: list[Problem] = []
    unanswered: list[Problem] = []

    async def verify(job: tuple[Rule, Example]) -> None:
        rule, example = job
        grade = await bench.apply(rule, example.case, example.reply)
        if grade.passed == example.passes:
            return
        wanted = f"The check '{rule.name}' must {'pass' if example.passes else 'fail'} {quote(example.reply)}"
        did = {True: "passed it", False: "failed it", None: "could not decide"}[grade.passed]
        problem = Problem(f"{wanted}, but {did}: {grade.reason}", suite.path, example.line)
        judged = bench.asks_judges(rule, example.case)
        (unanswered if grade.passed is None and judged else wrong).append(problem)

    jobs = ((rule, example) for rule in suite.rules for example in rule.examples)
    await for_each(jobs, verify, at_once=suite.settings.concurrency)
    if wrong:
        raise InputError(*sorted(wrong, key=lambda problem: problem.line or 0))
    if unanswered:
        raise NotMeasured(f"No judge graded the examples, so no target was called.\n{unanswered[0]}")
