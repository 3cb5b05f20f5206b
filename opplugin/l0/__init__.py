"""L0 ops: one formula each, and the drivers that loop over it."""
