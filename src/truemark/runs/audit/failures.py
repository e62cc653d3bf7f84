"""Failures that point at a check or a case rather than at a model."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from truemark.records import Trial
from truemark.runs.audit.evidence import FAILURES_READ, Evidence
from truemark.runs.audit.findings import MOST_REPLIES, Finding, excerpts, graded_by

FEWEST_FAILURES = 8
MOST_CASES_NAMED = 5


def dominant_check(evidence: Evidence) -> Iterator[Finding]:
    """A check that fails just a few of the targets is telling them apart, which is its job."""
    answering = [target for target in evidence.summary.targets if target.answered]
    by_check = Counter({check.name: evidence.failures(check.name) for check in evidence.run.plan.checks})
    if len(by_check) < 2:
        return
    (check, most), (_, next_most) = by_check.most_common(2)
    total = sum(target.failed for target in answering)
    struck = sum(target.checks[check].failed > 0 for target in answering)
    if most < max(FEWEST_FAILURES, 2 * next_most) or 2 * most <= total or 2 * struck <= len(answering):
        return
    reach = "every target" if struck == len(answering) else f"{struck} of {len(answering)} targets"
    yield Finding(
        "dominant_check",
        f"The check '{check}' causes {most:,} of {total:,} failures"
        + (f", on {reach}." if len(answering) > 1 else "."),
        "Read what it failed. If those replies are right, fix the check, keep one of them among its "
        "`examples`, and run `truemark regrade`.",
        check,
        graded_by(check, evidence.store.trials.failed_by(evidence.run, check, FAILURES_READ)),
    )


def failed_by_all(evidence: Evidence) -> Iterator[Finding]:
    answering = [target for target in evidence.summary.targets if target.answered]
    if len(answering) < 2 or not all(target.failed for target in answering):
        return
    cases = evidence.store.trials.cases_failed_by(evidence.run, [target.name for target in answering])
    if not cases:
        return
    more = f" and {len(cases) - MOST_CASES_NAMED:,} more" if len(cases) > MOST_CASES_NAMED else ""
    failed = evidence.store.trials.read(evidence.run, states=["failed"], case_ids=cases[:MOST_REPLIES])
    yield Finding(
        "failed_by_all",
        f"Every target fails {len(cases):,} of the {evidence.summary.cases:,} cases: "
        f"{', '.join(cases[:MOST_CASES_NAMED])}{more}.",
        "Such a case may just be hard. See whether its expected answer, its wording or a check is at fault.",
        replies=excerpts((trial, _why_failed(trial)) for trial in islice(failed, FAILURES_READ)),
    )


def _why_failed(trial: Trial) -> str:
    return " ".join(
        f"{name}: {grade.reason}" for name, grade in trial.grades.items() if grade.passed is False
    )
