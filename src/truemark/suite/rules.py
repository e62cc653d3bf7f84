"""A rule is a check as a suite uses it: named, perhaps for some cases only, perhaps filled from each case."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from truemark.checks import Check
from truemark.records import Case
from truemark.suite.conditions import Condition
from truemark.templates import Template

CHECKS_KEPT = 256


@dataclass(frozen=True)
class Example:
    """A reply that the check must pass, or must fail."""

    case: Case
    reply: str
    passes: bool
    line: int


@dataclass(frozen=True)
class Rule:
    """`options` are the check's fields; a text that uses the case's columns is held as a `Template`."""

    name: str
    kind: str
    check_type: type[Check]
    options: Mapping[str, Any]
    folder: Path
    line: int
    when: Condition | None = None
    unless: Condition | None = None
    examples: tuple[Example, ...] = ()
    _made: dict[str, Check] = field(default_factory=dict, init=False, compare=False, repr=False)

    @property
    def branch(self) -> str | None:
        parts = [f"{word} {condition}" for word, condition in self.conditions.items()]
        return ", ".join(parts) or None

    @property
    def conditions(self) -> dict[str, Condition]:
        return {word: given for word, given in (("when", self.when), ("unless", self.unless)) if given}

    @cached_property
    def templates(self) -> list[Template]:
        values = (
            item for value in self.options.values() for item in (value if type(value) is list else [value])
        )
        return [value for value in values if isinstance(value, Template)]

    def applies_to(self, case: Case) -> bool:
        return (self.when is None or self.when.holds(case)) and not (self.unless and self.unless.holds(case))

    def check_for(self, case: Case) -> Check:
        """The check with its templates filled from this case. Raises ValueError."""
        key = repr([template.value(case.columns) for template in self.templates])
        if key not in self._made:
            if len(self._made) >= CHECKS_KEPT:
                self._made.clear()
            self._made[key] = self._make(case)
        return self._made[key]

    def _make(self, case: Case) -> Check:
        options = {name: _filled(value, case) for name, value in self.options.items()}
        try:
            return self.check_type.model_validate(options, context={"folder": self.folder})
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(str(key) for key in first["loc"] if key != "value")
            raise ValueError(
                f"{place and place + ': '}{first['msg'].removeprefix('Value error, ')}"
            ) from None


def _filled(value: Any, case: Case) -> Any:
    if type(value) is list:
        return [_filled(item, case) for item in value]
    return value.value(case.columns) if isinstance(value, Template) else value
