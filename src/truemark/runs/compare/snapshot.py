"""A snapshot: all that a comparison needs of a run, whether it is in the store or in a baseline file."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt
from sqlalchemy import case as sql_case
from sqlalchemy import select

from truemark.runs.summarizing import summarize
from truemark.store import Run, Store
from truemark.store.database import AnyRow
from truemark.store.schema.runs import cases as stored
from truemark.store.schema.runs import trials
from truemark.store.trials import MARKS, TRIALS_PER_READ

SCORE_PLACES = 4

Share = Annotated[float, Field(ge=0, le=1)]


@dataclass(slots=True)
class Result:
    """How one target did on one case, over its repeats.

    `scores` holds each measuring check's scores by its name; the list is empty for a check that could not
    decide. `decision` is the gate's usual one, and `why` says in a few words what went wrong.
    """

    asked: PositiveInt
    passed: NonNegativeInt = 0
    failed: NonNegativeInt = 0
    scores: dict[str, list[Share]] = field(default_factory=dict)
    decision: str | None = None
    why: str | None = None

    @property
    def graded(self) -> int:
        return self.passed + self.failed


@dataclass(slots=True)
class CaseResults:
    """`results` are by target. The rest is as in `PlannedCase`."""

    results: dict[str, Result]
    checks: tuple[str, ...]
    answer_key: str
    slices: tuple[str, ...] = ()


@dataclass(kw_only=True)
class Snapshot:
    """`source` is a run's id or a file's name. `unmeasured` says why a target has no score.

    `checks` and `judges` hold fingerprints; the checks' are by name.
    """

    source: str
    suite: str
    max_drop: Share
    regression: Literal["cases", "paired"]
    targets: list[str]
    judges: list[str]
    checks: dict[str, str]
    cases: dict[str, CaseResults]
    is_stored: bool = False
    is_preview: bool = False
    unmeasured: dict[str, str] = field(default_factory=dict)

    @property
    def ungraded_cases(self) -> list[str]:
        """Those to which some target has no graded reply."""
        return [name for name, case in self.cases.items() if not all(r.graded for r in case.results.values())]


def snapshot_of(store: Store, run: Run) -> Snapshot:
    plan, summary = run.plan, summarize(store, run)
    targets = [target.name for target in plan.targets]
    cases = {
        case: CaseResults({name: Result(repeats) for name in targets}, checks, answer_key, slices)
        for case, repeats, slices, checks, answer_key in _planned_cases(store, run)
    }
    _add_trials(cases, _trial_rows(store, run), [check.name for check in plan.checks])
    return Snapshot(
        source=run.id,
        suite=run.suite,
        max_drop=plan.max_drop,
        regression=plan.regression,
        targets=targets,
        judges=[judge.fingerprint for judge in plan.judges],
        checks={check.name: check.fingerprint for check in plan.checks},
        cases=cases,
        is_stored=True,
        is_preview=run.is_preview,
        unmeasured={target.name: f"{target.status}: {target.cause}" for target in summary.unscored},
    )


def _planned_cases(
    store: Store, run: Run
) -> Iterator[tuple[str, int, tuple[str, ...], tuple[str, ...], str]]:
    columns = (stored.c.id, stored.c.repeats, stored.c.slices, stored.c.checks, stored.c.answer_key)
    query = select(*columns).where(stored.c.run_id == run.id).order_by(stored.c.position)
    with store.database.read() as connection:
        for case, repeats, slices, checks, answer_key in connection.execute(query):
            yield case, repeats, tuple(slices), tuple(checks), answer_key


def _trial_rows(store: Store, run: Run) -> Iterator[AnyRow]:
    """No reply is read, and grades only where they hold a score."""
    measured = sql_case((trials.c.score.is_not(None), trials.c.grades))
    columns = trials.c["case_id", "target", "state", "marks", "decision", "error_kind"]
    query = select(*columns, measured).where(trials.c.run_id == run.id)
    with store.database.read() as connection:
        yield from connection.execute(query.execution_options(yield_per=TRIALS_PER_READ))


def _add_trials(cases: Mapping[str, CaseResults], rows: Iterator[AnyRow], checks: Sequence[str]) -> None:
    decisions: dict[tuple[str, str], list[str]] = defaultdict(list)
    faults: dict[tuple[str, str], list[tuple[bool, str]]] = defaultdict(list)
    for case, target, state, marks, decision, error_kind, grades in rows:
        result = cases[case].results[target]
        result.passed += state == "passed"
        result.failed += state == "failed"
        if grades:
            _add_scores(result, grades)
        if decision:
            decisions[case, target].append(decision)
        if state != "passed":
            for name in _marked(None, marks, checks):
                result.scores.setdefault(name, [])
            why = error_kind or _fault(_marked(False, marks, checks), grades or {})
            faults[case, target].append((state != "failed", why))
    for (case, target), given in decisions.items():
        # A tie goes to the worse decision.
        cases[case].results[target].decision = max(("REJECT", "REVIEW", "ACCEPT"), key=given.count)
    for (case, target), found in faults.items():
        # A failed check says more than an error does, and the order of repeats must not matter.
        cases[case].results[target].why = min(found)[1]


def _add_scores(result: Result, grades: Mapping[str, Any]) -> None:
    for name, grade in grades.items():
        if grade["score"] is not None and grade["passed"] is not None:
            insort(result.scores.setdefault(name, []), round(grade["score"], SCORE_PLACES))


def _marked(passed: bool | None, marks: str, checks: Sequence[str]) -> list[str]:
    return [name for name, mark in zip(checks, marks, strict=False) if mark == MARKS[passed]]


def _fault(failing: Sequence[str], grades: Mapping[str, Any]) -> str:
    """The gate's name for what went wrong, or else the checks that failed."""
    for name in failing:
        match grades.get(name):
            case {"detail": {"failure_type": "hallucination"}}:
                return "confident hallucination"
            case {"detail": {"failure_type": str(failure_type)}}:
                return failure_type.replace("_", " ")
    return f"fails {', '.join(sorted(failing))}" if failing else "ungraded"
