"""From a suite file to a `Suite`, or to one error that lists every problem."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

from truemark.errors import InputError, Problem
from truemark.inputs import documents
from truemark.inputs.usercode import forget_if_data_edited
from truemark.providers import ModelSpec
from truemark.records import Case, Columns, column_key
from truemark.suite import agents, conventions, environment
from truemark.suite.cases import categories, mark_decimals
from truemark.suite.checks import SuiteCheck, read_checks
from truemark.suite.own_checks import gather_own_checks, own_checks
from truemark.suite.pairwise import read_pairwise, replied_check, validate_pairwise
from truemark.suite.prompts import Variant, read_prompts
from truemark.suite.source import CaseListing, SuiteSource
from truemark.suite.suite import INPUT_IF_ANY, Suite, SuiteSettings, Target
from truemark.suite.validation import Validation
from truemark.templates import Template

# To `plan` needs no keys; to `grade` needs working judges, but no working targets.
Purpose = Literal["run", "plan", "grade"]

# Keys that make a suite's cases in place of `cases`. Each kind is imported only by a suite that uses it.
KINDS = {"translation": "truemark.translation.suite:TranslationSuite"}

# These keys are still read when another is invalid, so that their own problems are listed too.
_READ_ONE_BY_ONE = (
    "system",
    "prompt",
    "prompts",
    "cases",
    "targets",
    "tools",
    "user",
    "judges",
    "checks",
    "pairwise",
    *KINDS,
)
# Stands in the folder of a suite that was given from Python, where its file would.
NO_FILE = "(python)"


def load_suite(location: str | Path, purpose: Purpose = "run") -> Suite:
    """Load a suite file, or a folder's suite.yaml."""
    return suite_from(documents.load(suite_file(Path(location))), purpose)


def suite_from(document: documents.Document, purpose: Purpose) -> Suite:
    source = SuiteSource(document)
    forget_if_data_edited(source.folder)
    settings = _settings(source, purpose)
    kind = next((load_kind(key) for key in KINDS if key in settings.model_fields_set), Suite)
    settings = kind.with_defaults(settings)
    models = dict(_models(source, "targets", settings.targets, purpose))
    if not settings.targets:
        source.complain("There are no targets. Add one, as in `targets: [openai:MODEL]`.", "targets")
    variants = read_prompts(source, settings)
    agent = agents.read_agent(source, settings, purpose)
    asked = agent.goal_columns.union(*(each.prompt.user.variables for each in variants))
    listing = kind.read_cases(source, settings, asked)
    goes_without_input = listing.cases.lacks_input and all(model.is_local for model in models.values())
    if kind is Suite and (settings.user is not None or goes_without_input):
        variants = [_with_optional_input(each) for each in variants]
    known_problems = len(source.problems)
    checks = read_checks(source, settings.checks)
    pairwise = read_pairwise(source, settings.pairwise)
    if kind is Suite:
        used = _used_columns(settings, variants, models.values(), checks)
        agent = agents.fitted_to_cases(source, agent, listing, models.values(), used)
        used |= agent.columns
        used.update(pairwise.criterion.variables if pairwise else ())
        checks = _fitted_to_cases(source, listing, checks, used)
        conventions.add_nested_replies(listing.cases, models.values())
        for each in variants:
            conventions.refuse_unsent_turns(source, listing.cases, each.prompt, models)
        if any(model.is_model for model in models.values()):
            variants = [conventions.with_case_columns(source, listing, v, used) for v in variants]
    has_every_check = len(source.problems) == known_problems
    if pairwise and not checks:
        checks = [replied_check(source)]
    if has_every_check and not checks:
        source.complain("There are no checks, so every reply would pass. Add at least one.", "checks")
    path = source.document.path.resolve()
    suite = kind(
        name=settings.name or default_name(path),
        path=path,
        settings=settings,
        cases=listing.cases,
        targets=[
            Target(each.target_name(model.name), model, each.prompt)
            for model in models.values()
            for each in variants
        ],
        judges=[judge for _, judge in _models(source, "judges", settings.judges, purpose)],
        checks=checks,
        slice_columns=[column_key(column) for column in settings.slices or ()],
        agent=agent,
        pairwise=pairwise,
    )
    if pairwise:
        names = [target.name for target in suite.targets]
        validate_pairwise(source, pairwise, names, listing, has_judges=bool(settings.judges))
    if listing.cases:
        Validation(source, suite, listing).run(variants, models, has_every_check=has_every_check)
        agents.validate_agent(source, suite, listing, models, purpose)
    if source.problems:
        raise InputError(*sorted(source.problems, key=lambda problem: _place(problem, source)))
    return suite if settings.slices is not None else replace(suite, slice_columns=_categories(suite))


