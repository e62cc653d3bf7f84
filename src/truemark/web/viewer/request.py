"""One request to the viewer, and the kinds of response to it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from itertools import islice
from typing import Any, Literal, TypeVar
from urllib.parse import urlencode

from aiohttp import web
from jinja2 import Environment

from truemark.errors import InputError
from truemark.records import Case
from truemark.store import Run, Store
from truemark.store.browsing import Browsing, Filter, TrialKey
from truemark.store.labels import LabelEdit
from truemark.web.viewer.cache import RunCache

ROWS_PER_PAGE = 50
MAX_TEXT_CHARS = 20_000
MAX_NOTE_CHARS = 2000
_MAX_DIGITS = 9
_ANSWERS: dict[str, bool | Literal["keep"] | None] = {"true": True, "false": False, "none": None, "": "keep"}

Item = TypeVar("Item")


def address(path: str, /, **query: object) -> str:
    """Names of cases and targets go in the query, where any text is safe. Empty values are left out."""
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


@dataclass(frozen=True)
class PageRequest:
    """What one request asks for, and how to link to and render pages for it."""

    store: Store
    cache: RunCache
    pages: Environment
    http: web.Request
    form: Mapping[str, object]

    @cached_property
    def run(self) -> Run:
        return self.run_named(self.http.match_info["run"])

    def run_named(self, run_id: str) -> Run:
        try:
            return self.store.runs.get(run_id)
        except InputError as error:
            raise web.HTTPNotFound(text=str(error)) from None

    @cached_property
    def filter(self) -> Filter:
        return Filter(**{field.name: self.text(field.name) for field in fields(Filter)})

    @property
    def filter_words(self) -> list[str]:
        return [value for value in asdict(self.filter).values() if value]

    @cached_property
    def browsing(self) -> Browsing:
        return Browsing(self.store.database, self.run, self.filter)

    def cases(self, ids: Collection[str], run: Run | None = None) -> dict[str, Case]:
        """By id, in the suite's order. They are this page's run's, unless another is given."""
        return {planned.case.id: planned.case for planned in self.store.runs.cases(run or self.run, ids)}

    @property
    def page_number(self) -> int:
        return max(1, self.number("page"))

    @property
    def skip(self) -> int:
        """The rows on earlier pages."""
        return (self.page_number - 1) * ROWS_PER_PAGE

    def page_of(self, rows: Iterable[Item]) -> tuple[list[Item], bool]:
        """This page's part of all the rows, and whether there are more."""
        return first_page(islice(rows, self.skip, None))

    def text(self, name: str) -> str:
        return self.http.query.get(name, "")

    def number(self, name: str) -> int:
        text = self.http.match_info.get(name) or self.text(name) or "0"
        if not text.isdecimal() or len(text) > _MAX_DIGITS:
            raise InputError(f"`{name}` must be a whole number of up to {_MAX_DIGITS} digits.")
        return int(text)

    def field(self, name: str) -> str:
        if not isinstance(value := self.form.get(name, ""), str):
            raise InputError(f"`{name}` must be text.")
        return value.strip()

    def label_edit(self) -> LabelEdit:
        answer, note, was = self.field("answer"), self.field("note"), self.field("was")
        if answer not in _ANSWERS:
            raise InputError("A label's `answer` must be true, false or none.")
        # Two pages' notes are both kept, and together they may be longer.
        if len(note) > max(MAX_NOTE_CHARS, len(was)):
            raise InputError(f"A note is text of up to {MAX_NOTE_CHARS:,} characters.")
        return LabelEdit(_ANSWERS[answer], note, was, self.field("sent"))

    def within_run(self, page: str, /, **changes: object) -> str:
        """The address of another page of this run, with the filter kept."""
        return address(f"/runs/{self.run.id}/{page}", **(asdict(self.filter) | changes))

    def trial_address(self, key: TrialKey, page: str = "trial") -> str:
        return self.within_run(page, case=key.case, on=key.target, repeat=key.repeat)

    def on_page(self, number: int) -> str:
        return address(self.http.path, **{**self.http.query, "page": number if number > 1 else None})

    def render(self, template: str, **values: Any) -> web.Response:
        html = self.pages.get_template(template).render(request=self, **values)
        return web.Response(text=html, content_type="text/html")


def first_page(rows: Iterable[Item]) -> tuple[list[Item], bool]:
    """A page of rows, and whether there are more."""
    found = list(islice(rows, ROWS_PER_PAGE + 1))
    return found[:ROWS_PER_PAGE], len(found) > ROWS_PER_PAGE


def row_address(path: str, rows_before: int, /, **query: object) -> str:
    """The page of a list that holds this row, opened at it."""
    page = rows_before // ROWS_PER_PAGE + 1
    return f"{address(path, **query, page=page if page > 1 else None)}#row-{rows_before + 1}"


def redirect(location: str) -> web.Response:
    return web.Response(status=303, headers={"Location": location})


def download(body: bytes, name: str, content_type: str) -> web.Response:
    disposition = {"Content-Disposition": f'attachment; filename="{name}"'}
    return web.Response(body=body, content_type=content_type, charset="utf-8", headers=disposition)
