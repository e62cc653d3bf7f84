"""Reading a run a page at a time, filtered and searched in SQL."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson
from sqlalchemy import (
    ColumnElement,
    FromClause,
    Select,
    and_,
    case,
    exists,
    func,
    select,
    true,
    tuple_,
    type_coerce,
)

from truemark.errors import InputError, did_you_mean
from truemark.records import State, Trial
from truemark.store.database import Database
from truemark.store.runs import Run
from truemark.store.schema import Prose, cases, pairwise_grades, trials
from truemark.store.searching import Word
from truemark.store.trials import MARKS, STATE_OF_DECISION, select_trials, trial_from_row

KINDS = ("failed", "error", "ungraded", "passed", "flaky", "differ")
PAIR_OUTCOMES = ("win", "tie", "loss", "unjudged")
NO_CLASS = "(other)"
MAX_SEARCH_WORDS = 10
MAX_SEARCH_LENGTH = 200
MAX_NAMES_SKIPPED = 8  # each nests the query deeper, and SQLite's parser has a small stack
_MARK_OF_STATE: dict[str, str] = {STATE_OF_DECISION[decision]: mark for decision, mark in MARKS.items()}

Where = ColumnElement[bool]
_SAME_CASE = (trials.c.run_id == cases.c.run_id) & (trials.c.case_id == cases.c.id)

GLIMPSE_LENGTH = 280
WORST_FIRST: tuple[State, ...] = ("failed", "ungraded", "error", "passed")


@dataclass(frozen=True)
class Filter:
    """An empty field lets everything through.

    `show` is one of `KINDS`; with a `check`, it speaks of that check's grade. `q` holds words, each of which
    must be in the case or in a reply. `expected` and `given` are classes of the `check`, and name a cell
    of its confusion matrix.
    """

    show: str = ""
    target: str = ""
    slice: str = ""
    check: str = ""
    q: str = ""
    expected: str = ""
    given: str = ""


class _FilterSql:
    def __init__(self, run: Run, wanted: Filter, columns: Iterable[str], *, is_sqlite: bool) -> None:
        self._run = run
        self._wanted = wanted
        self._checks = [check.name for check in run.plan.checks]
        self._words = wanted.q.split()
        self._columns = list(columns)
        self._is_sqlite = is_sqlite
        if problems := list(self._problems()):
            raise InputError(*problems)

    def on_cases(self) -> Where:
        """For a query of `cases`. A case without trials can match too."""
        some_trial = exists().where(_SAME_CASE, self._of_trial()).correlate_except(trials)
        words = [self._in_case(word) | some_trial.where(self._in_reply(word)) for word in self._words]
        needs_trial = self._wanted.show or self._wanted.expected
        return and_(self._of_case(), some_trial if needs_trial else true(), *words)

    def on_trials(self) -> Where:
        """For a query of `cases` joined to `trials`."""
        words = [self._in_reply(word) | self._in_case(word) for word in self._words]
        # With words, cases are sifted first, so that their cells are not searched again for each trial.
        return and_(self.on_cases() if words else self._of_case(), self._of_trial(), *words)

    def rank(self) -> ColumnElement[int]:
        """How well a trial shows why its case got through.

        The sought result counts most, then each word in its reply, and then a failure of the sought check.
        """
        points = [(self._of_trial(), 2 * MAX_SEARCH_WORDS + 2)]
        points += [(self._in_reply(word), 2) for word in self._words]
        if self._wanted.check:
            points.append((self._is(trials, "failed"), 1))
        first, *others = (case((holds, worth), else_=0) for holds, worth in points)
        return sum(others, first)

    def _problems(self) -> Iterator[str]:
        targets = [target.name for target in self._run.plan.targets]
        for field, known in (("show", KINDS), ("target", targets), ("check", self._checks)):
            if (value := getattr(self._wanted, field)) and value not in known:
                yield f"The filter `{field}` cannot be '{value}' in this run.{did_you_mean(value, known)}"
        expected, given = self._wanted.expected, self._wanted.given
        classes = next(
            (check.classes for check in self._run.plan.checks if check.name == self._wanted.check), ()
        )
        if (expected or given) and not (expected in classes and given in (*classes, NO_CLASS)):
            yield "The filters `expected` and `given` go together, and name classes of the `check`."
        if len(self._words) > MAX_SEARCH_WORDS or len(self._wanted.q) > MAX_SEARCH_LENGTH:
            yield f"A search may have {MAX_SEARCH_WORDS} words and {MAX_SEARCH_LENGTH} characters."

    def _of_case(self) -> Where:
        lists = ((cases.c.slices, self._wanted.slice), (cases.c.checks, self._wanted.check))
        return and_(
            cases.c.run_id == self._run.id,
            cases.c.repeats > 1 if self._wanted.show == "flaky" else true(),
            *(_has(column, _as_json(name)) for column, name in lists if name),
        )

    def _of_trial(self) -> Where:
        show, target = self._wanted.show, self._wanted.target
        outcome: Where
        if show == "flaky":
            outcome = self._is(trials, "failed") & (self._passes_beside(trials) > 0)
        elif show == "differ":
            outcome = self._is(trials, "failed") & self._another_did_better()
        else:
            outcome = self._is(trials, show) if show else true()
        if self._wanted.expected:
            outcome &= self._has_classes()
        return outcome & (trials.c.target == target) if target else outcome

    def _has_classes(self) -> Where:
        """Grades are stored as text, in which a grade's detail is followed by its check's basis."""
        check, given = self._run.plan.checks[self._checks.index(self._wanted.check)], self._wanted.given
        detail = {"expected": self._wanted.expected, "given": given if given in check.classes else None}
        return _has(trials.c.grades, _as_json({"detail": detail, "basis": check.basis})[1:-2])

    def _is(self, table: FromClause, state: str) -> Where:
        if not self._wanted.check or state == "error":
            return table.c.state == state
        mark = func.substr(table.c.marks, self._checks.index(self._wanted.check) + 1, 1)
        # While a regrade is under way, trials have no marks.
        return mark.in_([_MARK_OF_STATE[state], *([""] if state == "ungraded" else [])])

    def _passes_beside(self, table: FromClause) -> ColumnElement[int]:
        """How many repeats of this trial passed."""
        repeat = trials.alias()
        same = (repeat.c[name] == table.c[name] for name in ("run_id", "case_id", "target"))
        count = select(func.count()).where(*same, self._is(repeat, "passed"))
        return count.correlate_except(repeat).scalar_subquery()

    def _another_did_better(self) -> Where:
        other = trials.alias()
        return (
            exists()
            .where(other.c.run_id == trials.c.run_id, other.c.case_id == trials.c.case_id)
            .where(other.c.target != trials.c.target, self._is(other, "passed"))
            .where(self._passes_beside(other) > self._passes_beside(trials))
            .correlate_except(other)
        )

    def _in_case(self, word: str) -> Where:
        cells: ColumnElement[Any] = type_coerce(cases.c.cells, Prose)
        # The cells are stored under their columns' names, by which a search would find every case.
        for name in list(filter(Word(word).is_in, self._columns))[:MAX_NAMES_SKIPPED]:
            cells = func.replace(cells, f"{_as_json(name)}:", "")
        return self._holds(cases.c.id, word) | self._holds(cells, _as_json(word)[1:-1])

    def _in_reply(self, word: str) -> Where:
        return self._holds(trials.c.reply, word) | self._holds(trials.c.error_message, word)

    def _holds(self, column: ColumnElement[Any], word: str) -> Where:
        return Word(word).in_column(column, is_sqlite=self._is_sqlite)


def _has(column: ColumnElement[Any], piece: str) -> Where:
    """Whether the JSON's text has this piece. Unlike LIKE, `replace` minds letter case on any database."""
    text = type_coerce(column, Prose)
    return func.replace(text, piece, "") != text


