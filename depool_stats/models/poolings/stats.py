"""Mean, population standard deviation, maximum and minimum of the clips."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from depool_stats.models.poolings.base import Pooled, Pooling
from depool_stats.models.specification import Sizes
from depool_stats.models.stacked import Clips, Initialiser, Layout

VARIANCE_FLOOR = 1e-6


class _Extremes(torch.autograd.Function):
    """Each speaker's largest deviations, then its smallest."""

    @staticmethod
    def forward(ctx: Any, deviations: Tensor, layout: Layout) -> Tensor:
        runs, _, channels = ctx.shape = deviations.shape
        # Max pooling over channels-last images is PyTorch's one vectorised argmax.
        signed = torch.cat([deviations, -deviations], 2)[:, None, None].permute(0, 1, 4, 2, 3)
        values = deviations.new_zeros(runs, max(layout.speakers), 2 * channels)
        rows = torch.zeros_like(values, dtype=torch.int64)
        for run, speakers in enumerate(layout.speakers):
            clips = signed[run].split(
                [*layout.counts[run, :speakers].tolist(), signed.shape[-1] - layout.clips[run]], -1
            )
            for slot in range(speakers):
                largest, at = F.adaptive_max_pool2d(clips[slot], 1, return_indices=True)
                values[run, slot], rows[run, slot] = largest.view(-1), at.view(-1)
        starts = np.where(layout.counts > 0, layout.starts, 0)
        ctx.rows = rows + torch.from_numpy(starts)[..., None].to(rows)
        return values

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (high_rows, low_rows), (high, low) = ctx.rows.chunk(2, 2), gradient.chunk(2, 2)
        spread = gradient.new_zeros(ctx.shape).scatter_add_(1, high_rows, high)
        return spread.scatter_add_(1, low_rows, -low), None


class Stats(Pooling):
    def __init__(self, sizes: Sizes, initialiser: Initialiser) -> None:
        super().__init__()
        self.width = 4 * sizes.projection

    def forward(self, clips: Clips) -> Pooled:
        means, deviations, layout = clips.means, clips.deviations(), clips.layout
        squares = layout.membership.to(deviations.dtype) @ (deviations * deviations)
        spread = (squares / layout.lengths + VARIANCE_FLOOR).sqrt()
        above, below = _Extremes.apply(deviations, layout).chunk(2, 2)
        return Pooled(torch.cat([means, spread, means + above, means - below], 2))
