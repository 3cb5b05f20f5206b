"""`define_op`: an operator from an author's formula."""
