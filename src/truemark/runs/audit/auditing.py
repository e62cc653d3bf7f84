"""A whole audit, with any labels from a file. It calls no target and changes no stored grade."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from truemark.errors import InputError, Problem, did_you_mean
from truemark.records import Columns, Grade, Usage, total_usage
from truemark.runs.audit.examiner import (
    UNRELATED,
    Examiner,
    Stability,
    ask_again,
    checks_that_never_fail,
    examiner_for,
    unstable_judges,
)
from truemark.runs.audit.findings import AuditedRun, Finding, graded_by
from truemark.runs.audit.hints import stored_findings
from truemark.runs.audit.labels import (
    Agreement,
    Correction,
    agreements_in,
    corrections,
    disagreements,
    labelled_trials,
)
from truemark.runs.summarizing import summarize
from truemark.store import Label, Run, Store
from truemark.store.plans import CaseOutline
from truemark.suite.cases import first_cell, plain
from truemark.tables import is_blank, read_rows, to_bool, to_number
from truemark.translation.audit import (
    BadOutput,
    Correlation,
    Output,
    Rating,
    correlate,
    lenient_judge,
    read_ratings,
    try_bad_output,
    weak_judge,
)
from truemark.translation.check import raw_grade

CASE_COLUMNS = ("case", "case_id", "id")
LABEL_COLUMNS = ("label", "human", "passes", "pass")
_COLUMNS = (*CASE_COLUMNS, *LABEL_COLUMNS, "run", "target", "check", "repeat")


@dataclass(kw_only=True)
class Audit:
    """An audit's results. `not_done` lists the steps that were skipped, and so could find nothing.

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
    translation = run.plan.check_of_kind("translation")
    if ratings and not translation:
        raise InputError(f"Ratings are for translation runs, and {run.id} is not one. Did you mean --labels?")
    rated = read_ratings(ratings) if ratings else []
    given = [*store.labels.of(run), *(read_labels(labels, store, run) if labels else ())]
    audited = AuditedRun(store, run, summarize(store, run))
    stored = stored_findings(audited)
    audit = Audit(run=run.id, suite=run.suite, findings=[*_unmeasured(audited, stored), *stored])
    _compare_with_labels(audit, audited, given)
    async with examiner_for(store, run, audit.not_done) as examiner:
        if examiner:
            await _try_checks(audit, audited, examiner)
        if translation:
            usable = examiner if examiner and translation in examiner.checks else None
            await _try_translation_judge(audit, audited, usable, translation, rated)
        if examiner:
            audit.judge_calls, audit.judge_usage = examiner.judge_calls, total_usage(examiner.usages)
    return run.plan.hidden(audit)


def _unmeasured(audited: AuditedRun, stored: list[Finding]) -> Iterator[Finding]:
    """Targets without a score and replies without a grade. The summary shows these, so they are not hints."""
    targets = audited.summary.targets
    for target in audited.summary.unscored:
        yield Finding(
            "no_score",
            f"{target.name} is {target.status} and has no score: {target.cause}.",
            f"`truemark show {audited.run.id}` says what went wrong and how to carry on.",
        )
    explained = {finding.check for finding in stored if finding.kind == "unusable_judge"}
    for check in (planned.name for planned in audited.run.plan.checks if planned.name not in explained):
        if ungraded := sum(target.checks[check].ungraded for target in targets):
            answered = sum(target.checks[check].answered for target in targets)
            trials = [t for t in audited.sample if check in t.grades and t.grades[check].passed is None]
            yield Finding(
                "ungraded",
                f"The check '{check}' gave no grade to {ungraded:,} of {answered:,} replies.",
                "Once its judge is back or the check is mended, run `truemark regrade`.",
                check,
                graded_by(check, trials),
            )


def _compare_with_labels(audit: Audit, audited: AuditedRun, labels: Sequence[Label]) -> None:
    labelled = list(labelled_trials(audited.store, audited.run, labels))
    audit.agreement = agreements_in(audited.run, labelled)
    audit.corrected = list(corrections(audited, labelled))
    audit.findings += disagreements(audit.agreement)
    given = len({(label.case, label.target, label.repeat, label.check) for label in labels})
    if unused := given - sum(agreement.labels for agreement in audit.agreement):
        audit.not_done.append(
            f"Labels left out, since their check gave the trial no grade: {unused:,} of {given:,}."
        )


