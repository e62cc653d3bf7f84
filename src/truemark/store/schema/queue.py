"""The table of gate verdicts that wait for review."""
