"""Where each operator runs, by dtype and chip."""
