"""The normalisations of features that a variant may ask for."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from depool_stats.features.tensors import SpeakerFeatures, pooled_moments
from depool_stats.models.specification import Normalisation
from depool_stats.models.stacked.mixing import Features


class _Standardised:
    """Clips are rescaled when they are read, so that no second copy of a corpus exists."""

    def __init__(self, speaker: SpeakerFeatures, centre: Tensor, gain: Tensor) -> None:
        self._speaker, self._centre, self._gain = speaker, centre, gain

    @property
    def mean(self) -> Tensor:
        return (self._speaker.mean - self._centre) * self._gain

    @property
    def deviations(self) -> Tensor:
        return self._speaker.deviations * self._gain[:, None].to(self._speaker.deviations.dtype)


class _LayerNormalised:
    def __init__(self, speaker: SpeakerFeatures) -> None:
        self._speaker = speaker

    def _clips(self) -> Tensor:
        clips = self._speaker.deviations + self._speaker.mean[:, None]
        return F.layer_norm(clips, clips.shape[-1:])

    @cached_property
    def mean(self) -> Tensor:
        return self._clips().mean(1)

    @property
    def deviations(self) -> Tensor:
        return self._clips().sub_(self.mean[:, None]).to(self._speaker.deviations.dtype)


def _standardise(speakers: Sequence[SpeakerFeatures], train: np.ndarray) -> list[Features]:
    """Zero mean and unit variance over the training speakers' clips, for each layer and channel."""
    centre, variance = pooled_moments([speakers[at] for at in train])
    dtype = speakers[0].mean.dtype
    # A channel that is constant, to within float32 rounding, is centred and not magnified.
    varies = variance.sqrt() > 1e-6 * centre.abs()
    gain = torch.where(varies, variance.rsqrt(), 1.0).to(dtype)
    centre = centre.to(dtype)
    return [_Standardised(speaker, centre, gain) for speaker in speakers]


def normalise(
    speakers: Sequence[SpeakerFeatures], how: Normalisation, training_sets: Sequence[np.ndarray]
) -> list[Sequence[Features]]:
    """All speakers as each run sees them."""
    if how == "standardise":
        return [_standardise(speakers, train) for train in training_sets]
    if how == "layer_norm":
        return [[_LayerNormalised(speaker) for speaker in speakers]] * len(training_sets)
    return [speakers] * len(training_sets)
