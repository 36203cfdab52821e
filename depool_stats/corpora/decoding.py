"""Opening a recording. `check` and the workers both decode through `open_recording`.

libsndfile reads uncompressed audio, FLAC and Ogg. FFmpeg reads the formats that libsndfile lacks,
and those that it can end early: MP3, and Oggs joined end to end. Seeking in lossy audio is inexact,
so that is decoded from the start.
"""

import hashlib
import io
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
import soundfile

from depool_stats.corpora import headers

FileOrBytes = Path | np.ndarray  # a file, or its bytes on a machine that cannot open it
BLOCK_SAMPLES = 2**17
_MP3_OPENINGS = (b"ID3", b"\xff")
# Only formats that hold their own audio: a playlist must not lead to another file or an address.
_FFMPEG_LIMITS = {
    "format_whitelist": "aac,amr,asf,flac,matroska,mov,mp3,nistsphere,ogg,wav",
    "protocol_whitelist": "none",
}
_CONVERT = "Replace it, or convert it to WAV or FLAC"


class Undecodable(Exception):
    """The message completes a sentence that starts with the file's name."""


class Recording(ABC):
    """An open audio file, decoded as a stream of blocks that cannot go back."""

    rate: int
    channels: int

    def __init__(self, stream: Iterator[np.ndarray]) -> None:
        self._stream, self._position = stream, 0
        self._held = np.empty((0, 0), np.float32)  # decoded, and not yet asked for

    def blocks(self, first: int, last: int) -> Iterator[np.ndarray]:
        """Float32 `[samples, channels]` from `first` up to `last`. Calls must move forwards."""
        while self._position < last:
            if not len(self._held):
                self._held = next(self._stream, self._held)
                if not len(self._held):
                    return
            wanted = self._held[: last - self._position]
            self._held = self._held[len(wanted) :]
            skipped = max(first - self._position, 0)
            self._position += len(wanted)
            if skipped < len(wanted):
                yield wanted[skipped:]

    @abstractmethod
    def is_cut_short(self, samples: int) -> bool:
        """Whether the file promises more than the `samples` that decoding all of it gave."""


def content_digest(source: FileOrBytes) -> str:
    """The SHA-256 of a file's bytes."""
    if isinstance(source, np.ndarray):
        return hashlib.sha256(source.data).hexdigest()
    with source.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def open_bytes(source: FileOrBytes) -> BinaryIO:
    if isinstance(source, np.ndarray):
        return io.BytesIO(source.data)
    file = io.FileIO(source)
    file.name = ""  # decoders take hints from a name, which a worker on another machine lacks
    return io.BufferedReader(file)


@contextmanager
def open_recording(source: FileOrBytes) -> Iterator[Recording]:
    with ExitStack() as stack:
        file = stack.enter_context(open_bytes(source))
        try:
            if (sound := _open_with_libsndfile(file)) is not None:
                yield _Libsndfile(stack.enter_context(sound), file)
            else:
                file.seek(0)
                container = av.open(file, "r", container_options=_FFMPEG_LIMITS)
                yield _FFmpeg(stack.enter_context(container), file)
        except (soundfile.LibsndfileError, av.FFmpegError) as error:
            cause = error.strerror if isinstance(error, av.FFmpegError) else error.error_string
            raise Undecodable(
                f"is not readable audio ({str(cause).rstrip('.')}). {_CONVERT}"
            ) from error


def _open_with_libsndfile(file: BinaryIO) -> soundfile.SoundFile | None:
    if headers.read_at(file, 0, 3).startswith(_MP3_OPENINGS) or headers.is_joined_ogg(file):
        return None
    try:
        sound = soundfile.SoundFile(file)
    except soundfile.LibsndfileError:
        if headers.read_at(file, 0, 4) == b"RIFF":  # FFmpeg would read a part of a broken WAV
            raise
        return None
    if sound.frames < headers.UNKNOWN and not sound.subtype.startswith("MPEG"):
        return sound
    sound.close()
    return None


