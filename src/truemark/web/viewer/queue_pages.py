"""The review queue: its list, its random sample, one item, a label, and the export for `calibrate`."""

import orjson
from aiohttp import web

from truemark.gate.history import conversation_of
from truemark.store.queue import BY_REVIEWER, RANDOM, SAMPLE_STEP, Queue, QueueItem, Tab
from truemark.web.viewer.claims import grounding
from truemark.web.viewer.request import (
    MAX_TEXT_CHARS,
    ROWS_PER_PAGE,
    PageRequest,
    download,
    first_page,
    redirect,
    row_address,
)

_EXPORTED = ("query", "context", "response", "hallucinated", "note")
# What an address says to stay in each list.
_IN_TAB: dict[Tab, dict[str, int]] = {"waiting": {}, "sample": {"sample": 1}, "labelled": {"labelled": 1}}


def queue(request: PageRequest) -> web.Response:
    stored = Queue(request.store.database)
    labelled, sample = bool(request.text("labelled")), bool(request.text("sample"))
    page = {"skip": request.skip, "most": ROWS_PER_PAGE + 1}
    items, more = first_page(
        list(stored.sample(**page) if sample else stored.items(labelled=labelled, **page))
    )
    shown = {"items": items, "size": stored.size(), "labelled": labelled, "sample": sample, "more": more}
    return request.render(
        "queue.html", **shown, in_tab=_IN_TAB[_tab(request)], step_size=SAMPLE_STEP, live=True
    )


def item(request: PageRequest) -> web.Response:
    found, tab = _item_of(request), _tab(request)
    before, after = Queue(request.store.database).around(found, tab)
    # In the random sample, a label that leans on the verdict would flatter the gate.
    is_blind = found.chosen_by == RANDOM and found.hallucinated is None
    verdict = {"claims": []} if is_blind else found.verdict
    marked = grounding(verdict, found.response, found.context, MAX_TEXT_CHARS)
    turns = conversation_of(found.query, found.history).turns
    shown = {"item": found, "grounding": marked, "turns": turns, "in_tab": _IN_TAB[tab]}
    return request.render("queue_item.html", **shown, is_blind=is_blind, before=before, after=after)


def up_to_list(request: PageRequest) -> web.Response:
    tab = _tab(request)
    rows_before = Queue(request.store.database).rows_before(_item_of(request), tab)
    return redirect(row_address("/queue", rows_before, **_IN_TAB[tab]))


def draw(request: PageRequest) -> web.Response:
    Queue(request.store.database).draw()
    return redirect("/queue?sample=1")


def edit_label(request: PageRequest) -> web.Response:
    found = _item_of(request)
    # A browser may send a note days later, when another store is served at this address.
    if request.text("received") not in ("", found.received_at.isoformat()):
        raise web.HTTPNotFound(text=f"It is for the item {found.id} of another queue.")
    Queue(request.store.database).edit(found, request.label_edit())
    return redirect(f"/queue/{found.id}")


def export(request: PageRequest) -> web.Response:
    stored = Queue(request.store.database)
    drawn = stored.size().drawn
    rows = (_exported(found, drawn) for found in stored.items(labelled=True))
    lines = (orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
    return download(b"".join(lines), "labelled.jsonl", "application/jsonl")


def _exported(found: QueueItem, drawn: int) -> dict[str, object]:
    """`sample_size` lets `calibrate` see that some of the drawn items were skipped."""
    row = {name: getattr(found, name) for name in _EXPORTED} | {"chosen_by": found.chosen_by or BY_REVIEWER}
    history = {"history": found.history} if found.history else {}
    return row | history | ({"sample_size": drawn} if found.chosen_by == RANDOM else {})


def _tab(request: PageRequest) -> Tab:
    if request.text("sample"):
        return "sample"
    return "labelled" if request.text("labelled") else "waiting"


def _item_of(request: PageRequest) -> QueueItem:
    if found := Queue(request.store.database).get(request.number("item")):
        return found
    raise web.HTTPNotFound(text=f"The queue has no item {request.number('item')}.")
