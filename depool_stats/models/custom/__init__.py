"""A user's own pooling: an ordinary `nn.Module` from `(clips, mask)` to a vector a speaker."""

from depool_stats.models.custom.checks import check_custom, check_training
from depool_stats.models.custom.pooling import Custom
from depool_stats.models.custom.source import refusing_exit

__all__ = ["Custom", "check_custom", "check_training", "refusing_exit"]
