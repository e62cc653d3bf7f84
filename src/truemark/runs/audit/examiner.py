"""Running a run's checks again: whether each can fail at all, and whether its judge repeats itself."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from statistics import fmean
from typing import TypeVar

from truemark.checks import CheckContext
from truemark.errors import InputError
from truemark.records import Case, Grade, Reply, Trial, Usage
from truemark.runs.audit.findings import AuditedRun, Excerpt, Finding, excerpts
from truemark.runs.changes import continued
from truemark.runs.planning import plan_of
from truemark.runs.runner import TrialRunner
from truemark.runs.running import open_runner
from truemark.store import Run, Store
from truemark.suite import Suite, SuiteCheck, load_suite
from truemark.suite.pairwise import REPLIED
from truemark.waiting import for_each

Job = TypeVar("Job")

CASES_PROBED = 2
# They differ in language, length and figures, so that a check of any of these shows that it can fail.
UNRELATED = {
    "en": "The heron stood in the shallows until the tide turned.",
    "uk": "Квиток на пором до острова коштує 98 761 грн, а маяк на ньому збудували в 1873 році.",
    "vi": "Con diệc đứng yên ở chỗ nước cạn cho đến khi thủy triều lên.",
}

# This many passes and this many failures, since one sample of both would miss the rarer kind.
ASKED_AGAIN = 20
LARGE_DRIFT = 0.05


@dataclass
class Examiner:
    """Runs again the `checks` that are unchanged since the run, and counts what that costs.

    `not_done` gets a sentence for each part of the audit that had to be left out.
    """

    runner: TrialRunner
    checks: dict[str, SuiteCheck]
    not_done: list[str]
    judge_calls: int = 0
    usages: list[Usage] = field(default_factory=list)

    async def grade(self, name: str, contexts: Sequence[CheckContext]) -> list[Grade]:
        check = self.checks[name]

        async def apply(context: CheckContext) -> Grade:
            grade = await self.runner.apply(check, context)
            if grade.usage:
                self.count(grade, calls=check.for_case(context.case).judge_calls())
            return grade

        return await self.each(contexts, apply)

    async def grade_texts(self, name: str, replies: Sequence[tuple[Case, str]]) -> list[Grade]:
        return await self.grade(name, [self.runner.context(case, Reply(text)) for case, text in replies])

    async def each(self, jobs: Sequence[Job], grade: Callable[[Job], Awaitable[Grade]]) -> list[Grade]:
        """The jobs' grades in their order, as many at once as the suite allows."""
        grades: dict[int, Grade] = {}

        async def do(number: int) -> None:
            grades[number] = await grade(jobs[number])

        await for_each(range(len(jobs)), do, at_once=self.runner.suite.settings.concurrency)
        return [grades[number] for number in range(len(jobs))]

    def count(self, grade: Grade, calls: int = 1) -> None:
        if grade.usage:
            self.judge_calls += calls
            self.usages.append(grade.usage)


@asynccontextmanager
async def examiner_for(store: Store, run: Run, not_done: list[str]) -> AsyncIterator[Examiner | None]:
    """None when the run's suite can no longer be loaded."""
    try:
        suite, judge_fault = _load(run)
    except InputError as error:
        not_done.append(f"No check or judge was tried, since the suite cannot be loaded: {error.problems[0]}")
        yield None
        return
    plan = continued(plan_of(suite, asked_as=run.plan), run, suite.folder)
    present = {check.name: check.basis for check in plan.checks}
    unchanged = {check.name for check in run.plan.checks if present.get(check.name) == check.basis}
    not_done += (
        f"'{check.name}' was not tried: it, or its judge, is no longer in {run.path} as it was in this run. "
        "To audit the present checks, first: truemark regrade"
        for check in run.plan.checks
        if check.name not in unchanged
    )
    checks = [check for check in suite.checks if check.name in unchanged]
    if judge_fault:
        not_done.append(f"No judge was asked anything: {judge_fault}")
        checks = [check for check in checks if not _uses_judges(suite, check)]
        suite = replace(suite, judges=())
    async with open_runner(suite, plan, store, run) as runner:
        yield Examiner(runner, {check.name: check for check in checks}, not_done)
        if suite.judges and runner.budget.is_spent:
            not_done.append(f"The judges were not asked everything. {runner.budget.refusal.message}")