class _Libsndfile(Recording):
    def __init__(self, sound: soundfile.SoundFile, file: BinaryIO) -> None:
        self.rate, self.channels = sound.samplerate, sound.channels
        self._sound, self._file = sound, file
        super().__init__(self._read(sound.frames))

    def blocks(self, first: int, last: int) -> Iterator[np.ndarray]:
        if self._sound.format == "OGG" or not self._sound.seekable():
            return super().blocks(first, last)
        if first != self._sound.tell():
            self._sound.seek(min(first, self._sound.frames))
        return self._read(last - first)

    def _read(self, count: int) -> Iterator[np.ndarray]:
        while len(block := self._sound.read(min(count, BLOCK_SAMPLES), "float32", always_2d=True)):
            count -= len(block)
            yield block

    def is_cut_short(self, samples: int) -> bool:
        sound, file = self._sound, self._file
        if headers.hides_audio(sound, file):
            raise Undecodable(
                "holds more than its header states, as when files are joined byte by byte or a "
                "recorder fails. Mend it, or list the parts"
            )
        if sound.format == "OGG" and not headers.ogg_is_closed(file):
            return True
        stated = headers.sphere_samples(file) if sound.format == "NIST" else sound.frames
        return headers.lacks_bytes(sound) or stated - samples > headers.SLACK_SECONDS * self.rate


class _FFmpeg(Recording):
    def __init__(self, container: av.container.InputContainer, file: BinaryIO) -> None:
        if len(tracks := container.streams.audio) > 1:
            raise Undecodable(f"holds {len(tracks)} audio tracks. Save the right one as a file")
        if not tracks or tracks[0].codec_context is None:
            raise Undecodable("is not readable audio (it has no track in a known codec)")
        self._container, self._track, self._file = container, tracks[0], file
        self._format = container.format.name.partition(",")[0]
        self._first_byte: int | None = None
        frames = self._frames()
        if (opening := next(frames, None)) is None:
            raise Undecodable("holds no audio")
        self.rate, self.channels = opening.sample_rate, opening.layout.nb_channels
        super().__init__(self._gather(chain([opening], frames)))

    def _frames(self) -> Iterator[av.AudioFrame]:
        # Tags between joined MP3s do not decode. Anywhere else, a gap would shift later times.
        tolerated, failures = 2 if self._format == "mp3" else 0, 0
        for packet in self._container.demux(self._track):
            if self._first_byte is None:
                self._first_byte = packet.pos
            try:
                frames = self._track.decode(packet)
            except av.InvalidDataError:
                failures += 1
                continue
            if frames and failures > tolerated:
                raise Undecodable("is damaged part of the way through")
            failures = 0 if frames else failures
            yield from frames

    def _gather(self, frames: Iterator[av.AudioFrame]) -> Iterator[np.ndarray]:
        as_floats = av.AudioResampler(format="flt")
        parts, gathered = [], 0
        for frame in frames:
            if (frame.sample_rate, frame.layout.nb_channels) != (self.rate, self.channels):
                raise Undecodable(f"changes its sample rate or channels. {_CONVERT}")
            for converted in as_floats.resample(frame):
                parts.append(converted.to_ndarray().reshape(-1, self.channels))
                gathered += converted.samples
            if gathered >= BLOCK_SAMPLES:
                yield np.concatenate(parts)
                parts, gathered = [], 0
        if gathered:
            yield np.concatenate(parts)

    def is_cut_short(self, samples: int) -> bool:
        if self._format == "ogg" and not headers.ogg_is_closed(self._file):
            return True
        return self._stated_seconds() - samples / self.rate > headers.SLACK_SECONDS

    def _stated_seconds(self) -> float:
        """Zero where the file states none. FFmpeg then offers a guess, which must not count."""
        track = self._track
        if self._format == "wav":
            return headers.wav_samples(self._file) / self.rate
        if self._format == "mp3":
            return headers.mp3_samples(self._file, self._first_byte or 0, self.rate) / self.rate
        if self._format == "matroska" and len(self._container.streams) == 1:
            return (self._container.duration or 0) / av.time_base
        if self._format in ("asf", "flac", "mov", "nistsphere", "ogg") and track.time_base:
            return float((track.duration or 0) * track.time_base)
        return 0
