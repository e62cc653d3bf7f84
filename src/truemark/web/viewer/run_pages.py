"""The pages of runs: their list, one run's summary, and its grid of cases by targets."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from aiohttp import web

from truemark.store import Run
from truemark.store.browsing import WORST_FIRST, Glimpse
from truemark.web.viewer.request import ROWS_PER_PAGE, PageRequest, first_page, redirect, row_address


def runs(request: PageRequest) -> web.Response:
    every = request.store.runs.all()
    shown, more = request.page_of(enumerate(every))
    rows = [
        {
            "run": run,
            "summary": request.cache.summary(run).value,
            "running": request.store.runs.is_running(run),
            "before": _run_before(run, every[place + 1 :]),
        }
        for place, run in shown
    ]
    return request.render("runs.html", rows=rows, more=more, live=True)


def _run_before(run: Run, earlier: Sequence[Run]) -> Run | None:
    """The latest full run of the same suite file, or else its latest preview."""
    owner, preview = run.owner, None
    for old in earlier:
        if old.suite == run.suite and old.owner == owner:
            if not old.is_preview:
                return old
            preview = preview or old
    return preview


def run(request: PageRequest) -> web.Response:
    running = request.store.runs.is_running(request.run)
    summary = request.cache.summary(request.run)
    doubts = request.cache.doubts(request.run) if summary.is_current and not running else None
    return request.render(
        "run.html",
        summary=summary.value,
        doubts=doubts and doubts.value,
        running=running,
        watched=True,
        live=not (doubts and doubts.is_current),
    )


def grid(request: PageRequest) -> web.Response:
    run, wanted = request.run, request.filter
    case_ids, more = first_page(request.browsing.case_ids(request.skip, ROWS_PER_PAGE + 1))
    summary = request.cache.summary(run).value
    return request.render(
        "grid.html",
        cases=list(request.cases(case_ids).values()),
        targets=[target.name for target in run.plan.targets if wanted.target in ("", target.name)],
        cells=cells_of(request.browsing.glimpses(case_ids)),
        slices=sorted(summary.targets[0].slices) if summary else [],
        summary=summary,
        more=more,
        watched=True,
        live=request.store.runs.is_running(run),
    )


def up_to_grid(request: PageRequest) -> web.Response:
    """Finding a case's page takes as long as the search, so it is done only when the reader goes up."""
    before = request.browsing.cases_before(request.text("case"))
    is_listed = request.browsing.case_ids(before, 1)  # After a regrade, the filter may hold fewer cases.
    row = before if is_listed else max(before - 1, 0)
    return redirect(row_address(f"/runs/{request.run.id}/grid", row, **asdict(request.filter)))


def revision(request: PageRequest) -> web.Response:
    return web.Response(text=str(request.run.revision))


def cells_of(glimpses: Iterable[Glimpse]) -> dict[tuple[str, str], list[Glimpse]]:
    """By case and target. What the filter seeks leads each cell, and then the worst."""
    cells = defaultdict(list)
    for glimpse in sorted(glimpses, key=lambda glimpse: (-glimpse.rank, WORST_FIRST.index(glimpse.state))):
        cells[glimpse.key.case, glimpse.key.target].append(glimpse)
    return cells
