"""The public operators: each a signature and a docstring."""
