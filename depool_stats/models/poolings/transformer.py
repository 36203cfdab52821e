"""One post-norm encoder layer over a CLS token and the clips; the CLS output.

Only the CLS row of the layer is used, so there is one query a head and the cost is linear in the
clips. The query folds into the key map, and the value map follows the weighted sum. A key bias
would shift all of a query's scores alike, so there is none.
"""

import torch
from torch import Tensor

from depool_stats.models.poolings.base import Pooled, Pooling
from depool_stats.models.specification import Sizes
from depool_stats.models.stacked import Clips, Dropout, Initialiser, LayerNorm, Layout, Linear


class Transformer(Pooling):
    def __init__(self, sizes: Sizes, initialiser: Initialiser) -> None:
        super().__init__()
        self.width = width = sizes.transformer_width
        self.heads = sizes.transformer_heads
        self.narrow = Linear(sizes.projection, width, initialiser)
        self.cls = initialiser.normal(0.02, 1, width)
        xavier = (6 / (width + 3 * width)) ** 0.5  # torch draws the three maps as one matrix
        self.query = initialiser.uniform(xavier, width, width)
        self.key = initialiser.uniform(xavier, width, width)
        self.value = initialiser.uniform(xavier, width, width)
        self.query_bias = initialiser.constant(0, 1, width)
        self.value_bias = initialiser.constant(0, 1, width)
        self.output = Linear(width, width, initialiser)
        self.output.bias = initialiser.constant(0, 1, width)
        self.expand = Linear(width, sizes.transformer_feed_forward, initialiser)
        self.contract = Linear(sizes.transformer_feed_forward, width, initialiser)
        self.first_norm = LayerNorm(width, initialiser)
        self.second_norm = LayerNorm(width, initialiser)
        self.dropout = Dropout(sizes.transformer_dropout, initialiser)

    def forward(self, clips: Clips) -> Pooled:
        layout, speakers = clips.layout, clips.layout.speakers
        tokens = self.dropout(clips.through(self.narrow).relu_(), layout.clips)
        weights = self._attention_weights(tokens, layout)
        attended = self.output(self._attend(weights, tokens, layout))
        state = self.first_norm(self.cls + self.dropout(attended, speakers))
        update = self.contract(self.dropout(self.expand(state).relu(), speakers))
        state = self.second_norm(state + self.dropout(update, speakers))
        return Pooled(state, self.entropy(weights, layout.lengths + 1))

    def _by_head(self, values: Tensor) -> Tensor:
        return values.unflatten(-1, (self.heads, -1))

    def _attention_weights(self, tokens: Tensor, layout: Layout) -> Tensor:
        """What the CLS token gives itself and each clip, `[runs, slots, heads, 1 + rows]`."""
        query = self._by_head(torch.baddbmm(self.query_bias, self.cls, self.query))
        probes = (self._by_head(self.key) * query).sum(-1).mT * query.shape[-1] ** -0.5
        on_clips = (probes @ tokens.mT)[:, None] + layout.exclusion[:, :, None]
        on_cls = (probes @ self.cls.mT)[:, None].expand(*on_clips.shape[:3], 1)
        return torch.cat([on_cls, on_clips], -1).softmax(-1)

    def _attend(self, weights: Tensor, tokens: Tensor, layout: Layout) -> Tensor:
        on_cls, on_clips = weights.split([1, tokens.shape[1]], -1)
        on_cls = self.dropout(on_cls, layout.speakers)
        if self.training:  # a clip has one speaker, so one mask a clip and head serves all slots
            kept = self.dropout(tokens.new_ones(*tokens.shape[:2], self.heads), layout.clips)
            on_clips = on_clips * kept.mT.contiguous()[:, None]
        sums = (on_clips.flatten(1, 2) @ tokens).unflatten(1, weights.shape[1:3])
        sums = sums + on_cls * self.cls[:, None]
        mass = on_cls + on_clips.sum(-1, keepdim=True)
        values = torch.einsum("rshw,rwhv->rshv", sums, self._by_head(self.value))
        return (values + mass * self._by_head(self.value_bias)).flatten(2)
