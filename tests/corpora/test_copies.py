"""One recording under two speakers is found when altered, and different people are left alone."""

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr

from depool_stats.corpora import copies
from depool_stats.corpora.loading import inspect_corpora
from depool_stats.corpora.voices import draw_voice, speak

RATE = 16_000


def speech(seed, seconds=5, words=None):
    """Those with the same `words` have the same syllables, timing and melody."""
    voice = draw_voice(np.random.RandomState(seed), female=False, flat_share=0.2)
    if words is not None:
        voice = type(voice)(**vars(voice) | {"syllable_seconds": 0.2, "pause_seconds": 0.3})
    sound = speak(voice, seconds, np.random.RandomState(seed if words is None else words))
    sound += np.random.default_rng(seed).normal(0, 0.01, len(sound))
    return 0.4 * sound / np.abs(sound).max()


def hum(seed, hertz=150):
    loudness = np.random.default_rng(seed).random(25)
    time = np.arange(6 * RATE) / RATE
    return 0.3 * np.interp(time, np.arange(25) / 4, loudness) * np.sin(2 * np.pi * hertz * time)


def problems(folder, sounds, *others):
    paths = [f"{at}.wav" for at in range(len(sounds))]
    for path, sound in zip(paths, sounds, strict=True):
        soundfile.write(folder / path, sound, RATE)
    rows = pd.DataFrame([{"path": path} for path in paths] + list(others))
    rows.assign(speaker=rows.index, label=rows.index % 2).to_csv(folder / "manifest.csv")
    return inspect_corpora([folder])[0].problems


@pytest.mark.parametrize("make", [speech, hum])
@pytest.mark.parametrize(
    ("suffix", "rate"), [("wav", 16_000), ("flac", 8000), ("mp3", 44_100), ("ogg", 22_050)]
)
def test_an_altered_copy_is_found(tmp_path, make, suffix, rate):
    sounds = [make(seed) for seed in range(10)]
    altered = soxr.resample(-0.4 * sounds[3][11_111:-3000], RATE, rate)
    soundfile.write(tmp_path / f"copy.{suffix}", altered, rate)
    (problem,) = problems(tmp_path, sounds, {"path": f"copy.{suffix}"})
    assert problem.startswith("speaker 10:") and "3.wav (from 0.7 s) of speaker 3," in problem


def test_only_the_stretches_in_use_count(tmp_path):
    sounds, interview = [speech(seed) for seed in range(8)], speech(8, 10)
    soundfile.write(tmp_path / "a.wav", interview, RATE)
    soundfile.write(tmp_path / "b.mp3", interview / 2, RATE)
    first = {"path": "a.wav", "end": 5}
    assert not problems(tmp_path, sounds, first, {"path": "b.mp3", "start": 5})
    assert len(problems(tmp_path, sounds, first, {"path": "b.mp3", "start": 1, "end": 4})) == 1


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda seed: speech(seed, words=99), id="the same text"),
        pytest.param(lambda seed: hum(99, 150 + seed), id="the same loudness"),
        pytest.param(lambda seed: np.r_[speech(99, 8), speech(seed, 2)], id="a prompt"),
        pytest.param(lambda seed: np.r_[hum(99), speech(seed), hum(99)], id="a jingle"),
        pytest.param(lambda seed: np.r_[np.zeros(6 * RATE), speech(seed, 1)], id="silence"),
    ],
)
def test_different_people_are_not_accused(tmp_path, make):
    assert problems(tmp_path, [make(seed) for seed in range(10)]) == []


def test_a_channel_each_with_the_other_faintly_heard(tmp_path):
    one, other = np.r_[speech(20), np.zeros(5 * RATE)], np.r_[np.zeros(5 * RATE), speech(21)]
    soundfile.write(tmp_path / "both.wav", np.c_[one + other / 5, other + one / 5], RATE)
    rows = [{"path": "both.wav", "channel": channel} for channel in (0, 1)]
    assert problems(tmp_path, [speech(seed) for seed in range(8)], *rows) == []


def test_a_jingle_that_all_share_hides_no_copy_and_makes_few_pairs(tmp_path, monkeypatch):
    tried, look_alike = [], copies._look_alike
    monkeypatch.setattr(copies, "_look_alike", lambda *pair: tried.append(1) or look_alike(*pair))
    random, jingle = np.random.default_rng(0), speech(99, 2)
    sounds = [np.r_[jingle, random.uniform(-0.2, 0.2, 2 * RATE)] for _ in range(80)]
    (problem,) = problems(tmp_path, [*sounds, sounds[7][500:] / 2])
    assert "of speaker 7," in problem
    assert len(tried) < 10 * len(sounds)  # of 3,240 pairs
