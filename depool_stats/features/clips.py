"""Cutting joined speech into overlapping clips."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from depool_stats.corpora.corpus import CLIP_SECONDS, HOP_SECONDS, SAMPLE_RATE


def cut_clips(speech: np.ndarray) -> np.ndarray:
    """A `[clips, samples]` view. Less speech than a clip makes one shorter clip, never padded."""
    length = min(round(CLIP_SECONDS * SAMPLE_RATE), len(speech))
    return sliding_window_view(speech, length)[:: round(HOP_SECONDS * SAMPLE_RATE)]
