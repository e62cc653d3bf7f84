"""Bringing in an earlier system's runs: all of them or none, and none twice."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from truemark.board.history import open_history
from truemark.board.months import digest
from truemark.board.score_file import read_score_file
from truemark.board.scores import Sample, ScoredRun, Series
from truemark.board.settings import Board
from truemark.board.stored import public_name
from truemark.board.weeks import month_of
from truemark.errors import InputError, Problem
from truemark.inputs.files import name_of
from truemark.store import Store
from truemark.store.boards import ImportedRun
from truemark.suite import load_suite

UNNAMED_TARGET = "default"


@dataclass(frozen=True)
class Imported:
    """`uncounted` gives the cause for each new run that enters no figure; `known` were imported before."""

    runs: list[str]
    scores: int
    targets: list[str]
    uncounted: dict[str, str]
    known: list[str]


def import_scores(
    store: Store, board: Board, path: Path | str, *, now: datetime, target: str | None = None
) -> Imported:
    """`target` is for rows that name none: by default the suite's only one, whose trend they then begin."""
    runs = read_score_file(path, board.by, now)
    target = target or _only_target(board)
    with open_history(store, board) as history:
        sealed = {seal.month for seal in history.ledger.seals()}
        digests = history.ledger.imported_digests()
        own = {run.id for run in store.runs.all(board.suite)}
        new, known, refused = [], [], {}
        for line, run in runs:
            name, month = run.record.id, month_of(run.record.at)
            # Taken before the target is filled in, so that the same file is always the same runs.
            content = digest(run.text())
            if digests.get(name) == content:
                known.append(name)
            elif name in digests or name in own:
                refused[line] = f"The store already has a run '{name}' with other scores. Rename this one."
            elif month in sealed:
                refused[line] = f"Run '{name}' belongs to {month}, which is sealed for good. Remove its rows."
            else:
                new.append((_with_target(run, target), month, content))
        if refused:
            raise InputError(*(Problem(why, name_of(path), line) for line, why in refused.items()))
        history.ledger.add_imported(
            ImportedRun(run.record.id, month, content, run.text()) for run, month, content in new
        )
    return _report([run for run, _, _ in new], known)


def _only_target(board: Board) -> str:
    with suppress(InputError):  # Only `board weekly` needs the suite's file.
        if board.run and len(targets := load_suite(board.run, "plan").targets) == 1:
            return public_name(targets[0].name)
    return UNNAMED_TARGET


def _with_target(run: ScoredRun, target: str) -> ScoredRun:
    merged: dict[Series, Sample] = {}
    for sample in run.samples:
        series = sample.series._replace(target=sample.series.target or target)
        merged.setdefault(series, replace(sample, series=series, scores=[])).scores.extend(sample.scores)
    return replace(run, samples=list(merged.values()))


def _report(new: list[ScoredRun], known: list[str]) -> Imported:
    samples = [sample for run in new for sample in run.samples]
    return Imported(
        runs=[run.record.id for run in new],
        scores=sum(len(sample.scores) for sample in samples),
        targets=sorted({sample.series.target for sample in samples}),
        uncounted={run.record.id: run.record.cause for run in new if run.record.cause},
        known=known,
    )
