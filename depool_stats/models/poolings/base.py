"""What every architecture provides."""

from typing import NamedTuple

import torch
from torch import Tensor, nn


class Pooled(NamedTuple):
    vectors: Tensor  # [runs, slots, width]
    routing_entropy: Tensor | None = None  # [runs, slots]; only when evaluating


class Pooling(nn.Module):
    """A subclass's `forward` takes `Clips` and gives `Pooled`."""

    width: int
    reads_clips = True

    def entropy(self, weights: Tensor, choices: Tensor) -> Tensor | None:
        """How evenly weights `[runs, slots, routers, options]` are spread, as `[runs, slots]`.

        It goes from 0 (all on one option) to 1 (even), and is NaN where `choices` is 1.
        """
        if self.training:
            return None
        nats = -(weights * weights.clamp(min=1e-30).log()).sum(-1)
        return torch.where(choices > 1, nats / choices.log(), torch.nan).mean(-1)
