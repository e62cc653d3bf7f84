"""From a suite file to a `Suite`, or to one error that lists every problem."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from truemark.errors import InputError, Problem
from truemark.inputs import documents
from truemark.providers import TargetSpec
from truemark.records import column_key
from truemark.suite.cases import Listing, read_cases
from truemark.suite.rule_reading import read_rules
from truemark.suite.settings import Settings
from truemark.suite.slices import categories
from truemark.suite.source import Source
from truemark.suite.suite import Suite
from truemark.suite.validation import Validation
from truemark.templates import Template

# To `plan` needs no keys; to `grade` needs working judges, but no working targets.
Purpose = Literal["run", "plan", "grade"]

_READ_ONE_BY_ONE = ("system", "prompt", "cases", "translation", "targets", "judges", "checks")
# For suites that only call functions or read columns, and so may have no `input`.
_INPUT_IF_ANY = "{{ input | default('') }}"
_FILE_NAME = re.compile(r"[\w./-]{1,100}\.\w+")


def load_suite(location: str | Path, purpose: Purpose = "run") -> Suite:
    """Load a suite file, or a folder's suite.yaml."""
    source = Source(documents.load(_suite_file(Path(location))))
    settings = _settings(source)
    suite_type = Suite
    if settings.is_translation:
        # Imported only where it is used: its knowledge of languages slows the start of any run.
        from truemark.suite.translation import TranslationSuite, with_defaults

        suite_type, settings = TranslationSuite, with_defaults(settings)
    targets = dict(_targets(source, "targets", settings.targets, purpose))
    if not settings.targets:
        source.complain("There are no targets. Add one, as in `targets: [openai:MODEL]`.", "targets")
    prompt = _template(source, "prompt", settings.prompt) or Template("")
    listing = _listing(source, settings, prompt)
    path = source.document.path.resolve()
    suite = suite_type(
        name=settings.name or (path.parent.name if path.stem == "suite" else path.stem),
        path=path,
        settings=settings,
        system=None if settings.system is None else _template(source, "system", settings.system),
        prompt=prompt,
        cases=listing.cases,
        targets=list(targets.values()),
        judges=[judge for _, judge in _targets(source, "judges", settings.judges, purpose)],
        rules=read_rules(source, settings.checks),
        slice_columns=[column_key(column) for column in settings.slices or ()],
    )
    if _goes_without_input(suite):
        suite = replace(suite, prompt=Template(_INPUT_IF_ANY))
    if listing.cases:
        _validate(source, suite, listing, targets)
    if source.problems:
        raise InputError(*sorted(source.problems, key=lambda problem: _place(problem, source)))
    return suite if settings.slices is not None else replace(suite, slice_columns=_categories(suite))


def _suite_file(location: Path) -> Path:
    candidates = [location / "suite.yaml", location / "suite.yml"] if location.is_dir() else [location]
    for path in candidates:
        if path.is_file():
            # The paths in a linked suite start from where it really is.
            return path.resolve() if path.is_symlink() else path
    raise InputError(f"There is no suite at {candidates[0]}. To start one: truemark init shop FOLDER")


def _settings(source: Source) -> Settings:
    data = source.document.data
    if not isinstance(data, dict):
        raise InputError(
            source.document.problem("A suite is a mapping with `cases`, `targets` and `checks`.")
        )
    with source.reading():
        return source.document.validate(Settings)
    return Settings.model_validate({key: data[key] for key in _READ_ONE_BY_ONE if key in data})


def _listing(source: Source, settings: Settings, prompt: Template) -> Listing:
    if settings.is_translation:
        from truemark.suite.translation import read_translation

        return read_translation(source, repeats=settings.repeats)
    return read_cases(source, settings.cases, repeats=settings.repeats, asked_columns=prompt.variables)


def _template(source: Source, key: str, written: Any) -> Template | None:
    with source.reading(key):
        if not isinstance(text := source.inlined(written), str):
            raise ValueError(f"`{key}` must be text or {{file: NAME}}.")
        if text is written and _is_file_name(text, source):
            raise ValueError(f"This would send the name '{text}' itself. Write `{key}: {{file: {text}}}`.")
        return Template(str(text))
    return None


def _is_file_name(text: str, source: Source) -> bool:
    return bool(_FILE_NAME.fullmatch(text)) and (source.folder / text).is_file()


def _targets(
    source: Source, key: str, written: list[Any], purpose: Purpose
) -> Iterator[tuple[int, TargetSpec]]:
    """Each sound target or judge, with its place in the list."""
    names: set[str] = set()
    for index, item in enumerate(written):
        with source.reading(key, index):
            target = source.document.validate(TargetSpec, key, index, data=item)
            faults: list[str | None] = []
            if purpose != "grade" or key == "judges":
                faults += [
                    *target.problems(source.folder),
                    None if purpose == "plan" else target.missing_key(),
                ]
            if target.name in names:
                faults.append(f"Two {key} are called '{target.name}'. Give each its own `name`.")
            for fault in filter(None, faults):
                source.complain(fault, key, index)
            names.add(target.name)
            yield index, target


def _goes_without_input(suite: Suite) -> bool:
    default_prompt = "prompt" not in suite.settings.model_fields_set
    local = all(target.is_local for target in suite.targets)
    return default_prompt and local and not all("input" in case.columns for case in suite.cases)


def _validate(source: Source, suite: Suite, listing: Listing, targets: dict[int, TargetSpec]) -> None:
    validation = Validation(source, suite, listing)
    if suite.prompt.source:
        validation.prompts()
    elif suite.settings.prompt == "":
        source.complain("The prompt is empty. Delete the key to send each case's input.", "prompt")
    validation.has_columns(suite.slice_columns, "`slices`", source.document.line("slices"))
    for index, target in targets.items():
        line = source.document.line("targets", index)
        validation.has_columns(target.columns(), f"The target '{target.name}'", line)
    for rule in suite.rules:
        validation.rule(rule)
    if suite.rules and len(suite.rules) == len(suite.settings.checks):
        validation.coverage()
    if suite.settings.is_translation:
        from truemark.suite.translation import check_asking

        check_asking(source, suite, targets)


def _categories(suite: Suite) -> list[str]:
    replies = (target.columns() for target in suite.targets)
    answers = (template.variables for rule in suite.rules for template in rule.templates)
    return categories(suite.cases, without=set().union(*replies, *answers))


def _place(problem: Problem, source: Source) -> tuple[bool, int]:
    return problem.file != source.document.path, problem.line or 0
