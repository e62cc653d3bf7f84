"""Comparing two runs, or a run with its saved baseline."""

from truemark.runs.compare.baseline import read_baseline, save_baseline
from truemark.runs.compare.comparison import Change, Comparison, Gap, TargetComparison
from truemark.runs.compare.pairing import compare
from truemark.runs.compare.replies import add_replies
from truemark.runs.compare.snapshot import Snapshot, snapshot_of

__all__ = [
    "Change",
    "Comparison",
    "Gap",
    "Snapshot",
    "TargetComparison",
    "add_replies",
    "compare",
    "read_baseline",
    "save_baseline",
    "snapshot_of",
]
