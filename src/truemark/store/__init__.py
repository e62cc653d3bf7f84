"""Where runs are kept: SQLite in `.truemark/`, or the database that `TRUEMARK_STORE` names."""

from truemark.store.database import Busy, Database, NoStore
from truemark.store.labels import Label, Labels
from truemark.store.plans import Plan, PlannedCase, PlannedCheck, PlannedTarget, Run
from truemark.store.runs import Runs
from truemark.store.store import Store
from truemark.store.trials import Trials

__all__ = [
    "Busy",
    "Database",
    "Label",
    "Labels",
    "NoStore",
    "Plan",
    "PlannedCase",
    "PlannedCheck",
    "PlannedTarget",
    "Run",
    "Runs",
    "Store",
    "Trials",
]
