"""What the stored grades say of the judges."""

from collections import Counter
from collections.abc import Iterator

from truemark.records import Grade, Trial
from truemark.runs.audit.evidence import Evidence
from truemark.runs.audit.findings import Finding, graded_by

FEWEST_GRADES = 8
SAME_SCORE_SHARE = 0.95


def judged_trials(evidence: Evidence) -> dict[str, list[Trial]]:
    """By check, the sampled trials that a judge decided."""
    if not evidence.run.plan.judges:
        return {}
    judged = {
        check.name: [trial for trial in evidence.decided_by(check.name) if trial.grades[check.name].judge]
        for check in evidence.run.plan.checks
    }
    return {check: trials for check, trials in judged.items() if trials}


def same_grade(evidence: Evidence) -> Iterator[Finding]:
    for check, trials in judged_trials(evidence).items():
        if len(trials) < FEWEST_GRADES:
            continue
        if deed := _same_score(evidence, check, trials) or _same_decision(evidence, check):
            yield Finding(
                "same_grade",
                f"The judge of '{check}' gives the same grade to everything: it {deed}.",
                "Either the replies are that alike or it cannot tell them apart. Give the check `examples` "
                "that must pass and must fail, or try a stronger judge.",
                check,
                graded_by(check, trials),
            )


def _same_score(evidence: Evidence, check: str, trials: list[Trial]) -> str | None:
    [(score, count)] = Counter(_own_score(trial.grades[check]) for trial in trials).most_common(1)
    if score is None or count < SAME_SCORE_SHARE * len(trials):
        return None
    return f"scored {100 * score:g} on {_part(evidence, count, trials)}"


def _same_decision(evidence: Evidence, check: str) -> str | None:
    if any(trial.grades[check].score is not None for trial in evidence.decided_by(check)):
        return None
    passes, failures = evidence.passes(check), evidence.failures(check)
    if not passes:
        return f"failed all {failures:,} replies"
    proven = any(planned.fails_an_example for planned in evidence.run.plan.checks if planned.name == check)
    return None if failures or proven else f"passed all {passes:,} replies"


def _own_score(grade: Grade) -> float | None:
    """The judge's score, where the check then overruled it."""
    score: float | None = (grade.detail or {}).get("own_score", grade.score)
    return score


def unusable_answers(evidence: Evidence) -> Iterator[Finding]:
    """A judge that was down is left out: that says nothing of how well it grades."""
    if not evidence.run.plan.judges:
        return
    for check in (planned.name for planned in evidence.run.plan.checks):
        asked = [trial for trial in evidence.sample if check in trial.grades]
        unusable = [trial for trial in asked if (trial.grades[check].detail or {}).get("outage") is False]
        if unusable:
            yield Finding(
                "unusable_judge",
                f"The judge of '{check}' answers, but gave no usable grade to "
                f"{_part(evidence, len(unusable), asked)}.",
                "If its answers were cut off, raise its `max_tokens` and run `truemark regrade`. If they "
                "still hold no grade, this model cannot serve as a judge.",
                check,
                graded_by(check, unusable),
            )


def fallback_share(evidence: Evidence) -> Iterator[Finding]:
    for check, trials in judged_trials(evidence).items():
        fell_back = [trial for trial in trials if (trial.grades[check].detail or {}).get("fallback")]
        if fell_back:
            names = ", ".join(sorted({str(trial.grades[check].judge) for trial in fell_back}))
            yield Finding(
                "fallback",
                f"A fallback judge ({names}) graded {_part(evidence, len(fell_back), trials)} "
                f"({len(fell_back) / len(trials):.1%}) for '{check}'.",
                "Two judges seldom grade alike, so targets may have met different standards. Find out why "
                f"{evidence.run.plan.judges[0].name} gave no grade.",
                check,
                graded_by(check, fell_back),
            )


def _part(evidence: Evidence, count: int, trials: list[Trial]) -> str:
    return f"{count:,} of {len(trials):,} {'sampled ' if evidence.is_sampled else ''}replies"
