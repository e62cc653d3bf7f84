"""Grading a stored run again, with a suite's present checks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from truemark.errors import InputError, NotMeasured
from truemark.records import Case, Columns, State, Trial
from truemark.runs.changes import continued
from truemark.runs.pairwise import judge_pairs, require_pairs
from truemark.runs.planning import asked_columns, plan_of
from truemark.runs.runner import TrialRunner
from truemark.runs.running import grade_undecided, note_halt, noting_files, open_runner, replace_plan
from truemark.runs.summarizing import summarize
from truemark.runs.summary import Summary
from truemark.store import Plan, Run, Store
from truemark.suite import Suite
from truemark.suite.paging import Cases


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


async def regrade_run(suite: Suite, store: Store, run: Run, *, everything: bool = False) -> Regraded:
    """With `everything`, no earlier grade is kept."""
    with store.runs.claim(run):
        run = store.runs.get(run.id)
        plan = plan_of(suite, asked_as=run.plan)
        if plan.cases_fingerprint != run.plan.cases_fingerprint:
            suite = replace(suite, cases=Cases(_cases_as_asked(suite, store, run)))
            _require_a_check_for_each_case(suite)
            plan = plan_of(suite, asked_as=run.plan)
        plan = continued(plan, run, suite.folder, regrade_all=everything)
        require_pairs(plan)
        async with open_runner(suite, plan, store, run) as runner:
            if runner.budget.is_spent and _drops_judged_grades(runner, run, plan):
                raise NotMeasured(f"Nothing was regraded. {runner.budget.refusal.message}")
            await runner.verify_examples()
            replace_plan(store, run, plan, suite, everything=everything)
            with noting_files(runner, store, run):
                repeated, flips = await _grade_again(runner, store, replace(run, plan=plan))
                repeated += await judge_pairs(runner, store, replace(run, plan=plan))
            note_halt(runner, store, run)
    return Regraded(summarize(store, store.runs.get(run.id)), repeated, flips)


def _drops_judged_grades(runner: TrialRunner, run: Run, plan: Plan) -> bool:
    standing = {check.basis for check in run.plan.checks}
    changed = {check.name for check in plan.checks if check.basis not in standing}
    suite = runner.suite
    checks = ((check, case) for case in suite.cases for check in suite.checks_for(case))
    return any(check.name in changed and runner.asks_judges(check, case) for check, case in checks)


async def _grade_again(runner: TrialRunner, store: Store, run: Run) -> tuple[int, list[Flip]]:
    """Returns how many grades were given, and the trials that flipped."""
    repeated = 0
    flips: list[Flip] = []

    def note(old: Trial, new: Trial) -> None:
        nonlocal repeated
        kept = {id(grade) for grade in old.grades.values()}
        repeated += sum(id(grade) not in kept for grade in new.grades.values())
        if new.state != old.state:
            flips.append(Flip(new.case, new.target, new.repeat, old.state, new.state, _why(old, new)))

    await grade_undecided(runner, store, run, note)
    return repeated, sorted(run.plan.hidden(flips), key=lambda flip: (flip.target, flip.case, flip.repeat))


def _cases_as_asked(suite: Suite, store: Store, run: Run) -> Iterator[Case]:
    """Today's version of each case, so that a corrected `expected` counts, unless its question changed."""
    models = (target.model for target in suite.targets)
    replies = {column for model in models if model.kind == "column" for column in model.columns()}
    question = asked_columns(suite) - replies
    left = {case.id for case in store.runs.outline(run)}
    for page in suite.cases.pages():
        stored = {each.case.id: each.case for each in store.runs.cases(run, [case.id for case in page])}
        left.difference_update(stored)
        for now in page:
            if (then := stored.get(now.id)) is None:
                continue
            if not _ask_alike(now, then, question):
                yield then
            elif now.repeats == then.repeats and _ask_alike(now, then, replies):
                yield now
            else:
                collected = {column: then.columns.get(column) for column in replies}
                yield replace(now, repeats=then.repeats, columns=Columns(now.columns | collected))
    if left:
        yield from (each.case for each in store.runs.cases(run) if each.case.id in left)


def _ask_alike(one: Case, other: Case, columns: Iterable[str]) -> bool:
    same_turns = (one.messages, one.parts) == (other.messages, other.parts)
    return same_turns and all(one.columns.get(c) == other.columns.get(c) for c in columns)


def _require_a_check_for_each_case(suite: Suite) -> None:
    unchecked = [case.id for case in suite.cases if not any(check.applies_to(case) for check in suite.checks)]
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
