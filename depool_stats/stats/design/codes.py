"""Arrays of codes: whole numbers from 0 that stand for the levels of a factor."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def joint(codes: Sequence[np.ndarray]) -> np.ndarray:
    """One code from 0 up for each combination that occurs."""
    together = np.zeros(len(codes[0]), dtype=np.int64)
    for more in codes:
        together = together * (more.max() + 1) + more
        if together.max() < 8 * len(together):  # few enough to count, which is faster than sorting
            together = (np.cumsum(np.bincount(together) > 0) - 1)[together]
        else:
            together = np.unique(together, return_inverse=True)[1]
    return together


def distinct(codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """How many different codes each group holds."""
    span = codes.max() + 1
    return np.bincount(pd.unique(groups * span + codes) // span)


def known_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each group's mean of its values that are not NaN."""
    known = ~np.isnan(values)
    counts = np.bincount(groups, known)
    return np.bincount(groups, np.where(known, values, 0)) / np.where(counts > 0, counts, np.nan)
