"""The usual tests. Each gives a p-value for every row of paired differences, [pair, seed]."""

import numpy as np
from scipy.special import stdtr


def paired_t(gaps: np.ndarray, test_to_train: float = 0.0) -> np.ndarray:
    """With the ratio of test to training size, this is Nadeau and Bengio's corrected test."""
    seeds = gaps.shape[1]
    error = np.sqrt(gaps.var(1, ddof=1) * (1 / seeds + test_to_train))
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.nan_to_num(2 * stdtr(seeds - 1, -np.abs(gaps.mean(1)) / error), nan=1.0)


def seed_bootstrap(gaps: np.ndarray, rng: np.random.Generator, resamples: int = 2000) -> np.ndarray:
    seeds = gaps.shape[1]
    means = gaps[:, rng.integers(seeds, size=(resamples, seeds))].mean(2)
    return 2 * np.minimum((means <= 0).mean(1), (means >= 0).mean(1))
