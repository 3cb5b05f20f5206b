"""What the generic tests share: drawing arguments, and judging a result against PyTorch's."""
