"""The review queue: its list, one item, a person's label, and the labels as input for `calibrate`."""

import orjson
from aiohttp import web

from truemark.store.queue import Queue, QueueItem
from truemark.web.viewer.claims import grounding
from truemark.web.viewer.request import (
    MAX_TEXT_CHARS,
    ROWS_PER_PAGE,
    PageRequest,
    download,
    first_page,
    redirect,
)

_EXPORTED = ("query", "context", "response", "hallucinated", "note")


def queue(request: PageRequest) -> web.Response:
    stored, labelled = Queue(request.store.database), bool(request.text("labelled"))
    items, more = first_page(list(stored.items(labelled=labelled, skip=request.skip, most=ROWS_PER_PAGE + 1)))
    return request.render(
        "queue.html", items=items, size=stored.size(), labelled=labelled, more=more, live=True
    )


def item(request: PageRequest) -> web.Response:
    found = _item_of(request)
    before, after = Queue(request.store.database).around(found)
    marked = grounding(found.verdict, found.response, found.context, MAX_TEXT_CHARS)
    return request.render("queue_item.html", item=found, grounding=marked, before=before, after=after)


def add_label(request: PageRequest) -> web.Response:
    found = _item_of(request)
    hallucinated, note = request.label()
    Queue(request.store.database).label(found, hallucinated=hallucinated, note=note)
    return redirect(f"/queue/{found.id}")


def export(request: PageRequest) -> web.Response:
    lines = (
        orjson.dumps({name: getattr(found, name) for name in _EXPORTED}, option=orjson.OPT_APPEND_NEWLINE)
        for found in Queue(request.store.database).items(labelled=True)
    )
    return download(b"".join(lines), "labelled.jsonl", "application/jsonl")


def _item_of(request: PageRequest) -> QueueItem:
    if found := Queue(request.store.database).get(request.number("item")):
        return found
    raise web.HTTPNotFound(text=f"The queue has no item {request.number('item')}.")
