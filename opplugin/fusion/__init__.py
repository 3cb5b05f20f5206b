"""`fuse`: traces a function into a graph of operators, which is then routed as one operator."""