def _load(run: Run) -> tuple[Suite, str | None]:
    """The suite, and why its judges cannot be called, if that is all that is wrong with it."""
    try:
        return load_suite(run.path, "grade"), None
    except InputError as error:
        return load_suite(run.path, "plan"), error.problems[0].message


def _uses_judges(suite: Suite, check: SuiteCheck) -> bool:
    case = suite.first_cases.get(check.name)
    return case is None or check.for_case(case).needs_judges() is not False


async def checks_that_never_fail(audited: AuditedRun, examiner: Examiner) -> list[Finding]:
    """A check that fails a reply of the run, or one of its examples, has shown that it can."""
    findings = []
    for check in (name for name, listed in examiner.checks.items() if listed.kind != REPLIED):
        if audited.failures(check) or not audited.passes(check) or await _fails_an_example(examiner, check):
            continue
        if finding := await _probe(audited, examiner, check):
            findings.append(finding)
    return findings


async def _fails_an_example(examiner: Examiner, check: str) -> bool:
    """Whether the check fails its first `fail` example, which may have been added since the run."""
    bad = [example for example in examiner.checks[check].examples if not example.passes][:1]
    contexts = [examiner.runner.context(example.case, example.outcome) for example in bad]
    return any(grade.passed is False for grade in await examiner.grade(check, contexts))


async def _probe(audited: AuditedRun, examiner: Examiner, check: str) -> Finding | None:
    applying = (planned.case for planned in audited.store.runs.cases(audited.run) if check in planned.checks)
    cases = list(islice(applying, CASES_PROBED))
    replies = [(cases[0], ""), *((case, reply) for case in cases for reply in UNRELATED.values())]
    of_empty, *of_unrelated = await examiner.grade_texts(check, replies)
    if any(grade.passed is False for grade in of_unrelated):
        return None
    if undecided := next((grade for grade in of_unrelated if grade.passed is None), None):
        examiner.not_done.append(f"Whether '{check}' can fail a reply is unknown: {undecided.reason}")
        return None
    # Failing the empty reply proves nothing, since in a run it is an error that no check sees.
    probes = "an empty reply and unrelated ones" if of_empty.passed else "unrelated replies"
    if examiner.checks[check].kind == "not_calls":
        probes = "any reply without tool calls"
    return Finding(
        "cannot_fail",
        f"Nothing shows that the check '{check}' can fail a reply: it failed none of this run's "
        f"{audited.passes(check):,}, and it also passes {probes}.",
        "That is as it should be if it only forbids something that no reply did. To be sure, add a reply "
        "that breaks its rule under `examples: {fail: [...]}`.",
        check,
    )


@dataclass(frozen=True)
class Movement:
    """How far a target's score could move, if its passes or its failures flipped as the sample's did."""

    target: str
    score: float
    lowest: float
    highest: float


@dataclass(frozen=True)
class Stability:
    """`drift` is how far a score from 0 to 1 moved on average, where the judge gives scores."""

    check: str
    asked_again: int
    flips: int
    drift: float | None
    movements: list[Movement]
    replies: tuple[Excerpt, ...]


@dataclass(frozen=True)
class _GradePair:
    """A stored grade, and the one that was given now."""

    trial: Trial
    then: Grade
    now: Grade

    @property
    def flipped(self) -> bool:
        return self.then.passed != self.now.passed

    @property
    def drift(self) -> float | None:
        return (
            None
            if self.then.score is None or self.now.score is None
            else abs(self.now.score - self.then.score)
        )


