"""Whether a suite's prompts, targets and checks fit its cases."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

from truemark.errors import Problem, did_you_mean, listed, meant_by
from truemark.inputs.fields import cell_at
from truemark.providers import ModelSpec
from truemark.records import Case, column_key
from truemark.suite.cases import column_names, values_of
from truemark.suite.checks import SuiteCheck
from truemark.suite.prompts import Variant
from truemark.suite.reported import has_evidence, unreported
from truemark.suite.source import CaseListing, SuiteSource
from truemark.suite.suite import Suite
from truemark.suite.values import refuse_error_cells
from truemark.tables import USUAL_NAMES
from truemark.templates import Template

MAX_COLUMNS_LISTED = 20


@dataclass
class _Faults:
    """What is wrong with one check, over the `cases` that it applies to."""

    cases: int = 0
    messages: set[str] = field(default_factory=set)
    problems: list[Problem] = field(default_factory=list)


class Validation:
    """Adds its problems to the source. One that all cases share is listed once."""

    def __init__(self, source: SuiteSource, suite: Suite, listing: CaseListing) -> None:
        self._source = source
        self._suite = suite
        self._listing = listing
        self._columns = column_names(suite.cases)
        self._answer_columns = self._columns.intersection(USUAL_NAMES["expected"])

    def run(
        self, variants: Iterable[Variant], models: Mapping[int, ModelSpec], *, has_every_check: bool
    ) -> None:
        source, suite = self._source, self._suite
        templates: list[tuple[str, Template]] = []
        for variant in variants:
            if variant.prompt.user.source:
                templates += self._usable_templates(variant)
            suite.validate(source, variant.prompt, models)
        self._has_columns(suite.slice_columns, "`slices`", source.document.line("slices"))
        for index, model in models.items():
            line = source.document.line("targets", index)
            self._has_columns(model.columns(), f"The target '{model.name}'", line)
            if model.transcribe and "audio" in self._columns and not any(case.audio for case in suite.cases):
                message = "The column `audio` would not be heard: only a `translation:` block sends audio."
                source.complain(message, "targets", index)
        tried = {id(check): _Faults() for check in suite.checks if self._is_usable(check)}
        # One pass, since a large suite's cases are read back from a file for each.
        for case in suite.cases:
            for key, template in templates:
                self._render(key, template, case)
            checks = suite.checks_for(case)
            if not checks and suite.checks and has_every_check:
                message = "no check applies to it, so any reply would pass. Add one, or mend `when`/`unless`."
                source.problems.append(self._listing.problem(case, message))
            for check in checks:
                if faults := tried.get(id(check)):
                    self._try(check, case, faults)
        for check in suite.checks:
            if faults := tried.get(id(check)):
                self._report(check, faults)

    def _usable_templates(self, variant: Variant) -> Iterator[tuple[str, Template]]:
        prompt = variant.prompt
        if "prompt" not in variant.places and prompt.user.required - self._columns:
            message = (
                f"No column holds the questions: the cases have {self._written_columns()}. "
                'Name one `input` or `Question`, or set `prompt: "{{ COLUMN }}"`.'
            )
            self._source.complain(message, "cases")
            return
        for key, template in prompt.templates.items():
            line = self._source.document.line(*variant.place(key))
            if self._has_columns(template.required, f"The {key}", line):
                yield key, template

    def _is_usable(self, check: SuiteCheck) -> bool:
        user = f"The check '{check.name}'"
        needed = {column for condition in check.conditions.values() for column in condition.wanted}
        needed = needed.union(*(template.required for template in check.templates))
        if not self._has_columns(needed, user, check.line):
            return False
        self._mistyped_values(check)
        self._bare_column_names(check)
        for fault in dict.fromkeys(unreported(check.kind, target.model) for target in self._suite.targets):
            if fault:
                self._source.complain_at(check.line, f"{user} cannot be used. {fault}")
        return True

    def _try(self, check: SuiteCheck, case: Case, faults: _Faults) -> None:
        faults.cases += 1
        if fault := self._fault(check, case) or self._missing_context(check, case):
            faults.messages.add(fault)
            faults.problems.append(self._listing.problem(case, f"{check.name}: {fault}"))

    def _report(self, check: SuiteCheck, faults: _Faults) -> None:
        if len(faults.problems) == faults.cases > 1 and len(faults.messages) == 1:
            self._source.complain_at(check.line, f"The check '{check.name}': {faults.messages.pop()}")
            return
        self._source.problems += faults.problems
        for example in check.examples:
            if fault := self._fault(check, example.case):
                advice = "Give the example its columns: {reply: ..., COLUMN: ...}."
                self._source.complain_at(example.line, f"An example of '{check.name}': {fault} {advice}")

    def _has_columns(self, needed: Iterable[str], user: str, line: int) -> bool:
        unlisted = sorted(set(needed) - self._columns)
        missing = [
            name for name in unlisted if all(cell_at(c.columns, name) is None for c in self._suite.cases)
        ]
        for column in missing:
            hint = did_you_mean(column, self._columns) or f" They have {self._written_columns()}."
            self._source.complain_at(line, f"{user} uses the column '{column}', which the cases lack.{hint}")
        return not missing

    def _written_columns(self) -> str:
        names = dict.fromkeys(name for case in islice(self._suite.cases, 100) for name in case.columns)
        return listed(list(names), MAX_COLUMNS_LISTED)

    def _render(self, key: str, template: Template, case: Case) -> None:
        try:
            refuse_error_cells(case.columns, template.variables)
            is_empty = not template.render(case.columns).strip() and not case.parts
            if is_empty and key == "prompt" and self._needs_a_question() and not _awaits_a_reply(case):
                raise ValueError("It is empty. Fill in the case's input, or delete the row.")
        except ValueError as error:
            self._source.problems.append(self._listing.problem(case, f"{key}: {error}"))

    def _needs_a_question(self) -> bool:
        is_local = all(target.model.is_local for target in self._suite.targets)
        return not is_local and self._suite.settings.user is None

    def _fault(self, check: SuiteCheck, case: Case) -> str | None:
        try:
            filled = check.for_case(case)
        except ValueError as error:
            return str(error)
        if filled.needs_judges() and not self._suite.settings.judges:
            return "It needs a judge. Add one to the suite, as in `judges: [openai:MODEL]`."
        return filled.problem_with(case)

    def _missing_context(self, check: SuiteCheck, case: Case) -> str | None:
        if check.kind != "grounded" or check.for_case(case).value is not None or not self._suite.targets:
            return None
        from truemark.checks.grounded import NO_CONTEXT

        models, tools = (target.model for target in self._suite.targets), self._suite.agent.tools_for(case)
        return None if has_evidence(case, models, has_tools=bool(tools)) else NO_CONTEXT

    def _bare_column_names(self, check: SuiteCheck) -> None:
        """`contains: Expected Answer` would hold every reply to those two words."""
        written = check.options.get("value" if check.kind in ("contains", "equals") else "reference")
        if isinstance(written, str) and (column := column_key(written)) in self._answer_columns:
            fix = f'For the column, write "{{{{ {column} }}}}".'
            self._source.complain_at(check.line, f"The check '{check.name}' takes '{written}' as text. {fix}")

    def _mistyped_values(self, check: SuiteCheck) -> None:
        """A mistyped tag would silently switch a check off."""
        for word, condition in check.conditions.items():
            for column, wanted in condition.wanted.items():
                present = {value for case in self._suite.cases for value in values_of(case, column)}
                for value in sorted(set(wanted) - present):
                    if meant := meant_by(value, present - set(wanted)):
                        message = f"{word}: no case has {column} '{value}'. Did you mean '{meant}'?"
                        self._source.complain_at(check.line, message)


def _awaits_a_reply(case: Case) -> bool:
    """Whether its turns ask already: a tool's result or an instruction follows the user's question."""
    roles = [turn.role for turn in case.messages]
    return "user" in roles and roles[-1] in ("tool", "system")
