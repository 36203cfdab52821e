"""One speaker's features as a block of bytes, the same on disk and in Ray's object store.

A 64-byte header; the mean and the variance over clips, `[layers, width]` in float32; then each
clip's deviation from that mean, `[layers, clips, width]` in the chosen precision. Keeping the mean
apart means that rounding touches only the variation within a speaker, however far from zero the
features lie.
"""

import struct
import zlib
from dataclasses import dataclass

import numpy as np

HEADER_BYTES = 64
_MAGIC = b"DEPOOLF1"
_CHECKSUM = struct.Struct("<I")
_HEADER = struct.Struct("<8s4I")  # magic, layers, clips, width, bytes a deviation


@dataclass(frozen=True)
class Entry:
    mean: np.ndarray
    variance: np.ndarray
    deviations: np.ndarray  # float32, or int16 holding bfloat16, which NumPy lacks

    def pack(self) -> bytes:
        header = _HEADER.pack(_MAGIC, *self.deviations.shape, self.deviations.itemsize)
        arrays = (self.mean, self.variance, self.deviations)
        padded = header.ljust(HEADER_BYTES - _CHECKSUM.size, b"\0")
        parts = [memoryview(padded), *(array.data for array in arrays)]
        checksum = 0
        for part in parts:
            checksum = zlib.crc32(part, checksum)
        return b"".join([_CHECKSUM.pack(checksum), *parts])

    @classmethod
    def view(cls, block: np.ndarray) -> "Entry":
        """Read a block of bytes in place."""
        _, layers, clips, width, size = _HEADER.unpack_from(block.data, _CHECKSUM.size)
        end = HEADER_BYTES + 8 * layers * width
        mean, variance = block[HEADER_BYTES:end].view(np.float32).reshape(2, layers, width)
        deviations = block[end:].view(np.int16 if size == 2 else np.float32)
        return cls(mean, variance, deviations.reshape(layers, clips, width))


def entry_bytes(clips: int, layers: int, width: int, precision: str) -> int:
    return HEADER_BYTES + layers * width * (8 + clips * (2 if precision == "bfloat16" else 4))


def is_intact(block: bytes) -> bool:
    body = memoryview(block)[_CHECKSUM.size :]
    return body[: len(_MAGIC)] == _MAGIC and _CHECKSUM.unpack_from(block)[0] == zlib.crc32(body)
