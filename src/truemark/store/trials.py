"""Stored trials: adding them, reading them, and setting them aside to be done again."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from sys import intern
from typing import Any, NamedTuple, get_args

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Table,
    Text,
    UpdateBase,
    and_,
    bindparam,
    distinct,
    exists,
    func,
    literal,
    or_,
    select,
    tuple_,
    type_coerce,
)
from sqlalchemy import case as sql_case

from truemark.checks.limits import latency
from truemark.records import Attempt, Failure, Grade, Message, Passage, Reply, State, ToolCall, Trial, Usage
from truemark.store.database import AnyRow, Database, execute_many
from truemark.store.plans import Plan, PlannedCase
from truemark.store.runs import Run, replan_cases, revise
from truemark.store.schema import cases, earlier_trials, trials

MARKS = {True: "P", False: "F", None: "U"}
NOT_APPLIED = "-"
TRIALS_PER_READ = 500
NOT_PASSED: tuple[State, ...] = ("failed", "error", "ungraded")
STATE_OF_DECISION: dict[bool | None, State] = {True: "passed", False: "failed", None: "ungraded"}

_WORST_FIRST = ("REJECT", "REVIEW", "ACCEPT")
_DECISIONS = {mark: decision for decision, mark in MARKS.items()}
# One copy of each word, however many rows hold it.
_STATES: dict[str, State] = {state: state for state in get_args(State)}
_KEY = (trials.c.case_id, trials.c.target, trials.c.repeat)
# A trial without marks is waiting for a regrade that has begun.
_UNDECIDED = (trials.c.state == "ungraded") | trials.c.marks.contains(MARKS[None])
_UPDATE_BY_KEY = trials.update().where(*(key == bindparam(f"of_{key.name}") for key in trials.primary_key))


class TrialCounts(NamedTuple):
    """The columns of a trial that a summary counts. `seconds` is its latency."""

    case_id: str
    target: str
    state: State
    marks: str
    decision: str | None
    score: float | None
    error_kind: str | None
    error_message: str | None
    model: str | None
    seconds: float
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    judge_usage: list[dict[str, Any]]


class TrialResult(NamedTuple):
    """The columns of a trial that a comparison needs. `grades` is JSON data, and None without a score."""

    case_id: str
    target: str
    state: State
    marks: str
    decision: str | None
    error_kind: str | None
    grades: dict[str, Any] | None


class Trials:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._upsert = database.upsert(trials)

    def add(self, run: Run, finished: Sequence[Trial]) -> None:
        """Store trials. Adding one again replaces it, so a repeated write never counts twice."""
        write_rows(self._database, run, self._upsert, trial_rows(run, finished))

    def set_grades(self, run: Run, regraded: Sequence[Trial]) -> None:
        """Store new grades of stored trials. Their replies are not touched."""
        checks = [check.name for check in run.plan.checks]
        grades = run.plan.hidden([trial.grades for trial in regraded])
        rows = [
            {"of_run_id": run.id, "of_case_id": t.case, "of_target": t.target, "of_repeat": t.repeat}
            | _grading(t.state, its_grades, checks)
            for t, its_grades in zip(regraded, grades, strict=True)
        ]
        write_rows(self._database, run, _UPDATE_BY_KEY, rows)

    def read(
        self,
        run: Run,
        *,
        states: Collection[State] | None = None,
        target: str | None = None,
        case_ids: Collection[str] | None = None,
    ) -> Iterator[Trial]:
        """A run's trials in the suite's order of cases, streamed."""
        query = _in_order(run)
        if states is not None:
            query = query.where(trials.c.state.in_(states))
        if target is not None:
            query = query.where(trials.c.target == target)
        if case_ids is not None:
            query = query.where(cases.c.id.in_(case_ids))
        yield from map(trial_from_row, self._database.stream(query))

    def counts(self, run: Run) -> Iterator[TrialCounts]:
        query = select(*trials.c[TrialCounts._fields]).where(self._of_run(trials, run))
        return map(TrialCounts._make, self._database.stream(query))

    def user_usages(self, run: Run) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each trial's target and what its simulated user used. Only a run that has one is read."""
        if any("user" in target.settings for target in run.plan.targets):
            rows = self._database.stream(
                select(trials.c.target, trials.c.call).where(trials.c.run_id == run.id)
            )
            yield from ((target, call["user_usage"]) for target, call in rows if "user_usage" in call)

    def grades(self, run: Run) -> Iterator[AnyRow]:
        """The target of each graded trial, and its grades as JSON data."""
        graded = (trials.c.run_id == run.id, trials.c.marks != "", trials.c.state != "error")
        return self._database.stream(select(*trials.c["target", "grades"]).where(*graded))

    def reported(self, run: Run) -> list[str]:
        """Which of `tool_calls` and `passages` any reply has."""
        call = type_coerce(trials.c.call, Text)
        # The JSON is written without spaces, and a quote inside its strings is escaped.
        having = {
            name: call.contains(f'"{name}":[{{', autoescape=True) for name in ("tool_calls", "passages")
        }
        of_run = select(trials.c.repeat).where(trials.c.run_id == run.id).limit(1)
        return [name for name, has in having.items() if list(self._database.stream(of_run.where(has)))]

    def results(self, run: Run) -> Iterator[TrialResult]:
        grades = sql_case((trials.c.score.is_not(None), trials.c.grades))
        columns = (grades if name == "grades" else trials.c[name] for name in TrialResult._fields)
        return map(
            TrialResult._make, self._database.stream(select(*columns).where(trials.c.run_id == run.id))
        )

    def failed_by(self, run: Run, check: str, limit: int) -> list[Trial]:
        """The first trials that this check failed."""
        place = [planned.name for planned in run.plan.checks].index(check) + 1
        failed = func.substr(trials.c.marks, place, 1) == MARKS[False]
        query = select_trials().where(trials.c.run_id == run.id, failed).order_by(*_KEY).limit(limit)
        return [trial_from_row(row) for row in self._database.stream(query)]

    def cases_failed_by(self, run: Run, targets: Collection[str]) -> list[str]:
        """The cases that each of these targets failed, and that no trial passed."""
        state, target = trials.c.state, trials.c.target
        query = select(trials.c.case_id).where(trials.c.run_id == run.id).group_by(trials.c.case_id)
        query = query.having(
            func.count().filter(state == "passed") == 0,
            func.count(distinct(target)).filter(state == "failed", target.in_(targets)) == len(targets),
        )
        return sorted(row.case_id for row in self._database.stream(query))

    def decision_counts(self, run: Run) -> list[tuple[str, dict[str, bool | None], int]]:
        """Each target, a combination of its checks' decisions, and how many trials got that."""
        checks, columns = [check.name for check in run.plan.checks], trials.c["target", "marks"]
        query = select(*columns, func.count()).where(trials.c.run_id == run.id).group_by(*columns)
        return [
            (target, decisions_in(marks, checks), count)
            for target, marks, count in self._database.stream(query)
        ]

    def states(self, run: Run) -> dict[tuple[str, str, int], State]:
        """The state of each finished trial, by case, target and repeat."""
        rows = self._database.stream(select(*_KEY, trials.c.state).where(trials.c.run_id == run.id))
        return {(case, intern(target), repeat): _STATES[state] for case, target, repeat, state in rows}

    def replied(self, run: Run) -> list[str]:
        """The targets that have given a reply."""
        replies = select(trials.c.repeat).where(trials.c.run_id == run.id, trials.c.state != "error").limit(1)
        names = [target.name for target in run.plan.targets]
        return [name for name in names if list(self._database.stream(replies.filter_by(target=name)))]

    def has_undecided(self, run: Run) -> bool:
        query = select(trials.c.repeat).where(trials.c.run_id == run.id, _UNDECIDED).limit(1)
        return bool(list(self._database.stream(query)))

    def undecided(self, run: Run, case_ids: Collection[str]) -> Iterator[Trial]:
        """These cases' trials that lack a grade, read in pages so that they can be replaced meanwhile."""
        query, values = _UNDECIDED_OF_CASES, {"run": run.id, "cases": list(case_ids)}
        while True:
            with self._database.read() as connection:
                page = connection.execute(query, values).all()
            yield from map(trial_from_row, page)
            if len(page) < TRIALS_PER_READ:
                return
            query = _UNDECIDED_OF_CASES.where(tuple_(*_KEY) > page[-1][:3])

    def earlier(self, run: Run, trial: Trial) -> list[Trial]:
        """How this trial stood before each resume or regrade that changed it, oldest first."""
        past = earlier_trials.c
        query = select_trials(earlier_trials).order_by(past.id)
        key = (past.run_id == run.id, past.case_id == trial.case, past.target == trial.target)
        found = map(trial_from_row, self._database.stream(query.where(*key, past.repeat == trial.repeat)))
        return [each if each.state == "error" else replace(trial, grades=each.grades) for each in found]

    def recovered(self, run: Run) -> dict[str, int]:
        """By target, how many trials were once errors and now have a reply."""
        past = earlier_trials.c
        errors = select(*(past[c.name] for c in _KEY)).where(past.state == "error")
        once = errors.where(self._of_run(earlier_trials, run)).distinct().subquery()
        same = (once.c[column.name] == column for column in _KEY)
        has_reply = exists().where(trials.c.run_id == run.id, *same, trials.c.state != "error")
        query = select(once.c.target, func.count().label("trials")).where(has_reply).group_by(once.c.target)
        return {row.target: row.trials for row in self._database.stream(query)}

    def reopen_errors(self, run: Run) -> None:
        """Make pending again the trials that failed for an outside cause. Their errors stay on record.

        Errors for which we stopped calling a target always had one.
        """
        retried = trials.c.error_kind.in_(sorted(run.plan.retried_errors))
        stopping = (
            (trials.c.target == name) & (trials.c.error_kind == kind) for name, kind in run.stopped.items()
        )
        outside = and_(trials.c.run_id == run.id, or_(retried, *stopping))
        with self._database.write() as connection:
            _set_aside(connection, outside)
            connection.execute(trials.delete().where(outside))
            revise(connection, run.id)

    def reopen_grades(self, run: Run, plan: Plan, planned: Iterable[PlannedCase]) -> None:
        """Store a new plan. If it grades differently, every reply is ungraded until it is graded anew.

        So a regrade that is interrupted never leaves a score made of two gradings.
        """
        same_cases = plan.cases_fingerprint == run.plan.cases_fingerprint
        alike = same_cases and plan.checks == run.plan.checks
        graded = and_(self._of_run(trials, run), trials.c.marks != "", trials.c.state != "error")
        with self._database.write() as connection:
            # The reply stays with the trial, so a copy of it would only fill the store.
            no_reply = {"reply": literal(""), "call": literal('{"attempts":[]}')}
            _set_aside(connection, graded & _UNDECIDED if alike else graded, **no_reply)
            if not alike:
                blank = {"state": "ungraded", "marks": "", "decision": None, "score": None}
                connection.execute(trials.update().where(graded).values(blank))
            if not same_cases or plan.layout != run.plan.layout:
                replan_cases(connection, run, planned, texts=not same_cases)
            revise(connection, run.id, plan=plan)

    def _of_run(self, table: Table, run: Run) -> ColumnElement[bool]:
        return self._database.in_disk_order(table, table.c.run_id == run.id)


