"""Tensors and layers with a leading axis for the run, so that many seeds train at once."""

from depool_stats.models.stacked.clips import Clips
from depool_stats.models.stacked.layers import LayerNorm, Linear, Tanh, product
from depool_stats.models.stacked.layout import Layout
from depool_stats.models.stacked.streams import Dropout, Initialiser

__all__ = ["Clips", "Dropout", "Initialiser", "LayerNorm", "Layout", "Linear", "Tanh", "product"]
