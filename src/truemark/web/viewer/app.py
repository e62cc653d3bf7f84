"""The viewer's routes. Each page is a plain function of a `PageRequest`, and is run on a thread."""

import asyncio
from collections.abc import Callable
from importlib.resources import files

from aiohttp import web
from aiohttp.typedefs import Handler
from jinja2 import Environment

from truemark.errors import InputError
from truemark.report.comparison import MAX_SLICES
from truemark.report.pages import environment, stylesheet
from truemark.store import Store
from truemark.web.hosting import Access, application, static_text
from truemark.web.viewer import compare_pages, label_pages, queue_pages, run_pages, trial_pages
from truemark.web.viewer.cache import RunCache
from truemark.web.viewer.request import MAX_NOTE_CHARS, MAX_TEXT_CHARS, PageRequest, address

Page = Callable[[PageRequest], web.StreamResponse]

_ROUTES: list[tuple[str, str, Page]] = [
    ("GET", "/", run_pages.runs),
    ("GET", "/runs/{run}", run_pages.run),
    ("GET", "/runs/{run}/grid", run_pages.grid),
    ("GET", "/runs/{run}/pairs", compare_pages.pairs),
    ("GET", "/runs/{run}/up", run_pages.up_to_grid),
    ("GET", "/runs/{run}/revision", run_pages.revision),
    ("GET", "/runs/{run}/read", trial_pages.first_trial),
    ("GET", "/runs/{run}/trial", trial_pages.trial),
    ("GET", "/runs/{run}/reply", trial_pages.whole_reply),
    ("GET", "/runs/{run}/audio", trial_pages.audio),
    ("GET", "/runs/{run}/labels", label_pages.labels),
    ("POST", "/runs/{run}/labels", label_pages.edit_label),
    ("POST", "/runs/{run}/labels/move", label_pages.move_labels),
    ("GET", "/runs/{run}/examples", label_pages.examples),
    ("GET", "/compare", compare_pages.comparison),
    ("GET", "/queue", queue_pages.queue),
    ("GET", "/queue/labelled.jsonl", queue_pages.export),
    ("POST", "/queue/sample", queue_pages.draw),
    ("GET", "/queue/{item}", queue_pages.item),
    ("GET", "/queue/{item}/up", queue_pages.up_to_list),
    ("POST", "/queue/{item}", queue_pages.edit_label),
]


def viewer_app(store: Store, access: Access) -> web.Application:
    cache, pages = RunCache(store), _templates()

    def explain(status: int, cause: str) -> web.Response:
        html = pages.get_template("refusal.html").render(status=status, cause=cause)
        return web.Response(text=html, status=status, content_type="text/html")

    def handler(page: Page) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            return await asyncio.to_thread(
                page, PageRequest(store, cache, pages, request, await _form(request))
            )

        return handle

    async def close(_app: web.Application) -> None:
        cache.close()

    app = application(access, explain)
    app.add_routes(web.route(method, path, handler(page)) for method, path, page in _ROUTES)
    script, styles = files(__package__) / "viewer.js", stylesheet(pages, "run.css", "viewer.css")
    app.router.add_get("/viewer.js", static_text(script.read_bytes(), "text/javascript"))
    app.router.add_get("/viewer.css", static_text(styles.encode(), "text/css"))
    app.on_cleanup.append(close)
    return app


async def _form(request: web.Request) -> dict[str, object]:
    try:
        return dict(await request.post())
    except (ValueError, LookupError):
        raise InputError("The body is not a form in UTF-8.") from None


def _templates() -> Environment:
    pages = environment(__package__)
    pages.globals.update(
        address=address,
        MAX_NOTE_CHARS=MAX_NOTE_CHARS,
        MAX_SLICES=MAX_SLICES,
        MAX_TEXT_CHARS=MAX_TEXT_CHARS,
    )
    for name in pages.list_templates(["html"]):
        pages.get_template(name)  # compiling takes longer than any page, so no first request waits for it
    return pages
