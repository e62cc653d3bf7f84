"""A suite that has been loaded and found sound."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from truemark.errors import InputError, did_you_mean
from truemark.providers import Limits, TargetSpec
from truemark.records import Case, Request, column_key
from truemark.suite.conditions import Condition, column_names, values_of
from truemark.suite.rules import Rule
from truemark.suite.settings import USUAL_MAX_TOKENS, Settings
from truemark.templates import Template


@dataclass(frozen=True)
class Suite:
    """`only` holds the `COLUMN=VALUE` filters that narrowed `cases`, if any did."""

    name: str
    path: Path
    settings: Settings
    system: Template | None
    prompt: Template
    cases: Sequence[Case]
    targets: Sequence[TargetSpec]
    judges: Sequence[TargetSpec]
    rules: Sequence[Rule]
    slice_columns: Sequence[str]
    only: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def limits(self) -> Limits:
        return Limits(self.settings.timeout, self.settings.max_tokens, self.settings.concurrency)

    @property
    def capped_judges(self) -> list[TargetSpec]:
        """The judges as they are called: a cap that keeps replies short must not cut off grades."""
        cap = max(self.settings.max_tokens, USUAL_MAX_TOKENS)
        return [judge.model_copy(update={"max_tokens": judge.max_tokens or cap}) for judge in self.judges]

    def request(self, case: Case) -> Request:
        return Request(
            case, self.prompt.render(case.columns), self.system.render(case.columns) if self.system else None
        )

    def rules_for(self, case: Case) -> list[Rule]:
        return [rule for rule in self.rules if rule.applies_to(case)]

    def narrowed(self, only: Sequence[str]) -> Self:
        """The cases that match these `COLUMN=VALUE` filters: any value of a column, and every column."""
        if not only:
            return self
        condition = self._condition(only)
        cases = [case for case in self.cases if condition.holds(case)]
        if not cases:
            seen = {
                value for case in self.cases for key in condition.wanted for value in values_of(case, key)
            }
            hint = did_you_mean(only[0].partition("=")[2], seen)
            raise InputError(f"No case has {' and '.join(only)}.{hint}")
        filters = (f"{key}={value}" for key, values in condition.wanted.items() for value in values)
        return replace(self, cases=cases, only=tuple(sorted(filters)))

    def _condition(self, only: Sequence[str]) -> Condition:
        known = column_names(self.cases)
        wanted: dict[str, list[str]] = {}
        for text in only:
            column, equals, value = text.partition("=")
            if not equals:
                raise InputError(f"--only takes COLUMN=VALUE, such as tags=delivery, not '{text}'.")
            if column_key(column) not in known:
                raise InputError(f"--only: the cases have no column '{column}'.{did_you_mean(column, known)}")
            wanted.setdefault(column_key(column), []).append(value)
        return Condition.of(wanted)
