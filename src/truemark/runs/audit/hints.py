"""The findings that need no call and no suite file. They are cheap enough to follow every run."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice

from truemark.errors import listed, quote
from truemark.records import Grade, Trial
from truemark.runs.audit.findings import MAX_EXCERPTS, AuditedRun, Finding, excerpts, graded_by
from truemark.runs.audit.hollow import one_class, only_forbids, rival_answers
from truemark.runs.summary import Summary
from truemark.store import Run, Store

MIN_FAILURES = 8
FAILURES_READ = 20
MAX_CASES_NAMED = 5

MIN_GRADES = 8
SAME_SCORE_SHARE = 0.95

MIN_BRANCH_CASES = 3
MIN_BRANCH_TRIALS = 10
MAX_CLAUSE_CHARS = 100

# Ukrainian and Russian mostly say "unless" with a trailing "if ... not". "Крім того" is "moreover".
_EXCEPTIONS = (
    "unless|except|excepting|with the exception of",
    "хіба що|якщо (?:тільки|лише)|за (?:винятком|виключенням)|о?крім(?! того| цього)",
    "разве что|если только|за исключением|кроме(?! того| этого)",
    r"(?<=, )(?:якщо|если)(?: \w+){0,3} не",
    "trừ (?:khi|phi|lúc|trường hợp)|ngoại trừ",
)
_CLAUSE = rf"\b(?:{'|'.join(_EXCEPTIONS)})\b[^.!?;\n]*"
_CODE_OR_COMMENT = r"```.*?```|\{#.*?#\}"


def hints(store: Store, run: Run, summary: Summary) -> list[Finding]:
    return stored_findings(AuditedRun(store, run, summary))


def stored_findings(audited: AuditedRun) -> list[Finding]:
    searches = (
        unread_prompts,
        only_forbids,
        one_class,
        rival_answers,
        dominant_check,
        failed_by_all,
        same_grade,
        unusable_answers,
        fallback_share,
        unbranched_exception,
        thin_branches,
    )
    return [finding for search in searches for finding in search(audited)]


def unread_prompts(audited: AuditedRun) -> Iterator[Finding]:
    for parts, targets in groupby(audited.run.plan.targets, key=lambda target: target.unread):
        if parts:
            who, what = ", ".join(target.name for target in targets), "` or `".join(parts)
            yield Finding(
                "unread_prompt",
                f"{who} never read the suite's `{what}`, so the run does not measure that.",
                'Use it as in `{{ system }}` in an endpoint\'s `body`, or `case["system"]` in a function.',
            )


def dominant_check(audited: AuditedRun) -> Iterator[Finding]:
    """A check that fails just a few of the targets is telling them apart, which is its job."""
    answering = [target for target in audited.summary.targets if target.answered]
    by_check = Counter({check.name: audited.failures(check.name) for check in audited.run.plan.checks})
    if len(by_check) < 2:
        return
    (check, most), (_, next_most) = by_check.most_common(2)
    total = sum(target.failed for target in answering)
    failing = sum(target.checks[check].failed > 0 for target in answering)
    if most < max(MIN_FAILURES, 2 * next_most) or 2 * most <= total or 2 * failing <= len(answering):
        return
    reach = "every target" if failing == len(answering) else f"{failing} of {len(answering)} targets"
    yield Finding(
        "dominant_check",
        f"The check '{check}' causes {most:,} of {total:,} failures"
        + (f", on {reach}." if len(answering) > 1 else "."),
        "Read what it failed. If those replies are right, fix the check, keep one of them among its "
        "`examples`, and run `truemark regrade`.",
        check,
        graded_by(check, audited.store.trials.failed_by(audited.run, check, FAILURES_READ)),
    )


def failed_by_all(audited: AuditedRun) -> Iterator[Finding]:
    answering = [target for target in audited.summary.targets if target.answered]
    if len(answering) < 2 or not all(target.failed for target in answering):
        return
    cases = audited.store.trials.cases_failed_by(audited.run, [target.name for target in answering])
    if not cases:
        return
    failed = audited.store.trials.read(audited.run, states=["failed"], case_ids=cases[:MAX_EXCERPTS])
    yield Finding(
        "failed_by_all",
        f"Every target fails {len(cases):,} of the {audited.summary.cases:,} cases: "
        f"{listed(cases, MAX_CASES_NAMED)}.",
        "Such a case may just be hard. See whether its expected answer, its wording or a check is at fault.",
        replies=excerpts((trial, _why_failed(trial)) for trial in islice(failed, FAILURES_READ)),
    )


def _why_failed(trial: Trial) -> str:
    return " ".join(
        f"{name}: {grade.reason}" for name, grade in trial.grades.items() if grade.passed is False
    )


def judged_trials(audited: AuditedRun) -> dict[str, list[Trial]]:
    """By check, the sampled trials that a judge decided."""
    if not audited.run.plan.judges:
        return {}
    judged = {
        check.name: [trial for trial in audited.decided_by(check.name) if trial.grades[check.name].judge]
        for check in audited.run.plan.checks
    }
    return {check: trials for check, trials in judged.items() if trials}


def same_grade(audited: AuditedRun) -> Iterator[Finding]:
    for check, trials in judged_trials(audited).items():
        if len(trials) < MIN_GRADES:
            continue
        if behaviour := _same_score(audited, check, trials) or _same_decision(audited, check):
            yield Finding(
                "same_grade",
                f"The judge of '{check}' gives the same grade to everything: it {behaviour}.",
                "Either the replies are that alike or it cannot tell them apart. Give the check `examples` "
                "that must pass and must fail, or try a stronger judge.",
                check,
                graded_by(check, trials),
            )


def _same_score(audited: AuditedRun, check: str, trials: list[Trial]) -> str | None:
    [(score, count)] = Counter(_own_score(trial.grades[check]) for trial in trials).most_common(1)
    if score is None or count < SAME_SCORE_SHARE * len(trials):
        return None
    return f"scored {100 * score:g} on {_part(audited, count, trials)}"


def _same_decision(audited: AuditedRun, check: str) -> str | None:
    if any(trial.grades[check].score is not None for trial in audited.decided_by(check)):
        return None
    passes, failures = audited.passes(check), audited.failures(check)
    if not passes:
        return f"failed all {failures:,} replies"
    proven = any(planned.fails_an_example for planned in audited.run.plan.checks if planned.name == check)
    return None if failures or proven else f"passed all {passes:,} replies"


def _own_score(grade: Grade) -> float | None:
    """The judge's score, where the check then overruled it."""
    score: float | None = (grade.detail or {}).get("own_score", grade.score)
    return score


