"""Many seeds of one cell as one batch: the engine for a GPU."""
