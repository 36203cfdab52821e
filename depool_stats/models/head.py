"""All that one architecture trains on a frozen backbone, for a stack of seeds."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from depool_stats.models.custom.pooling import Custom
from depool_stats.models.poolings.attention import Attention
from depool_stats.models.poolings.base import Pooling
from depool_stats.models.poolings.bigru import BiGru
from depool_stats.models.poolings.mean import Mean
from depool_stats.models.poolings.netvlad import NetVlad
from depool_stats.models.poolings.stats import Stats
from depool_stats.models.poolings.transformer import Transformer
from depool_stats.models.specification import Architecture, Sizes
from depool_stats.models.stacked import Clips, Dropout, Initialiser, Layout, Linear
from depool_stats.models.stacked.mixing import Batch, mix_deviations, mix_means

BUILT_IN: dict[str, Callable[[Sizes, Initialiser], Pooling]] = {
    "mean": Mean,
    "stats": Stats,
    "attention": Attention,
    "transformer": Transformer,
    "bigru": BiGru,
    "netvlad": NetVlad,
}


class Output(NamedTuple):
    log_odds: Tensor  # [runs, slots], of the positive class
    hidden: Tensor  # [runs, slots, units], the classifier's
    routing_entropy: Tensor | None


class Head(nn.Module):
    """Layer weights, a projection, a pooling and a classifier, with one copy for each seed.

    Random streams are named by seed and pooling, so a variant starts where its original does.
    """

    def __init__(
        self,
        architecture: Architecture,
        seeds: Sequence[int],
        layers: int,
        width: int,
        sizes: Sizes,
    ) -> None:
        super().__init__()
        self.architecture = architecture
        initialiser = Initialiser(seeds, architecture.pooling)
        self.layer_logits = initialiser.constant(0, layers)
        self.projection = Linear(width, sizes.projection, initialiser)
        if architecture.source is None:
            self.pooling = BUILT_IN[architecture.pooling](sizes, initialiser)
        else:
            self.pooling = Custom(architecture, sizes, initialiser)
        self.dropout = Dropout(sizes.classifier_dropout, initialiser)
        self.hidden = Linear(self.pooling.width, sizes.classifier_hidden, initialiser)
        self.decision = Linear(sizes.classifier_hidden, 2, initialiser)

    def forward(self, means: Tensor, deviations: Tensor | None, layout: Layout) -> Output:
        pooled = self.pooling(Clips(means, deviations, self.projection, layout))
        hidden = self.hidden(self.dropout(pooled.vectors, layout.speakers)).relu()
        negative, positive = self.decision(hidden).unbind(-1)
        return Output(positive - negative, hidden, pooled.routing_entropy)

    def modules_by_run(self) -> list[nn.Module]:
        """Each run's instance of a user's module. A built-in architecture has none."""
        return list(self.pooling.by_run) if isinstance(self.pooling, Custom) else []

    def stacked_parameters(self) -> list[nn.Parameter]:
        """The parameters outside those modules, whose first axis is the run."""
        own = {each for module in self.modules_by_run() for each in module.parameters()}
        return [each for each in self.parameters() if each not in own]


def run_heads(heads: Sequence[Head], batch: Batch, layout: Layout) -> list[Output]:
    """Apply heads that see the same features, reading those once."""
    weights = torch.stack([head.layer_logits for head in heads], 1).softmax(-1)
    means = mix_means(weights, batch, layout).contiguous()
    readers = [at for at, head in enumerate(heads) if head.pooling.reads_clips]
    mixed = mix_deviations(weights[:, readers], batch, layout) if readers else ()
    deviations = dict(zip(readers, mixed, strict=True))
    return [
        head(own_means, deviations.get(at), layout)
        for at, (head, own_means) in enumerate(zip(heads, means.unbind(), strict=True))
    ]
