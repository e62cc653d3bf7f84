"""A snapshot: all that a comparison needs of a run, whether it is in the store or in a baseline file."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from truemark.runs.summarizing import summarize
from truemark.store import Run, Store
from truemark.store.trials import TrialResult, decisions_in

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
        case.id: CaseResults(
            {name: Result(case.repeats) for name in targets}, case.checks, case.answer_key, case.slices
        )
        for case in store.runs.outline(run)
    }
    _add_trials(cases, store.trials.results(run), [check.name for check in plan.checks])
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


def _add_trials(cases: Mapping[str, CaseResults], rows: Iterator[TrialResult], checks: Sequence[str]) -> None:
    decisions: dict[tuple[str, str], list[str]] = defaultdict(list)
    faults: dict[tuple[str, str], list[tuple[bool, str]]] = defaultdict(list)
    for row in rows:
        case, target, state, grades = row.case_id, row.target, row.state, row.grades
        result = cases[case].results[target]
        result.passed += state == "passed"
        result.failed += state == "failed"
        if grades:
            _add_scores(result, grades)
        if row.decision:
            decisions[case, target].append(row.decision)
        if state != "passed":
            decided = decisions_in(row.marks, checks)
            for name in (name for name, passed in decided.items() if passed is None):
                result.scores.setdefault(name, [])
            why = row.error_kind or _fault(
                [name for name, passed in decided.items() if passed is False], grades or {}
            )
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


def _fault(failing: Sequence[str], grades: Mapping[str, Any]) -> str:
    """The gate's name for what went wrong, or else the checks that failed."""
    for name in failing:
        match grades.get(name):
            case {"detail": {"failure_type": "hallucination"}}:
                return "confident hallucination"
            case {"detail": {"failure_type": str(failure_type)}}:
                return failure_type.replace("_", " ")
    return f"fails {', '.join(sorted(failing))}" if failing else "ungraded"