def unusable_answers(audited: AuditedRun) -> Iterator[Finding]:
    """A judge that was down is left out: that says nothing of how well it grades."""
    if not audited.run.plan.judges:
        return
    for check in (planned.name for planned in audited.run.plan.checks):
        asked = [trial for trial in audited.sample if check in trial.grades]
        unusable = [trial for trial in asked if (trial.grades[check].detail or {}).get("outage") is False]
        if unusable:
            yield Finding(
                "unusable_judge",
                f"The judge of '{check}' answers, but gave no usable grade to "
                f"{_part(audited, len(unusable), asked)}.",
                "If its answers were cut off, raise its `max_tokens` and run `truemark regrade`. If they "
                "still hold no grade, this model cannot serve as a judge.",
                check,
                graded_by(check, unusable),
            )


def fallback_share(audited: AuditedRun) -> Iterator[Finding]:
    for check, trials in judged_trials(audited).items():
        fell_back = [trial for trial in trials if (trial.grades[check].detail or {}).get("fallback")]
        if fell_back:
            names = ", ".join(sorted({str(trial.grades[check].judge) for trial in fell_back}))
            yield Finding(
                "fallback",
                f"A fallback judge ({names}) graded {_part(audited, len(fell_back), trials)} "
                f"({len(fell_back) / len(trials):.1%}) for '{check}'.",
                "Two judges seldom grade alike, so targets may have met different standards. Find out why "
                f"{audited.run.plan.judges[0].name} gave no grade.",
                check,
                graded_by(check, fell_back),
            )


def _part(audited: AuditedRun, count: int, trials: list[Trial]) -> str:
    return f"{count:,} of {len(trials):,} {'sampled ' if audited.is_sampled else ''}replies"


def exception_clauses(prompt: str) -> list[str]:
    """Each from its exception word to the end of the sentence."""
    prose = re.sub(_CODE_OR_COMMENT, "\n", unicodedata.normalize("NFC", prompt), flags=re.DOTALL)
    unwrapped = re.sub(r"\s+", lambda gap: _one_space(gap, prose), prose)
    return [clause.strip() for clause in re.findall(_CLAUSE, unwrapped, flags=re.IGNORECASE)]


def _one_space(gap: re.Match[str], text: str) -> str:
    """A line break ends a clause, unless the next line carries on in lower case."""
    return "\n" if "\n" in gap[0] and not text[gap.end() : gap.end() + 1].islower() else " "


def unbranched_exception(audited: AuditedRun) -> Iterator[Finding]:
    plan = audited.run.plan
    if audited.summary.branches:
        return
    texts = dict.fromkeys(text for prompt in plan.prompts for text in prompt if text)
    clauses = [clause for text in texts for clause in exception_clauses(text)]
    if not clauses:
        return
    more = f" (and {len(clauses) - 1:,} more)" if len(clauses) > 1 else ""
    yield Finding(
        "unbranched_exception",
        f"The prompt makes an exception, {quote(clauses[0], MAX_CLAUSE_CHARS)}{more}, "
        "but no check has a branch.",
        "Models often differ most on an exception. Tag the cases that call for it, and give each side its "
        "own check with `when` and `unless`.",
    )


def thin_branches(audited: AuditedRun) -> Iterator[Finding]:
    summary = audited.summary
    if not summary.branches or audited.run.is_preview:
        return
    cases = audited.store.runs.cases_by_check(audited.run)
    for check, branch in summary.branches.items():
        trials = summary.targets[0].checks[check].asked
        if cases[check] < MIN_BRANCH_CASES or trials < MIN_BRANCH_TRIALS:
            yield Finding(
                "thin_branch",
                f"The check '{check}' ({branch}) applies to {cases[check]:,} of the cases and {trials:,} of "
                "each target's trials, which is too few to measure: add cases or `repeats`.",
                f"A check with `when` or `unless` needs at least {MIN_BRANCH_CASES} cases and "
                f"{MIN_BRANCH_TRIALS} trials.",
                check,
            )
