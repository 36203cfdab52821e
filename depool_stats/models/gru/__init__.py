"""A bidirectional GRU for a stack of runs."""
