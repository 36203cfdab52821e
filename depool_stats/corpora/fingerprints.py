"""A recording in a few bytes a frame, which survive resampling, lossy coding and a change of gain.

A frame's word follows Haitsma and Kalker (ISMIR 2002): each bit says whether the balance between
two neighbouring frequency bands has just risen or fallen.
"""

from dataclasses import dataclass

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

_RATE, _WINDOW, _HOP = 4000, 1024, 64
FRAME_SECONDS = _HOP / _RATE
STEP = 4  # frames over which a change is measured
WORD_BITS = 32
_TAPER = np.hanning(_WINDOW).astype(np.float32)
_BAND_EDGES = np.round(np.geomspace(200, 1800, WORD_BITS + 2) * _WINDOW / _RATE).astype(int)
_LOWEST_BIN = 80 * _WINDOW // _RATE  # above an offset and the hum of the mains
_FLOOR = 1e-12


@dataclass(frozen=True)
class Fingerprint:
    """Frame `n` is centred at `n * FRAME_SECONDS`."""

    words: np.ndarray  # uint32 [frames]
    levels: np.ndarray  # [frames], in decibels


class Fingerprinter:
    """Takes a mono recording block by block."""

    def __init__(self, rate: int) -> None:
        self._resampler = soxr.ResampleStream(rate, _RATE, 1, quality="LQ")
        self._pending = np.zeros(_WINDOW // 2 + STEP * _HOP, np.float32)
        self._words: list[np.ndarray] = [np.empty(0, np.uint32)]
        self._levels: list[np.ndarray] = [np.empty(0, np.float32)]

    def add(self, block: np.ndarray) -> None:
        self._analyse(self._resampler.resample_chunk(block))

    def finish(self) -> Fingerprint:
        rest = self._resampler.resample_chunk(np.empty(0, np.float32), last=True)
        self._analyse(np.pad(rest, (0, _WINDOW // 2)))
        return Fingerprint(np.concatenate(self._words), np.concatenate(self._levels))

    def _analyse(self, sound: np.ndarray) -> None:
        self._pending = np.concatenate([self._pending, sound])
        if len(self._pending) < _WINDOW + STEP * _HOP:
            return
        frames = sliding_window_view(self._pending, _WINDOW)[::_HOP]
        power = np.abs(rfft(frames * _TAPER)[:, : _BAND_EDGES[-1]]) ** 2
        balance = np.diff(np.log(np.add.reduceat(power, _BAND_EDGES[:-1], axis=1) + _FLOOR))
        self._words.append(pack(balance[STEP:] > balance[:-STEP]))
        self._levels.append(10 * np.log10(power[STEP:, _LOWEST_BIN:].sum(axis=1) + _FLOOR))
        self._pending = self._pending[(len(frames) - STEP) * _HOP :]


def pack(bits: np.ndarray) -> np.ndarray:
    """Booleans `[frames, WORD_BITS]` as one uint32 a frame."""
    return np.ascontiguousarray(np.packbits(bits, axis=1)).view(np.uint32)[:, 0]


def loudness_words(levels: np.ndarray) -> np.ndarray:
    """For each frame, whether the level rises at each of the next steps; 0 near the end.

    These serve for sound with too few frequencies to fill the bands.
    """
    rises, reach = levels[STEP:] > levels[:-STEP], STEP * (WORD_BITS - 1) + 1
    words = np.zeros(len(levels), np.uint32)
    if len(rises) >= reach:
        words[: len(rises) - reach + 1] = pack(sliding_window_view(rises, reach)[:, ::STEP])
    return words
