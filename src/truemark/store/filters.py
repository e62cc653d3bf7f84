"""Which of a run's cases and trials a reader wants to see, as SQL conditions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import orjson
from sqlalchemy import ColumnElement, FromClause, and_, exists, func, or_, select, true, type_coerce

from truemark.errors import InputError, did_you_mean
from truemark.store.plans import Run
from truemark.store.schema.base import Prose
from truemark.store.schema.runs import cases, trials
from truemark.store.trials import MARKS

KINDS = ("failed", "error", "ungraded", "passed", "flaky", "differ")
MOST_WORDS = 10
LONGEST_SEARCH = 200
MOST_NAMES_SKIPPED = 8  # each nests the query deeper, and SQLite's parser has a small stack
_MARK_OF_STATE = {"passed": MARKS[True], "failed": MARKS[False], "ungraded": MARKS[None]}

Condition = ColumnElement[bool]
SAME_CASE = (trials.c.run_id == cases.c.run_id) & (trials.c.case_id == cases.c.id)


@dataclass(frozen=True)
class Filter:
    """An empty field lets everything through.

    `show` is one of `KINDS`; with a `check`, it speaks of that check's grade. `q` holds words, each of which
    must be in the case or in a reply.
    """

    show: str = ""
    target: str = ""
    slice: str = ""
    check: str = ""
    q: str = ""


class Conditions:
    def __init__(self, run: Run, wanted: Filter, columns: Iterable[str], *, like_ignores_case: bool) -> None:
        self._run = run
        self._wanted = wanted
        self._checks = [check.name for check in run.plan.checks]
        self._words = wanted.q.split()
        self._columns = list(columns)
        self._like_ignores_case = like_ignores_case
        if problems := list(self._problems()):
            raise InputError(*problems)

    def on_cases(self) -> Condition:
        """For a query of `cases`. A case without trials can match too."""
        some_trial = exists().where(SAME_CASE, self._of_trial())
        words = [self._in_case(word) | some_trial.where(self._in_reply(word)) for word in self._words]
        return and_(self._of_case(), some_trial if self._wanted.show else true(), *words)

    def on_trials(self) -> Condition:
        """For a query of `cases` joined to `trials`."""
        words = [self._in_reply(word) | self._in_case(word) for word in self._words]
        return and_(self._of_case(), self._of_trial(), *words)

    def _problems(self) -> Iterator[str]:
        targets = [target.name for target in self._run.plan.targets]
        for field, known in (("show", KINDS), ("target", targets), ("check", self._checks)):
            if (value := getattr(self._wanted, field)) and value not in known:
                yield f"The filter `{field}` cannot be '{value}' in this run.{did_you_mean(value, known)}"
        if len(self._words) > MOST_WORDS or len(self._wanted.q) > LONGEST_SEARCH:
            yield f"A search may have {MOST_WORDS} words and {LONGEST_SEARCH} characters."

    def _of_case(self) -> Condition:
        lists = ((cases.c.slices, self._wanted.slice), (cases.c.checks, self._wanted.check))
        return and_(
            cases.c.run_id == self._run.id,
            cases.c.repeats > 1 if self._wanted.show == "flaky" else true(),
            *(_lists(column, name) for column, name in lists if name),
        )

    def _of_trial(self) -> Condition:
        show, target = self._wanted.show, self._wanted.target
        outcome: Condition
        if show == "flaky":
            outcome = self._is(trials, "failed") & (self._passes_beside(trials) > 0)
        elif show == "differ":
            outcome = self._is(trials, "failed") & self._another_did_better()
        else:
            outcome = self._is(trials, show) if show else true()
        return outcome & (trials.c.target == target) if target else outcome

    def _is(self, table: FromClause, state: str) -> Condition:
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

    def _another_did_better(self) -> Condition:
        other = trials.alias()
        return (
            exists()
            .where(other.c.run_id == trials.c.run_id, other.c.case_id == trials.c.case_id)
            .where(other.c.target != trials.c.target, self._is(other, "passed"))
            .where(self._passes_beside(other) > self._passes_beside(trials))
            .correlate_except(other)
        )

    def _in_case(self, word: str) -> Condition:
        cells: ColumnElement[Any] = type_coerce(cases.c.cells, Prose)
        # The cells are stored under their columns' names, by which a search would find every case.
        for name in [name for name in self._columns if word.lower() in name.lower()][:MOST_NAMES_SKIPPED]:
            cells = func.replace(cells, f"{_as_json(name)}:", "")
        return self._holds(cases.c.id, word) | self._holds(cells, _as_json(word)[1:-1])

    def _in_reply(self, word: str) -> Condition:
        return self._holds(trials.c.reply, word) | self._holds(trials.c.error_message, word)

    def _holds(self, column: ColumnElement[Any], word: str) -> Condition:
        text = type_coerce(column, Prose)
        holds = partial(text.contains if self._like_ignores_case else text.icontains, autoescape=True)
        if word.isascii():
            return holds(word)
        # Databases may ignore the case of ASCII letters only, so other words are sought in each usual
        # spelling. Two of those end alike, and one pass over the text rules out both.
        lower, capitalized = word.lower(), word.capitalize()
        others = sorted({word, word.upper()} - {lower, capitalized})
        return or_(holds(lower[1:]) & (holds(lower) | holds(capitalized)), *map(holds, others))


def _lists(column: ColumnElement[Any], name: str) -> Condition:
    """Whether a JSON list of names has this one. Unlike LIKE, `replace` minds letter case on any database."""
    text = type_coerce(column, Prose)
    return func.replace(text, _as_json(name), "") != text


def _as_json(text: str) -> str:
    return orjson.dumps(text).decode()
