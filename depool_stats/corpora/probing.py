"""One streaming pass over each file, for everything that validation needs to know."""

import hashlib
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from depool_stats.corpora.audio import to_mono
from depool_stats.corpora.decoding import (
    BLOCK_SAMPLES,
    Recording,
    Undecodable,
    content_digest,
    open_recording,
)
from depool_stats.corpora.fingerprints import Fingerprint, Fingerprinter

Track = tuple[Path, int | None]  # a file and one of its channels, or None for their mean
# Speech recorded far too quietly still swings a hundred times more; dither swings less.
SILENT_SWING = 2e-4
_LARGEST_SWING = 100  # only integers that were saved as floats, unscaled, get this far
_FRAMES_A_SECOND = 10
_CONTENT_STRIDE = 31
# A frame is cancelled if its mean keeps under this share of what unrelated channels would keep.
_CANCELLED_BELOW = 0.25
_MOST_ENERGY_CANCELLED = 1 / 3
_LEAST_RATE = 1000


@dataclass(frozen=True)
class Probe:
    """What one channel of a file holds, or why it cannot be used."""

    digest: str = ""  # of the file's bytes
    content: str = ""  # of the decoded values, so that a copy in another container is known
    seconds: float = 0.0
    rate: int = 0
    channels: int = 0
    channels_differ: bool = False
    silences: tuple[tuple[float, float], ...] = ()
    energies: np.ndarray | None = None  # [frames, 2]: of the channels apart, and of their sum
    fingerprint: Fingerprint | None = None
    shape: tuple[int, int, int] = (0, 0, 0)  # of ready features
    cut_short: bool = False
    unreadable: str | None = None  # the cause, if --skip-unreadable may pass over it
    unusable: str | None = None  # the cause, if the user must mend it

    def is_silent(self, start: float, end: float) -> bool:
        return any(first <= start and end <= last for first, last in self.silences)

    def cancels(self, times: Iterable[tuple[float, float]]) -> bool:
        """Whether taking the channels' mean loses much of the sound between these times."""
        if self.energies is None:
            return False
        frames = self.rate / (self.rate // _FRAMES_A_SECOND)
        inside = [
            self.energies[int(start * frames) : int(end * frames) + 1] for start, end in times
        ]
        apart, summed = np.concatenate(inside).T
        cancelled = apart[summed < _CANCELLED_BELOW * apart]
        return bool(cancelled.sum() > _MOST_ENERGY_CANCELLED * apart.sum())


def holds_features(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def probe_all(tracks: Iterable[Track]) -> dict[Track, Probe]:
    tracks = list(dict.fromkeys(tracks))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:
        probes = dict(zip(tracks, pool.map(lambda track: probe(*track), tracks), strict=True))
    equal = {
        (path, None): found
        for (path, _), found in probes.items()
        if found.content and not found.channels_differ
    }
    return equal | probes  # any one of equal channels stands for their mean


def probe(path: Path, channel: int | None) -> Probe:
    try:
        if not path.is_file():
            if PureWindowsPath(path).drive and not path.is_absolute():
                return Probe(unreadable="is on a Windows drive; write it relative to the manifest")
            return Probe(unreadable="is not a file" if path.exists() else "does not exist")
        if path.stat().st_size == 0:
            return Probe(unreadable="is an empty file")
        digest = content_digest(path)
        if holds_features(path):
            return _probe_features(path, digest)
        with open_recording(path) as recording:
            return _probe_audio(recording, channel, digest)
    except Undecodable as error:
        return Probe(unreadable=str(error))
    except OSError as error:
        return Probe(unreadable=f"cannot be opened ({error.strerror})")


def _probe_audio(recording: Recording, channel: int | None, digest: str) -> Probe:
    rate, channels = recording.rate, recording.channels
    if rate < _LEAST_RATE:
        return Probe(unreadable=f"has {rate} samples a second, which cannot hold speech")
    if channel is not None and channel >= channels:
        return Probe(
            unusable=f"has no channel {channel}: it has {channels}, counted from 0. If the "
            "manifest counts from 1, take 1 from every row. To go without its channels, add "
            "--column channel="
        )
    content, fingerprinter = hashlib.sha256(), Fingerprinter(rate)
    swings, energies, samples, differ = [], [], 0, False
    frame = rate // _FRAMES_A_SECOND
    size = frame * max(BLOCK_SAMPLES // frame, 1)
    while parts := list(recording.blocks(samples, samples + size)):
        block = np.concatenate(parts)
        mono, starts = to_mono(block, channel), np.arange(0, len(block), frame)
        swings.append(np.maximum.reduceat(mono, starts) - np.minimum.reduceat(mono, starts))
        if not np.isfinite(swings[-1]).all():
            return Probe(unreadable="holds samples that are NaN or infinite")
        # Enough to tell recordings apart, at a fraction of the cost of every sample.
        content.update(mono[::_CONTENT_STRIDE].tobytes() + swings[-1].tobytes())
        fingerprinter.add(mono)
        differ = differ or any((other != block[:, 0]).any() for other in block.T[1:])
        if channel is None and channels > 1:
            apart = sum(_frame_energies(each, starts) for each in block.T)
            energies.append(np.c_[apart, _frame_energies(mono, starts) * channels**2])
        samples += len(block)
    if samples == 0:
        return Probe(unreadable="holds no audio")
    swing = np.concatenate(swings)  # from the lowest sample to the highest, in each frame
    if swing.max() > _LARGEST_SWING:
        return Probe(unusable="has samples far outside -1 to 1. Divide 16-bit values by 32768")
    edges = np.flatnonzero(np.diff(swing < SILENT_SWING, prepend=False, append=False))
    return Probe(
        digest,
        content.hexdigest(),
        seconds=samples / rate,
        rate=rate,
        channels=channels,
        channels_differ=differ,
        silences=tuple((a, b) for a, b in (edges.reshape(-1, 2) * frame / rate).tolist()),
        energies=np.concatenate(energies) if energies else None,
        fingerprint=fingerprinter.finish(),
        cut_short=recording.is_cut_short(samples),
    )


def _frame_energies(sound: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Each frame's sum of squares about its own mean, so that an offset counts for nothing."""
    sound, lengths = sound.astype(float), np.diff(starts, append=len(sound))
    energies = np.add.reduceat(sound**2, starts) - np.add.reduceat(sound, starts) ** 2 / lengths
    return np.asarray(np.maximum(energies, 0))


def _probe_features(path: Path, digest: str) -> Probe:
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # never unpickles
    except (ValueError, EOFError) as error:
        return Probe(unreadable=f"is not a plain array saved by numpy.save ({error})")
    if array.ndim != 3 or 0 in array.shape:
        cure = " For one layer, save array[:, None]" if array.ndim == 2 else ""
        return Probe(
            unusable=f"has the shape {list(array.shape)}, not [clips, layers, width].{cure}"
        )
    if array.dtype.kind != "f":
        return Probe(unusable=f"holds {array.dtype}, not floating-point numbers")
    content, step = hashlib.sha256(), max(BLOCK_SAMPLES // array[0].size, 1)
    for first in range(0, len(array), step):
        with np.errstate(over="ignore"):
            clips = np.ascontiguousarray(array[first : first + step], dtype=np.float32)
        if not (finite := np.isfinite(clips).all(axis=(1, 2))).all():
            return Probe(unusable=f"holds NaN or infinity, first in clip {first + finite.argmin()}")
        content.update(clips.data)
    return Probe(digest, content.hexdigest(), shape=array.shape)
