"""Sums of squares of systems and of their differences.

A pair matrix [a, b] holds a figure for each system on its diagonal, and the same figure for the
difference between two systems off it. NaN means that the design cannot tell.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from depool_stats.stats.design.grid import level_means
from depool_stats.stats.design.run_scores import TIE_TOLERANCE


@dataclass(frozen=True, eq=False)
class Part:
    """One independent piece of a variance, and the degrees of freedom behind it."""

    variance: np.ndarray
    df: np.ndarray | float

    def times(self, factor: np.ndarray | float) -> "Part":
        return Part(self.variance * factor, self.df)


def add_up(parts: Iterable[Part]) -> Part:
    """The sum, with Satterthwaite's degrees of freedom."""
    total = noise = np.zeros(())
    for part in parts:
        total, noise = total + part.variance, noise + part.variance**2 / np.maximum(part.df, 1e-3)
    df = np.divide(total**2, noise, out=np.ones_like(total), where=noise > 0)
    return Part(total, df)


def squares(deviations: np.ndarray) -> np.ndarray:
    """The pair matrix of sums of squares, over every axis of `deviations` [system, ...] but one."""
    flat = deviations.reshape(len(deviations), -1)
    # Without what all systems share, near-equal ones lose no digits in the subtraction.
    centred = flat - flat.sum(0) / len(flat)
    products = centred @ centred.T
    own = products.diagonal()[:, None] + products.diagonal()
    result: np.ndarray = own - 2 * products
    result[result < 1e-13 * own] = 0
    result.flat[:: len(flat) + 1] = np.vecdot(flat, flat)  # the diagonal
    return result


def of_independent(variances: np.ndarray) -> np.ndarray:
    """The pair matrix of systems whose errors are independent, from their variances [system]."""
    return np.asarray(variances[:, None] + variances - np.diag(variances))


def differences(estimates: np.ndarray) -> np.ndarray:
    """[a, b]: a minus b, with rounding noise taken for a tie."""
    return _unless_tied(estimates[:, None], estimates)


def _unless_tied(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    gaps = a - b
    return np.where(np.abs(gaps) <= TIE_TOLERANCE * np.maximum(np.abs(a), np.abs(b)), 0.0, gaps)


@dataclass(frozen=True, eq=False)
class Gaps:
    """Pair matrices about the levels (corpora or strata) that two systems share."""

    mean: np.ndarray  # a minus b, with equal weight for each level; a's own mean on the diagonal
    variance: np.ndarray  # of that mean, were the levels a sample from many
    levels: np.ndarray


def gaps_over(means: np.ndarray, levels: np.ndarray) -> Gaps:
    """Compare systems level by level. `means` is [system, block], and `levels` groups the blocks.

    A mean is NaN where a system has no run, and nothing is made up for it.
    """
    if not np.isnan(means).any():
        by_level = level_means(means, levels)
        count, centre = by_level.shape[1], by_level.mean(1)
        mean, spread = differences(centre) + np.diag(centre), squares(by_level - centre[:, None])
        shared = np.full(mean.shape, float(count))
    else:
        mean, spread, shared = np.zeros((3, len(means), len(means)))
        for level in np.unique(levels):  # Welford's running mean and sum of squares
            gaps = level_gaps(means[:, levels == level])
            step = np.nan_to_num(gaps - mean)
            shared += ~np.isnan(gaps)
            mean += step / np.maximum(shared, 1)
            spread += step * np.nan_to_num(gaps - mean)
        mean[shared == 0] = np.nan
    return Gaps(mean, spread / np.where(shared > 1, shared * (shared - 1), np.nan), shared)


def level_gaps(means: np.ndarray) -> np.ndarray:
    """The pair matrix of mean differences, over the blocks of `means` that both systems ran.

    Two systems with no block in common are compared as wholes, each on its own blocks.
    """
    if not np.isnan(means).any():
        own = means.sum(1) / means.shape[1]
        return np.asarray(differences(own) + np.diag(own))
    known = (~np.isnan(means)).astype(float)
    shared, sums = known @ known.T, np.where(known, means, 0) @ known.T
    with np.errstate(invalid="ignore", divide="ignore"):
        own = sums.diagonal() / shared.diagonal()
        of_a = np.where(shared > 0, sums / shared, own[:, None])
    gaps = _unless_tied(of_a, of_a.T)
    np.fill_diagonal(gaps, own)
    return gaps


def times_ahead(means: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """[a, b]: in how many levels a is ahead of b. The arguments are those of `gaps_over`."""
    if np.isnan(means).any():
        return np.asarray(sum(level_gaps(means[:, levels == each]) > 0 for each in set(levels)))
    by_level = level_means(means, levels)
    return np.stack([(row - by_level > TIE_TOLERANCE * np.abs(row)).sum(1) for row in by_level])
