"""A weighted mean of the clips, with weights softmax(context . tanh(W clip + b))."""

from torch import Tensor, nn

from depool_stats.models.poolings.base import Pooled, Pooling
from depool_stats.models.specification import Sizes
from depool_stats.models.stacked import Clips, Initialiser, Layout, Linear, Tanh


class Scorer(nn.Module):
    """Scores clips for attention. Callers apply `hidden` first, each in its quickest way."""

    def __init__(self, inputs: int, sizes: Sizes, initialiser: Initialiser) -> None:
        super().__init__()
        self.hidden = Linear(inputs, sizes.attention_hidden, initialiser)
        self.context = initialiser.uniform(sizes.attention_hidden**-0.5, 1, sizes.attention_hidden)

    def forward(self, hidden: Tensor, layout: Layout) -> Tensor:
        """From `[runs, rows, hidden]` to each speaker's weights, `[runs, slots, 1, rows]`."""
        return layout.softmax((self.context @ Tanh.apply(hidden).mT)[:, 0])[:, :, None]


class Attention(Pooling):
    def __init__(self, sizes: Sizes, initialiser: Initialiser) -> None:
        super().__init__()
        self.width = sizes.projection
        self.scorer = Scorer(sizes.projection, sizes, initialiser)

    def forward(self, clips: Clips) -> Pooled:
        weights = self.scorer(clips.through(self.scorer.hidden), clips.layout)
        vectors = clips.weighted_sums(weights)[:, :, 0]
        return Pooled(vectors, self.entropy(weights, clips.layout.lengths))
