"""Whether a suite's prompts, targets and checks fit its cases."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from truemark.errors import did_you_mean
from truemark.records import Case, column_key
from truemark.suite.cases import Listing
from truemark.suite.conditions import column_names, values_of
from truemark.suite.rules import Rule
from truemark.suite.source import Source
from truemark.suite.suite import Suite
from truemark.tables import USUAL_NAMES
from truemark.templates import Template

LIKENESS_OF_A_TYPO = 0.85


class Validation:
    """Adds what it finds to the source's problems. A fault that every case shares is named once."""

    def __init__(self, source: Source, suite: Suite, listing: Listing) -> None:
        self._source = source
        self._suite = suite
        self._listing = listing
        self._columns = column_names(suite.cases)
        self._answer_columns = self._columns.intersection(USUAL_NAMES["expected"])

    def prompts(self) -> None:
        is_default = "prompt" not in self._suite.settings.model_fields_set
        if is_default and self._suite.prompt.required - self._columns:
            message = (
                f"No column holds the questions: the cases have {_listed(self._written_columns())}. "
                'Name one `input` or `Question`, or set `prompt: "{{ COLUMN }}"`.'
            )
            self._source.complain(message, "cases")
            return
        for key, template in (("system", self._suite.system), ("prompt", self._suite.prompt)):
            if template and self.has_columns(
                template.required, f"The {key}", self._source.document.line(key)
            ):
                self._renders(key, template)

    def rule(self, rule: Rule) -> None:
        user = f"The check '{rule.name}'"
        needed = {column for condition in rule.conditions.values() for column in condition.wanted}
        needed = needed.union(*(template.required for template in rule.templates))
        if not self.has_columns(needed, user, rule.line):
            return
        self._mistyped_values(rule)
        self._bare_column_names(rule)
        cases = [case for case in self._suite.cases if rule.applies_to(case)]
        faults = [(case, fault) for case in cases if (fault := self._fault(rule, case))]
        if len(faults) == len(cases) > 1 and len({fault for _, fault in faults}) == 1:
            self._source.complain_at(rule.line, f"{user}: {faults[0][1]}")
            return
        self._source.problems += [
            self._listing.problem(case, f"{rule.name}: {fault}") for case, fault in faults
        ]
        for example in rule.examples:
            if fault := self._fault(rule, example.case):
                advice = "Give the example its columns: {reply: ..., COLUMN: ...}."
                self._source.complain_at(example.line, f"An example of '{rule.name}': {fault} {advice}")

    def coverage(self) -> None:
        for case in self._suite.cases:
            if not any(rule.applies_to(case) for rule in self._suite.rules):
                message = "no check applies to it, so any reply would pass. Add one, or mend `when`/`unless`."
                self._source.problems.append(self._listing.problem(case, message))

    def has_columns(self, needed: Iterable[str], user: str, line: int) -> bool:
        missing = sorted(set(needed) - self._columns)
        for column in missing:
            hint = did_you_mean(column, self._columns) or f" They have {_listed(self._written_columns())}."
            self._source.complain_at(line, f"{user} uses the column '{column}', which the cases lack.{hint}")
        return not missing

    def _written_columns(self) -> Collection[str]:
        return dict.fromkeys(column for case in self._suite.cases[:100] for column in case.columns)

    def _renders(self, key: str, template: Template) -> None:
        must_say_something = key == "prompt" and not all(target.is_local for target in self._suite.targets)
        for case in self._suite.cases:
            try:
                if not template.render(case.columns).strip() and must_say_something:
                    raise ValueError("It is empty. Fill in the case's input, or delete the row.")
            except ValueError as error:
                self._source.problems.append(self._listing.problem(case, f"{key}: {error}"))

    def _fault(self, rule: Rule, case: Case) -> str | None:
        try:
            check = rule.check_for(case)
        except ValueError as error:
            return str(error)
        if check.needs_judges() and not self._suite.settings.judges:
            return "It needs a judge. Add one to the suite, as in `judges: [openai:MODEL]`."
        return check.problem_with(case)

    def _bare_column_names(self, rule: Rule) -> None:
        """`contains: Expected Answer` would hold every reply to those two words."""
        written = rule.options.get("value" if rule.kind in ("contains", "equals") else "reference")
        if isinstance(written, str) and (column := column_key(written)) in self._answer_columns:
            fix = f'For the column, write "{{{{ {column} }}}}".'
            self._source.complain_at(rule.line, f"The check '{rule.name}' takes '{written}' as text. {fix}")

    def _mistyped_values(self, rule: Rule) -> None:
        """A mistyped tag would switch a check off without a sound."""
        for word, condition in rule.conditions.items():
            for column, wanted in condition.wanted.items():
                present = {value for case in self._suite.cases for value in values_of(case, column)}
                for value in sorted(set(wanted) - present):
                    if close := get_close_matches(
                        value, sorted(present - set(wanted)), 1, LIKENESS_OF_A_TYPO
                    ):
                        message = f"{word}: no case has {column} '{value}'. Did you mean '{close[0]}'?"
                        self._source.complain_at(rule.line, message)


def _listed(names: Collection[str]) -> str:
    return ", ".join(list(names)[:20])
