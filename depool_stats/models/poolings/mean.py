"""The mean of the clips."""

from depool_stats.models.poolings.base import Pooled, Pooling
from depool_stats.models.specification import Sizes
from depool_stats.models.stacked import Clips, Initialiser


class Mean(Pooling):
    reads_clips = False  # the cache holds each speaker's mean

    def __init__(self, sizes: Sizes, initialiser: Initialiser) -> None:
        super().__init__()
        self.width = sizes.projection

    def forward(self, clips: Clips) -> Pooled:
        return Pooled(clips.means)
