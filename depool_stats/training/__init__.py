"""Splits and the one training loop. Knows nothing of files or Ray."""
