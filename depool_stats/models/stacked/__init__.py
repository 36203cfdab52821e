"""Tensors and layers with a leading axis for the run, so that many seeds train at once."""
