"""Sums of squares that follow the design.

A matrix here holds each system's variance on its diagonal, and the variance of the difference
between two systems off it. NaN means that the design cannot tell.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from depool_stats.stats.design.grid import CorpusGrid


@dataclass(frozen=True, eq=False)
class Part:
    """One independent piece of a variance, and the degrees of freedom behind it."""

    variance: np.ndarray
    df: np.ndarray | float

    def times(self, factor: np.ndarray | float) -> "Part":
        return Part(self.variance * factor, self.df)


def add_up(parts: Iterable[Part]) -> Part:
    """The sum, with Satterthwaite's degrees of freedom."""
    total: Any = 0.0
    noise: Any = 0.0
    for part in parts:
        total, noise = total + part.variance, noise + part.variance**2 / np.maximum(part.df, 1)
    return Part(total, np.divide(total**2, noise, out=np.ones_like(total), where=noise > 0))


def squares(deviations: np.ndarray) -> np.ndarray:
    """Sums of squares of each system's deviations, [system, ...], and of each pair's difference."""
    flat = deviations.reshape(len(deviations), -1)
    # Without what all systems share, near-equal ones lose no digits in the subtraction.
    centred = flat - flat.sum(0) / len(flat)
    products = centred @ centred.T
    own = products.diagonal()[:, None] + products.diagonal()
    result: np.ndarray = own - 2 * products
    result[result < 1e-13 * own] = 0
    np.fill_diagonal(result, np.einsum("ij,ij->i", flat, flat))
    return result


def between(means: np.ndarray) -> Part:
    """The levels along the second axis as a sample from many: a paired t interval."""
    count = means.shape[1]
    spread = squares(means - means.mean(1, keepdims=True))
    return Part(spread / (count * (count - 1)) if count > 1 else spread * np.nan, count - 1)


def over_runs(corpus: CorpusGrid) -> Part:
    """Other seeds. Runs that share a split, or else a seed, count as one observation.

    This gives a paired t interval where systems share their seeds, and Welch's variance where they
    do not.
    """
    seen = corpus.present
    deviations = np.where(seen, corpus.values - corpus.cell_means[..., None], 0) * corpus.weights
    if corpus.split_count > 1:
        seen, deviations = corpus.by_split(seen, 2) > 0, corpus.by_split(deviations, 2)
    counts = seen.sum(2)
    repeated = (counts > 1).mean(1, keepdims=True)
    # A cell with one run borrows the spread of the system's other cells.
    scale = np.sqrt(counts / np.maximum(counts - 1, 1)) / np.where(repeated > 0, repeated, 1)
    variance = squares((deviations * scale[..., None]).sum(1))
    unknown = repeated[:, 0] == 0
    variance[unknown] = variance[:, unknown] = np.nan
    df = counts.max(1) - 1
    return Part(variance, np.minimum(df[:, None], df))


def seed_deviations(corpus: CorpusGrid, values: np.ndarray) -> np.ndarray:
    """How runs differ from others on their split, [system, replicate, ...].

    They are weighted so that the squares sum to the variance that seeds leave in the estimate.
    """
    present = corpus.present[..., None]
    flat = np.where(present, values.reshape(*present.shape[:3], -1), 0)
    counts = corpus.by_split(present, 2)
    flat -= (corpus.by_split(flat, 2) / np.maximum(counts, 1))[:, :, corpus.splits]
    scale = corpus.weights * np.sqrt(counts / np.maximum(counts - 1, 1))[:, :, corpus.splits, 0]
    return np.asarray(np.einsum("abr,abrn->arn", scale, flat))
