"""What every architecture provides."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from depool_stats.models.stacked.clips import Clips


class Pooled(NamedTuple):
    vectors: Tensor  # [runs, slots, width]
    routing_entropy: Tensor | None = None  # [runs, slots]; only when evaluating


class Pooling(nn.Module):
    width: int
    reads_clips = True

    def forward(self, clips: Clips) -> Pooled:
        raise NotImplementedError

    def entropy(self, weights: Tensor, choices: Tensor) -> Tensor | None:
        """Of `[runs, slots, routers, options]`, from 0 to 1; NaN where there is but one choice."""
        if self.training:
            return None
        nats = -(weights * weights.clamp(min=1e-30).log()).sum(-1)
        return torch.where(choices > 1, nats / choices.log(), torch.nan).mean(-1)
