"""Asking the judge again about a sample of replies, to see how much of a score is chance."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from truemark.records import Grade, Trial
from truemark.runs.audit.evidence import Evidence
from truemark.runs.audit.examiner import Examiner
from truemark.runs.audit.findings import Excerpt, Finding, excerpts

# Of its passes, and of its failures: the rarer kind would hardly be seen in one sample of both.
ASKED_AGAIN = 20
LARGE_DRIFT = 0.05


@dataclass(frozen=True)
class Movement:
    """A score falls to `lowest` if passes flip as often as in the sample; failures lift it to `highest`."""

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
class _Second:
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


async def ask_again(evidence: Evidence, examiner: Examiner) -> list[Stability]:
    if not evidence.run.plan.judges:
        return []
    asked = {check: await _second_grades(evidence, examiner, check) for check in examiner.rules}
    return [_stability(evidence, check, seconds) for check, seconds in asked.items() if seconds]


async def _second_grades(evidence: Evidence, examiner: Examiner, check: str) -> list[_Second]:
    judged = [trial for trial in evidence.decided_by(check) if trial.grades[check].usage]
    chosen = [
        trial
        for passed in (False, True)
        for trial in [trial for trial in judged if trial.grades[check].passed == passed][:ASKED_AGAIN]
    ]
    cases = evidence.cases_of(chosen)
    grades = await examiner.grade(check, [(cases[trial.case], trial.outcome.text) for trial in chosen])
    seconds = [_Second(trial, trial.grades[check], now) for trial, now in zip(chosen, grades, strict=True)]
    if faults := [fault for second in seconds if (fault := _incomparable(second))]:
        examiner.not_done.append(
            f"The stability of '{check}' is unknown for {len(faults)} of {len(seconds)} replies. {faults[0]}"
        )
    return [second for second in seconds if not _incomparable(second)]


def _incomparable(second: _Second) -> str | None:
    if second.now.passed is None:
        return second.now.reason
    if second.now.judge != second.then.judge:
        return f"{second.now.judge} answered now, where {second.then.judge} did in the run."
    return None


def _stability(evidence: Evidence, check: str, seconds: list[_Second]) -> Stability:
    drifts = [second.drift for second in seconds if second.drift is not None]
    changed = sorted(
        (s for s in seconds if s.flipped or s.drift), key=lambda s: (-s.flipped, -(s.drift or 0))
    )
    return Stability(
        check=check,
        asked_again=len(seconds),
        flips=sum(second.flipped for second in seconds),
        drift=fmean(drifts) if drifts else None,
        movements=list(_movements(evidence, check, seconds)),
        replies=excerpts((second.trial, _change(second)) for second in changed),
    )


def _movements(evidence: Evidence, check: str, seconds: list[_Second]) -> Iterator[Movement]:
    falling, rising = (
        fmean([second.flipped for second in seconds if second.then.passed == passed] or [0])
        for passed in (True, False)
    )
    for target in evidence.summary.ranked:
        stake = evidence.stake(target.name, [check])
        counts = (
            target.passed,
            target.passed - falling * stake.passed,
            target.passed + rising * stake.failed,
        )
        yield Movement(target.name, *(count / target.asked for count in counts))


def _change(second: _Second) -> str:
    then, now = (f"{'passed' if g.passed else 'failed'} ({g.reason})" for g in (second.then, second.now))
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
