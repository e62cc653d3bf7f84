"""The list of runs, and one run's summary."""

from aiohttp import web

from truemark.web.viewer.visit import Visit


def runs(visit: Visit) -> web.Response:
    every = visit.store.runs.all()
    shown, more = visit.page_of(enumerate(every))
    rows = [
        {
            "run": run,
            "summary": visit.figures.summary(run).value,
            "running": visit.store.runs.is_running(run),
            "before": next((old for old in every[place + 1 :] if old.suite == run.suite), None),
        }
        for place, run in shown
    ]
    return visit.render("runs.html", rows=rows, more=more, live=True)


def run(visit: Visit) -> web.Response:
    running = visit.store.runs.is_running(visit.run)
    summary = visit.figures.summary(visit.run)
    doubts = visit.figures.doubts(visit.run) if summary.is_current and not running else None
    return visit.render(
        "run.html",
        summary=summary.value,
        doubts=doubts and doubts.value,
        running=running,
        live=not (doubts and doubts.is_current),
    )
