"""Checks grade a reply. Each is loaded by its entry point, when a suite names it."""

from truemark.checks.base import Check, Means
from truemark.checks.registry import check_kinds, load_check

__all__ = ["Check", "Means", "check_kinds", "load_check"]
