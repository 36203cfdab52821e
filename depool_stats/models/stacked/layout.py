"""Where each speaker's clips lie in a stacked batch.

Clip tensors are `[runs, rows, channels]`: a run's speakers follow one another with no padding
between them. Speaker tensors are `[runs, slots, channels]`. Unused rows and slots hold finite
values that nothing depends on.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from depool_stats.models.stacked.timetable import Timetable


def round_up(clips: int) -> int:
    """Round up to one of 16 sizes a doubling: each new shape costs the matrix library a set-up."""
    step = max(16, 1 << max(clips.bit_length() - 5, 0))
    return -(-clips // step) * step


class Layout:
    def __init__(
        self, clip_counts: Sequence[Sequence[int]], dtype: torch.dtype, device: torch.device
    ) -> None:
        self.device = device
        self.speakers = [len(run) for run in clip_counts]
        self.clips = [sum(run) for run in clip_counts]
        self.rows = [round_up(clips) for clips in self.clips]
        self.counts = np.zeros((len(clip_counts), max(self.speakers)), dtype=np.int64)
        for padded, run in zip(self.counts, clip_counts, strict=True):
            padded[: len(run)] = run
        self.starts = self.counts.cumsum(1) - self.counts

        offsets = np.arange(max(self.rows)) - self.starts[..., None]
        owned = (offsets >= 0) & (offsets < self.counts[..., None])
        self.membership = torch.from_numpy(owned).to(device, dtype)  # [runs, slots, rows]
        self.lengths = torch.from_numpy(self.counts.clip(1)[..., None]).to(device, dtype)

    @cached_property
    def exclusion(self) -> Tensor:
        """Added to scores before a softmax. Finite, so that an unused slot gives no NaN."""
        return (1 - self.membership) * (torch.finfo(self.membership.dtype).min / 2)

    @cached_property
    def timetable(self) -> Timetable:
        return Timetable(self.counts, self.starts, max(self.rows), self.device)

    def add_to_clips(self, clips: Tensor, speakers: Tensor) -> Tensor:
        """Add each speaker's vector to its clips, in the speakers' precision."""
        return torch.baddbmm(clips.to(speakers.dtype), self.membership.mT, speakers)

    def softmax(self, scores: Tensor) -> Tensor:
        """`[runs, rows]` to weights over each speaker's own clips, `[runs, slots, rows]`."""
        return (scores[:, None] + self.exclusion).softmax(-1)
