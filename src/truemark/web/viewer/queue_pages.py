"""The review queue: its list, one item, a person's label, and the labels as input for `calibrate`."""

import orjson
from aiohttp import web

from truemark.store.queue import Queue, QueueItem
from truemark.web.viewer.claims import grounding
from truemark.web.viewer.visit import LONGEST_TEXT, ROWS_PER_PAGE, Visit, download, first_page, redirect

_EXPORTED = ("query", "context", "response", "hallucinated", "note")


def queue(visit: Visit) -> web.Response:
    stored, labelled = Queue(visit.store.database), bool(visit.text("labelled"))
    items, more = first_page(list(stored.items(labelled=labelled, skip=visit.skip, most=ROWS_PER_PAGE + 1)))
    return visit.render(
        "queue.html", items=items, size=stored.size(), labelled=labelled, more=more, live=True
    )


def item(visit: Visit) -> web.Response:
    found = _item_of(visit)
    before, after = Queue(visit.store.database).around(found)
    marked = grounding(found.verdict, found.response, found.context, LONGEST_TEXT)
    return visit.render("queue_item.html", item=found, grounding=marked, before=before, after=after)


def add_label(visit: Visit) -> web.Response:
    found = _item_of(visit)
    hallucinated, note = visit.label()
    Queue(visit.store.database).label(found, hallucinated=hallucinated, note=note)
    return redirect(f"/queue/{found.id}")


def export(visit: Visit) -> web.Response:
    lines = (
        orjson.dumps({name: getattr(found, name) for name in _EXPORTED}, option=orjson.OPT_APPEND_NEWLINE)
        for found in Queue(visit.store.database).items(labelled=True)
    )
    return download(b"".join(lines), "labelled.jsonl", "application/jsonl")


def _item_of(visit: Visit) -> QueueItem:
    if found := Queue(visit.store.database).get(visit.number("item")):
        return found
    raise web.HTTPNotFound(text=f"The queue has no item {visit.number('item')}.")
