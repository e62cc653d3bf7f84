"""The scores of the store's own runs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, product
from statistics import fmean
from typing import NamedTuple

from truemark.board.scores import (
    CHECKS,
    PREVIEW,
    RunRecord,
    Sample,
    Score,
    ScoredRun,
    canonical,
    samples_of,
    unfinished,
)
from truemark.errors import InputError, did_you_mean
from truemark.records import Case, Failure, Trial
from truemark.runs.summarizing import summarize
from truemark.runs.summary import faults_on_our_side
from truemark.store import PlannedTarget, Run, Store
from truemark.suite import fingerprint
from truemark.suite.cases import column_names
from truemark.suite.paging import Cases
from truemark.templates import as_text


class _CasePlace(NamedTuple):
    """A case's segment, and the rows that it is in: several, if the board is by tags."""

    segment: str
    rows: list[tuple[str, ...]]


def why_uncounted(store: Store, run: Run) -> str | None:
    """The cause is published, so it holds none of a provider's words."""
    if run.is_preview:
        return PREVIEW
    summary = summarize(store, run)
    faults = "; ".join(filter(None, map(faults_on_our_side, summary.targets)))
    if faults and not store.runs.is_running(run):
        return unfinished(faults)
    for target in summary.unscored:
        whose = f" for {public_name(target.name)}" if summary.targets[1:] else ""
        return f"the run was {target.status}{whose}: {target.cause}"
    return None


def public_name(target: str) -> str:
    """An endpoint without a `name` goes by its address, which may be an internal one."""
    return f"endpoint-{fingerprint(target)[:6]}" if "://" in target else target


def require_columns(cases: Cases, by: Sequence[str]) -> None:
    """A misspelt column must not be sealed into a month as one row without a name."""
    known = column_names(cases)
    problems = [
        f"The board is by '{column}', but the suite's cases have no such column."
        + (did_you_mean(column, known) or f" Set `by` to some of: {', '.join(sorted(known))}.")
        for column in by
        if column not in known
    ]
    if problems:
        raise InputError(*problems)


class RunReader:
    def __init__(self, store: Store, by: Sequence[str]) -> None:
        self._store = store
        self._by = by
        self._cases_fingerprint = ""
        self._places: dict[str, _CasePlace] = {}

    def read(self, run: Run) -> ScoredRun:
        """A run belongs to the week in which it began, so that no resume moves it into another month."""
        plan = run.plan
        record = RunRecord(
            run.id,
            run.started_at,
            why_uncounted(self._store, run),
            judges=tuple(map(_judge_name, plan.judges)),
            checks=tuple(check.name for check in plan.checks),
            references=plan.cases_fingerprint,
            instructions=fingerprint(*chain(*plan.prompts)),
            max_errors=plan.max_errors,
        )
        if record.cause:
            return ScoredRun(record, [])
        prompt, samples = self._samples(run)
        current = self._store.runs.get(run.id)
        if current.revision != run.revision:  # It was resumed or regraded while we read it.
            return self.read(current)
        return ScoredRun(replace(record, prompt=prompt), samples)

    def _samples(self, run: Run) -> tuple[str | None, list[Sample]]:
        """The version of the grading, and the samples."""
        places = self._places_in(run)
        translation = run.plan.check_of_kind("translation") or ""
        targets = {target.name: public_name(target.name) for target in run.plan.targets}
        judges = {judge.name: _judge_name(judge) for judge in run.plan.judges}
        scores = defaultdict(list)
        prompts = set()
        for trial in self._store.trials.read(run):
            segment, rows = places[trial.case]
            score = _score(trial, segment, translation, judges)
            for values in rows:
                scores[targets[trial.target], values].append(score)
            if (grade := trial.grades.get(translation)) and grade.detail:
                prompts.add(as_text(grade.detail.get("prompt_version")))
        if not translation:
            prompts.add(fingerprint(sorted(check.fingerprint for check in run.plan.checks)))
        samples = samples_of(run.id, scores, judged=bool(run.plan.judges or not translation))
        return ", ".join(sorted(prompts - {""})) or None, samples

    def _places_in(self, run: Run) -> dict[str, _CasePlace]:
        """Week after week, runs have the same cases, which are then read once."""
        if run.plan.cases_fingerprint != self._cases_fingerprint:
            self._places = {p.case.id: self._place(p.case) for p in self._store.runs.cases(run)}
            self._cases_fingerprint = run.plan.cases_fingerprint
        return self._places

    def _place(self, case: Case) -> _CasePlace:
        cells = {**case.columns, "id": case.id}
        choices = (
            case.tags or ("",) if column == "tags" else [canonical(column, as_text(cells.get(column)))]
            for column in self._by
        )
        return _CasePlace(as_text(cells.get("segment")) or case.id, list(product(*choices)))


def _judge_name(judge: PlannedTarget) -> str:
    """A name such as `primary` must not hide that the model behind it has changed."""
    name = public_name(judge.name)
    model = judge.settings.get("model") or name
    return name if name in (model, model.partition(":")[2]) else f"{model} as {name}"


def _score(trial: Trial, segment: str, translation: str, names: Mapping[str, str]) -> Score:
    """A check that only passes or fails gives 0 when it fails, however well the others measure the reply."""
    if isinstance(trial.outcome, Failure):
        return Score(segment, 0.0, None, trial.outcome.kind)
    grades = [trial.grades[translation]] if translation in trial.grades else list(trial.grades.values())
    measured = [grade.score for grade in grades if grade.score is not None]
    fails_outright = any(grade.score is None and not grade.passed for grade in grades)
    value = 0.0 if fails_outright else fmean(measured or [1])
    judges = sorted({names.get(grade.judge, grade.judge) for grade in grades if grade.judge})
    return Score(segment, round(100 * value, 6), " and ".join(judges) or CHECKS, None)