def write_rows(database: Database, run: Run, statement: UpdateBase, rows: Sequence[dict[str, Any]]) -> None:
    """Execute the statement for each row, and mark the run as changed."""
    with database.write() as connection:
        execute_many(connection, statement, rows)
        revise(connection, run.id)


def _in_order(run: Run) -> Select[*tuple[Any, ...]]:
    """The suite's order, which is also about the order on disk.

    Two trials of one case keep the primary key's order, so that no reply has to be sorted.
    """
    same_case = (cases.c.run_id == trials.c.run_id) & (cases.c.id == trials.c.case_id)
    query = select_trials().join(cases, same_case).where(cases.c.run_id == run.id)
    return query.order_by(cases.c.position, *_KEY[1:])


def _set_aside(connection: Connection, which: ColumnElement[bool], **instead: ColumnElement[str]) -> None:
    copied = select(*(instead.get(column.name, column) for column in trials.c)).where(which)
    connection.execute(earlier_trials.insert().from_select(trials.c.keys(), copied))


def trial_rows(run: Run, finished: Sequence[Trial]) -> list[dict[str, Any]]:
    """Every trial enters the store through here, where it loses its secrets."""
    checks = [check.name for check in run.plan.checks]
    return [_call(run.id, t) | _grading(t.state, t.grades, checks) for t in run.plan.hidden(finished)]


