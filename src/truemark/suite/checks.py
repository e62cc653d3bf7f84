"""The `checks` of a suite: each with its name, the cases that it applies to, and its examples."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from truemark.checks import Check, check_kinds, load_check
from truemark.errors import did_you_mean
from truemark.inputs.documents import load, typed
from truemark.inputs.files import read_text
from truemark.records import Case, Columns, Reply, column_key
from truemark.suite.cases import CaseFilter, inline_columns, make_case
from truemark.suite.reported import example_reply, with_steps
from truemark.suite.source import Items, SuiteSource, as_list, named_file
from truemark.suite.values import Alternatives, CellStyle, any_of_column, refuse_error_cells, templated
from truemark.templates import Template, as_text, templates_in

MAX_CHECKS_CACHED = 2048

MAX_MADE_NAME_CHARS = 40
Wanted = dict[str, Annotated[list[str], BeforeValidator(as_list)]]


@dataclass(frozen=True)
class Example:
    """A reply that the check must pass, or must fail. `outcome` is that reply with what else it reports."""

    case: Case
    reply: str
    passes: bool
    line: int
    outcome: Reply
    is_inline: bool  # One from a file has cells of the same types and style as the cases' own.


@dataclass(frozen=True)
class SuiteCheck:
    """A `Check` as a suite lists it. An option that uses the case's columns is held as a `Template`."""

    name: str
    kind: str
    check_type: type[Check]
    options: Mapping[str, Any]
    folder: Path
    line: int
    when: CaseFilter | None = None
    unless: CaseFilter | None = None
    examples: tuple[Example, ...] = ()
    style: CellStyle = field(default_factory=CellStyle)
    _made: dict[Hashable, Check] = field(default_factory=dict, init=False, compare=False, repr=False)

    @property
    def branch(self) -> str | None:
        parts = [f"{word} {condition}" for word, condition in self.conditions.items()]
        return ", ".join(parts) or None

    @property
    def conditions(self) -> dict[str, CaseFilter]:
        return {word: given for word, given in (("when", self.when), ("unless", self.unless)) if given}

    @cached_property
    def templates(self) -> list[Template]:
        return list(templates_in(self.options))

    @cached_property
    def variables(self) -> frozenset[str]:
        """The columns that its templates mention."""
        return frozenset().union(*(template.variables for template in self.templates))

    def applies_to(self, case: Case) -> bool:
        return (self.when is None or self.when.holds(case)) and not (self.unless and self.unless.holds(case))

    def for_case(self, case: Case) -> Check:
        """The check with its templates filled from this case. Raises ValueError."""
        if self._made and not self.templates:
            return self._made[()]
        key: Hashable = (texts := tuple(map(case.columns.get, self.variables)))
        listed = None
        if {*map(type, texts)} - {str}:  # Plain text is its own key, but 1, 1.0 and True are equal.
            cells = [template.cells(case.columns) for template in self.templates]
            kinds = [type(cell) for each in cells for cell in each.values()]
            listed = any_of_column(case.columns, self.variables) if list in kinds else None
            key = f"{listed}{[kind.__name__ for kind in kinds]}{cells}"
        if key not in self._made:
            if len(self._made) >= MAX_CHECKS_CACHED:
                self._made.clear()
            is_inline = any(case is example.case and example.is_inline for example in self.examples)
            style = CellStyle(dict.fromkeys(case.columns, ".")) if is_inline else self.style
            self._made[key] = (
                self._any_of(listed, case.columns, style) if listed else self._make(case.columns, style)
            )
        return self._made[key]

    def _any_of(self, column: str, columns: Columns, style: CellStyle) -> Check:
        answers = columns[column]
        if self.kind == "judge" and len(answers) > 1:  # A judge weighs them all in one call.
            answers = [f"Any one of these: {as_text(answers)}"]
        checks = [self._make(Columns(columns | {column: answer}), style) for answer in answers]
        if len(checks) == 1:
            return checks[0]
        needs_all = self.kind.startswith("not_")
        return Alternatives(value=checks[0].value, check=checks[0], checks=checks, needs_all=needs_all)

    def _make(self, columns: Columns, style: CellStyle) -> Check:
        refuse_error_cells(columns, self.variables)
        escape = self.check_type.escape if self.check_type.escapes() else None
        options = {
            name: style.filled(value, columns, escape if name == "value" else None)
            for name, value in self.options.items()
        }
        # A check from another package may have a `path` of its own.
        path = None if "path" in self.check_type.model_fields else options.pop("path", None)
        try:
            check = self.check_type.model_validate(options, context={"folder": self.folder})
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(str(key) for key in first["loc"] if key != "value")
            message = first["msg"].removeprefix("Value error, ")
            raise ValueError(f"{place}: {message}" if place else message) from None
        if path is None:
            return check
        from truemark.checks.at_path import at_path

        return at_path(check, self.kind, as_text(path))


