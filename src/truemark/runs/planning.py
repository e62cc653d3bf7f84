"""From a suite to the plan that is stored with its run."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from truemark.checks import Check
from truemark.errors import InputError
from truemark.inputs.files import read_text
from truemark.providers import TargetSpec
from truemark.records import Case
from truemark.store import Plan, PlannedCase, PlannedCheck, PlannedTarget, Run, Store
from truemark.suite import Rule, Suite, cases_fingerprint, fingerprint, slices_of
from truemark.tables import USUAL_NAMES, is_blank, is_table, read_rows
from truemark.templates import Template


def plan_of(suite: Suite, asked_as: Plan | None = None) -> Plan:
    """With `asked_as`, only the grading is the suite's: the prompts and targets are that plan's."""
    system = suite.system.source if suite.system else None
    cap = suite.settings.max_tokens
    judges = _planned_targets(suite, suite.judges, max_tokens=None)
    return Plan(
        cases_fingerprint=cases_fingerprint(suite.cases),
        targets=asked_as.targets
        if asked_as
        else tuple(
            replace(t, system=system, prompt=suite.prompt.source)
            for t in _planned_targets(suite, suite.targets, cap)
        ),
        checks=tuple(_planned_check(suite, rule, judges) for rule in suite.rules),
        judges=judges,
        max_errors=suite.settings.max_errors,
        min_score=suite.settings.min_score,
        max_drop=suite.settings.max_drop,
        regression=suite.settings.regression,
        scoring="mean" if suite.settings.is_translation else "pass_rate",
        layout=fingerprint(
            suite.slice_columns, sorted(_key_columns(suite)), [(r.name, r.branch) for r in suite.rules]
        ),
    )


def planned_cases(suite: Suite, cases: Iterable[Case]) -> Iterator[PlannedCase]:
    key_columns = _key_columns(suite)
    for case in cases:
        checks = tuple(rule.name for rule in suite.rules_for(case))
        answer_key = {c: cell for c, cell in case.columns.items() if c in key_columns and not is_blank(cell)}
        yield PlannedCase(case, slices_of(case, suite.slice_columns), checks, fingerprint(answer_key))


def _key_columns(suite: Suite) -> set[str]:
    """The columns that checks hold a reply to."""
    checks = (_check_of(suite, rule) for rule in suite.rules)
    templates = (template.variables for rule in suite.rules for template in rule.templates)
    graded = {"expected"}.union(*templates, *(check.columns() for check in checks if check))
    return graded - asked_columns(suite)


def _check_of(suite: Suite, rule: Rule) -> Check | None:
    """The rule's check, as the first case that it applies to fills it in."""
    case = next((case for case in suite.cases if rule.applies_to(case) or not rule.templates), None)
    return rule.check_for(case) if case else None


def asked_columns(suite: Suite) -> set[str]:
    """The columns that replies depend on, as opposed to those that only grade them."""
    templates = (template.variables for template in (suite.system, suite.prompt) if template)
    replies = (target.columns() for target in suite.targets)
    return {*USUAL_NAMES["input"], *USUAL_NAMES["context"], "audio_digest"}.union(*templates, *replies)


def new_run(suite: Suite, plan: Plan) -> Run:
    now = datetime.now(UTC)
    run_id = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
    return Run(run_id, suite.name, str(suite.path), plan, started_at=now, only=suite.only)


def run_to_resume(store: Store, suite: Suite) -> Run:
    """The suite's latest run over the same cases; of this very file, where two files share a name."""
    runs = [run for run in store.runs.all(suite.name) if run.only == suite.only]
    if not runs:
        raise InputError(f"The suite '{suite.name}' has no run to resume. Start one without --resume.")
    return next((run for run in runs if run.path == str(suite.path)), runs[0])


def changes(run: Run, plan: Plan) -> list[str]:
    """What makes this plan ask something else than the run asked."""
    old, new = ({target.name: target.fingerprint for target in p.targets} for p in (run.plan, plan))
    targets = [name for name in old | new if old.get(name) != new.get(name)]
    differs = {
        "the prompt": plan.prompts != run.plan.prompts,
        "the cases": plan.cases_fingerprint != run.plan.cases_fingerprint,
        f"the targets ({', '.join(targets)})": bool(targets),
    }
    return [part for part, changed in differs.items() if changed]


def _planned_targets(
    suite: Suite, specs: Sequence[TargetSpec], max_tokens: int | None
) -> tuple[PlannedTarget, ...]:
    def signed(spec: TargetSpec) -> str:
        return fingerprint(spec.fingerprint(suite.folder), None if spec.is_local else max_tokens)

    return tuple(PlannedTarget(spec.name, signed(spec), spec.public()) for spec in specs)


def _planned_check(suite: Suite, rule: Rule, judges: Sequence[PlannedTarget]) -> PlannedCheck:
    parts = [rule.kind, rule.check_type.version, _portable(dict(rule.options))]
    if check := _check_of(suite, rule):
        parts.append(check.fingerprint())
        if check.needs_judges() is not False:
            parts.append([judge.fingerprint for judge in judges])
    fails_an_example = any(not example.passes for example in rule.examples)
    return PlannedCheck(rule.name, rule.kind, fingerprint(*parts), rule.branch, fails_an_example)


def _portable(option: Any) -> Any:
    """An option as it would read on any machine."""
    match option:
        case dict():
            return {name: _portable(value) for name, value in option.items()}
        case list():
            return [_portable(item) for item in option]
        case Template():
            return option.source
        case Path():
            return [row.cells for row in read_rows(option)] if is_table(option) else read_text(option).split()
    return option
