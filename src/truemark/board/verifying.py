"""Detecting tampering, in the store and in a published folder."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from truemark.board.history import chain_is_whole
from truemark.board.months import (
    Month,
    Published,
    as_csv,
    digest,
    read_month,
    read_published,
    row_data,
    scores_file,
)
from truemark.board.scores import rows_of
from truemark.board.settings import Board
from truemark.board.site.naming import points
from truemark.errors import InputError
from truemark.store import Store
from truemark.store.boards import Ledger, Seal

# Machines differ in the last digits of the functions behind an interval.
TOLERANCE = 1e-6

_FIGURE_ON_PAGE = re.compile(r'data-figure="(\w+)">([^<]*)<')


@dataclass
class Verification:
    """`head` is the newest edition's hash, which vouches for all before it."""

    editions: int = 0
    rows: int = 0
    head: str | None = None
    faults: list[str] = field(default_factory=list)


def verify_store(store: Store, board: Board, folder: Path | None = None) -> Verification:
    """Check the chain of editions and recompute their figures; and that those in `folder` are the same."""
    ledger = Ledger(store.database, board.key)
    verified = Verification()
    for month in read_chain(ledger.seals(), ledger.edition, verified):
        recompute(month, verified)
    if (known := ledger.known()) and not chain_is_whole(known.head, ledger.seals()):
        verified.faults.append("The store no longer holds every edition that it sealed.")
    if folder:
        verified.faults += [
            f"The site has {what}, which the store lacks." for what in missing_from_store(ledger, folder)
        ]
    return verified


def verify_site(folder: Path) -> Verification:
    """What any reader can do: check the chain, and recompute every figure from the published scores."""
    published = read_published(folder)
    verified = Verification()

    def text_of(month: str) -> str:
        return _text(folder, scores_file(month))

    expected = []
    for month in read_chain(published.editions, text_of, verified):
        recompute(month, verified)
        expected += [row_data(month, row) for row in month.rows]
    for name in sorted(set(published.months) - {seal.month for seal in published.editions}):
        if provisional := _readable(name, text_of(name), verified):
            if provisional.sealed_on:
                verified.faults.append(f"{name}: its scores are sealed, but it is not among the editions.")
            recompute(provisional, verified)
            expected += [row_data(provisional, row) for row in provisional.rows]
    if verified.faults:
        return verified
    try:
        verified.faults += _shown_faults(folder, published, sorted(expected, key=lambda row: row["month"]))
    except (LookupError, TypeError, ValueError):
        verified.faults.append("data.json has a row that lacks some of its fields.")
    return verified


def missing_from_store(ledger: Ledger, folder: Path) -> list[str]:
    """The editions and notices of a published site that the store does not hold."""
    published = read_published(folder)
    seals, notices = ledger.seals(), ledger.notices()
    return [
        *(f"an edition of {seal.month}" for seal in published.editions if seal not in seals),
        *(f"a notice about {notice.month}" for notice in published.notices if notice not in notices),
    ]


def read_chain(
    seals: Sequence[Seal], text_of: Callable[[str], str], verified: Verification
) -> Iterator[Month]:
    """The editions that can be read. What is wrong with their chain is added to `verified`."""
    for number, seal in enumerate(seals, start=1):
        text = text_of(seal.month)
        if digest(text) != seal.hash:
            verified.faults.append(f"{seal.month}: the edition does not match its hash, so it was altered.")
        elif month := _readable(seal.month, text, verified):
            if (month.previous, seal.number) != (verified.head, number):
                verified.faults.append(f"{seal.month}: an edition before it was removed or replaced.")
            yield month
        verified.editions, verified.head = number, seal.hash


def _readable(name: str, text: str, verified: Verification) -> Month | None:
    try:
        month = read_month(text)
    except InputError:
        raise
    except ValueError:
        verified.faults.append(f"{name}: its scores are missing or unreadable.")
        return None
    if month.month != name:
        verified.faults.append(f"{name}: its scores are those of {month.month}.")
    return month


def recompute(month: Month, verified: Verification) -> None:
    verified.rows += len(month.rows)
    try:
        rows = rows_of(month.samples, month.runs_by_id)
    except (LookupError, ValueError, ArithmeticError, AssertionError):
        rows = None
    if rows is None or not _agree([asdict(row) for row in rows], [asdict(row) for row in month.rows]):
        verified.faults.append(f"{month.month}: its figures do not follow from its scores.")


def _shown_faults(folder: Path, published: Published, expected: list[dict[str, Any]]) -> list[str]:
    """Where the downloads and the rows' pages say something else than the scores."""
    if len(expected) != len(published.rows):
        return [f"data.json has {len(published.rows)} rows, and the scores make {len(expected)}."]
    faults = []
    for right, row in zip(expected, published.rows, strict=True):
        if not _agree(right, {name: row[name] for name in right}):
            faults.append(f"data.json: the row of {row['page']} does not follow from the scores.")
        shown = _FIGURE_ON_PAGE.findall(_text(folder, row["page"]))
        if not shown or any(text != _as_shown(right.get(name)) for name, text in shown):
            faults.append(f"{row['page']} is missing, or its figures do not follow from the scores.")
    if _text(folder, "data.csv").splitlines() != as_csv(published.by, published.rows).splitlines():
        faults.append("data.csv does not agree with data.json.")
    return faults


def _as_shown(figure: Any) -> str:
    return f"{figure:,}" if isinstance(figure, int) else points(figure)


def _text(folder: Path, name: str) -> str:
    """The folder may be a stranger's, so no name in it leads outside."""
    path = (folder / name).resolve()
    if not (path.is_relative_to(folder.resolve()) and path.is_file()):
        return ""
    return path.read_bytes().decode(errors="replace")


def _agree(one: Any, other: Any) -> bool:
    match one, other:
        case dict(), dict():
            return one.keys() == other.keys() and all(_agree(one[key], other[key]) for key in one)
        case list() | tuple(), list() | tuple():
            return len(one) == len(other) and all(map(_agree, one, other))
        case float(), float() | int():
            return math.isclose(one, other, abs_tol=TOLERANCE)
    return bool(one == other)
