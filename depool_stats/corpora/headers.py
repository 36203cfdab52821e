"""What audio formats state about their own length, which decoders pass over in silence."""

import io
import re
from typing import BinaryIO

import soundfile

UNKNOWN = 2**62  # libsndfile's lengths from here up mean that the file states none
SLACK_SECONDS = 0.25  # an encoder's delay and padding stay under this
# Recorders that stream leave a size near the largest that the field holds, which promises nothing.
_PLACEHOLDERS = (range(2**31 - 2**24, 2**31 + 2**8), range(2**32 - 2**16, 2**32 + 2**8))
# libsndfile logs a wrong size of the audio in WAV, CAF, AIFF, AU, Wave64 and RF64 like this.
_WRONG_AUDIO_SIZE = r"^ *(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)"
# After `Xing` or `Info` come flags, which are odd if the count of frames follows.
_MP3_FRAME_COUNT = (
    rb"(?s)\0{7}(?:(?:Xing|Info)\0\0\0[\x01\x03\x05\x07\x09\x0b\x0d\x0f]|VBRI.{10})(.{4})"
)
_FLAC_OPENING = re.compile(rb"fLaC[\0\x80]\0\0\x22")
_OGG_OPENING = re.compile(rb"OggS\0\x02")
_LONGEST_OGG_PAGE = 65_307
_LONGEST_MP3_FRAME = 1_441


def read_at(file: BinaryIO, position: int, count: int) -> bytes:
    """Leaves the file where it was. A negative position counts from the end."""
    before, size = file.tell(), file.seek(0, io.SEEK_END)
    file.seek(position if position >= 0 else max(size + position, 0))
    found = file.read(count)
    file.seek(before)
    return found


def _opens_again(file: BinaryIO, opening: re.Pattern[bytes]) -> bool:
    step, position = 2**20, 1
    while block := read_at(file, position, step + 8):
        if opening.search(block):
            return True
        position += step
    return False


def is_joined_ogg(file: BinaryIO) -> bool:
    return read_at(file, 0, 4) == b"OggS" and _opens_again(file, _OGG_OPENING)


def lacks_bytes(sound: soundfile.SoundFile) -> bool:
    """Whether the header of an uncompressed file gives a larger size than is there."""
    if not (sizes := re.search(_WRONG_AUDIO_SIZE, sound.extra_info, re.MULTILINE)):
        return False
    stated, present = map(int, sizes.groups())
    if stated >= UNKNOWN or any(stated in placeholder for placeholder in _PLACEHOLDERS):
        return False
    return bool(stated - present > _slack_bytes(sound, present))


def hides_audio(sound: soundfile.SoundFile, file: BinaryIO) -> bool:
    """Whether a WAV or FLAC file goes on past its stated end, with more than a tag or zeros."""
    if sound.format == "FLAC":
        return _opens_again(file, _FLAC_OPENING)
    audio = re.search(r"^data : (\d+)$", sound.extra_info, re.MULTILINE)
    if read_at(file, 0, 4) != b"RIFF" or not audio:
        return False
    stated_end, audio_bytes = 8 + int.from_bytes(read_at(file, 4, 4), "little"), int(audio[1])
    if stated_end < audio_bytes:  # a size that was never filled in
        return False
    slack = round(_slack_bytes(sound, audio_bytes))
    rest = read_at(file, stated_end, 2 * slack).lstrip(b"\0")
    return len(rest) > slack and not rest.upper().startswith((b"ID3", b"TAG", b"APETAG", b"LIST"))


def _slack_bytes(sound: soundfile.SoundFile, audio_bytes: int) -> float:
    return float(SLACK_SECONDS * sound.samplerate * audio_bytes / max(sound.frames, 1))


def sphere_samples(file: BinaryIO) -> int:
    stated = re.search(rb"sample_count -i (\d+)", read_at(file, 0, 1024))
    return int(stated[1]) if stated else 0


def wav_samples(file: BinaryIO) -> int:
    """The samples that a WAV of compressed audio states in its `fact` chunk; 0 without one."""
    stated = re.search(rb"(?s)fact\x04\0\0\0(.{4})", read_at(file, 0, 1024))
    return int.from_bytes(stated[1], "little") if stated else 0


def mp3_samples(file: BinaryIO, first_byte: int, rate: int) -> int:
    """From the optional header in or just before the first frame of sound; 0 without one."""
    around = read_at(file, max(first_byte - _LONGEST_MP3_FRAME, 0), _LONGEST_MP3_FRAME + 64)
    stated = re.search(_MP3_FRAME_COUNT, around)
    return int.from_bytes(stated[1]) * (1152 if rate >= 32_000 else 576) if stated else 0


def ogg_is_closed(file: BinaryIO) -> bool:
    """Ogg states no length, but its last page is whole and marked as the last."""
    tail = read_at(file, -2 * _LONGEST_OGG_PAGE, 2 * _LONGEST_OGG_PAGE)
    page = tail[tail.rfind(b"OggS\0") :]
    if len(page) < 27:
        return False
    is_last, segments = page[5] & 4, page[26]
    return bool(is_last) and len(page) >= 27 + segments + sum(page[27 : 27 + segments])
