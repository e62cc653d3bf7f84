"""The tables of runs, their cases and trials, and people's labels."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Index, Integer, Table, Text

from truemark.store.schema.base import Json, Moment, Prose, metadata


def _run_id(*, primary_key: bool = False) -> Column[str]:
    return Column(
        "run_id", Text, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=primary_key, nullable=False
    )


def _trial_key(*, primary_key: bool = False) -> list[Column[Any]]:
    return [
        _run_id(primary_key=primary_key),
        Column("case_id", Prose, primary_key=primary_key, nullable=False),
        Column("target", Prose, primary_key=primary_key, nullable=False),
        Column("repeat", Integer, primary_key=primary_key, nullable=False),
    ]


def _trial_result() -> list[Column[Any]]:
    # What a summary needs comes first, so that SQLite can count without reading long replies.
    return [
        Column("state", Text, nullable=False),
        # A letter for each check of the plan, in order: see `store.trials.MARKS`.
        Column("marks", Text, nullable=False),
        # The gate's decision and the measured score, where a check gave one.
        Column("decision", Text),
        Column("score", Double),
        Column("error_kind", Text),
        Column("error_message", Prose),
        Column("model", Prose),
        Column("seconds", Double, nullable=False),
        Column("input_tokens", BigInteger),
        Column("output_tokens", BigInteger),
        Column("cost", Double),
        Column("judge_usage", Json),
        Column("grades", Json, nullable=False),
        Column("call", Json, nullable=False),
        Column("reply", Prose, nullable=False),
    ]


runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("suite", Prose, nullable=False),
    Column("path", Prose, nullable=False),
    Column("only", Json, nullable=False),
    Column("started_at", Moment, nullable=False),
    Column("finished_at", Moment),
    Column("stopped", Json, nullable=False),
    Column("halted", Prose),
    # Rises with every write to the run, so that a summary knows whether it is still current.
    Column("revision", Integer, nullable=False),
    Column("plan", Json, nullable=False),
)

summaries = Table(
    "summaries",
    metadata,
    _run_id(primary_key=True),
    Column("stamp", Text, nullable=False),
    Column("summary", Json, nullable=False),
)

cases = Table(
    "cases",
    metadata,
    _run_id(primary_key=True),
    Column("id", Prose, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("repeats", Integer, nullable=False),
    Column("slices", Json, nullable=False),
    Column("checks", Json, nullable=False),
    Column("answer_key", Text, nullable=False),
    Column("audio", Text),
    Column("tags", Json, nullable=False),
    Column("messages", Json, nullable=False),
    Column("cells", Json, nullable=False),
    Index("cases_in_order", "run_id", "position"),
)

trials = Table("trials", metadata, *_trial_key(primary_key=True), *_trial_result())

# Trials as they stood before a resume or a regrade replaced them.
earlier_trials = Table(
    "earlier_trials",
    metadata,
    Column("id", Integer, primary_key=True),
    *_trial_key(),
    *_trial_result(),
    Index("earlier_trials_by_trial", "run_id", "case_id", "target", "repeat"),
)

labels = Table(
    "labels",
    metadata,
    Column("id", Integer, primary_key=True),
    *_trial_key(),
    Column("check_name", Prose, nullable=False),
    Column("passes", Boolean, nullable=False),
    Column("note", Prose, nullable=False),
    Column("made_at", Moment, nullable=False),
    Index("labels_by_run", "run_id"),
)
