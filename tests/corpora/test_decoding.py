"""Every format gives its whole length or is refused, in `check` and in a worker alike."""

import io
import tracemalloc

import av
import numpy as np
import pytest
import soundfile
import soxr

from depool_stats.corpora.audio import read_speech
from depool_stats.corpora.corpus import Span
from depool_stats.corpora.probing import probe


def sweep_tone(seconds, rate):
    time = np.arange(seconds * rate) / rate
    return (0.4 * np.sin(2 * np.pi * (200 + 40 * time) * time)).astype(np.float32)


def saved(sound, rate, format, subtype=None):
    file = io.BytesIO()
    soundfile.write(file, sound, rate, subtype, format=format)
    return file.getvalue()


def encoded(path, sound, rate, codec, **options):
    with av.open(str(path), "w", options=options) as container:
        track = container.add_stream(codec, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(sound[None], "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*track.encode(frame), *track.encode()])
    return path


def probed(tmp_path, content):
    (tmp_path / "sound").write_bytes(content)
    return probe(tmp_path / "sound", None)


@pytest.mark.parametrize(
    "format",
    ["WAV", "WAV GSM610", "RF64", "W64", "AIFF", "AU", "NIST", "FLAC", "MP3", "OGG", "OGG OPUS"],
)
def test_a_whole_file_has_its_length_and_half_of_one_is_refused(tmp_path, format):
    noise = np.random.default_rng(0).uniform(-0.3, 0.3, 6 * 8000)
    content = saved(noise, 8000, *format.split())
    whole = probed(tmp_path, content)
    assert (whole.seconds, whole.cut_short) == (pytest.approx(6, abs=0.05), False)
    half = probed(tmp_path, content[: len(content) // 2])
    assert half.cut_short or half.unreadable


def test_a_phones_m4a(tmp_path):
    sound = sweep_tone(4, 16_000)
    path = encoded(tmp_path / "memo.m4a", sound, 16_000, "aac", movflags="faststart")
    assert probe(path, None).seconds == pytest.approx(4, abs=0.07)
    assert np.corrcoef(read_speech([Span(path, "", 1, 3)]), sound[16_000:48_000])[0, 1] > 0.99
    assert probed(tmp_path, path.read_bytes()[: path.stat().st_size // 2]).cut_short


def test_half_of_a_wav_that_holds_mp3_is_refused(tmp_path):
    path = encoded(tmp_path / "memo.wav", sweep_tone(4, 16_000), 16_000, "mp3")
    whole = probe(path, None)
    assert (whole.seconds, whole.cut_short) == (pytest.approx(4, abs=0.15), False)
    assert probed(tmp_path, path.read_bytes()[: path.stat().st_size // 2]).cut_short


def test_integers_saved_as_floats_are_refused_but_loud_floats_are_not(tmp_path):
    sound = sweep_tone(1, 8000)
    assert "32768" in probed(tmp_path, saved(sound * 32768, 8000, "WAV", "FLOAT")).unusable
    assert probed(tmp_path, saved(sound * 5, 8000, "WAV", "FLOAT")).seconds == 1


def test_a_streamed_wav_promises_nothing(tmp_path):
    content = bytearray(saved(sweep_tone(2, 8000), 8000, "WAV"))
    content[4:8] = content[40:44] = b"\xff" * 4
    found = probed(tmp_path, content)
    assert (found.seconds, found.cut_short) == (2, False)


@pytest.mark.parametrize("format", ["MP3", "OGG"])
def test_joined_lossy_files_are_read_to_the_end(tmp_path, format):
    parts = [saved(sweep_tone(seconds, 44_100), 44_100, format) for seconds in (2, 3)]
    found = probed(tmp_path, b"".join(parts))
    assert (found.seconds, found.cut_short) == (pytest.approx(5, abs=0.12), False)
    other_rate = saved(sweep_tone(2, 32_000), 32_000, format)
    assert probed(tmp_path, parts[0] + other_rate).unreadable


@pytest.mark.parametrize("format", ["WAV", "FLAC"])
def test_joined_lossless_files_are_refused_but_a_tag_may_follow(tmp_path, format):
    content = saved(sweep_tone(2, 8000), 8000, format)
    assert probed(tmp_path, content + content).unreadable
    assert probed(tmp_path, content + b"TAG" + bytes(125)).seconds == 2


def test_a_wav_whose_header_stopped_before_its_sound_did(tmp_path):
    sound = sweep_tone(4, 8000)
    content = saved(sound[:8000], 8000, "WAV")[:44] + saved(sound, 8000, "WAV")[44:]
    assert "more than its header states" in probed(tmp_path, content).unreadable


def test_an_mp3_that_states_no_length(tmp_path):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 44_100)
    content = saved(np.r_[noise, 0.01 * sweep_tone(5, 44_100)], 44_100, "MP3")
    found = probed(tmp_path, content[content.index(b"\xff\xfb", 4) :])
    assert (found.seconds, found.cut_short) == (pytest.approx(6, abs=0.1), False)


def test_a_worker_with_only_the_bytes_of_a_padded_mp3_decodes_what_check_did(tmp_path):
    path = tmp_path / "padded.mp3"
    empty_tag = b"ID3\x04" + bytes(6)
    path.write_bytes(empty_tag + bytes(700) + saved(sweep_tone(3, 16_000), 16_000, "MP3"))
    found = probe(path, None)
    spans = [Span(path, found.digest, 0, found.seconds)]
    shipped = read_speech(spans, {found.digest: np.fromfile(path, np.uint8)})
    assert len(shipped) / 16_000 == found.seconds == pytest.approx(3, abs=0.15)
    assert np.array_equal(shipped, read_speech(spans))


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile real.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nreal.mp3\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_leads_to_no_other_file(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "real.mp3").write_bytes(saved(sweep_tone(2, 16_000), 16_000, "MP3"))
    (tmp_path / "list.m3u8").write_text(text)
    assert "not readable" in probe(tmp_path / "list.m3u8", None).unreadable


@pytest.mark.parametrize(
    ("format", "rate"), [("WAV", 16_000), ("FLAC", 44_100), ("MP3", 48_000), ("OGG", 22_050)]
)
def test_spans_are_slices_of_the_whole_file_resampled(tmp_path, format, rate):
    random, path = np.random.default_rng(1), tmp_path / "sound"
    path.write_bytes(saved(random.uniform(-0.4, 0.4, (20 * rate, 2)), rate, format))
    whole = soundfile.read(path, dtype="float32")[0][:, 1]
    whole = whole if rate == 16_000 else soxr.resample(whole, rate, 16_000)
    for _ in range(4):
        spans = [Span(path, "", at, at + random.uniform(0.1, 2), 1) for at in 18 * random.random(5)]
        expected = np.concatenate([whole[slice(*span.samples)] for span in spans])
        np.testing.assert_allclose(read_speech(spans), expected, atol=1e-5)


def test_a_short_span_of_a_long_file_is_not_decoded_whole(tmp_path):
    soundfile.write(tmp_path / "long.wav", np.zeros(300 * 48_000, np.int16), 48_000)
    tracemalloc.start()
    read_speech([Span(tmp_path / "long.wav", "", 200, 202)])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "long.wav").stat().st_size / 5
