"""Speech-like sound from a source and a filter: syllables, phrases and pauses, but no words."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter, sosfilt

from depool_stats.corpora.corpus import SAMPLE_RATE

# Round values for the first three formants of five vowels, in hertz, for a long vocal tract.
_VOWELS = np.array(
    [[720, 1200, 2500], [500, 1850, 2550], [290, 2250, 2950], [500, 880, 2450], [320, 850, 2300]]
)
_BANDWIDTHS = np.array([90, 110, 170, 250])


@dataclass(frozen=True)
class Voice:
    pitch_hertz: float
    pitch_range_semitones: float
    formant_scale: float
    syllable_seconds: float
    pause_seconds: float
    breathiness: float
    tilt: float  # the pole of the glottal low-pass: nearer 1 is duller
    flat_share: float  # of phrases that are slow, level, low and soft, with a long pause after


def draw_voice(random: np.random.RandomState, *, female: bool, flat_share: float) -> Voice:
    return Voice(
        pitch_hertz=(205 if female else 115) * random.lognormal(0, 0.1),
        pitch_range_semitones=2.8 * random.lognormal(0, 0.15),
        formant_scale=(1.15 if female else 1.0) * random.lognormal(0, 0.035),
        syllable_seconds=0.19 * random.lognormal(0, 0.08),
        pause_seconds=0.28 * random.lognormal(0, 0.2),
        breathiness=0.02 * random.lognormal(0, 0.3),
        tilt=random.uniform(0.9, 0.95),
        flat_share=flat_share,
    )


def speak(voice: Voice, seconds: float, random: np.random.RandomState) -> np.ndarray:
    pieces, remaining = [], round(seconds * SAMPLE_RATE)
    flat = random.rand() < voice.flat_share
    while remaining > 0:
        pause = voice.pause_seconds * (1.7 if flat else 1) * random.lognormal(0, 0.3)
        pieces += [_phrase(voice, flat, random), np.zeros(round(pause * SAMPLE_RATE))]
        remaining -= len(pieces[-2]) + len(pieces[-1])
        if random.rand() < 0.7:  # otherwise the mood lasts into the next phrase
            flat = random.rand() < voice.flat_share
    return np.concatenate(pieces)[: round(seconds * SAMPLE_RATE)]


def _phrase(voice: Voice, flat: bool, random: np.random.RandomState) -> np.ndarray:
    count = random.randint(4, 11)
    seconds = voice.syllable_seconds * (1.3 if flat else 1) * random.lognormal(0, 0.2, count)
    bounds = np.concatenate([[0], np.cumsum(seconds * SAMPLE_RATE)]).astype(int)
    accents = random.randn(count + 1) + np.linspace(0.6, -0.6, count + 1)
    semitones = accents * voice.pitch_range_semitones * (0.3 if flat else 1) - (1.5 if flat else 0)
    hertz = np.interp(np.arange(bounds[-1]), bounds, voice.pitch_hertz * 2 ** (semitones / 12))
    pulses = np.diff(np.floor(np.cumsum(hertz / SAMPLE_RATE)), prepend=0)
    noise = random.uniform(-1.7, 1.7, len(pulses))
    source = lfilter([1, -1], np.poly([voice.tilt, 0.9 if flat else 0.6]), pulses)
    source += voice.breathiness * noise

    sound = np.empty(len(source))
    for start, end, accent in zip(bounds, bounds[1:], accents, strict=False):
        formants = np.append(_VOWELS[random.randint(len(_VOWELS))], 3500) * voice.formant_scale
        vowel = sosfilt(_resonators(formants * random.lognormal(0, 0.03, 4)), source[start:end])
        swell = np.sqrt(1 - np.linspace(-1, 1, end - start) ** 2)
        loudness = np.exp(accent * (0.08 if flat else 0.22)) * (0.65 if flat else 1)
        sound[start:end] = vowel * swell * loudness / vowel.std()
        if random.rand() < 0.4:  # a hissed consonant opens the syllable
            hiss = np.diff(noise[start : start + (end - start) // 4])
            window = np.hanning(len(hiss))
            opening = sound[start : start + len(hiss)]
            opening += window * (0.2 * hiss - opening)
    return sound


def _resonators(hertz: np.ndarray) -> np.ndarray:
    """Second-order sections, one for each formant."""
    radius = np.exp(-np.pi * _BANDWIDTHS / SAMPLE_RATE)
    sections = np.zeros((len(hertz), 6))
    sections[:, [0, 3]] = 1
    sections[:, 4] = -2 * radius * np.cos(2 * np.pi * hertz / SAMPLE_RATE)
    sections[:, 5] = radius**2
    return sections
