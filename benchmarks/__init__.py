"""The speed targets, measured. `python -m benchmarks --help` lists the suites."""