def load_kind(key: str) -> type[Suite]:
    kind: type[Suite] = resolve_name(KINDS[key])
    return kind


def default_name(path: Path) -> str:
    return path.parent.name if path.stem == "suite" else path.stem


def suite_file(location: Path) -> Path:
    if location.name == NO_FILE:
        raise InputError(
            "This run's suite was given from Python, so it has no file. "
            "To regrade the run, pass the suite's keys to truemark.regrade()."
        )
    candidates = [location / "suite.yaml", location / "suite.yml"] if location.is_dir() else [location]
    for path in candidates:
        if path.is_file():
            # The paths in a linked suite start from where it really is.
            return path.resolve() if path.is_symlink() else path
    raise InputError(f"There is no suite at {candidates[0]}. To start one: truemark init shop FOLDER")


def _settings(source: SuiteSource, purpose: Purpose) -> SuiteSettings:
    data = source.document.data
    if not isinstance(data, dict):
        raise InputError(
            source.document.problem("A suite is a mapping with `cases`, `targets` and `checks`.")
        )
    environment.fill_in(source, needs_targets=purpose != "grade")
    with source.reading():
        return source.document.validate(SuiteSettings)
    return SuiteSettings.model_validate({key: data[key] for key in _READ_ONE_BY_ONE if key in data})


def _models(
    source: SuiteSource, key: str, written: list[Any], purpose: Purpose
) -> Iterator[tuple[int, ModelSpec]]:
    """Each valid target's or judge's model, with its place in the list."""
    names: set[str] = set()
    for index, item in enumerate(written):
        with source.reading(key, index):
            model = source.document.validate(ModelSpec, key, index, data=item)
            faults = []
            if purpose != "grade" or key == "judges":
                faults += model.problems(source.folder)
                if purpose != "plan" and (missing := model.missing_key()):
                    faults.append(missing)
            if model.name in names:
                faults.append(f"Two {key} are called '{model.name}'. Give each its own `name`.")
            for fault in faults:
                source.complain(fault, key, index)
            names.add(model.name)
            yield index, model


def _with_optional_input(variant: Variant) -> Variant:
    """A prompt that the suite wrote stays as it is."""
    if "prompt" in variant.places:
        return variant
    return replace(variant, prompt=replace(variant.prompt, user=Template(INPUT_IF_ANY)))


def _used_columns(
    settings: SuiteSettings,
    variants: Iterable[Variant],
    models: Iterable[ModelSpec],
    checks: Iterable[SuiteCheck],
) -> set[str]:
    """The columns that the suite names anywhere."""
    used = {column_key(column) for column in settings.slices or ()}
    templates = (template for each in variants for template in each.prompt.templates.values())
    used.update(*(template.variables for template in templates), *(model.columns() for model in models))
    for check in checks:
        used.update(check.variables, *(condition.wanted for condition in check.conditions.values()))
        with suppress(ValueError):  # It cannot be made without a case.
            used.update(check.for_case(Case("", Columns())).columns() & {"expected"})
    return used


def _fitted_to_cases(
    source: SuiteSource, listing: CaseListing, checks: list[SuiteCheck], used: Collection[str]
) -> list[SuiteCheck]:
    """The suite's checks and the cases' own, set to read cells as their file writes them."""
    has_own = gather_own_checks(source, listing, used)
    # Only where it is needed, since a new column would keep earlier runs from being resumed.
    if has_own or "expected" in used:
        conventions.add_expected(listing)
    style = mark_decimals(listing)
    own = own_checks(source, listing.cases, style, {check.name for check in checks}) if has_own else []
    return [*(replace(check, style=style) for check in checks), *own]


def _categories(suite: Suite) -> list[str]:
    replies = (target.model.columns() for target in suite.targets)
    answers = (template.variables for check in suite.checks for template in check.templates)
    return categories(suite.cases, without=suite.agent.columns.union(*replies, *answers))


def _place(problem: Problem, source: SuiteSource) -> tuple[bool, int]:
    return problem.file != source.document.path, abs(problem.line or 0)
