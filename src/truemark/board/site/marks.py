"""What a trend marks: changes of judge, prompt or reference set, and the publisher's notices."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time
from itertools import pairwise
from typing import Literal, NamedTuple

from truemark.board.figures import Row
from truemark.board.months import Month
from truemark.board.scores import RunRecord
from truemark.board.settings import Board
from truemark.board.site.naming import month_name
from truemark.board.weeks import day_of, month_of
from truemark.store.boards import Notice


class Mark(NamedTuple):
    """It is drawn at `month`. `day` is when the change or notice was made."""

    month: str
    day: date
    kind: Literal["method", "notice"]
    order: int
    text: str


def method_changes(rows: Iterable[tuple[Month, Row]]) -> Iterator[Mark]:
    """Compare each kept run of one series, given oldest first, with the run before it."""
    judges: dict[RunRecord, set[str]] = defaultdict(set)
    for month, row in rows:
        for week in row.weeks:
            if week.judges:  # If every call failed, nothing was graded.
                judges[month.runs_by_id[week.run]].update(week.judges)
    for old, new in pairwise(sorted(judges, key=lambda run: run.at)):
        texts = list(_differences(old, new))
        if judges[old] != judges[new]:
            before, after = (" and ".join(sorted(judges[run])) for run in (old, new))
            texts.insert(0, f"The judge changed from {before} to {after}.")
        for order, text in enumerate(texts):
            yield Mark(month_of(new.at), day_of(new.at), "method", order, text)


def stated_changes(board: Board) -> Iterator[Mark]:
    for order, change in enumerate(board.changes):
        yield Mark(
            month_of(datetime.combine(change.date, time(), UTC)), change.date, "method", order, change.text
        )


def notice_mark(notice: Notice) -> Mark:
    part = " and ".join(f"{column} = {' or '.join(values)}" for column, values in notice.only.items())
    subject = f"{month_name(notice.month)}{f' ({part})' if part else ''}"
    verb = "hidden from the index" if notice.hides else "shown again"
    return Mark(notice.month, notice.day, "notice", notice.number, f"{subject} was {verb}: {notice.reason}")


def _differences(old: RunRecord, new: RunRecord) -> Iterator[str]:
    if old.imported != new.imported:
        which = "From this run on, results were" if new.imported else "The results before this run were"
        yield f"{which} imported from another system, whose prompt and reference set may differ."
        return
    if old.prompt and new.prompt and old.prompt != new.prompt:
        yield f"The grading prompt or checks changed from version {old.prompt} to {new.prompt}."
    if old.instructions and new.instructions and old.instructions != new.instructions:
        yield "The prompt that is sent with each case changed."
    if old.references != new.references:
        yield f"The reference set changed from version {old.references} to {new.references}."
