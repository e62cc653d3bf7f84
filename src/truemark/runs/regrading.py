"""Grading a stored run's replies with the suite's present checks, without calling any target."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from truemark.errors import InputError
from truemark.records import Case, Columns, State, Trial
from truemark.runs.bench import Bench
from truemark.runs.examples import verify_examples
from truemark.runs.planning import asked_columns, plan_of, planned_cases
from truemark.runs.recorder import Recorder
from truemark.runs.summarizing import summarize
from truemark.runs.summary import Summary
from truemark.runs.workers import for_each
from truemark.store import Run, Store
from truemark.suite import Suite


@dataclass(frozen=True, slots=True)
class Flip:
    """A trial whose state changed, with the reason of the grade that changed it."""

    case: str
    target: str
    repeat: int
    before: State
    after: State
    reason: str


@dataclass(frozen=True)
class Regraded:
    summary: Summary
    grades_repeated: int
    flips: list[Flip]


async def regrade_run(suite: Suite, store: Store, run: Run) -> Regraded:
    with store.runs.claim(run):
        run = store.runs.get(run.id)
        plan = plan_of(suite, asked_as=run.plan)
        if plan.cases_fingerprint != run.plan.cases_fingerprint:
            suite = replace(suite, cases=list(_cases_as_asked(suite, store, run)))
            _require_a_check_for_each_case(suite)
            plan = plan_of(suite, asked_as=run.plan)
        async with Bench(suite, plan) as bench:
            await verify_examples(bench)
            store.trials.reopen_grades(run, plan, planned_cases(suite, suite.cases))
            repeated, flips = await grade_undecided(bench, store, replace(run, plan=plan), suite.cases)
    return Regraded(summarize(store, store.runs.get(run.id)), repeated, flips)


async def grade_undecided(
    bench: Bench, store: Store, run: Run, cases: Iterable[Case]
) -> tuple[int, list[Flip]]:
    """Give each reply the grades that it lacks. Returns how many were given, and the trials that flipped."""
    by_id = {case.id: case for case in cases}
    repeated = 0
    flips: list[Flip] = []

    async def regrade(old: Trial) -> None:
        nonlocal repeated
        grades = await bench.grade(by_id[old.case], old.outcome.text, old.grades)
        new = Trial(old.case, old.target, old.repeat, old.outcome, grades)
        kept = {id(grade) for grade in old.grades.values()}
        repeated += sum(id(grade) not in kept for grade in grades.values())
        if new.state != old.state:
            flips.append(Flip(new.case, new.target, new.repeat, old.state, new.state, _why(old, new)))
        await recorder.add(new)

    async with Recorder(store, partial(store.trials.set_grades, run)) as recorder:
        await for_each(store.trials.undecided(run), regrade, at_once=bench.suite.settings.concurrency)
    return repeated, sorted(flips, key=lambda flip: (flip.target, flip.case, flip.repeat))


def _cases_as_asked(suite: Suite, store: Store, run: Run) -> Iterator[Case]:
    """Today's version of each case, so that a corrected `expected` counts, unless its question changed."""
    today = {case.id: case for case in suite.cases}
    replies = {column for target in suite.targets if target.kind == "column" for column in target.columns()}
    question = asked_columns(suite) - replies
    for planned in store.runs.cases(run):
        then = planned.case
        now = today.get(then.id)
        if now is None or not _ask_alike(now, then, question):
            yield then
        elif now.repeats == then.repeats and _ask_alike(now, then, replies):
            yield now
        else:
            collected = {column: then.columns.get(column) for column in replies}
            yield replace(now, repeats=then.repeats, columns=Columns(now.columns | collected))


def _ask_alike(one: Case, other: Case, columns: Iterable[str]) -> bool:
    return one.messages == other.messages and all(one.columns.get(c) == other.columns.get(c) for c in columns)


def _require_a_check_for_each_case(suite: Suite) -> None:
    unchecked = [case.id for case in suite.cases if not any(rule.applies_to(case) for rule in suite.rules)]
    if unchecked:
        raise InputError(
            *(f"No check of {suite.path} applies to the run's case '{case}'." for case in unchecked)
        )


def _why(old: Trial, new: Trial) -> str:
    """The reason of the check that now holds the trial back, or else of the one that used to."""
    deciding = {"failed": False, "ungraded": None}
    source = new if new.state in deciding else old
    name = next((n for n, grade in source.grades.items() if grade.passed is deciding[source.state]), "")
    return f"{name}: {new.grades[name].reason}" if name in new.grades else f"'{name}' no longer applies."
