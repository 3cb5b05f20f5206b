"""Machinery below the operators: the kernel language, its compiler and cache, threads and memory."""
