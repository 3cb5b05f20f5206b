"""What the generic tests share: running a child process, and judging a result against PyTorch's."""
