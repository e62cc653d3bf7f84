"""Planning, running, regrading and summarizing a suite."""
