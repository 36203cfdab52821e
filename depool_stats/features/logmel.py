"""A backbone with no weights: statistics of the log-mel spectrogram."""

import numpy as np
import torch
from torch import Tensor

from depool_stats.corpora.corpus import SAMPLE_RATE
from depool_stats.features.checkpoints import LOGMEL_SHAPE

WINDOW_SAMPLES, HOP_SAMPLES = 400, 160


def mel_filters(bands: int) -> Tensor:
    """Triangles spaced evenly on the HTK mel scale, `[bands, frequencies]`."""
    top = np.log1p(SAMPLE_RATE / 2 / 700)
    edges = 700 * np.expm1(np.linspace(0, top, bands + 2))
    frequencies = np.fft.rfftfreq(WINDOW_SAMPLES, 1 / SAMPLE_RATE)
    triangles = [np.interp(frequencies, edges[at : at + 3], [0, 1, 0]) for at in range(bands)]
    return torch.tensor(np.array(triangles), dtype=torch.float32)


class LogMel:
    """Three layers: each band's level, its distance from that level, and its change a frame."""

    def __init__(self) -> None:
        self.filters = mel_filters(LOGMEL_SHAPE[1])
        self.window = torch.hann_window(WINDOW_SAMPLES)

    def __call__(self, clips: np.ndarray) -> Tensor:
        return torch.stack([self._encode(torch.tensor(clip)) for clip in clips])

    def _encode(self, clip: Tensor) -> Tensor:
        spectrum = torch.stft(
            clip, WINDOW_SAMPLES, HOP_SAMPLES, window=self.window, return_complex=True
        )
        power = self.filters @ spectrum.abs().square()
        level = (power.clamp(min=1e-10).log10() + 4) / 4  # speech then lies near -1 to 1
        states = (level, (level - level.mean(1, keepdim=True)).abs(), level.diff().abs())
        return torch.stack([state.mean(1) for state in states])