class ExampleLists(BaseModel):
    """Each is a reply, or a mapping of `reply` and the columns of its case."""

    model_config = ConfigDict(extra="forbid")

    must_pass: Items = Field([], alias="pass")
    must_fail: Items = Field([], alias="fail")


class WrittenExamples(ExampleLists):
    file: Annotated[list[str], BeforeValidator(as_list)] = Field([], description="Files with more of them.")


class SharedKeys(BaseModel):
    """The keys that any check may carry."""

    name: str | None = Field(None, min_length=1, description="The check's name in reports.")
    when: Wanted | None = Field(None, min_length=1, description="Only cases with these tags or values.")
    unless: Wanted | None = Field(None, min_length=1, description="All but cases with these tags or values.")
    path: str | None = Field(None, description="Grade this field of a JSON reply, such as items[0].price.")
    examples: WrittenExamples = Field(
        WrittenExamples.model_validate({}), description="Verified before any target is called."
    )


def read_checks(source: SuiteSource, written: list[Any]) -> list[SuiteCheck]:
    checks = []
    for index, item in enumerate(written):
        with source.reading("checks", index):
            checks.append(_suite_check(source, index, {item: None} if isinstance(item, str) else item))
    return list(_named(source, checks))


def _suite_check(source: SuiteSource, index: int, written: Any) -> SuiteCheck:
    kind = kind_of(written)
    keys = source.document.validate(SharedKeys, "checks", index, data=written)
    for key, message in unknown_options(kind, written):
        source.complain(message, "checks", index, key)
    check = replace(
        make_check(kind, written, source.folder, source.document.line("checks", index), CellStyle()),
        name=keys.name or "",
        when=CaseFilter.of(keys.when) if keys.when else None,
        unless=CaseFilter.of(keys.unless) if keys.unless else None,
        examples=tuple(_examples(source, index, kind, keys.examples)),
    )
    if not check.templates:
        try:
            check.for_case(make_case(inline_columns({})))
        except ValueError as error:
            raise ValueError(f"{kind}: {error}") from None
    return check


def kind_of(written: Any) -> str:
    known = check_kinds()
    if not isinstance(written, dict):
        raise ValueError("A check is a name such as `grounded`, or a mapping such as {contains: Kyiv}.")
    kinds = [key for key in written if key in known]
    # A check's own option may share its name with another check.
    kinds = [k for k in kinds if not any(k in load_check(other).model_fields for other in kinds)]
    if len(kinds) > 1:
        raise ValueError(f"{' and '.join(kinds)} are separate checks. Start each with its own dash.")
    if not kinds:
        word = next((key for key in written if key not in SharedKeys.model_fields), None)
        if word is None:
            raise ValueError(f"This names no check. The checks are {', '.join(known)}.")
        hint = did_you_mean(word, known) or f" Use {', '.join(known)}."
        raise ValueError(f"Unknown check '{word}'.{hint}")
    return str(kinds[0])


