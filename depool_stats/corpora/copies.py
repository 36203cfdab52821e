"""Finding one recording under two speakers after resampling, coding, trimming or a change of gain.

An index of fingerprints offers a few partners for each recording, so the work grows with the
corpus and not with its pairs. A pair is a copy only if the two waveforms agree wherever both are
used. People who say the same words never do, and those who share a jingle do so only in part.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from depool_stats.corpora.audio import read_speech
from depool_stats.corpora.corpus import SAMPLE_RATE, Span
from depool_stats.corpora.fingerprints import (
    FRAME_SECONDS,
    STEP,
    WORD_BITS,
    Fingerprint,
    loudness_words,
)

_PARTNERS_BY_BANDS, _PARTNERS_BY_LOUDNESS = 4, 2  # tried for each recording
_NEIGHBOURS = 3  # of the frames with one word, each is paired with this many others
_LARGEST_CROWD = 20  # a word of more frames than this, as a jingle's is, tells nothing
_LOUDNESS_FRAMES = round(60 / FRAME_SECONDS)  # more would only crowd these poorer words
_WORD_PARTS = (0x0003FFFF, 0x01FFFF80, 0xFFFFC000)
# Two recordings must meet for the least, and for half of the shorter one or else for plenty.
_LEAST_SECONDS, _PLENTY_SECONDS = 1, 15
# Unrelated recordings differ in half of their bits, and their changes of level are uncorrelated.
_MOST_BITS_DIFFERING, _LEAST_LEVEL_CORRELATION = 0.4, 0.8
_QUIET_DECIBELS = 30  # this far under the loud parts, a lossy codec keeps little of the waveform
_MOST_PIECES, _PIECE_FRAMES = 30, 125  # the waveforms are compared on up to 30 pieces of 2 s
_WINDOW, _HOP = 2048, 1024
_SPEECH_BINS = slice(80 * _WINDOW // SAMPLE_RATE, 3400 * _WINDOW // SAMPLE_RATE)
_WINDOWS_A_MOMENT = 4  # about a quarter of a second
_MOST_UNEXPLAINED = 0.6  # of a moment's energy; unrelated sound leaves all of it
_MOST_MOMENTS_DIFFERING, _LONGEST_DIFFERENCE = 0.15, 4


@dataclass(frozen=True)
class SpeakerAudio:
    """One speaker's spans of one recording."""

    speaker: str
    spans: Sequence[Span]
    fingerprint: Fingerprint

    @cached_property
    def used(self) -> np.ndarray:
        """The numbers of the frames inside the spans, ascending."""
        inside = np.zeros(len(self.fingerprint.words), bool)
        for span in self.spans:
            first, last = span.start_seconds / FRAME_SECONDS, span.end_seconds / FRAME_SECONDS
            inside[round(first) : int(last)] = True
        return np.flatnonzero(inside).astype(np.int32)


@dataclass(frozen=True)
class Copy:
    """`second` repeats `first`. The times say where the shared sound starts in each file."""

    first: SpeakerAudio
    second: SpeakerAudio
    first_seconds: float
    second_seconds: float


def find_copies(uses: Sequence[SpeakerAudio]) -> Iterator[Copy]:
    """At most one copy for each pair of speakers."""
    if not uses:
        return
    accused = set()
    for one, other, shift in sorted(_candidate_pairs(uses)):
        first, second = uses[one], uses[other]
        if (first.speaker, second.speaker) in accused:
            continue
        frames = np.intersect1d(first.used, second.used - shift, assume_unique=True)
        enough = min(len(first.used) / 2, len(second.used) / 2, _PLENTY_SECONDS / FRAME_SECONDS)
        if (
            len(frames) >= max(enough, _LEAST_SECONDS / FRAME_SECONDS)
            and _look_alike(first.fingerprint, second.fingerprint, frames, shift)
            and _same_waveform(_read(first, frames), _read(second, frames + shift))
        ):
            accused.add((first.speaker, second.speaker))
            start = int(frames[0])
            yield Copy(first, second, start * FRAME_SECONDS, (start + shift) * FRAME_SECONDS)


def _candidate_pairs(uses: Sequence[SpeakerAudio]) -> set[tuple[int, int, int]]:
    """Pairs of uses that share words, each with the shift in frames at which they share most."""
    words = [use.fingerprint.words[use.used] for use in uses]
    # In a short recording no whole word may survive a lossy codec, but a part of one does.
    short = [each if len(each) * FRAME_SECONDS < _PLENTY_SECONDS else each[:0] for each in words]
    parts = [_hash_matches(uses, [each & part for each in short]) for part in _WORD_PARTS]
    by_bands = pd.concat([_hash_matches(uses, words), *parts])
    loudness = [loudness_words(use.fingerprint.levels)[use.used[:_LOUDNESS_FRAMES]] for use in uses]
    by_loudness = _hash_matches(uses, loudness)
    return _best_matches(by_bands, _PARTNERS_BY_BANDS) | _best_matches(
        by_loudness, _PARTNERS_BY_LOUDNESS
    )


