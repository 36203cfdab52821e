"""Soft assignment to clusters; residual sums normalised per cluster, joined, normalised again."""

import torch.nn.functional as F

from depool_stats.models.poolings.base import Pooled, Pooling
from depool_stats.models.specification import Sizes
from depool_stats.models.stacked import Clips, Initialiser, Linear


class NetVlad(Pooling):
    def __init__(self, sizes: Sizes, initialiser: Initialiser) -> None:
        super().__init__()
        self.width = sizes.netvlad_clusters * sizes.projection
        self.assign = Linear(sizes.projection, sizes.netvlad_clusters, initialiser)
        self.centres = initialiser.normal(0.02, 1, sizes.netvlad_clusters, sizes.projection)

    def forward(self, clips: Clips) -> Pooled:
        layout = clips.layout
        shares = clips.through(self.assign).mT.contiguous().softmax(1)
        shares = shares[:, None] * layout.membership[:, :, None]  # [runs, slots, clusters, rows]
        mass = shares.sum(-1, keepdim=True)
        residuals = clips.weighted_sums(shares) - mass * self.centres
        vectors = F.normalize(F.normalize(residuals, dim=-1).flatten(2), dim=-1)
        use = mass.mT / layout.lengths[..., None]
        return Pooled(vectors, self.entropy(use, use.new_full((), use.shape[-1])))