async def _try_checks(audit: Audit, audited: AuditedRun, examiner: Examiner) -> None:
    audit.stability = await ask_again(audited, examiner)
    audit.findings += unstable_judges(audit.stability)
    audit.findings += await checks_that_never_fail(audited, examiner)


async def _try_translation_judge(
    audit: Audit, audited: AuditedRun, examiner: Examiner | None, check: str, ratings: list[Rating]
) -> None:
    doubts, judge = [], None
    if examiner:
        grade, cases = partial(_grade_outputs, examiner, check), audited.cases_of(audited.sample)
        sample = (cases[trial.case] for trial in audited.sample)
        audit.bad_output = await try_bad_output(sample, examiner.runner.suite.cases, UNRELATED, grade)
        judge = grade if examiner.runner.judges else None
    if audited.run.plan.judges:
        doubts.append(lenient_judge(audit.bad_output))
    if ratings:
        audit.correlation = await correlate(ratings, judge)
        doubts.append(weak_judge(audit.correlation[0]))
    audit.findings += [Finding(*doubt, check) for doubt in doubts if doubt]


async def _grade_outputs(examiner: Examiner, check: str, outputs: Sequence[Output], what: str) -> list[Grade]:
    async def grade_one(output: Output) -> Grade:
        segment, text, case = output
        bar = examiner.checks[check].for_case(case).value if case else None
        grade = await raw_grade(segment, text, examiner.runner.judges, bar=bar, case=case)
        examiner.count(grade)
        return grade

    grades = await examiner.each(outputs, grade_one)
    if faults := [grade.reason for grade in grades if grade.score is None]:
        examiner.not_done.append(f"{len(faults)} of {len(grades)} {what} got no score. {faults[0]}")
    return grades


def read_labels(path: Path, store: Store, run: Run) -> list[Label]:
    """A row whose label is empty has not been labelled yet, and is passed over."""
    outline = {case.id: case for case in store.runs.outline(run)}
    problems: list[Problem] = []
    labels: dict[tuple[str, str, int, str], tuple[int, Label]] = {}
    for row in read_rows(path, expect=_COLUMNS, on_problem=problems.append):
        if not first_cell(row.cells, LABEL_COLUMNS):
            continue
        try:
            label = _label(row.cells, run, outline)
        except ValueError as error:
            problems.append(Problem(str(error), path, row.line))
            continue
        line, first = labels.setdefault(
            (label.case, label.target, label.repeat, label.check), (row.line, label)
        )
        if first != label:
            problems.append(
                Problem(f"Line {line} gives this reply the other label. Keep one.", path, row.line)
            )
    if not labels and not problems:
        problems.append(Problem("It holds no labels. It needs the columns `case` and `label`.", path))
    if problems:
        raise InputError(*problems)
    return [label for _, label in labels.values()]


def _label(cells: Columns, run: Run, outline: dict[str, CaseOutline]) -> Label:
    if not run.id.startswith(labelled_run := first_cell(cells, ["run"])):
        raise ValueError(f"This labels a reply of run {labelled_run}, not of {run.id}. Audit that run.")
    case = first_cell(cells, CASE_COLUMNS)
    if not case:
        raise ValueError("The row names no case. Give its id in a column `case`.")
    if case not in outline:
        raise ValueError(f"Run {run.id} has no case '{case}'.")
    repeats, checks = outline[case].repeats, outline[case].checks
    target = _one_of([target.name for target in run.plan.targets], "target", cells)
    passes = to_bool(first_cell(cells, LABEL_COLUMNS))
    return Label(case, target, _repeat(cells, repeats), _one_of(checks, "check", cells), passes)


def _one_of(names: Sequence[str], column: str, cells: Columns) -> str:
    written = first_cell(cells, [column])
    fitting = [name for name in names if not written or plain(name) == plain(written)]
    if written in fitting:
        return written
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        raise ValueError(f"Say which {column} is meant, in a column `{column}`: {', '.join(names)}.")
    hint = did_you_mean(written, names) or f" It has: {', '.join(names)}."
    raise ValueError(f"The case has no {column} '{written}'.{hint}")


def _repeat(cells: Columns, repeats: int) -> int:
    """People count repeats from 1, as every report does."""
    cell = cells.get("repeat")
    if is_blank(cell) and repeats == 1:
        return 0
    if is_blank(cell) or not (number := to_number(cell)).is_integer() or not 1 <= number <= repeats:
        raise ValueError(f"Say which reply is meant, in a column `repeat`: a number from 1 to {repeats}.")
    return int(number) - 1
