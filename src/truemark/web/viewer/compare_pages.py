"""The pages that put replies side by side: those of two runs, and a run's judged pairs."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from aiohttp import web

from truemark.errors import InputError, did_you_mean
from truemark.report.comparison import change_text
from truemark.store.browsing import PAIR_OUTCOMES, Browsing, Glimpse
from truemark.web.viewer.compared_runs import CHANGED, KINDS, CaseRow, ComparedRuns
from truemark.web.viewer.differences import MAX_COMPARED_CHARS, differences
from truemark.web.viewer.request import ROWS_PER_PAGE, PageRequest, first_page
from truemark.web.viewer.run_pages import cells_of


def comparison(request: PageRequest) -> web.Response:
    if not (request.text("old") and request.text("new")):
        raise InputError("Choose two runs to compare in the list of runs.")
    old, new = request.run_named(request.text("old")), request.run_named(request.text("new"))
    show = _chosen(request, "show", ("changed", *KINDS))
    latest = request.cache.compared(old, new)
    if (compared := latest.value) is None:
        return request.render("compare.html", old=old, new=new, compared=None, live=True)
    targets = list(dict.fromkeys(name for _, name in compared.counts))
    target = _chosen(request, "target", targets)
    kinds = {"changed": CHANGED, "": set(KINDS)}.get(show, {show})
    rows, more = request.page_of(
        r for r in compared.rows if r.kind in kinds and target in ("", r.target.name)
    )
    case_ids = {row.case for row in rows}
    old_cells, new_cells = (
        cells_of(Browsing(request.store.database, run).glimpses(case_ids, MAX_COMPARED_CHARS))
        for run in (old, new)
    )
    shown = [
        _shown(compared, row, old_cells[row.case, row.target.old_name], new_cells[row.case, row.target.name])
        for row in rows
    ]
    return request.render(
        "compare.html",
        old=old,
        new=new,
        compared=compared,
        targets=targets,
        counts=_counts(compared, target),
        rows=shown,
        cases=request.cases(case_ids, old) | request.cases(case_ids, new),
        more=more,
        live=not latest.is_current,
    )


def _counts(compared: ComparedRuns, target: str) -> dict[str, int]:
    """The rows that each value of `show` lets through, if there are any."""
    counts: Counter[str] = Counter()
    for (kind, name), count in compared.counts.items():
        if target in ("", name):
            counts.update({"": count, kind: count, "changed": count if kind in CHANGED else 0})
    return {show: counts[show] for show in ("", "changed", *KINDS) if counts[show]}


def _shown(compared: ComparedRuns, row: CaseRow, old: list[Glimpse], new: list[Glimpse]) -> dict[str, Any]:
    """Of a case's repeats, each side leads with one that shows the change."""
    if row.change:
        better = new if row.change.kind == "better" else old
        better.sort(key=lambda glimpse: glimpse.state != "passed")
    replies = [side[0].reply if side else "" for side in (old, new)]
    # Against no reply at all, every word would differ.
    marked = differences(*replies) if all(replies) else [differences(text, text)[0] for text in replies]
    return row._asdict() | {
        "words": row.change and change_text(compared.comparison, row.target, row.change),
        "glimpses": (old, new),
        "replies": marked,
        "tries": compared.tries.get((row.case, row.target.name), []),
    }


def pairs(request: PageRequest) -> web.Response:
    run, browsing = request.run, request.browsing
    if not (pairwise := run.plan.pairwise):
        raise web.HTTPNotFound(text="This run has no pairs, because its suite has no `pairwise`.")
    outcome = _chosen(request, "outcome", PAIR_OUTCOMES)
    found, more = first_page(browsing.pairs(outcome, request.skip, ROWS_PER_PAGE + 1))
    sides = [(pair.key, pair.key._replace(target=pairwise.against)) for pair in found]
    trials = browsing.trials([key for keys in sides for key in keys])
    return request.render(
        "pairs.html",
        rows=[(pair, map(trials.get, keys)) for pair, keys in zip(found, sides, strict=True)],
        cases=request.cases({pair.key.case for pair in found}),
        outcomes=list(PAIR_OUTCOMES),
        more=more,
        watched=True,
        live=request.store.runs.is_running(run),
    )


def _chosen(request: PageRequest, name: str, known: Sequence[str]) -> str:
    if (value := request.text(name)) and value not in known:
        raise InputError(f"The filter `{name}` cannot be '{value}' here.{did_you_mean(value, known)}")
    return value
