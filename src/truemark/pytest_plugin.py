"""truemark in pytest."""