def _call(run_id: str, trial: Trial) -> dict[str, Any]:
    """The columns that the call to the target settles."""
    outcome = trial.outcome
    call: dict[str, Any] = {"attempts": outcome.attempts, "transcript": outcome.transcript}
    if isinstance(outcome, Reply):
        call |= {"stop": outcome.stop, "raw": outcome.raw}
        if outcome.data is not None:
            call["data"] = outcome.data
        if outcome.reports_passages:
            call["passages"] = outcome.passages
    if outcome.tool_calls or (isinstance(outcome, Reply) and outcome.reports_calls):
        call["tool_calls"] = outcome.tool_calls
    if outcome.turns:
        call["turns"] = [turn.to_json() for turn in outcome.turns]
    if outcome.tool_seconds:
        call["tool_seconds"] = outcome.tool_seconds
    if outcome.user_usage:
        call["user_usage"] = outcome.user_usage
    if trial.id:
        call["id"] = trial.id
    if (seconds := latency(outcome)) != outcome.seconds:
        call["seconds"] = outcome.seconds
    failure = outcome if isinstance(outcome, Failure) else None
    return {
        "run_id": run_id,
        "case_id": trial.case,
        "target": trial.target,
        "repeat": trial.repeat,
        "error_kind": failure and failure.kind,
        "error_message": failure and failure.message,
        "model": outcome.model,
        "seconds": seconds,
        "input_tokens": outcome.usage.input_tokens,
        "output_tokens": outcome.usage.output_tokens,
        "cost": outcome.usage.cost,
        "call": call,
        "reply": outcome.text,
    }


