"""One speaker's features as tensors."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from depool_stats.features.entry import Entry


@dataclass(frozen=True)
class SpeakerFeatures:
    mean: Tensor  # [layers, width]
    variance: Tensor  # [layers, width]
    stored_deviations: Tensor  # [layers, clips, width]
    widened: bool = False  # stored in bfloat16, for a machine that computes in float32

    @classmethod
    def from_clips(cls, clips: Tensor, dtype: torch.dtype = torch.float32) -> "SpeakerFeatures":
        """From `[clips, layers, width]`; `dtype` is the precision of the large products."""
        count, layers, width = clips.shape
        exact = torch.promote_types(dtype, torch.float32)
        mean, variance = clips.new_empty(2, layers, width, dtype=exact)
        deviations = clips.new_empty(layers, count, width, dtype=dtype)
        for layer in range(layers):
            values = clips[:, layer].to(exact)
            mean[layer] = values.mean(0)
            centred = values - mean[layer]
            variance[layer] = centred.square().mean(0)
            deviations[layer] = centred
        return cls(mean, variance, deviations)

    @classmethod
    def from_entry(cls, entry: Entry) -> "SpeakerFeatures":
        """Shares the entry's memory."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            mean, variance, deviations = map(torch.from_numpy, vars(entry).values())
        if deviations.dtype == torch.int16:
            deviations = deviations.view(torch.bfloat16)
        return cls(mean, variance, deviations)

    def to_entry(self) -> Entry:
        bits = torch.int16 if self.deviations.dtype == torch.bfloat16 else torch.float32
        return Entry(self.mean.numpy(), self.variance.numpy(), self.deviations.view(bits).numpy())

    @property
    def deviations(self) -> Tensor:
        return self.stored_deviations.float() if self.widened else self.stored_deviations

    @property
    def clips(self) -> int:
        return self.stored_deviations.shape[1]

    def to(self, device: str) -> "SpeakerFeatures":
        parts = (self.mean, self.variance, self.stored_deviations)
        mean, variance, deviations = (part.to(device) for part in parts)
        return SpeakerFeatures(mean, variance, deviations, self.widened)


def pooled_moments(speakers: Sequence[SpeakerFeatures]) -> tuple[Tensor, Tensor]:
    """The mean and variance over all their clips, `[layers, width]` in float64."""
    clips = sum(speaker.clips for speaker in speakers)
    centre = torch.zeros_like(speakers[0].mean, dtype=torch.float64)
    variance = torch.zeros_like(centre)
    for speaker in speakers:
        centre += speaker.mean.double() * (speaker.clips / clips)
    for speaker in speakers:
        variance += (speaker.variance + (speaker.mean - centre).square()) * (speaker.clips / clips)
    return centre, variance


def feature_scales(speakers: Sequence[SpeakerFeatures]) -> np.ndarray:
    """`[layers, 3]`: the root mean square of a layer, of its mean vector, and of what is left."""
    centre, variance = pooled_moments(speakers)
    offset, deviation = centre.square().mean(1), variance.mean(1)
    return torch.stack([offset + deviation, offset, deviation], 1).sqrt().numpy()
