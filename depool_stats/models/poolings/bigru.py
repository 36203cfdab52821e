"""Bidirectional GRU layers, then attention pooling."""

import torch
from torch import nn

from depool_stats.models.poolings.attention import Scorer
from depool_stats.models.poolings.base import Pooled, Pooling
from depool_stats.models.specification import Sizes
from depool_stats.models.stacked import Clips, Initialiser, product
from depool_stats.models.stacked.gru import GruLayer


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
