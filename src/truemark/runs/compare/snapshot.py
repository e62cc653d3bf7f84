"""A snapshot: what a comparison needs of a run. It is read from the store, or from a baseline file."""

import os
from bisect import insort
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import orjson
from pydantic import Field, NonNegativeInt, PositiveInt, TypeAdapter, ValidationError

from truemark.errors import InputError, NotMeasured, Problem
from truemark.inputs.files import read_text
from truemark.records import ANSWERED_BADLY, Failure, Trial
from truemark.runs.summarizing import summarize
from truemark.runs.win_rates import POINTS
from truemark.store import Run, Store
from truemark.store.pairwise import Pair
from truemark.store.trials import TrialResult, decisions_in

SCORE_PLACES = 4
# Pairs are compared as the scores of a check of this name.
WIN_RATE = "win rate"

Share = Annotated[float, Field(ge=0, le=1)]

FORMAT = "truemark baseline"
# Version 2 added `files`. A baseline without any is still written as version 1.
VERSION = 2
_HEAD = ("suite", "max_drop", "regression", "targets", "judges", "checks")
_REMEDY = "Restore it, or make a new one with: truemark run SUITE --save FILE"


@dataclass(slots=True)
class TargetResult:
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
class Tries:
    """A case's confirming tries. `lost_to` says why the last one has no grade, if it has none.

    A reply that is empty, blocked or cut off is the model's own doing: it has failed, and is `unusable`.
    """

    calls: int = 0
    passed: int = 0
    failed: int = 0
    unusable: int = 0
    scores: dict[str, list[float]] = field(default_factory=dict)
    known_cost: float = 0.0
    lost_to: str | None = None
    last_repeat: int = 0

    @property
    def graded(self) -> int:
        return self.passed + self.failed

    def add(self, trial: Trial) -> None:
        outcome, state, self.last_repeat = trial.outcome, trial.state, trial.repeat
        if isinstance(outcome, Failure) and not outcome.attempts:
            self.lost_to = outcome.message
            return
        self.calls += 1
        error = outcome.kind if isinstance(outcome, Failure) else None
        is_unusable = error in ANSWERED_BADLY
        self.passed += state == "passed"
        self.failed += state == "failed" or is_unusable
        self.unusable += is_unusable
        if any(grade.passed is None for grade in trial.grades.values()):
            self.lost_to = "ungraded"
        else:
            self.lost_to = None if is_unusable else error
        self.known_cost += outcome.usage.cost or 0.0
        for name, grade in trial.grades.items():
            self.known_cost += (grade.usage and grade.usage.cost) or 0.0
            if grade.score is not None and grade.passed is not None:
                self.scores.setdefault(name, []).append(round(grade.score, SCORE_PLACES))


@dataclass(slots=True)
class CaseResults:
    """`results` are by target. The rest is as in `PlannedCase`."""

    results: dict[str, TargetResult]
    checks: tuple[str, ...]
    answer_key: str
    slices: tuple[str, ...] = ()


@dataclass(kw_only=True)
class Snapshot:
    """`source` is a run's id or a file's name. `unmeasured` says why a target has no score.

    `checks` and `judges` hold fingerprints; the checks' are by name. `files` has the digests of the data
    files in the suite's folder that their Python code read. Only a stored run has the rest:
    `tries` by target and case, the targets whose replies were `collected` and so cannot be asked again, and
    the `mean_check` whose mean is its headline figure, if it has one.
    """

    source: str
    suite: str
    max_drop: Share
    regression: Literal["cases", "paired"]
    targets: list[str]
    judges: list[str]
    checks: dict[str, str]
    cases: dict[str, CaseResults]
    files: dict[str, str] = field(default_factory=dict)
    is_stored: bool = False
    is_preview: bool = False
    unmeasured: dict[str, str] = field(default_factory=dict)
    tries: dict[str, dict[str, Tries]] = field(default_factory=dict)
    collected: tuple[str, ...] = ()
    mean_check: str | None = None

    @property
    def ungraded_cases(self) -> list[str]:
        """The cases for which some target has no graded reply."""
        return [name for name, case in self.cases.items() if not all(r.graded for r in case.results.values())]


def snapshot_of(store: Store, run: Run) -> Snapshot:
    plan, summary = run.plan, summarize(store, run)
    targets = [target.name for target in plan.targets]
    cases = {
        case.id: CaseResults(
            {name: TargetResult(case.repeats) for name in targets}, case.checks, case.answer_key, case.slices
        )
        for case in store.runs.outline(run)
    }
    _add_trials(cases, store.trials.results(run), [check.name for check in plan.checks])
    checks = {check.name: check.fingerprint for check in plan.checks}
    if plan.pairwise:
        checks[WIN_RATE] = plan.pairwise.fingerprint
        _add_pairs(cases, store.pairs.read(run))
    _share_equal_parts(cases)
    tries: dict[str, dict[str, Tries]] = {}
    for trial in store.confirming.read(run):
        tries.setdefault(trial.target, {}).setdefault(trial.case, Tries()).add(trial)
    read = (file for part in (plan.checks, plan.judges) for grader in part for file in grader.files.items())
    return Snapshot(
        source=run.id,
        suite=run.suite,
        max_drop=plan.max_drop,
        regression=plan.regression,
        targets=targets,
        judges=[judge.fingerprint for judge in plan.judges],
        checks=checks,
        cases=cases,
        files={name: digest for name, digest in read if digest and not Path(name).is_absolute()},
        is_stored=True,
        is_preview=run.is_preview,
        unmeasured={target.name: f"{target.status}: {target.cause}" for target in summary.unscored},
        tries=tries,
        collected=tuple(t.name for t in plan.targets if t.is_collected),
        mean_check=plan.check_of_kind("translation") if plan.scoring == "mean" else None,
    )


