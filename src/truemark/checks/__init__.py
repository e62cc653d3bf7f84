"""Checks grade a reply. Each is loaded by its entry point, when a suite names it."""

from truemark.checks.base import Check, CheckContext, check_kinds, load_check

__all__ = ["Check", "CheckContext", "check_kinds", "load_check"]