def _hash_matches(uses: Sequence[SpeakerAudio], words: Sequence[np.ndarray]) -> pd.DataFrame:
    """A row for each word that two speakers share. `words` are those of each use's first frames."""
    word = np.concatenate(words)
    frame = np.concatenate([use.used[: len(own)] for use, own in zip(uses, words, strict=True)])
    owner = np.repeat(np.arange(len(uses), dtype=np.int32), [len(each) for each in words])
    speaker = pd.factorize(pd.Series([use.speaker for use in uses]))[0]
    fresh = (word != 0) & (word != np.roll(word, 1))  # silence gives 0, and steady sound repeats
    word, frame, owner = word[fresh], frame[fresh], owner[fresh]
    order = np.argsort(word, kind="stable")
    sizes = np.unique(word, return_counts=True)[1]
    crowd = np.repeat(sizes, sizes)
    telling = (crowd > 1) & (crowd <= _LARGEST_CROWD)
    order, crowd = order[telling], crowd[telling]
    word, frame, owner = word[order], frame[order], owner[order]
    votes = []
    for gap in range(1, _NEIGHBOURS + 1):
        left = np.flatnonzero(word[:-gap] == word[gap:])
        left = left[speaker[owner[left]] != speaker[owner[left + gap]]]
        columns = {"one": owner[left], "other": owner[left + gap]}
        columns |= {"shift": frame[left + gap] - frame[left], "weight": 1 / crowd[left]}
        votes.append(pd.DataFrame(columns))
    return pd.concat(votes)


def _best_matches(votes: pd.DataFrame, partners: int) -> set[tuple[int, int, int]]:
    """Each recording's few best partners, as two indices and the shift in frames between them."""
    totals = votes.groupby(["one", "other", "shift"], as_index=False)["weight"].sum()
    best = totals.sort_values("weight", ascending=False, kind="stable")
    best = best.drop_duplicates(["one", "other"])
    rank = np.minimum(best.groupby("one").cumcount(), best.groupby("other").cumcount())
    return set(best[rank < partners][["one", "other", "shift"]].itertuples(False, None))


def _look_alike(first: Fingerprint, second: Fingerprint, frames: np.ndarray, shift: int) -> bool:
    """A cheap test on the fingerprints, which spares decoding most pairs."""
    levels = [first.levels[frames], second.levels[frames + shift]]
    levels = [np.maximum(each - each.max() + _QUIET_DECIBELS, 0) for each in levels]
    differing = np.bitwise_count(first.words[frames] ^ second.words[frames + shift])
    if differing[levels[0] + levels[1] > 0].mean() < _MOST_BITS_DIFFERING * WORD_BITS:
        return True
    # Any two recordings rise at their start and fall at their end, so those frames are left out.
    one, other = ((each[STEP:] - each[:-STEP])[2 * STEP : -2 * STEP] for each in levels)
    return bool(one @ other > _LEAST_LEVEL_CORRELATION * np.sqrt((one @ one) * (other @ other)))


def _read(use: SpeakerAudio, frames: np.ndarray) -> np.ndarray:
    """The sound of these frames, or of pieces spread evenly over them if they are many."""
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
    pieces = [run[at:][:_PIECE_FRAMES] for run in runs for at in range(0, len(run), _PIECE_FRAMES)]
    count = min(len(pieces), max(_MOST_PIECES * _PIECE_FRAMES * len(pieces) // len(frames), 1))
    spans = []
    for at in np.linspace(0, len(pieces) - 1, count).round().astype(int):
        start, end = pieces[at][0] * FRAME_SECONDS, (pieces[at][-1] + 1) * FRAME_SECONDS
        spans.append(replace(use.spans[0], start_seconds=start, end_seconds=end))
    return read_speech(spans)


def _same_waveform(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether one fixed filter turns the first into the second at nearly every loud moment."""
    length = min(len(first), len(second))
    one, other = _spectra(first[:length]), _spectra(second[:length])
    response = (other * one.conj()).sum(axis=0) / ((np.abs(one) ** 2).sum(axis=0) + 1e-20)
    expected = one * response
    energy = np.maximum(_energy_by_moment(other), _energy_by_moment(expected))
    loud = energy > np.quantile(energy, 0.95) * 10 ** (-_QUIET_DECIBELS / 10)
    differs = (_energy_by_moment(other - expected) > _MOST_UNEXPLAINED * energy)[loud]
    if not len(differs) or differs.mean() > _MOST_MOMENTS_DIFFERING:
        return False
    return bool(np.convolve(differs, np.ones(_LONGEST_DIFFERENCE)).max() < _LONGEST_DIFFERENCE)


def _spectra(sound: np.ndarray) -> np.ndarray:
    windows = sliding_window_view(sound, _WINDOW)[::_HOP] * np.hanning(_WINDOW).astype(np.float32)
    return np.asarray(rfft(windows)[:, _SPEECH_BINS])


def _energy_by_moment(spectra: np.ndarray) -> np.ndarray:
    by_window = (np.abs(spectra) ** 2).sum(axis=1)
    return np.add.reduceat(by_window, np.arange(0, len(by_window), _WINDOWS_A_MOMENT))
