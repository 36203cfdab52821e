"""A batch's projected clips, of which an architecture computes only what it needs."""

import torch
from torch import Tensor

from depool_stats.models.stacked.layers import Linear, product
from depool_stats.models.stacked.layout import Layout


class Clips:
    """The projection is linear, so a projected clip is `means[speaker] + deviation @ weight`.

    The means carry all that differs between speakers and stay in full precision.
    """

    def __init__(
        self, means: Tensor, deviations: Tensor | None, projection: Linear, layout: Layout
    ) -> None:
        self.means: Tensor = projection(means)  # [runs, slots, channels]
        self.layout = layout
        self._deviations, self._weight = deviations, projection.weight

    @property
    def _mixed(self) -> Tensor:
        assert self._deviations is not None, "this pooling declared that it reads no clips"
        return self._deviations

    def deviations(self) -> Tensor:
        """Projected clips less their speaker's mean, `[runs, rows, channels]`."""
        return product(self._mixed, self._weight, self.layout.rows)

    def through(self, narrower: Linear) -> Tensor:
        """`narrower(projected clips)`, with the two maps folded into one."""
        runs, width, _ = self._weight.shape
        folded = product(self._weight.to(self._mixed.dtype), narrower.weight, [width] * runs)
        deviations = product(self._mixed, folded, self.layout.rows)
        return self.layout.add_to_clips(deviations, narrower(self.means))

    def weighted_sums(self, weights: Tensor) -> Tensor:
        """`[runs, slots, sums, rows]` to `[runs, slots, sums, channels]`; pools, then projects."""
        pooled = torch.bmm(weights.flatten(1, 2).to(self._mixed.dtype), self._mixed)
        projected = torch.bmm(pooled.to(weights.dtype), self._weight)
        mass = weights.sum(-1, keepdim=True)
        return torch.addcmul(
            projected.unflatten(1, weights.shape[1:3]), mass, self.means[:, :, None]
        )
