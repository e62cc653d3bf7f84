"""Reading a suite's cases, inline or from a table."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from truemark.errors import Problem
from truemark.inputs.documents import typed
from truemark.records import Case, Columns, Message, column_key
from truemark.suite.conditions import plain
from truemark.suite.fingerprints import fingerprint
from truemark.suite.settings import MOST_REPEATS
from truemark.suite.source import Source
from truemark.tables import USUAL_COLUMNS, Row, is_blank, read_rows, to_list, to_number, with_usual_names
from truemark.templates import as_text

LONGEST_ID = 200
MOST_TRIALS = 5_000_000
_ROLES = ("system", "user", "assistant")
_WORD = re.compile(r"[^\W_]+")


@dataclass
class Listing:
    """Cases, and where each was written."""

    file: Path
    cases: list[Case] = field(default_factory=list)
    lines: dict[str, int] = field(default_factory=dict)

    def problem(self, case: Case, message: str) -> Problem:
        return Problem(f"Case '{case.id}': {message}", self.file, self.lines[case.id])


def read_cases(source: Source, written: Any, *, repeats: int, asked_columns: Collection[str]) -> Listing:
    """`asked_columns` are those that the prompt uses; they name a case that has no id and no input."""
    listing = Listing(source.document.path)
    known_problems = len(source.problems)
    with source.reading("cases"):
        if isinstance(written, list):
            rows: Iterable[Row] = _inline_rows(source, written)
        else:
            listing.file = _cases_file(source, written)
            expect = {"id", "tags", *USUAL_COLUMNS, *asked_columns}
            rows = read_rows(listing.file, expect=expect, on_problem=source.problems.append)
        source.problems += list(_fill(listing, rows, repeats, sorted(asked_columns)))
    if not listing.cases and len(source.problems) == known_problems:
        source.complain("There are no cases, so nothing would be measured. Add at least one.", "cases")
    return listing


def inline_columns(written: dict[str, Any]) -> Columns:
    """Cells typed in YAML: text stays as typed, and nested data is data, as it would be in JSON."""
    return Columns({column_key(name): _inline_cell(name, value) for name, value in written.items()})


def make_case(cells: Columns, *, repeats: int = 1, case_id: str = "") -> Case:
    """Raises ValueError."""
    columns = with_usual_names(cells)
    messages = _messages(columns.get("messages"))
    if messages and messages[-1].role == "user" and is_blank(columns.get("input")):
        messages, columns["input"] = messages[:-1], messages[-1].content
    return Case(
        case_id, columns, _tags(columns.get("tags")), _repeats(columns.get("repeats"), repeats), messages
    )


def _cases_file(source: Source, written: Any) -> Path:
    path = source.file(written) if isinstance(written, str) else source.named_file(written)
    if path is None:
        raise ValueError("The suite needs `cases`: a file such as cases.csv, or a list of cases.")
    return path


def _inline_rows(source: Source, written: list[Any]) -> Iterator[Row]:
    for index, item in enumerate(written):
        if isinstance(item, str | dict):
            cells = inline_columns({"input": item} if isinstance(item, str) else item)
            with source.reading("cases", index):
                cells.update({name: source.inlined(value) for name, value in cells.items()})
            yield Row(source.document.line("cases", index), cells)
        else:
            source.complain(
                "A case is its input, or columns such as {input: ..., expected: ...}.", "cases", index
            )


def _inline_cell(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [item if name == "messages" else _inline_cell(name, item) for item in value]
    return typed(value) if isinstance(value, dict) else as_text(value) and str(value)


def _fill(listing: Listing, rows: Iterable[Row], repeats: int, asked_columns: list[str]) -> Iterator[Problem]:
    made_ids: Counter[str] = Counter()
    trials = 0
    for row in rows:
        case_id = as_text(row.cells.get("id")).strip() or _made_id(row, asked_columns, made_ids)
        try:
            if len(case_id) > LONGEST_ID:
                raise ValueError(f"An id may have at most {LONGEST_ID} characters.")
            if case_id in listing.lines:
                raise ValueError(f"The id '{case_id}' is also on line {listing.lines[case_id]}. Rename one.")
            case = make_case(row.cells, repeats=repeats, case_id=case_id)
        except ValueError as error:
            yield Problem(str(error), listing.file, row.line)
            continue
        listing.cases.append(case)
        listing.lines[case_id] = row.line
        if (trials := trials + case.repeats) > MOST_TRIALS:
            yield Problem(
                f"A target may have {MOST_TRIALS:,} trials. Split the suite.", listing.file, row.line
            )
            return


def _made_id(row: Row, asked_columns: list[str], made: Counter[str]) -> str:
    """Made from the question, not the position, so that adding a row does not mispair two runs' cases."""
    columns = with_usual_names(row.cells)
    question = as_text(columns.get("input")) or " ".join(as_text(columns.get(name)) for name in asked_columns)
    words = _WORD.findall(question[:60].lower())[:3]
    case_id = "-".join([*words, fingerprint(question, columns.get("messages") or None)[:6]])
    made[case_id] += 1
    return case_id if made[case_id] == 1 else f"{case_id}-{made[case_id]}"


def _tags(cell: Any) -> tuple[str, ...]:
    if is_blank(cell):
        return ()
    tags = (plain(tag) for item in to_list(cell) for tag in re.split(r"[,;|\n]", as_text(item)))
    return tuple(dict.fromkeys(filter(None, tags)))


def _repeats(cell: Any, default: int) -> int:
    if is_blank(cell):
        return default
    try:
        if (number := to_number(cell, 1, MOST_REPEATS)) == int(number):
            return int(number)
    except ValueError:
        pass
    raise ValueError(f"`repeats` must be a whole number from 1 to {MOST_REPEATS:,}, not '{cell}'.")


def _messages(cell: Any) -> tuple[Message, ...]:
    if is_blank(cell):
        return ()
    turns = to_list(cell)
    if not all(isinstance(t, dict) and t.get("role") in _ROLES and "content" in t for t in turns):
        raise ValueError(
            '`messages` must be a list such as [{"role": "user", "content": "Hi"}], '
            "with the roles system, user and assistant."
        )
    return tuple(Message(turn["role"], as_text(turn["content"])) for turn in turns)
