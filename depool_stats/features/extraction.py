"""From a speaker's audio or ready features to a cache entry."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from depool_stats.corpora.audio import read_speech
from depool_stats.corpora.corpus import CLIP_SECONDS, HOP_SECONDS, SAMPLE_RATE, Speaker
from depool_stats.corpora.decoding import FileOrBytes, open_bytes
from depool_stats.errors import InputError
from depool_stats.features.tensors import SpeakerFeatures

Encode = Callable[[np.ndarray], Tensor]


def cut_clips(speech: np.ndarray) -> np.ndarray:
    """A `[clips, samples]` view. Less speech than a clip makes one shorter clip, never padded."""
    length = min(round(CLIP_SECONDS * SAMPLE_RATE), len(speech))
    return sliding_window_view(speech, length)[:: round(HOP_SECONDS * SAMPLE_RATE)]


def _load_array(source: FileOrBytes) -> np.ndarray:
    with open_bytes(source) as file:
        return np.asarray(np.load(file))


def extract_entries(
    speakers: Sequence[Speaker],
    sources: Mapping[str, FileOrBytes],
    encode: Encode,
    dtype: torch.dtype,
) -> Iterator[bytes]:
    """One entry a speaker. `sources` maps digests to audio or `.npy` files, or to their bytes."""

    def read(speaker: Speaker) -> np.ndarray:
        if speaker.spans:
            return cut_clips(read_speech(speaker.spans, sources))
        parts = [_load_array(sources[part.digest]) for part in speaker.ready]
        return np.concatenate(parts, dtype=np.float32)

    with ThreadPoolExecutor(1) as reader:  # the next speaker is decoded while the model runs
        upcoming = reader.submit(read, speakers[0])
        for at, speaker in enumerate(speakers, 1):
            current = upcoming.result()
            if at < len(speakers):
                upcoming = reader.submit(read, speakers[at])
            features = SpeakerFeatures.from_clips(encode(current), dtype)
            if not features.variance.isfinite().all():
                raise InputError(f"Speaker {speaker.id}'s features are not finite, or too large.")
            yield features.to_entry().pack()