def _grading(state: State, grades: Mapping[str, Grade], checks: Sequence[str]) -> dict[str, Any]:
    """The columns that a regrade may change."""
    scores, decisions, usages = [], [], []
    for grade in grades.values():
        if grade.score is not None:
            scores.append(grade.score)
        if grade.detail:
            decisions.append(grade.detail.get("decision"))
        if grade.usage:
            usages.append(grade.usage)
    return {
        "state": state,
        "marks": "".join([MARKS[grades[name].passed] if name in grades else NOT_APPLIED for name in checks]),
        "decision": next(filter(decisions.__contains__, _WORST_FIRST), None) if decisions else None,
        "score": sum(scores) / len(scores) if scores else None,
        "judge_usage": usages,
        "grades": grades,
    }


def decisions_in(marks: str, checks: Sequence[str]) -> dict[str, bool | None]:
    """What each check that applied decided, by its name. `checks` are the plan's names, in order."""
    return {name: _DECISIONS[mark] for name, mark in zip(checks, marks, strict=False) if mark in _DECISIONS}


def select_trials(table: Table = trials) -> Select[*tuple[Any, ...]]:
    """A query whose rows `trial_from_row` reads. Unpacking them is much faster than reading by name."""
    key, usage = ("case_id", "target", "repeat"), ("input_tokens", "output_tokens", "cost")
    outcome = ("error_kind", "error_message", "model", "seconds", "reply", "call")
    return select(*table.c[*key, *outcome, "grades", *usage])


_UNDECIDED_OF_CASES = (
    select_trials()
    .where(trials.c.run_id == bindparam("run"), trials.c.case_id.in_(bindparam("cases")), _UNDECIDED)
    .order_by(*_KEY)
    .limit(TRIALS_PER_READ)
)


def trial_from_row(row: AnyRow) -> Trial:
    case, target, repeat, error_kind, error_message, model, seconds, reply, call, grades, *usage = row
    call["attempts"] = tuple([Attempt(**attempt) for attempt in call["attempts"]])
    trial_id = call.pop("id", "")
    if "user_usage" in call:
        call["user_usage"] = Usage(**call["user_usage"])
    if "passages" in call:
        call["passages"] = tuple(Passage(**passage) for passage in call["passages"])
    if "tool_calls" in call:
        call["tool_calls"] = tuple(ToolCall(**tool_call) for tool_call in call["tool_calls"])
    if "turns" in call:
        call["turns"] = tuple(map(Message.from_json, call["turns"]))
    call |= {"text": reply, "model": model, "seconds": call.get("seconds", seconds), "usage": Usage(*usage)}
    outcome = Failure(error_kind, error_message, **call) if error_kind else Reply(**call)
    grades = {name: grade_from_json(grade) for name, grade in grades.items()}
    return Trial(case, target, repeat, outcome, grades, trial_id)


def grade_from_json(grade: dict[str, Any]) -> Grade:
    if grade["usage"]:
        grade["usage"] = Usage(**grade["usage"])
    return Grade(**grade)
