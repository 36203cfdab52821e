"""One speaker's features as tensors."""

import warnings
from dataclasses import dataclass

import torch
from torch import Tensor

from depool_stats.features.entry import Entry


@dataclass(frozen=True)
class SpeakerFeatures:
    mean: Tensor  # [layers, width]
    variance: Tensor  # [layers, width]
    deviations: Tensor  # [layers, clips, width]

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
    def clips(self) -> int:
        return self.deviations.shape[1]

    def to(self, device: str) -> "SpeakerFeatures":
        return SpeakerFeatures(*(part.to(device) for part in vars(self).values()))
