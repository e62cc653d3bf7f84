"""Checks grade a reply. Each is loaded by its entry point, when a suite names it."""
