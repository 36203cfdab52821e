"""A user's module as one of the package's poolings."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from depool_stats.models.custom.construction import build
from depool_stats.models.custom.generators import seeded
from depool_stats.models.poolings.base import Pooled, Pooling
from depool_stats.models.specification import Architecture, Sizes
from depool_stats.models.stacked.clips import Clips
from depool_stats.models.stacked.streams import Initialiser


class Custom(Pooling):
    """One instance a run, each under random generators of its own."""

    def __init__(self, architecture: Architecture, sizes: Sizes, initialiser: Initialiser) -> None:
        super().__init__()
        self.streams = [rng.spawn(1)[0] for rng in initialiser.streams]
        self.by_run = nn.ModuleList()
        for run in range(len(self.streams)):
            module, output = build(architecture, sizes.projection, self._next_seed(run))
            assert isinstance(output, Tensor)
            self.width = output.shape[1]
            self.by_run.append(module)

    def _next_seed(self, run: int) -> int:
        return int(self.streams[run].integers(2**63))

    def forward(self, clips: Clips) -> Pooled:
        layout = clips.layout
        projected = layout.add_to_clips(clips.deviations(), clips.means)
        slots, vectors = max(layout.speakers), []
        for run, (module, rows) in enumerate(zip(self.by_run, projected.unbind(), strict=True)):
            if not (speakers := layout.speakers[run]):
                vectors.append(rows.new_zeros(slots, self.width))
                continue
            counts = layout.counts[run, :speakers].tolist()
            padded = pad_sequence(list(rows[: sum(counts)].split(counts)), batch_first=True)
            mask = torch.arange(max(counts), device=rows.device) < layout.lengths[run, :speakers]
            with seeded(self._next_seed(run), rows.device):
                vectors.append(F.pad(module(padded, mask), (0, 0, 0, slots - speakers)))
        return Pooled(torch.stack(vectors))
