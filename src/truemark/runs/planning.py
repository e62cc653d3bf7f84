"""From a suite to the plan that is stored with its run."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from truemark.checks import Check
from truemark.inputs.files import read_text
from truemark.providers import ModelSpec
from truemark.providers.secrets import hidden
from truemark.records import Case
from truemark.runs.expected import Classes, classes_of, fields_of
from truemark.store import Plan, PlannedCase, PlannedCheck, PlannedTarget, Run
from truemark.store.plans import PlannedPairwise
from truemark.suite import Suite, SuiteCheck, Target, cases_fingerprint, fingerprint, slices_of
from truemark.suite.pairwise import REPLIED
from truemark.tables import USUAL_NAMES, is_blank, is_table, read_rows
from truemark.templates import Template

PAIRWISE_PROMPT_VERSION = "pairwise-1"


def plan_of(suite: Suite, asked_as: Plan | None = None) -> Plan:
    """With `asked_as`, only the grading is the suite's: the targets are that plan's."""
    judges = tuple(
        PlannedTarget(j.name, _model_fingerprint(suite, j, None), j.public()) for j in suite.judges
    )
    classes, fields = classes_of(suite), fields_of(suite)
    return Plan(
        cases_fingerprint=cases_fingerprint(suite.cases),
        targets=asked_as.targets if asked_as else tuple(planned_target(suite, t) for t in suite.targets),
        checks=tuple(
            _planned_check(suite, c, judges, classes.get(c.name), fields.get(c.name, {}))
            for c in suite.checks
        ),
        judges=judges,
        max_errors=suite.settings.max_errors,
        min_score=suite.settings.min_score,
        max_drop=suite.settings.max_drop,
        regression=suite.settings.regression,
        scoring=suite.scoring,
        layout=fingerprint(
            suite.slice_columns, sorted(_key_columns(suite)), [(c.name, c.branch) for c in suite.checks]
        ),
        pairwise=_planned_pairwise(suite, judges),
    )


def planned_cases(suite: Suite, cases: Iterable[Case]) -> Iterator[PlannedCase]:
    key_columns = _key_columns(suite)
    for case in cases:
        checks = tuple(check.name for check in suite.checks_for(case))
        answer_key = {c: cell for c, cell in case.columns.items() if c in key_columns and not is_blank(cell)}
        yield PlannedCase(case, slices_of(case, suite.slice_columns), checks, fingerprint(answer_key))


def _key_columns(suite: Suite) -> set[str]:
    """The columns that checks hold a reply to."""
    checks = (_filled(suite, check) for check in suite.checks)
    templates = (template.variables for check in suite.checks for template in check.templates)
    graded = {"expected"}.union(*templates, *(check.columns() for check in checks if check))
    return graded - asked_columns(suite)


def _filled(suite: Suite, check: SuiteCheck) -> Check | None:
    """The check, as the first case that it applies to fills it in."""
    case = suite.first_cases.get(check.name) if check.templates else suite.cases[0]
    return check.for_case(case) if case else None


def asked_columns(suite: Suite) -> set[str]:
    """The columns that replies depend on, as opposed to those that only grade them."""
    templates = (each.variables for target in suite.targets for each in target.prompt.templates.values())
    replies = (target.model.columns() for target in suite.targets)
    usual = {*USUAL_NAMES["input"], *USUAL_NAMES["context"], "audio_digest"}
    return usual.union(*templates, *replies, suite.agent.columns)


def new_run(suite: Suite, plan: Plan) -> Run:
    now = datetime.now(UTC)
    run_id = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
    return Run(run_id, suite.name, str(suite.path), plan, started_at=now, only=suite.only)


def planned_target(suite: Suite, target: Target) -> PlannedTarget:
    model, system = target.model, target.prompt.system
    cap = None if model.is_local else suite.settings.max_tokens or model.token_cap(None)
    signed = _model_fingerprint(suite, model, cap)
    settings, parts = suite.agent.planned(model, suite.folder)
    signed = fingerprint(signed, parts) if parts else signed
    sources = system.source if system else None, target.prompt.user.source
    return PlannedTarget(
        target.name, signed, model.public() | settings, *sources, unread=suite.unread_by(target)
    )


def _model_fingerprint(suite: Suite, model: ModelSpec, max_tokens: int | None) -> str:
    return fingerprint(model.fingerprint(suite.folder), max_tokens)


def _planned_check(
    suite: Suite,
    check: SuiteCheck,
    judges: Sequence[PlannedTarget],
    classes: Classes | None,
    fields: dict[str, int],
) -> PlannedCheck:
    parts = [check.kind, check.check_type.version, _portable(dict(check.options))]
    if filled := _filled(suite, check):
        parts.append(filled.fingerprint())
        if filled.needs_judges() is not False:
            parts.append([judge.fingerprint for judge in judges])
    fails_an_example = any(not example.passes for example in check.examples)
    planned = PlannedCheck(check.name, check.kind, fingerprint(*parts), check.branch, fails_an_example)
    return replace(planned, classes=dict(classes.asked) if classes else {}, fields=fields)


def _planned_pairwise(suite: Suite, judges: Sequence[PlannedTarget]) -> PlannedPairwise | None:
    if suite.pairwise is None:
        return None
    against, criterion = suite.pairwise.against, suite.pairwise.criterion.source
    signed = fingerprint(PAIRWISE_PROMPT_VERSION, against, criterion, [judge.fingerprint for judge in judges])
    is_score = [check.kind for check in suite.checks] == [REPLIED]
    return PlannedPairwise(against, hidden(criterion), signed, is_score)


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
