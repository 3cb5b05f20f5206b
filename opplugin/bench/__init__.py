"""Times the public functions beside NumPy and PyTorch. `python -m benchmarks` prints the tables."""