def unknown_options(kind: str, written: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each key that this kind of check does not take, with a message."""
    known = {*load_check(kind).model_fields, *SharedKeys.model_fields, kind} - {"value"}
    for key in written:
        if key not in known:
            yield key, f"{kind} has no option '{key}'.{did_you_mean(key, known)}"


def make_check(kind: str, written: dict[str, Any], folder: Path, line: int, style: CellStyle) -> SuiteCheck:
    """An unnamed check for every case. Raises ValueError."""
    check_type = load_check(kind)
    if written[kind] is None and check_type.model_fields["value"].is_required():
        raise ValueError(f"{kind} needs a value, as in `{kind}: ...`.")
    options = {}
    for key, value in written.items():
        is_option = key == kind or key in check_type.model_fields.keys() - {"value", *SharedKeys.model_fields}
        if (is_option or key == "path") and value is not None:
            if path := named_file(folder, value):
                value = path.resolve() if check_type.takes_path else read_text(path)
            options["value" if key == kind else key] = templated(value)
    return SuiteCheck(
        "", kind, check_type, options, folder if folder.is_absolute() else folder.resolve(), line, style=style
    )


def _examples(source: SuiteSource, index: int, kind: str, examples: WrittenExamples) -> Iterator[Example]:
    def listed(place: SuiteSource, lists: ExampleLists, *at: str | int) -> Iterator[Example]:
        for word, items in (("pass", lists.must_pass), ("fail", lists.must_fail)):
            for position, item in enumerate(items):
                with place.reading(*at, word, position):
                    is_inline = place is source
                    case, outcome = _example(kind, item, source.folder, keep_types=not is_inline)
                    line = source.document.line(*keys, *((word, position) if is_inline else ("file",)))
                    yield Example(case, outcome.text, word == "pass", line, outcome, is_inline)

    keys = ("checks", index, "examples")
    yield from listed(source, examples, *keys)
    for name in examples.file:
        with source.reading(*keys, "file"):
            file = SuiteSource(document := load(source.file(name)))
            # The viewer's download has this key above its lists, so that it can also be pasted.
            top = ["examples"] if isinstance(document.data, dict) and "examples" in document.data else []
            lists = document.validate(ExampleLists, *top)
            if not lists.must_pass and not lists.must_fail:
                raise ValueError(f"{name} has no examples. List them under `pass` and `fail`.")
            yield from listed(file, lists, *top)
            source.problems += file.problems


def _example(kind: str, item: Any, folder: Path, *, keep_types: bool) -> tuple[Case, Reply]:
    written = item if isinstance(item, dict) else {"reply": item}
    cells = inline_columns(written)
    if not isinstance(reply := cells.pop("reply", "" if "tool_calls" in cells else None), str):
        raise ValueError("An example is a reply in quotes, or {reply: ..., input: ...}.")
    if keep_types:
        cells.update({column_key(name): typed(cell) for name, cell in written.items() if name in cells})
    case = make_case(cells, case_id=as_text(cells.get("id")).strip() or "example", folder=folder)
    case.columns.setdefault("input", "")
    return case, with_steps(example_reply(kind, reply, cells), kind, cells, folder)


def _named(source: SuiteSource, checks: list[SuiteCheck]) -> Iterator[SuiteCheck]:
    """An unnamed check is called by its kind, and its path, or its value if there are several of a kind."""
    unnamed = Counter(check.kind for check in checks if not check.name)
    taken = {check.name: check for check in reversed(checks) if check.name}
    for check in checks:
        if not check.name:
            is_only = unnamed[check.kind] == 1 and "path" not in check.options
            name = stem = check.kind if is_only else _kind_and_value(check)
            copies = 1
            while name in taken:
                copies += 1
                name = f"{stem} #{copies}"
            check = taken[name] = replace(check, name=name)
        elif taken[check.name] is not check:
            source.complain_at(
                check.line, f"Line {taken[check.name].line} has a check named '{check.name}' too."
            )
        yield check


def _kind_and_value(check: SuiteCheck) -> str:
    value = check.options.get("path", check.options.get("value"))
    if isinstance(value, Template):
        value = value.source
    words = value.split() if isinstance(value, str) else []
    return " ".join([check.kind, *words])[:MAX_MADE_NAME_CHARS].strip()
