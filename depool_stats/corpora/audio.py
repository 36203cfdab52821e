"""Decoding a speaker's spans into one waveform."""

import io
from collections.abc import Iterable, Mapping
from itertools import groupby

import numpy as np
import soundfile
import soxr

from depool_stats.corpora.corpus import SAMPLE_RATE, Span


def to_mono(channels: np.ndarray) -> np.ndarray:
    """The mean of [samples, channels]; adding columns is much faster than `mean(axis=1)`."""
    first, *others = channels.T
    return np.asarray(sum(others, first) / channels.shape[1] if others else first)


def read_speech(spans: Iterable[Span], contents: Mapping[str, bytes] | None = None) -> np.ndarray:
    """The spans joined in order, as 16 kHz mono float32.

    `contents` maps digests to the files' bytes, for a machine that cannot open the paths.
    """
    pieces = []
    for (digest, path), in_file in groupby(spans, key=lambda span: (span.digest, span.path)):
        # Whole files are decoded because seeking in MP3 is not exact to the sample.
        source = path if contents is None else io.BytesIO(contents[digest])
        channels, rate = soundfile.read(source, dtype="float32", always_2d=True)
        waveform = to_mono(channels)
        if rate != SAMPLE_RATE:
            waveform = soxr.resample(waveform, rate, SAMPLE_RATE)
        for span in in_file:
            start, end = (round(at * SAMPLE_RATE) for at in (span.start_seconds, span.end_seconds))
            pieces.append(waveform[start:end])
    return np.concatenate(pieces)
