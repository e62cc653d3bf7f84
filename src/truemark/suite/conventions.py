"""Columns that mean something in other tools' files. Each takes effect here too, or is refused."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from truemark.inputs.fields import cell_at
from truemark.providers import ModelSpec
from truemark.suite.agents import body_lacks
from truemark.suite.paging import Cases
from truemark.suite.prompts import Variant
from truemark.suite.source import CaseListing, SuiteSource
from truemark.suite.suite import Prompt
from truemark.suite.values import ANY_OF_COLUMNS
from truemark.tables import holds_only_text, is_blank, to_list
from truemark.templates import Template, as_text

_SYSTEM_COLUMNS = ("system", "system_prompt")
# Such as `billing` or `gpt-6`: the name of a system, and no prompt.
_LABEL = re.compile(r"[\w.:/-]+", re.ASCII)
_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_WITH_CHOICES = (
    "{{ input }}{% for choice in choices | default([], true) %}{{ '\\n' if loop.first }}\n"
    f"{{{{ '{_LETTERS}'[loop.index0] }}}}) {{{{ choice }}}}{{% endfor %}}"
)


def add_expected(listing: CaseListing) -> None:
    """`ideal` and `target` stand in for `expected`."""
    is_text = holds_only_text(listing.file)
    for case in () if listing.cases.columns.isdisjoint(ANY_OF_COLUMNS) else listing.cases.editing():
        name = next((name for name in ANY_OF_COLUMNS if name in case.columns), None)
        if name and "expected" not in case.columns:
            cell = case.columns[name]
            case.columns["expected"] = to_list(cell) if is_text and as_text(cell).startswith("[") else cell


def add_nested_replies(cases: Cases, models: Iterable[ModelSpec]) -> None:
    """A nested field that holds collected replies becomes a column, so that it is stored as replies are."""
    for name in {name for model in models for name in model.columns() if "." in name}:
        for case in cases.editing():
            if (cell := cell_at(case.columns, name)) is not None:
                case.columns[name] = cell


def with_case_columns(
    source: SuiteSource,
    listing: CaseListing,
    variant: Variant,
    used: Collection[str],
) -> Variant:
    """The prompt, with the cases' own system prompts and choices where the suite has not `used` them."""

    def unused(name: str) -> Iterator[Any]:
        """The column's filled cells."""
        cases = listing.cases if name in listing.cases.columns and name not in used else ()
        return (cell for case in cases if not is_blank(cell := case.columns.get(name)))

    system, user = variant.prompt.system, variant.prompt.user
    for name in _SYSTEM_COLUMNS:
        if all(_LABEL.fullmatch(as_text(cell)) for cell in unused(name)):
            continue
        if system:
            source.complain(
                f"The cases' `{name}` would not be sent. Put {{{{ {name} }}}} in `system`, or rename it.",
                *variant.place("system"),
            )
        system = system or Template(f"{{{{ {name} | default('') }}}}")
    if fits := [isinstance(cell, list) and len(cell) <= len(_LETTERS) for cell in unused("choices")]:
        if all(fits) and "prompt" not in variant.places:
            user = Template(_WITH_CHOICES)
        else:
            message = (
                "The cases' `choices` would not be sent. Put {{ choices }} in `prompt`, or rename the column."
            )
            source.complain(message, *variant.places.get("prompt", ["cases"]))
    return replace(variant, prompt=Prompt(system, user))


def refuse_unsent_turns(
    source: SuiteSource, cases: Cases, prompt: Prompt, models: Mapping[int, ModelSpec]
) -> None:
    """An endpoint's own `body` needs a place for images and earlier turns.

    One that takes single questions may stand beside targets that get the earlier turns.
    """
    for what, name, holders in (
        ("images", "images", (c for c in cases if c.parts or any(turn.parts for turn in c.messages))),
        ("earlier turns", "history", (c for c in cases if any(turn.role != "system" for turn in c.messages))),
    ):
        lacking = {index: model for index, model in models.items() if body_lacks(model, name, "messages")}
        in_prompt = any("messages" in template.variables for template in prompt.templates.values())
        if not lacking or (name == "history" and (in_prompt or len(lacking) < len(models))):
            continue
        if case := next(holders, None):
            for index, model in lacking.items():
                message = f"The target '{model.name}' would not get the {what} of case '{case.id}'."
                fix = f'Put "{{{{ {name} }}}}" or "{{{{ messages }}}}" in its `body`.'
                source.complain(f"{message} {fix}", "targets", index)
