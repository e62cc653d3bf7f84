"""The checks that a case lists for itself. They are kept as data in its `checks` cell."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from truemark.checks import Check, load_check
from truemark.errors import InputError
from truemark.inputs import documents
from truemark.records import Case, Columns
from truemark.suite import promptfoo
from truemark.suite.checks import MAX_CHECKS_CACHED, SuiteCheck, kind_of, make_check, unknown_options
from truemark.suite.paging import Cases
from truemark.suite.source import CaseListing, SuiteSource, as_list
from truemark.suite.values import CellStyle
from truemark.tables import is_blank
from truemark.templates import Template

COLUMN = "checks"
MAX_OWN_CHECKS = 200
_SUITE_KEYS = ("when", "unless", "examples")
# A kind, a given name, and a place among those of one case that share them.
_Group = tuple[str, str, int]


@dataclass(frozen=True, kw_only=True)
class OwnCheck(SuiteCheck):
    """The check of this kind and `given_name` that comes at this `place` in each case that has one.

    A plan has an entry for each check, so the cases share these. `columns` are the cells that decide its
    grades, and `options` is only what else does.
    """

    given_name: str
    place: int
    columns: tuple[str, ...] = ()
    _listed: dict[str, SuiteCheck] = field(default_factory=dict, init=False, compare=False, repr=False)

    @cached_property
    def templates(self) -> list[Template]:
        return [Template(f"{{{{ {column} | default('') }}}}") for column in self.columns]

    def applies_to(self, case: Case) -> bool:
        return len(self._alike(case)) > self.place

    def for_case(self, case: Case) -> Check:
        return self.as_listed(case).for_case(case)

    def as_listed(self, case: Case) -> SuiteCheck:
        written = self._alike(case)[self.place]
        if (key := repr(written)) not in self._listed:
            if len(self._listed) >= MAX_CHECKS_CACHED:
                self._listed.clear()
            self._listed[key] = make_check(self.kind, written, self.folder, self.line, self.style)
        return self._listed[key]

    def _alike(self, case: Case) -> list[dict[str, Any]]:
        of_kind = (each for each in _listed_in(case) if self.kind in each)
        return [each for each in of_kind if _kind_and_name(each) == (self.kind, self.given_name)]


def _listed_in(case: Case) -> list[dict[str, Any]]:
    return [each for each in as_list(case.columns.get(COLUMN)) if isinstance(each, dict)]


def _kind_and_name(written: dict[str, Any]) -> tuple[str, str]:
    return next(iter(written), ""), str(written.get("name") or "")


def gather_own_checks(source: SuiteSource, listing: CaseListing, used: Collection[str]) -> bool:
    """Put each case's checks, in whichever form it has them, in its `checks` cell. False if none has any.

    A column that the suite has `used` is data.
    """
    if not any(name in (COLUMN, "assert", "vars") or name.startswith("__") for name in listing.cases.columns):
        return False
    found = False
    for case in listing.cases.editing():
        try:
            written = list(_written(case.columns, used))
            if written and COLUMN in used:
                raise ValueError("The suite reads `checks` as data, so it cannot hold checks too. Rename it.")
            if written:
                case.columns[COLUMN], found = [_as_data(source, each) for each in written], True
        except ValueError as error:
            case.columns.pop(COLUMN, None)
            messages = [each.message for each in error.problems] if isinstance(error, InputError) else [error]
            source.problems += [listing.problem(case, f"its checks: {message}") for message in messages]
    return found


def _written(columns: Columns, used: Collection[str]) -> Iterator[Any]:
    cell = columns.get(COLUMN)
    if COLUMN not in used and not is_blank(cell):
        yield from as_list(documents.parse(str(cell), Path(COLUMN)).value if isinstance(cell, str) else cell)
    names = promptfoo.assertion_columns(columns)
    for name in names:
        if name in used and not is_blank(columns[name]) and promptfoo.names_a_type(columns[name]):
            raise ValueError(
                f"`{name}` holds a check, which runs by itself. Delete the suite's {{{{ {name} }}}}."
            )
    names = [name for name in names if name not in used]
    if names or any(name not in used for name in columns if name == "vars" or name[:2] == "__"):
        yield from promptfoo.checks_of(columns, names)
    for name in names:
        del columns[name]


def _as_data(source: SuiteSource, written: Any) -> dict[str, Any]:
    """With its kind first, and all that a trip through the store would otherwise lose."""
    written = {written: None} if isinstance(written, str) else written
    kind = kind_of(written)
    for _, message in unknown_options(kind, written):
        raise ValueError(message)
    if stray := written.keys() & _SUITE_KEYS:
        raise ValueError(
            f"`{min(stray)}` is only for the suite's checks. Delete it, or move the check there."
        )
    if not load_check(kind).takes_path:
        written = {key: source.inlined(value) for key, value in written.items()}
    return {key: _option(written[key]) for key in (kind, *written)}


def _option(value: Any) -> Any:
    if isinstance(value, list):
        return [_option(item) for item in value]
    return str(value) if isinstance(value, str) else documents.typed(value)


def own_checks(source: SuiteSource, cases: Cases, style: CellStyle, taken: set[str]) -> list[SuiteCheck]:
    """One for each kind, name and place in the cases' `checks` cells. `taken` are the names in use."""
    groups = {group for case in cases for group in _groups_in(case)}
    if len(groups) > MAX_OWN_CHECKS:
        message = f"The cases list {len(groups):,} different checks, over {MAX_OWN_CHECKS}."
        source.complain(f"{message} Let cases share their checks' names, or give none.", "cases")
        return []
    # A number in a check that a case lists is written as its file writes numbers.
    style = replace(style, typed_mark=style.decimal_marks.get(COLUMN))
    folder, line = source.folder.resolve(), source.document.line("cases")
    reads: dict[_Group, _Reads] = {}
    for kind, given_name, place in sorted(groups):
        stem = given_name or f"own {kind}"
        names = (f"{stem} #{copy}" if copy > 1 else stem for copy in range(1, len(taken) + 2))
        name = next(name for name in names if name not in taken)
        taken.add(name)
        check = OwnCheck(
            name, kind, load_check(kind), {}, folder, line, style=style, given_name=given_name, place=place
        )
        reads[kind, given_name, place] = _Reads(check)
    for case in cases:
        for group in _groups_in(case):
            reads[group].add(case)
    return [each.noted() for each in reads.values()]