def _as_json(value: object) -> str:
    return orjson.dumps(value).decode()


class TrialKey(NamedTuple):
    case: str
    target: str
    repeat: int


@dataclass(frozen=True, slots=True)
class Glimpse:
    """One of `count` repeats that ended in one state: the first of those that the filter `rank`s highest.

    `reply` is the start of `length` characters.
    """

    key: TrialKey
    state: State
    count: int
    rank: int
    reply: str
    length: int
    error_kind: str | None
    error_message: str | None
    grades: Mapping[str, Mapping[str, Any]]


class JudgedPair(NamedTuple):
    """As a `Pair`, with its grade as JSON data."""

    key: TrialKey
    outcome: str | None
    grade: Mapping[str, Any]


class Browsing:
    def __init__(self, database: Database, run: Run, wanted: Filter | None = None) -> None:
        self._database = database
        self._run = run
        is_sqlite = database.url.get_backend_name() == "sqlite"
        wanted = wanted or Filter()
        self._target = wanted.target
        columns = self._column_names() if wanted.q else []
        self._wanted = _FilterSql(run, wanted, columns, is_sqlite=is_sqlite)

    def case_ids(self, skip: int, limit: int) -> list[str]:
        query = select(cases.c.id).where(self._wanted.on_cases()).order_by(cases.c.position)
        with self._database.read() as connection:
            return list(connection.scalars(query.offset(skip).limit(limit)))

    def cases_before(self, case_id: str) -> int:
        """How many of the cases that the filter lets through come before this one."""
        earlier = cases.c.position < self._position(case_id).correlate(None).scalar_subquery()
        with self._database.read() as connection:
            return connection.execute(
                select(func.count()).where(earlier, self._wanted.on_cases())
            ).scalar_one()

    def glimpses(self, case_ids: Collection[str], length: int = GLIMPSE_LENGTH) -> list[Glimpse]:
        """One for each case, target and state, whether or not the filter lets it through."""
        of_cases = (trials.c.run_id == self._run.id) & trials.c.case_id.in_(case_ids)
        key = trials.c["case_id", "target", "repeat"]
        ranked = select(*key, trials.c.state, self._wanted.rank().label("rank")).where(of_cases).subquery()
        alike = list(ranked.c["case_id", "target", "state"])
        best_first = [ranked.c.rank.desc(), ranked.c.repeat]
        places = select(
            ranked,
            func.count().over(partition_by=alike).label("trials"),
            func.row_number().over(partition_by=alike, order_by=best_first).label("place"),
        ).subquery()
        reply = (func.substr(trials.c.reply, 1, length), func.length(trials.c.reply))
        why = (trials.c.error_kind, trials.c.error_message, trials.c.grades)
        query = select(*key, *places.c["state", "trials", "rank"], *reply, *why)
        query = query.where(of_cases, places.c.place == 1, *(places.c[c.name] == c for c in key))
        with self._database.read() as connection:
            rows = connection.execute(query)
            return [Glimpse(TrialKey(*row[:3]), *row[3:]) for row in rows]

    def pairs(self, outcome: str, skip: int, limit: int) -> list[JudgedPair]:
        """In the suite's order. `outcome` is one of `PAIR_OUTCOMES`, or empty for all."""
        pairs = pairwise_grades.c
        query = select(*pairs["case_id", "target", "repeat", "outcome", "grade"]).select_from(cases)
        query = query.join(pairwise_grades, (pairs.run_id == cases.c.run_id) & (pairs.case_id == cases.c.id))
        query = query.where(
            cases.c.position >= 0,  # Has SQLite walk the cases in order, and not sort all the pairs.
            self._wanted.on_cases(),
            pairs.target == self._target if self._target else true(),
            func.coalesce(pairs.outcome, "unjudged") == outcome if outcome else true(),
        ).order_by(cases.c.position, pairs.target, pairs.repeat)
        with self._database.read() as connection:
            rows = connection.execute(query.offset(skip).limit(limit))
            return [JudgedPair(TrialKey(*row[:3]), *row[3:]) for row in rows]

    def trial(self, key: TrialKey) -> Trial | None:
        return self.trials([key]).get(key)

    def trials(self, keys: Collection[TrialKey]) -> dict[TrialKey, Trial]:
        # The list of cases is the condition that an index can use.
        query = select_trials().where(
            trials.c.run_id == self._run.id,
            trials.c.case_id.in_({key.case for key in keys}),
            tuple_(*trials.c["case_id", "target", "repeat"]).in_(keys),
        )
        with self._database.read() as connection:
            return {TrialKey(*row[:3]): trial_from_row(row) for row in connection.execute(query)}

    def beside(self, key: TrialKey | None, *, forward: bool) -> TrialKey | None:
        """The nearest trial after or before this one that the filter lets through; without one, the first."""
        order = (cases.c.position, trials.c.target, trials.c.repeat)
        query = select(cases.c.id, *order[1:]).join(trials, _SAME_CASE).where(self._wanted.on_trials())
        query = query.order_by(*(column.asc() if forward else column.desc() for column in order))
        with self._database.read() as connection:
            if key:
                position = connection.scalar(self._position(key.case))
                place, start = tuple_(*order), (position, key.target, key.repeat)
                # The plain bound on the position is the one that an index can use.
                ahead = (cases.c.position >= position) & (place > start)
                behind = (cases.c.position <= position) & (place < start)
                query = query.where(ahead if forward else behind)
            row = connection.execute(query.limit(1)).first()
        return TrialKey(*row) if row else None

    def _position(self, case_id: str) -> Select[int]:
        return select(cases.c.position).where(cases.c.run_id == self._run.id, cases.c.id == case_id)

    def _column_names(self) -> list[str]:
        first = select(cases.c.cells).where(cases.c.run_id == self._run.id).order_by(cases.c.position)
        with self._database.read() as connection:
            return list(connection.scalar(first.limit(1)) or ())
