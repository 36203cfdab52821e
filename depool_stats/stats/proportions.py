"""Wilson's interval for the ranking, which must not wait a second for statsmodels to load."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri


def wilson(share: ArrayLike, count: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's 95% interval. The count may be an effective one, not a whole number."""
    share = np.asarray(share, float)
    prior = ndtri(0.975) ** 2 / np.asarray(count, float)
    centre = (share + prior / 2) / (1 + prior)
    half = np.sqrt(prior * share * (1 - share) + prior**2 / 4) / (1 + prior)
    return (centre - half).clip(0, 1), (centre + half).clip(0, 1)