def _groups_in(case: Case) -> Iterator[_Group]:
    for (kind, name), count in Counter(map(_kind_and_name, _listed_in(case))).items():
        yield from ((kind, name, place) for place in range(count))


class _Reads:
    """The cells, files and functions that a check reads over all its cases, so that an edit is noticed."""

    def __init__(self, check: OwnCheck) -> None:
        self._check = check
        self._columns = {COLUMN}
        self._others: dict[str, set[Any]] = {"files": set(), "code": set(), "functions": set()}

    def add(self, case: Case) -> None:
        with suppress(ValueError):  # Validation reports it.
            listed = self._check.as_listed(case)
            filled = listed.for_case(case)
            self._columns |= listed.variables | (filled.columns() & case.columns.keys())
            self._others["files"] |= {value for value in listed.options.values() if isinstance(value, Path)}
            self._others["code"].add(filled.fingerprint())
            if listed.kind == "python":
                self._others["functions"].add(filled.value)

    def noted(self) -> OwnCheck:
        check, others = self._check, {name: sorted(values) for name, values in self._others.items()}
        nameable = (column for column in self._columns if all(map(str.isidentifier, column.split("."))))
        options = {"place": [check.given_name, check.place], **others}
        return replace(check, options=options, columns=tuple(sorted(nameable)))
