"""How fast each feature is. Run `python -m benchmarks --help` from the root of the checkout."""
