"""Each pair on what both finished: the other way to treat failed runs and skipped cells."""

from collections.abc import Iterator

import numpy as np

from depool_stats.stats.design.grid import CorpusGrid, Grid, mean_where
from depool_stats.stats.design.run_scores import TIE_TOLERANCE
from depool_stats.stats.uncertainty.intervals import Uncertainty
from depool_stats.stats.uncertainty.squares import Part, add_up
from depool_stats.stats.uncertainty.variance import (
    MIN_CORPORA,
    Variation,
    uncertainty,
    within_corpus,
)


def finished_only(grid: Grid, variation: Variation) -> tuple[np.ndarray, Uncertainty]:
    """The differences, NaN where two systems share no cell, and their uncertainty."""
    means = np.concatenate([mean_where(c.values, c.real) for c in grid.corpora], axis=1)
    gap, across, count = paired_gaps(
        means, grid.block_strata if variation == "strata" else grid.block_corpora
    )
    floor = uncertainty(grid, "speakers" if variation == "corpora" else variation).floor
    if variation == "strata":
        return gap, Uncertainty(across, count - 1, floor)
    parts = (_within(corpus, variation != "seeds") for corpus in grid.corpora)
    within = add_up(parts).times(1 / np.maximum(count, 1) ** 2)
    # Too few shared corpora cannot stand for others; they still answer for themselves.
    many = (variation == "corpora") & (count >= MIN_CORPORA)
    return gap, Uncertainty(
        np.where(many, across, within.variance),
        np.where(many, count - 1, within.df),
        np.fmax(floor, many * np.sqrt(within.variance)),
    )


def paired_gaps(means: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair's mean difference over the levels it shares, its variance, and their number.

    `means` is [system, block], NaN where a system has nothing; `levels` groups the blocks.
    """
    count, total, squared = np.zeros((3, len(means), len(means)))
    for level in np.unique(levels):
        own = means[:, levels == level]
        known = ~np.isnan(own) * 1.0
        shared, sums = known @ known.T, np.nan_to_num(own) @ known.T
        gaps = np.where(np.isclose(sums, sums.T, rtol=TIE_TOLERANCE, atol=0), 0, sums - sums.T)
        gaps /= np.maximum(shared, 1)
        count, total, squared = count + (shared > 0), total + gaps, squared + gaps**2
    with np.errstate(invalid="ignore", divide="ignore"):
        gap = total / count
        variance = np.maximum(squared - total * gap, 0) / (count * (count - 1))
    return gap, np.where(count > 1, variance, np.nan), count


def _within(corpus: CorpusGrid, speakers: bool) -> Part:
    """Zero for a pair that shares nothing here."""
    if not corpus.penalised.any():
        return within_corpus(corpus, speakers)
    variance, df = np.zeros((2, len(corpus.values), len(corpus.values)))
    for systems, strata, pairs in _shared_strata(np.asarray(corpus.real.any(2))):
        part = within_corpus(corpus.select(systems, strata).without_penalties(), speakers)
        a, b = np.nonzero(pairs)
        variance[systems[a], systems[b]] = part.variance[a, b]
        df[systems[a], systems[b]] = np.broadcast_to(part.df, pairs.shape)[a, b]
    return Part(variance, df)


def _shared_strata(done: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each set of strata that is all some pairs share: the systems, the set, and the pairs."""
    patterns = np.unique(done, axis=0)
    shared = done @ done.T.astype(int)
    for strata in np.unique((patterns[:, None] & patterns).reshape(-1, done.shape[1]), axis=0):
        if strata.any():
            systems = np.flatnonzero(done[:, strata].all(1))
            yield systems, strata, shared[np.ix_(systems, systems)] == strata.sum()
