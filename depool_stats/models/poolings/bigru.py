"""Bidirectional GRU layers, then attention pooling."""

import torch
from torch import Tensor, nn

from depool_stats.models.gru.recurrence import recur
from depool_stats.models.poolings.attention import Scorer
from depool_stats.models.poolings.base import Pooled, Pooling
from depool_stats.models.specification import Sizes
from depool_stats.models.stacked.clips import Clips
from depool_stats.models.stacked.layers import product
from depool_stats.models.stacked.layout import Layout
from depool_stats.models.stacked.streams import Initialiser


class GruLayer(nn.Module):
    """Both directions, with `nn.GRU`'s parameters. Gates go reset, update, new."""

    def __init__(self, inputs: int, hidden: int, initialiser: Initialiser) -> None:
        super().__init__()
        bound = hidden**-0.5
        self.input_weight = initialiser.uniform(bound, inputs, 2 * 3 * hidden)
        self.input_bias = initialiser.uniform(bound, 1, 2 * 3 * hidden)
        self.state_weight = initialiser.uniform(bound, 2, hidden, 3 * hidden)
        self.state_bias = initialiser.uniform(bound, 2, 1, 3 * hidden)

    def forward(self, clips: Tensor, means: Tensor | None, layout: Layout) -> Tensor:
        """The input is `clips` plus their speaker's `means`, if any."""
        if means is None:
            offsets = self.input_bias.expand(-1, max(layout.speakers), -1)
        else:
            offsets = torch.baddbmm(self.input_bias, means, self.input_weight)
        inputs = product(clips, self.input_weight, layout.rows)
        return recur(inputs, offsets, self.state_weight, self.state_bias, layout)


class BiGru(Pooling):
    def __init__(self, sizes: Sizes, initialiser: Initialiser) -> None:
        super().__init__()
        self.width = 2 * sizes.gru_hidden
        inputs = [sizes.projection] + [self.width] * (sizes.gru_layers - 1)
        self.layers = nn.ModuleList(GruLayer(n, sizes.gru_hidden, initialiser) for n in inputs)
        self.scorer = Scorer(self.width, sizes, initialiser)

    def forward(self, clips: Clips) -> Pooled:
        layout, states = clips.layout, clips.deviations()
        for depth, layer in enumerate(self.layers):
            states = layer(states, None if depth else clips.means, layout)
        hidden = product(states, self.scorer.hidden.weight, layout.rows) + self.scorer.hidden.bias
        weights = self.scorer(hidden, layout)
        vectors = torch.bmm(weights[:, :, 0].to(states.dtype), states).to(weights.dtype)
        return Pooled(vectors, self.entropy(weights, layout.lengths))
