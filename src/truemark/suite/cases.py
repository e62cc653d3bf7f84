"""A suite's cases: reading them, fingerprinting them, and grouping them by tag or column."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, Self

import orjson

from truemark.errors import Problem
from truemark.inputs.documents import typed
from truemark.inputs.fields import cell_at, field_names
from truemark.records import Case, Columns, column_key
from truemark.suite import promptfoo
from truemark.suite.conversations import is_turn, read_conversation
from truemark.suite.paging import Cases
from truemark.suite.source import CaseListing, GivenRows, SuiteSource, as_list
from truemark.suite.values import CellStyle
from truemark.tables import (
    USUAL_COLUMNS,
    Numerals,
    Row,
    holds_only_text,
    is_blank,
    read_rows,
    to_list,
    to_number,
    with_decimal_mark,
    with_usual_names,
)
from truemark.templates import as_text
from truemark.text.composing import composed

MAX_ID_CHARS = 200
MAX_REPEATS = 10_000
MAX_TRIALS = 5_000_000
_WORD = re.compile(r"[^\W_]+")

MAX_SLICE_VALUES = 20
MAX_SLICE_CHARS = 40
_NEVER_SLICED = frozenset({"id", "tags", "repeats", "messages", "vars", "ideal", *USUAL_COLUMNS})
# Nested fields are listed from this many cases, for `--only` and for hints.
CASES_SAMPLED = 1000


def read_cases(
    source: SuiteSource, written: Any, *, repeats: int, asked_columns: Collection[str]
) -> CaseListing:
    """`asked_columns` are those that the prompt uses; they name a case that has no id and no input."""
    listing = CaseListing(source.document.path)
    known_problems = len(source.problems)
    flat = (lambda cells: cells) if "vars" in asked_columns else promptfoo.with_vars

    def flat_row(row: Row) -> Row:
        return replace(row, cells=Columns(flat(row.cells))) if "vars" in row.cells else row

    # What a program's own rows raise is left to reach that program.
    with nullcontext() if isinstance(written, GivenRows) else source.reading("cases"):
        if isinstance(written, list):
            rows: Iterable[Row] = _inline_rows(source, written, flat)
        elif isinstance(written, GivenRows):
            rows = map(flat_row, written.rows)
        else:
            listing.file = _cases_file(source, written)
            expect = {"id", "tags", "checks", "__expected", *USUAL_COLUMNS, *asked_columns}
            rows = read_rows(
                listing.file,
                expect=expect,
                on_problem=source.problems.append,
                sheet_cells="shown with errors",
            )
            rows = map(flat_row, rows)
        source.problems += list(_fill(listing, rows, repeats, sorted(asked_columns)))
    if not listing.cases and len(source.problems) == known_problems:
        source.complain("There are no cases, so nothing would be measured. Add at least one.", "cases")
    return listing


def inline_columns(written: dict[str, Any]) -> Columns:
    """Cells typed in YAML: text stays as typed, and nested data is data, as it would be in JSON."""
    return Columns({column_key(name): _inline_cell(name, value) for name, value in written.items()})


def make_case(
    cells: Columns, *, repeats: int = 1, case_id: str = "", folder: Path = Path(), asks_input: bool = False
) -> Case:
    """Raises ValueError. If the prompt `asks_input` and there is none, the turns give it and its answer."""
    columns = with_usual_names(cells)
    messages, parts = read_conversation(columns, folder, asks_input=asks_input)
    tags, repeats = _tags(columns.get("tags")), _repeats(columns.get("repeats"), repeats)
    return Case(case_id, columns, tags, repeats, messages, parts=parts)


def mark_decimals(listing: CaseListing) -> CellStyle:
    """Make each number that could be read in two ways carry its file's decimal mark."""
    numerals = Numerals()
    for case in listing.cases:
        numerals.add(case.columns)
    marks = numerals.marks(listing.decimal)
    for case in listing.cases.editing() if numerals.are_in_doubt else ():
        for name, cell in case.columns.items():
            if name in marks:
                case.columns[name] = with_decimal_mark(cell, marks[name])
    return CellStyle(marks, holds_only_text(listing.file))


def _cases_file(source: SuiteSource, written: Any) -> Path:
    path = source.file(written) if isinstance(written, str) else source.named_file(written)
    if path is None:
        raise ValueError("The suite needs `cases`: a file such as cases.csv, or a list of cases.")
    return path


def _inline_rows(
    source: SuiteSource, written: list[Any], flat: Callable[[dict[str, Any]], dict[str, Any]]
) -> Iterator[Row]:
    for index, item in enumerate(written):
        if isinstance(item, str | dict):
            cells = inline_columns({"input": item} if isinstance(item, str) else flat(item))
            with source.reading("cases", index):
                cells.update({name: source.inlined(value) for name, value in cells.items()})
            yield Row(source.document.line("cases", index), cells)
        else:
            source.complain(
                "A case is its input, or columns such as {input: ..., expected: ...}.", "cases", index
            )


def _inline_cell(name: str, value: Any) -> Any:
    if name in ("checks", "assert") or isinstance(value, str):
        return value
    if isinstance(value, list):
        return [item if name == "messages" or is_turn(item) else _inline_cell(name, item) for item in value]
    if isinstance(value, dict):
        return typed(value)
    return "" if value is None else str(value)


