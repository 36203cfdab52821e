"""Weighted sums of a backbone's layers. One pass over the features serves every architecture."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from depool_stats.hardware import linear
from depool_stats.models.stacked.layout import Layout


class Features(Protocol):
    """One speaker's clips, as their mean and their deviations from it."""

    @property
    def mean(self) -> Tensor: ...  # [layers, width]

    @property
    def deviations(self) -> Tensor: ...  # [layers, clips, width], perhaps in reduced precision


Batch = Sequence[Sequence[Features]]  # each run's speakers


def mix_means(weights: Tensor, batch: Batch, layout: Layout) -> Tensor:
    """`[runs, architectures, layers]` weights give `[architectures, runs, slots, width]`."""
    unused = torch.zeros_like(max(batch, key=len)[0].mean)
    slots = max(layout.speakers)
    means = [run[at].mean if at < len(run) else unused for run in batch for at in range(slots)]
    stacked = torch.stack(means).to(weights).unflatten(0, (len(batch), slots))
    return (weights[:, None] @ stacked).permute(2, 0, 1, 3)


def _places(batch: Batch, layout: Layout) -> list[tuple[int, slice, Features]]:
    starts, ends = layout.starts.tolist(), (layout.starts + layout.counts).tolist()
    return [
        (run, slice(starts[run][slot], ends[run][slot]), speaker)
        for run, speakers in enumerate(batch)
        for slot, speaker in enumerate(speakers)
    ]


@lru_cache(maxsize=512)
def _bags(layers: int, clips: int, architectures: int) -> tuple[Tensor, Tensor]:
    """For each clip and architecture, the rows of `[layers * clips, width]` that it sums."""
    rows = torch.arange(layers * clips, dtype=torch.int32).view(layers, clips).T
    starts = torch.arange(clips * architectures, dtype=torch.int32) * layers
    return rows.repeat_interleave(architectures, 0).flatten(), starts


def _mix_into(out: Tensor, weights: Tensor, deviations: Tensor) -> None:
    """Write the weighted sums of one speaker's layers to `out`, `[architectures, clips, width]`."""
    if not deviations.is_cpu:
        torch.mm(weights, deviations.flatten(1), out=out.flatten(1))
        return
    # A CPU's matrix product first repacks the features, which takes longer than summing them.
    layers, clips, width = deviations.shape
    rows, starts = _bags(layers, clips, len(weights))
    repeated = weights.expand(clips, -1, -1).flatten()
    sums = F.embedding_bag(
        rows, deviations.reshape(-1, width), starts, mode="sum", per_sample_weights=repeated
    )
    out.copy_(sums.view(clips, -1, width).transpose(0, 1))


class _MixDeviations(torch.autograd.Function):
    """Reads the features where they lie, so a batch is never gathered or kept."""

    @staticmethod
    def forward(ctx: Any, weights: Tensor, batch: Batch, layout: Layout) -> tuple[Tensor, ...]:
        ctx.places, ctx.weights = _places(batch, layout), weights.detach()
        mixed = None
        for run, rows, speaker in ctx.places:
            deviations = speaker.deviations.to(weights.device)
            if mixed is None:
                shape = (weights.shape[1], len(batch), max(layout.rows), deviations.shape[2])
                mixed, rounded = deviations.new_empty(shape), ctx.weights.to(deviations.dtype)
            _mix_into(mixed[:, run, rows], rounded[run], deviations)
        assert mixed is not None
        for run, clips in enumerate(layout.clips):
            mixed[:, run, clips:] = 0
        return mixed.unbind()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        total = torch.zeros_like(ctx.weights)
        for run, rows, speaker in ctx.places:
            gradient = torch.stack([each[run, rows] for each in gradients]).flatten(1)
            total[run] += linear(gradient, speaker.deviations.to(total.device).flatten(1))
        return total, None, None


def mix_deviations(weights: Tensor, batch: Batch, layout: Layout) -> tuple[Tensor, ...]:
    """`[runs, architectures, layers]` weights give each architecture's `[runs, rows, width]`."""
    return _MixDeviations.apply(weights, batch, layout)
