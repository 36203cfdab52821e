"""One streaming pass over each file, for everything that validation needs to know."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np
import soundfile

from depool_stats.corpora.audio import to_mono

# Speech recorded far too quietly still swings a hundred times more; dither swings less.
SILENT_SWING = 2e-4
_FRAMES_A_SECOND = 10
_BLOCK_SAMPLES = 2**17
_CONTENT_STRIDE = 31


@dataclass(frozen=True)
class Probe:
    digest: str = ""  # of the file's bytes
    content: str = ""  # of the decoded values, so that a copy in another container is known
    seconds: float = 0.0
    silences: tuple[tuple[float, float], ...] = ()
    shape: tuple[int, ...] = ()
    cut_short: bool = False
    unreadable: str | None = None
    unusable: str | None = None

    def is_silent(self, start: float, end: float) -> bool:
        return any(first <= start and end <= last for first, last in self.silences)


def probe(path: Path, *, features: bool) -> Probe:
    try:
        if not path.is_file():
            if PureWindowsPath(path).drive and not path.is_absolute():
                return Probe(unreadable="is on a Windows drive; write it relative to the manifest")
            return Probe(unreadable="is not a file" if path.exists() else "does not exist")
        if path.stat().st_size == 0:
            return Probe(unreadable="is an empty file")
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return _probe_features(path, digest) if features else _probe_audio(path, digest)
    except OSError as error:
        return Probe(unreadable=f"cannot be opened ({error.strerror})")


def _probe_audio(path: Path, digest: str) -> Probe:
    content, swings, samples = hashlib.sha256(), [], 0
    try:
        with soundfile.SoundFile(path) as audio:
            rate, promised = audio.samplerate, audio.frames
            frame = max(rate // _FRAMES_A_SECOND, 1)
            block = frame * max(_BLOCK_SAMPLES // frame, 1)
            while len(channels := audio.read(block, dtype="float32", always_2d=True)):
                mono = to_mono(channels)
                starts = np.arange(0, len(mono), frame)
                swings.append(np.maximum.reduceat(mono, starts) - np.minimum.reduceat(mono, starts))
                # Enough to tell recordings apart, at a fraction of the cost of every sample.
                content.update(mono[::_CONTENT_STRIDE].tobytes() + swings[-1].tobytes())
                samples += len(mono)
            header = re.search(r"^data : (\d+) \(should be (\d+)\)", audio.extra_info, re.MULTILINE)
    except (soundfile.SoundFileError, TypeError) as error:  # TypeError: `.raw` has no header
        cause = str(getattr(error, "error_string", error)).rstrip(".")
        return Probe(unreadable=f"is not readable WAV, FLAC, MP3 or Ogg audio ({cause})")
    if samples == 0:
        return Probe(unreadable="holds no audio")
    swing = np.concatenate(swings)
    if not np.isfinite(swing).all():
        return Probe(unreadable="holds samples that are NaN or infinite")
    edges = np.flatnonzero(np.diff(swing < SILENT_SWING, prepend=False, append=False))
    # Streaming recorders leave the largest size in the header, which promises nothing.
    lost_bytes = header is not None and int(header[2]) + rate < int(header[1]) < 2**31 - 2**16
    return Probe(
        digest,
        content.hexdigest(),
        seconds=samples / rate,
        silences=tuple((a, b) for a, b in (edges.reshape(-1, 2) * frame / rate).tolist()),
        cut_short=lost_bytes or samples + rate < promised < 2**62,
    )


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
    content, step = hashlib.sha256(), max(_BLOCK_SAMPLES // array[0].size, 1)
    for first in range(0, len(array), step):
        with np.errstate(over="ignore"):
            clips = np.ascontiguousarray(array[first : first + step], dtype=np.float32)
        if not (finite := np.isfinite(clips).all(axis=(1, 2))).all():
            return Probe(unusable=f"holds NaN or infinity, first in clip {first + finite.argmin()}")
        content.update(clips.data)
    return Probe(digest, content.hexdigest(), shape=tuple(array.shape))
