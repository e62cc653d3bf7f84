"""The grid of cases by targets."""

from collections import defaultdict
from collections.abc import Iterable

from aiohttp import web

from truemark.store.browsing import WORST_FIRST, Glimpse
from truemark.web.viewer.visit import ROWS_PER_PAGE, Visit, first_page


def grid(visit: Visit) -> web.Response:
    run, wanted = visit.run, visit.filter
    case_ids, more = first_page(visit.browsing.case_ids(visit.skip, ROWS_PER_PAGE + 1))
    summary = visit.figures.summary(run).value
    return visit.render(
        "grid.html",
        cases=[planned.case for planned in visit.store.runs.cases(run, case_ids)],
        targets=[target.name for target in run.plan.targets if wanted.target in ("", target.name)],
        cells=cells_of(visit.browsing.glimpses(case_ids), first=wanted.show),
        slices=sorted(summary.targets[0].slices) if summary else [],
        summary=summary,
        more=more,
        live=visit.store.runs.is_running(run),
    )


def cells_of(glimpses: Iterable[Glimpse], first: str = "") -> dict[tuple[str, str], list[Glimpse]]:
    """By case and target. The state `first` leads each cell, and then the worst."""
    cells = defaultdict(list)
    for glimpse in sorted(glimpses, key=lambda glimpse: (first, *WORST_FIRST).index(glimpse.state)):
        cells[glimpse.key.case, glimpse.key.target].append(glimpse)
    return cells