async def ask_again(audited: AuditedRun, examiner: Examiner) -> list[Stability]:
    if not audited.run.plan.judges:
        return []
    asked = {check: await _grade_again(audited, examiner, check) for check in examiner.checks}
    return [_stability(audited, check, pairs) for check, pairs in asked.items() if pairs]


async def _grade_again(audited: AuditedRun, examiner: Examiner, check: str) -> list[_GradePair]:
    judged = [trial for trial in audited.decided_by(check) if trial.grades[check].usage]
    chosen = [
        trial
        for passed in (False, True)
        for trial in [trial for trial in judged if trial.grades[check].passed == passed][:ASKED_AGAIN]
    ]
    cases = audited.cases_of(chosen)
    contexts = [
        examiner.runner.context(cases[t.case], t.outcome, t.target, t.id)
        for t in chosen
        if isinstance(t.outcome, Reply)
    ]
    grades = await examiner.grade(check, contexts)
    pairs = [_GradePair(trial, trial.grades[check], now) for trial, now in zip(chosen, grades, strict=True)]
    if faults := [fault for pair in pairs if (fault := _incomparable(pair))]:
        examiner.not_done.append(
            f"The stability of '{check}' is unknown for {len(faults)} of {len(pairs)} replies. {faults[0]}"
        )
    return [pair for pair in pairs if not _incomparable(pair)]


def _incomparable(pair: _GradePair) -> str | None:
    if pair.now.passed is None:
        return pair.now.reason
    if pair.now.judge != pair.then.judge:
        return f"{pair.now.judge} answered now, where {pair.then.judge} did in the run."
    return None


def _stability(audited: AuditedRun, check: str, pairs: list[_GradePair]) -> Stability:
    drifts = [pair.drift for pair in pairs if pair.drift is not None]
    changed = sorted((s for s in pairs if s.flipped or s.drift), key=lambda s: (-s.flipped, -(s.drift or 0)))
    return Stability(
        check=check,
        asked_again=len(pairs),
        flips=sum(pair.flipped for pair in pairs),
        drift=fmean(drifts) if drifts else None,
        movements=list(_movements(audited, check, pairs)),
        replies=excerpts((pair.trial, _change(pair)) for pair in changed),
    )


def _movements(audited: AuditedRun, check: str, pairs: list[_GradePair]) -> Iterator[Movement]:
    falling, rising = (
        fmean([pair.flipped for pair in pairs if pair.then.passed == passed] or [0])
        for passed in (True, False)
    )
    for target in audited.summary.ranked:
        decided = audited.decided_alone(target.name, [check])
        counts = (
            target.passed,
            target.passed - falling * decided.passed,
            target.passed + rising * decided.failed,
        )
        yield Movement(target.name, *(count / target.asked for count in counts))


def _change(pair: _GradePair) -> str:
    then, now = (f"{'passed' if g.passed else 'failed'} ({g.reason})" for g in (pair.then, pair.now))
    return f"In the run it {then}; now it {now}."


def unstable_judges(measured: list[Stability]) -> Iterator[Finding]:
    for stability in measured:
        if stability.flips or (stability.drift or 0) >= LARGE_DRIFT:
            yield Finding(
                "unstable_judge",
                f"Asked again, the judge of '{stability.check}' reversed {stability.flips} of "
                f"{stability.asked_again} decisions{_effect(stability)}.",
                "Make the criterion more exact, or let several `votes` decide. Until then, trust no gap "
                "between targets or runs that is smaller than this.",
                stability.check,
                stability.replies,
            )


def _effect(stability: Stability) -> str:
    drift = (
        f" and moved its scores by {100 * stability.drift:.1f} points on average" if stability.drift else ""
    )
    widest = max(stability.movements, key=lambda moved: moved.highest - moved.lowest, default=None)
    if widest is None or widest.lowest == widest.highest:
        return drift
    return (
        f"{drift}, so {widest.target}'s score of {widest.score:.3f} could as well be anything from "
        f"{widest.lowest:.3f} to {widest.highest:.3f}"
    )