def _fill(
    listing: CaseListing, rows: Iterable[Row], repeats: int, asked_columns: list[str]
) -> Iterator[Problem]:
    made_ids: Counter[str] = Counter()
    folder, asks_input = listing.file.parent, "input" in asked_columns
    for row in rows:
        listing.decimal = row.decimal
        case_id = as_text(row.cells.get("id")).strip()
        try:
            if len(case_id) > MAX_ID_CHARS:
                raise ValueError(f"An id may have at most {MAX_ID_CHARS} characters.")
            case = make_case(
                row.cells, repeats=repeats, case_id=case_id, folder=folder, asks_input=asks_input
            )
            if not case_id:
                case = replace(case, id=_made_id(row, case, asked_columns, made_ids))
            if (line := listing.lines.get(case.id)) is not None:
                where = f"on line {line}" if line > 0 else "an earlier case's"
                raise ValueError(f"The id '{case.id}' is also {where}. Rename one.")
        except ValueError as error:
            yield Problem(str(error), listing.file, row.line)
            continue
        listing.cases.append(case)
        listing.lines[case.id] = row.line
        if listing.cases.trials > MAX_TRIALS:
            yield Problem(
                f"A target may have {MAX_TRIALS:,} trials. Split the suite.", listing.file, row.line
            )
            return


def _made_id(row: Row, case: Case, asked_columns: list[str], made: Counter[str]) -> str:
    """Made from the question, not the position, so that adding a row does not mispair two runs' cases."""
    turns = case.columns.get("messages")
    # Turns that were left as written hold the whole question, and stored runs have ids made from them alone.
    columns = with_usual_names(row.cells) if turns and turns is row.cells.get("messages") else case.columns
    asked = (name for name in asked_columns if "." not in name or name in columns)
    question = as_text(columns.get("input")) or " ".join(as_text(columns.get(name)) for name in asked)
    words = _WORD.findall(question[:60].lower())[:3]
    case_id = "-".join([*words, fingerprint(question, turns or None, *case.parts)[:6]])
    made[case_id] += 1
    return case_id if made[case_id] == 1 else f"{case_id}-{made[case_id]}"


def _tags(cell: Any) -> tuple[str, ...]:
    if is_blank(cell):
        return ()
    return _split_tags(cell) if type(cell) is str else _split_tags.__wrapped__(cell)


@lru_cache(maxsize=1024)
def _split_tags(cell: Any) -> tuple[str, ...]:
    tags = (plain(tag) for item in to_list(cell) for tag in re.split(r"[,;|\n]", as_text(item)))
    return tuple(dict.fromkeys(filter(None, tags)))


def _repeats(cell: Any, default: int) -> int:
    if is_blank(cell):
        return default
    try:
        if (number := to_number(cell, 1, MAX_REPEATS)) == int(number):
            return int(number)
    except ValueError:
        pass
    raise ValueError(f"`repeats` must be a whole number from 1 to {MAX_REPEATS:,}, not '{cell}'.")


def fingerprint(*parts: object) -> str:
    data = orjson.dumps(parts, default=str, option=orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS)
    return hashlib.blake2b(data, digest_size=8).hexdigest()


def case_fingerprint(case: Case) -> str:
    # A turn's keys are not sorted: stored fingerprints have `role` before `content`.
    turns = [orjson.Fragment(orjson.dumps(turn.to_json())) for turn in case.messages]
    return fingerprint(case.id, case.columns, case.tags, case.repeats, turns, *case.parts)


def cases_fingerprint(cases: Iterable[Case]) -> str:
    """The same for the same cases in any order."""
    return fingerprint(sorted(map(case_fingerprint, cases)))


def plain(value: Any) -> str:
    """A tag or a cell as it is compared: `Yes ` is `yes`."""
    return composed(as_text(value).strip().casefold())


def values_of(case: Case, column: str) -> tuple[str, ...]:
    if column == "tags":
        return case.tags or ("",)
    return (plain(case.id if column == "id" else cell_at(case.columns, column)),)


def column_names(cases: Cases) -> set[str]:
    fields = (field_names(case.columns) for case in islice(cases, CASES_SAMPLED))
    names = cases.columns.union({"id", "tags"}, *fields)
    return names | {name.partition(".")[0] for name in names}


@dataclass(frozen=True)
class CaseFilter:
    """Holds for a case that has, in every one of these columns, one of the values."""

    wanted: Mapping[str, tuple[str, ...]]

    @classmethod
    def of(cls, written: Mapping[str, Any]) -> Self:
        return cls(
            {column_key(key): tuple(map(plain, as_list(value) or [""])) for key, value in written.items()}
        )

    def holds(self, case: Case) -> bool:
        return all(
            any(value in wanted for value in values_of(case, column))
            for column, wanted in self.wanted.items()
        )

    def __str__(self) -> str:
        return " and ".join(f"{column}={'|'.join(values)}" for column, values in self.wanted.items())


def slices_of(case: Case, columns: Sequence[str]) -> tuple[str, ...]:
    values = ((column, plain(cell_at(case.columns, column))) for column in columns)
    return (*case.tags, *(f"{column}={value}" for column, value in values if value))


def categories(cases: Cases, *, without: Collection[str]) -> list[str]:
    """The columns that sort cases into a few groups, such as a topic or a language."""
    skipped = _NEVER_SLICED.union(without)
    nested = {name for name in field_names(cases[0].columns) if name.partition(".")[0] not in skipped}
    objects = {name.rpartition(".")[0] for name in nested}
    seen: dict[str, set[str]] = {column: set() for column in (nested | cases.columns) - skipped - objects}
    for case in takewhile(lambda _: seen, cases):
        for column, values in list(seen.items()):
            values.add(value := plain(cell_at(case.columns, column)))
            if len(value) > MAX_SLICE_CHARS or len(values) > MAX_SLICE_VALUES:
                del seen[column]
    return sorted(column for column, values in seen.items() if 1 < len(values) < len(cases))


def first_cell(cells: Columns, names: Sequence[str]) -> str:
    """The text in the first of these columns that the row has."""
    return next((as_text(cells[name]).strip() for name in names if name in cells), "")
