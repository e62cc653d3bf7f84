"""Showing results: in the terminal, and as files for CI and for people."""
