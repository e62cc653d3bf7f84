"""The table of gate verdicts that wait for review."""

from sqlalchemy import Boolean, Column, Index, Integer, Table

from truemark.store.schema.base import Json, Moment, Prose, metadata

queue = Table(
    "queue",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("received_at", Moment, nullable=False),
    # The lower it is, the sooner a person should look: see `store.queue`.
    Column("priority", Integer, nullable=False),
    # A person's label, which is null until one is given.
    Column("hallucinated", Boolean),
    Column("note", Prose, nullable=False),
    Column("query", Prose, nullable=False),
    Column("response", Prose, nullable=False),
    Column("verdict", Json, nullable=False),
    Column("context", Json, nullable=False),
    Index("queue_in_order", "priority", "id", "hallucinated"),
)
