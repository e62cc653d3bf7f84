"""A suite's cases, kept so that memory does not grow with their number."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from itertools import chain, islice
from operator import attrgetter
from typing import Any

from truemark.errors import NotMeasured
from truemark.records import Case, Columns

CASES_PER_PAGE = 100
MAX_CASES_IN_MEMORY = 10_000
MAX_BYTES_IN_MEMORY = 4 << 20

# Tuples and plain dicts are pickled several times as fast as records and `Columns`.
_other_fields = attrgetter(*(each.name for each in fields(Case)[2:]))


class Cases:
    """Cases in order. All but the first few megabytes of them wait in a temporary file.

    So a change to a case is lost unless it is made in `editing`, and each pass costs time. What is often
    asked is noted as they are added: the names of their `columns`, one target's `trials`, whether any
    `has_turns`, and whether any `lacks_input`.
    """

    def __init__(self, cases: Iterable[Case] = ()) -> None:
        self.columns: set[str] = set()
        self.trials = 0
        self.has_turns = self.lacks_input = False
        self._first_pages: list[list[Case]] = []
        self._bytes = 0
        self._file: _PageFile | None = None
        self._last_page: list[Case] = []
        self._count = 0
        for case in cases:
            self.append(case)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Case]:
        return chain.from_iterable(self.pages())

    def __reduce__(self) -> tuple[Any, ...]:
        return Cases, (list(self),)

    def __getitem__(self, place: int) -> Case:
        """It goes through the cases before that one."""
        return next(islice(self, range(self._count)[place], None))

    def pages(self) -> Iterator[list[Case]]:
        yield from self._first_pages
        yield from self._file or ()
        if self._last_page:
            yield self._last_page

    def where(self, holds: Callable[[Case], object]) -> "Cases":
        return Cases(filter(holds, self))

    def editing(self) -> Iterator[Case]:
        """Each case, whose columns may be changed before the next is taken. Go through to the end."""
        edited = Cases()
        for case in self:
            yield case
            edited.append(case)
        vars(self).update(vars(edited))

    def append(self, case: Case) -> None:
        self._count += 1
        self.trials += case.repeats
        self.columns.update(case.columns)
        self.has_turns |= bool(case.messages)
        self.lacks_input |= "input" not in case.columns
        self._last_page.append(case)
        if len(self._last_page) == CASES_PER_PAGE:
            self._close_page()

    def _close_page(self) -> None:
        page, self._last_page = self._last_page, []
        plain = [(case.id, dict(case.columns), _other_fields(case)) for case in page]
        pickled = pickle.dumps(plain, pickle.HIGHEST_PROTOCOL)
        self._bytes += len(pickled)
        if self._bytes <= MAX_BYTES_IN_MEMORY and self._count <= MAX_CASES_IN_MEMORY:
            self._first_pages.append(page)
            return
        try:
            self._file = self._file or _PageFile()
            self._file.append(pickled)
        except OSError as error:
            raise NotMeasured(
                f"So many cases need a temporary file, which cannot be written: {error.strerror}. "
                "Free some space in the temporary folder, or name another in TMPDIR."
            ) from None


class _PageFile:
    """The file has no name, so no other process can read or change it, and it goes when this one ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.raw.close)
        self._places: list[tuple[int, int]] = []
        self._end = 0
        self._seeking = threading.Lock()

    def __iter__(self) -> Iterator[list[Case]]:
        for start, size in self._places:
            with self._seeking:
                self._file.seek(start)
                pickled = self._file.read(size)
            yield [Case(name, Columns(cells), *others) for name, cells, others in pickle.loads(pickled)]

    def append(self, pickled: bytes) -> None:
        with self._seeking:
            self._file.seek(self._end)
            self._file.write(pickled)
            self._file.flush()
        self._places.append((self._end, len(pickled)))
        self._end += len(pickled)
