"""Two runs side by side."""

from collections.abc import Iterator
from typing import NamedTuple, get_args

from aiohttp import web

from truemark.errors import InputError
from truemark.runs.compare import Change, TargetComparison
from truemark.runs.compare.comparison import Kind
from truemark.store import Run
from truemark.store.browsing import Browsing, Glimpse
from truemark.web.viewer.figures import Pairing
from truemark.web.viewer.grid_page import cells_of
from truemark.web.viewer.visit import Visit


class _Row(NamedTuple):
    case: str
    target: TargetComparison
    change: Change | None = None


def comparison(visit: Visit) -> web.Response:
    if not (visit.text("old") and visit.text("new")):
        raise InputError("Choose two runs to compare in the list of runs.")
    old, new = visit.run_named(visit.text("old")), visit.run_named(visit.text("new"))
    latest = visit.figures.pairing(old, new)
    if latest.value is None:
        return visit.render("compare.html", old=old, new=new, comparison=None, live=True)
    rows, more = visit.page_of(_rows(latest.value))
    case_ids = {row.case for row in rows}

    def cells(run: Run) -> dict[tuple[str, str], list[Glimpse]]:
        return cells_of(Browsing(visit.store.database, run).glimpses(case_ids))

    return visit.render(
        "compare.html",
        old=old,
        new=new,
        comparison=latest.value.comparison,
        rows=rows,
        cases={p.case.id: p.case for run in (old, new) for p in visit.store.runs.cases(run, case_ids)},
        old_cells=cells(old),
        new_cells=cells(new),
        more=more,
        live=not latest.is_current,
    )


def _rows(pairing: Pairing) -> Iterator[_Row]:
    """Changed cases, worst first, and then the others in the suite's order."""
    targets = pairing.comparison.targets
    listed = set()
    for kind in get_args(Kind):
        for target in targets:
            for change in target.changed:
                if change.kind == kind:
                    listed.add((change.case, target.name))
                    yield _Row(change.case, target, change)
    for case in pairing.case_ids:
        yield from (_Row(case, target) for target in targets if (case, target.name) not in listed)
