"""A whole audit. It calls no target and changes no stored grade."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from truemark.errors import InputError
from truemark.records import Usage, total_usage
from truemark.runs.audit.bad_translations import BadOutput, lenient_judge, try_bad_output
from truemark.runs.audit.correction import Correction, corrections
from truemark.runs.audit.evidence import Evidence
from truemark.runs.audit.examiner import Examiner, examiner_for
from truemark.runs.audit.findings import Finding, graded_by
from truemark.runs.audit.label_file import read_labels
from truemark.runs.audit.labels import Agreement, agreements_in, disagreements, labelled_trials
from truemark.runs.audit.probes import toothless_checks
from truemark.runs.audit.ratings import Correlation, Rating, correlate, read_ratings, weak_judge
from truemark.runs.audit.stability import Stability, ask_again, unstable_judges
from truemark.runs.audit.stored import stored_findings
from truemark.runs.summarizing import summarize
from truemark.store import Label, Run, Store


@dataclass(kw_only=True)
class Audit:
    """No findings means that all is well only as far as the audit got: `not_done` says what it left out.

    `judge_calls` does not count retries.
    """

    run: str
    suite: str
    findings: list[Finding]
    not_done: list[str] = field(default_factory=list)
    stability: list[Stability] = field(default_factory=list)
    agreement: list[Agreement] = field(default_factory=list)
    corrected: list[Correction] = field(default_factory=list)
    bad_output: list[BadOutput] = field(default_factory=list)
    correlation: list[Correlation] = field(default_factory=list)
    judge_calls: int = 0
    judge_usage: Usage = field(default_factory=Usage)


async def audit_run(
    store: Store, run: Run, *, labels: Path | None = None, ratings: Path | None = None
) -> Audit:
    """Both files are read before any judge is called. A label in the file wins over one in the store."""
    translation = next((check.name for check in run.plan.checks if check.kind == "translation"), None)
    if ratings and not translation:
        raise InputError(f"Ratings are for translation runs, and {run.id} is not one. Did you mean --labels?")
    rated = read_ratings(ratings) if ratings else []
    given = [*store.labels.of(run), *(read_labels(labels, store, run) if labels else ())]
    evidence = Evidence(store, run, summarize(store, run))
    stored = stored_findings(evidence)
    audit = Audit(run=run.id, suite=run.suite, findings=[*_unmeasured(evidence, stored), *stored])
    _compare_with_labels(audit, evidence, given)
    async with examiner_for(run, audit.not_done) as examiner:
        if examiner:
            await _try_checks(audit, evidence, examiner)
        if translation:
            usable = examiner if examiner and translation in examiner.rules else None
            await _try_translation_judge(audit, evidence, usable, translation, rated)
        if examiner:
            audit.judge_calls, audit.judge_usage = examiner.judge_calls, total_usage(examiner.usages)
    return audit


def _unmeasured(evidence: Evidence, stored: list[Finding]) -> Iterator[Finding]:
    """A run's summary says this too, so it is no hint."""
    targets = evidence.summary.targets
    for target in evidence.summary.unscored:
        yield Finding(
            "no_score",
            f"{target.name} is {target.status} and has no score: {target.cause}.",
            f"`truemark show {evidence.run.id}` says what went wrong and how to carry on.",
        )
    explained = {finding.check for finding in stored if finding.kind == "unusable_judge"}
    for check in (planned.name for planned in evidence.run.plan.checks if planned.name not in explained):
        if ungraded := sum(target.checks[check].ungraded for target in targets):
            answered = sum(target.checks[check].answered for target in targets)
            trials = [t for t in evidence.sample if check in t.grades and t.grades[check].passed is None]
            yield Finding(
                "ungraded",
                f"The check '{check}' gave no grade to {ungraded:,} of {answered:,} replies.",
                "Once its judge is back or the check is mended, run `truemark regrade`.",
                check,
                graded_by(check, trials),
            )


def _compare_with_labels(audit: Audit, evidence: Evidence, labels: Sequence[Label]) -> None:
    labelled = list(labelled_trials(evidence.store, evidence.run, labels))
    audit.agreement = agreements_in(evidence.run, labelled)
    audit.corrected = list(corrections(evidence, labelled))
    audit.findings += disagreements(audit.agreement)
    given = len({(label.case, label.target, label.repeat, label.check) for label in labels})
    if unused := given - sum(agreement.labels for agreement in audit.agreement):
        audit.not_done.append(
            f"Labels left out, since their check gave the trial no grade: {unused:,} of {given:,}."
        )


async def _try_checks(audit: Audit, evidence: Evidence, examiner: Examiner) -> None:
    audit.stability = await ask_again(evidence, examiner)
    audit.findings += unstable_judges(audit.stability)
    audit.findings += await toothless_checks(evidence, examiner)


async def _try_translation_judge(
    audit: Audit, evidence: Evidence, examiner: Examiner | None, check: str, ratings: list[Rating]
) -> None:
    if examiner:
        audit.bad_output = await try_bad_output(evidence, examiner, check)
    if evidence.run.plan.judges:
        audit.findings += lenient_judge(audit.bad_output, check)
    if ratings:
        audit.correlation = await correlate(ratings, examiner)
        audit.findings += weak_judge(audit.correlation[0], check)
