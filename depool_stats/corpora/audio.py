"""Decoding a speaker's spans into one waveform, with memory for those spans alone."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import soxr

from depool_stats.corpora.corpus import SAMPLE_RATE, Span
from depool_stats.corpora.decoding import FileOrBytes, Recording, open_recording

# The resampler needs sound on both sides of a span to give what it gives for the whole file.
_MARGIN_SECONDS = 0.25


def to_mono(channels: np.ndarray, channel: int | None = None) -> np.ndarray:
    """One column of [samples, channels], or else their mean."""
    if channel is not None:
        return np.ascontiguousarray(channels[:, channel])
    first, *others = channels.T  # adding columns is much faster than `mean(axis=1)`
    return np.asarray(sum(others, first) / channels.shape[1] if others else first)


def read_speech(
    spans: Sequence[Span], sources: Mapping[str, FileOrBytes] | None = None
) -> np.ndarray:
    """The spans joined in order, as 16 kHz mono float32.

    `sources` maps digests to files or their bytes, for a machine that cannot open the spans' paths.
    """
    by_recording = defaultdict(list)
    for span in spans:
        by_recording[span.digest, span.channel].append(span)
    pieces = {}
    for (digest, channel), own in by_recording.items():
        with open_recording(own[0].path if sources is None else sources[digest]) as recording:
            for first, last, inside in _stretches(own):
                waveform = _read_seconds(recording, channel, first, last)
                for span in inside:
                    start, end = (sample - first * SAMPLE_RATE for sample in span.samples)
                    pieces[span] = waveform[start:end].copy()
    return np.concatenate([pieces[span] for span in spans])


def _stretches(spans: Iterable[Span]) -> Iterator[tuple[int, int, list[Span]]]:
    """Stretches of a file that cover the spans, in order and apart, each with its spans.

    They start on whole seconds, where the samples of every rate coincide.
    """
    first, last = 0, 0
    inside: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start_seconds):
        start = max(math.floor(span.start_seconds - _MARGIN_SECONDS), 0)
        if inside and start >= last:
            yield first, last, inside
            inside = []
        first = first if inside else start
        last = max(last, math.ceil(span.end_seconds + _MARGIN_SECONDS))
        inside.append(span)
    yield first, last, inside


def _read_seconds(recording: Recording, channel: int | None, first: int, last: int) -> np.ndarray:
    blocks = recording.blocks(first * recording.rate, last * recording.rate)
    parts = (to_mono(block, channel) for block in blocks)
    nothing = np.empty(0, np.float32)
    if recording.rate == SAMPLE_RATE:
        return np.concatenate([nothing, *parts])
    resample = soxr.ResampleStream(recording.rate, SAMPLE_RATE, 1).resample_chunk
    return np.concatenate([*map(resample, parts), resample(nothing, last=True)])