def _share_equal_parts(cases: Mapping[str, CaseResults]) -> None:
    """Most cases of a large run come out alike, and then need only one copy of their results."""
    kept: dict[Hashable, Any] = {}
    for case in cases.values():
        case.results = kept.setdefault(orjson.dumps(case.results), case.results)
        case.checks, case.slices, case.answer_key = (
            kept.setdefault(part, part) for part in (case.checks, case.slices, case.answer_key)
        )


def _add_pairs(cases: Mapping[str, CaseResults], pairs: Iterator[Pair]) -> None:
    for case in cases.values():
        case.checks = (*case.checks, WIN_RATE)
    for pair in pairs:
        scores = cases[pair.case].results[pair.target].scores.setdefault(WIN_RATE, [])
        if pair.outcome:
            insort(scores, POINTS[pair.outcome])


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


def _add_scores(result: TargetResult, grades: Mapping[str, Any]) -> None:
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


def save_baseline(snapshot: Snapshot, path: Path) -> None:
    """Write JSON with a line for each case. Raises `NotMeasured` if a target has no score."""
    if snapshot.unmeasured:
        causes = "; ".join(f"{target} is {cause}" for target, cause in snapshot.unmeasured.items())
        raise NotMeasured(f"{path} was not saved: {causes}.")
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as stream:
            stream.writelines(line + b"\n" for line in _lines(snapshot))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_baseline(path: Path) -> Snapshot:
    if not path.exists():
        raise InputError(f"There is no baseline at {path}. Make one with: truemark run SUITE --save {path}")
    data = _document(path)
    written = {key: data[key] for key in (*_HEAD, "files", "cases") if key in data}
    try:
        snapshot = TypeAdapter(Snapshot).validate_python(written | {"source": str(path)})
    except ValidationError as error:
        first = error.errors()[0]
        fault: str | None = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    else:
        fault = next(_inconsistencies(snapshot), None)
    if fault:
        raise InputError(Problem(f"This baseline is damaged ({fault}). {_REMEDY}", path))
    _share_equal_parts(snapshot.cases)
    return snapshot


def _lines(snapshot: Snapshot) -> Iterator[bytes]:
    head = {"format": FORMAT, "version": VERSION} | {key: getattr(snapshot, key) for key in _HEAD}
    head["targets"] = sorted(snapshot.targets)
    head |= {"files": snapshot.files} if snapshot.files else {"version": 1}
    yield b"{"
    yield from (_member(key, value) + b"," for key, value in head.items())
    yield b'"cases": {'
    names = sorted(snapshot.cases)
    for name in names:
        yield _member(name, _written(snapshot.cases[name])) + (b"" if name == names[-1] else b",")
    yield b"}}"


def _member(key: str, value: object) -> bytes:
    return orjson.dumps(key) + b": " + orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def _written(case: CaseResults) -> dict[str, Any]:
    """Without what is empty or zero, so that a line stays short."""
    results = {
        target: {name: value for name in result.__slots__ if (value := getattr(result, name))}
        for target, result in case.results.items()
    }
    slices = {"slices": sorted(case.slices)} if case.slices else {}
    return {"answer_key": case.answer_key, "checks": sorted(case.checks), "results": results, **slices}


def _document(path: Path) -> dict[str, Any]:
    try:
        data = orjson.loads(read_text(path))
    except orjson.JSONDecodeError as error:
        raise InputError(Problem(f"This is not a whole baseline. {_REMEDY}", path, error.lineno)) from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError(
            Problem("This is not a baseline. Make one with: truemark run SUITE --save FILE", path)
        )
    if (version := data.get("version")) not in range(1, VERSION + 1):
        message = f"This baseline has format version {version!r}, and this truemark reads up to {VERSION}."
        raise InputError(Problem(f"{message} Upgrade truemark.", path))
    return data


def _inconsistencies(snapshot: Snapshot) -> Iterator[str]:
    if not snapshot.cases or not snapshot.targets:
        yield "it has no cases or no targets"
    targets = set(snapshot.targets)
    for name, case in snapshot.cases.items():
        if case.results.keys() != targets:
            yield f"the case '{name}' does not have one result for each target"
        results = case.results.values()
        if not snapshot.checks.keys() >= set(case.checks).union(*(result.scores for result in results)):
            yield f"the case '{name}' names a check that is not listed"
        if not all(result.graded <= result.asked for result in results):
            yield f"the counts of the case '{name}' do not add up"
