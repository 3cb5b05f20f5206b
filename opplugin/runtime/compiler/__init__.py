"""Compiles kernel code with numba. Imported only on a cache miss."""
