"""Reading the `checks` of a suite file into rules."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from truemark.checks import Check, check_kinds, load_check
from truemark.errors import did_you_mean
from truemark.suite.cases import inline_columns, make_case
from truemark.suite.conditions import Condition
from truemark.suite.rules import Example, Rule
from truemark.suite.settings import Items, as_list
from truemark.suite.source import Source
from truemark.templates import Template

LONGEST_MADE_NAME = 40
Wanted = dict[str, Annotated[list[str], BeforeValidator(as_list)]]


class Examples(BaseModel):
    """Each is a reply, or a mapping of `reply` and the columns of its case."""

    model_config = ConfigDict(extra="forbid")

    must_pass: Items = Field([], alias="pass")
    must_fail: Items = Field([], alias="fail")


class RuleKeys(BaseModel):
    """The keys that any check may carry."""

    name: str | None = Field(None, min_length=1, description="The check's name in reports.")
    when: Wanted | None = Field(None, min_length=1, description="Only cases with these tags or values.")
    unless: Wanted | None = Field(None, min_length=1, description="All but cases with these tags or values.")
    examples: Examples = Field(
        Examples.model_validate({}), description="Verified before any target is called."
    )


def read_rules(source: Source, written: list[Any]) -> list[Rule]:
    if not written:
        source.complain("There are no checks, so every reply would pass. Add at least one.", "checks")
    rules = []
    for index, item in enumerate(written):
        with source.reading("checks", index):
            rules.append(_rule(source, index, {item: None} if isinstance(item, str) else item))
    return list(_named(source, rules))


def _rule(source: Source, index: int, written: Any) -> Rule:
    kind = _kind(written)
    check_type = load_check(kind)
    keys = source.document.validate(RuleKeys, "checks", index, data=written)
    options = _options(source, index, kind, check_type, written)
    rule = Rule(
        name=keys.name or "",
        kind=kind,
        check_type=check_type,
        options=options,
        folder=source.folder.resolve(),
        line=source.document.line("checks", index),
        when=Condition.of(keys.when) if keys.when else None,
        unless=Condition.of(keys.unless) if keys.unless else None,
        examples=tuple(_examples(source, index, keys.examples)),
    )
    if not rule.templates:
        try:
            rule.check_for(make_case(inline_columns({})))
        except ValueError as error:
            raise ValueError(f"{kind}: {error}") from None
    return rule


def _kind(written: Any) -> str:
    known = check_kinds()
    if not isinstance(written, dict):
        raise ValueError("A check is a name such as `grounded`, or a mapping such as {contains: Kyiv}.")
    kinds = [key for key in written if key in known]
    # A check's own option may share its name with another check.
    kinds = [k for k in kinds if not any(k in load_check(other).model_fields for other in kinds)]
    if len(kinds) > 1:
        raise ValueError(f"{' and '.join(kinds)} are separate checks. Start each with its own dash.")
    if not kinds:
        word = next((key for key in written if key not in RuleKeys.model_fields), None)
        if word is None:
            raise ValueError(f"This names no check. The checks are {', '.join(known)}.")
        raise ValueError(
            f"Unknown check '{word}'.{did_you_mean(word, known) or ' Use ' + ', '.join(known) + '.'}"
        )
    return str(kinds[0])


def _options(
    source: Source, index: int, kind: str, check_type: type[Check], written: dict[str, Any]
) -> dict[str, Any]:
    known = {*check_type.model_fields, *RuleKeys.model_fields, kind} - {"value"}
    options = {}
    for key, value in written.items():
        if key not in known:
            source.complain(f"{kind} has no option '{key}'.{did_you_mean(key, known)}", "checks", index, key)
        elif key == kind and value is None and check_type.model_fields["value"].is_required():
            raise ValueError(f"{kind} needs a value, as in `{kind}: ...`.")
        elif key not in RuleKeys.model_fields and value is not None:
            path = source.named_file(value) if check_type.takes_path else None
            options["value" if key == kind else key] = (
                path.resolve() if path else _templated(source.inlined(value))
            )
    return options


def _templated(value: Any) -> Any:
    if isinstance(value, list):
        return [_templated(item) for item in value]
    if not isinstance(value, str):
        return value
    template = Template(str(value))
    if not template.is_constant:
        return template
    text = template.render({})
    return value if text == value else text


def _examples(source: Source, index: int, examples: Examples) -> Iterator[Example]:
    for word, items in (("pass", examples.must_pass), ("fail", examples.must_fail)):
        for position, item in enumerate(items):
            keys = ("checks", index, "examples", word, position)
            with source.reading(*keys):
                cells = inline_columns(item if isinstance(item, dict) else {"reply": item})
                if not isinstance(reply := cells.pop("reply", None), str):
                    raise ValueError("An example is a reply in quotes, or {reply: ..., input: ...}.")
                case = make_case(cells, case_id="example")
                case.columns.setdefault("input", "")
                yield Example(case, reply, word == "pass", source.document.line(*keys))


def _named(source: Source, rules: list[Rule]) -> Iterator[Rule]:
    """An unnamed check is called by its kind, and also by its value where a suite has several of a kind."""
    unnamed = Counter(rule.kind for rule in rules if not rule.name)
    taken = {rule.name: rule for rule in reversed(rules) if rule.name}
    for rule in rules:
        if not rule.name:
            name = stem = rule.kind if unnamed[rule.kind] == 1 else _kind_and_value(rule)
            copies = 1
            while name in taken:
                name = f"{stem} #{(copies := copies + 1)}"
            rule = taken[name] = replace(rule, name=name)
        elif taken[rule.name] is not rule:
            source.complain_at(
                rule.line, f"Line {taken[rule.name].line} has a check named '{rule.name}' too."
            )
        yield rule


def _kind_and_value(rule: Rule) -> str:
    value = rule.options.get("value")
    text = value.source if isinstance(value, Template) else value if isinstance(value, str) else ""
    return " ".join([rule.kind, *text.split()])[:LONGEST_MADE_NAME].strip()
