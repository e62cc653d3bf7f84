"""The `numbers_from` check: no amount in the reply is invented."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, Self

from pydantic import PrivateAttr, model_validator

from truemark.checks.base import Check, CheckContext, refuse_file_name
from truemark.errors import listed
from truemark.inputs.files import read_text
from truemark.records import Case, Grade, column_key
from truemark.tables import is_table, read_rows
from truemark.templates import as_text
from truemark.text.amounts import verify_amounts
from truemark.text.catalog import Catalog, source_from_prose, source_from_rows, terms_from_instructions
from truemark.text.composing import composed
from truemark.text.quotes import TooLong

MAX_NOTES_SHOWN = 6
_USUAL_HEADERS = ("name", "product", "price", "назва", "товар", "ціна", "название", "цена", "tên", "giá")


class NumbersFrom(Check):
    """Passes when every amount is in, or follows from, the source, and is said of the right product."""

    version: ClassVar[int] = 2
    takes_path: ClassVar[bool] = True
    holds_in = "every"

    _source: Catalog = PrivateAttr()

    @model_validator(mode="after")
    def _read_source(self) -> Self:
        self._source = _source_of(self.value)
        return self

    def grade(self, case: Case, reply: str, context: CheckContext) -> Grade:
        earlier = (message.content for message in case.messages)
        results = (call.result or "" for call in (context.reply.tool_calls if context else ()))
        question = "\n".join([*earlier, *results, as_text(case.columns.get("input"))])
        system = context.request.system if context else None
        try:
            findings = verify_amounts(composed(reply), self._source, composed(question))
            if system and not all(finding.supported for finding in findings):
                source = _with_terms_of(system, self._source)
                findings = verify_amounts(composed(reply), source, composed(question))
        except TooLong as error:
            return Grade(None, str(error))
        if not findings:
            return Grade(True, "The reply states no amount.")
        faults = [finding for finding in findings if not finding.supported]
        # A step says more than "it is in the source", so steps are shown first.
        shown = faults or sorted(findings, key=lambda finding: finding.step is None)
        notes = list(dict.fromkeys(finding.note for finding in shown))
        first = "; ".join(notes[:MAX_NOTES_SHOWN])  # A note may hold commas.
        return Grade(not faults, f"{listed([first, *notes[MAX_NOTES_SHOWN:]], 1)}.")


def _source_of(value: object) -> Catalog:
    if isinstance(value, Path):
        return _from_file(value)
    if isinstance(value, list) and all(isinstance(row, dict) for row in value):
        return _from_rows(value)
    if value is None:
        raise ValueError("It needs a source: some text, or {file: catalog.csv}.")
    refuse_file_name(value, "source")
    return _from_text(as_text(value))


def _from_file(path: Path) -> Catalog:
    if is_table(path):
        source = _from_rows(row.cells for row in read_rows(path, expect=_USUAL_HEADERS))
    else:
        source = _from_text(read_text(path))
    if not (source.terms or source.others or any(product.prices for product in source.products)):
        raise ValueError(f"{path.name} holds no numbers, so every amount would fail. Is it the right file?")
    return source


def _from_rows(rows: Iterable[Mapping[str, object]]) -> Catalog:
    return source_from_rows(
        [{column_key(key): composed(as_text(cell)) for key, cell in row.items()} for row in rows]
    )


@lru_cache(maxsize=16)
def _from_text(text: str) -> Catalog:
    return source_from_prose(composed(text))


@lru_cache(maxsize=16)
def _with_terms_of(system: str, source: Catalog) -> Catalog:
    return source.with_terms_of(terms_from_instructions(composed(system)))
