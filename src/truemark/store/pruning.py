"""Deleting a run."""

from sqlalchemy import func, select

from truemark.store.database import Database
from truemark.store.plans import Run
from truemark.store.schema.runs import labels, runs, trials


def delete_unlabelled(database: Database, run: Run, *, dry_run: bool) -> int | None:
    """Delete a run with all that belongs to it, and count its trials. A labelled run stays: None."""
    with database.write() as connection:
        if connection.scalar(select(func.count()).where(labels.c.run_id == run.id)):
            return None
        count = connection.scalar(select(func.count()).where(trials.c.run_id == run.id))
        if not dry_run:
            connection.execute(runs.delete().where(runs.c.id == run.id))
        return count
