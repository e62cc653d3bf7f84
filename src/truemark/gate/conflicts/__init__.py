"""Contradictions between a statement and its evidence, which shared words alone would hide."""

from truemark.gate.conflicts.conflict import Conflict
from truemark.gate.conflicts.search import find_conflicts

__all__ = ["Conflict", "find_conflicts"]
