"""One level for many pairs at once, by a paired multiplier bootstrap."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from depool_stats.stats.uncertainty.intervals import NORMAL_95

# Beyond this the bootstrap of all pairs gains little over Šidák's bound, and takes long.
MAX_RESAMPLED_SYSTEMS = 100


def sidak_level(alpha: float, tests: int) -> float:
    """The level for each of so many independent tests that gives all together the risk `alpha`."""
    return float(-np.expm1(np.log1p(-alpha) / max(tests, 1)))


def sidak_adjusted(p: np.ndarray, tests: int) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.asarray(-np.expm1(np.log1p(-p) * max(tests, 1)))


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """Resamples of all systems at once. The three arrays are [a, b].

    A resample gives each speaker, split or corpus one normal multiplier, shared by all systems. It
    is linear in them, so it is drawn straight from its covariance: the cost does not grow with the
    runs, and neither the names nor the order of the rows can matter.
    """

    gaps: np.ndarray
    half_widths: np.ndarray  # at 95%, with each system's own on the diagonal
    family: np.ndarray  # the pairs that are tested
    resamples: int
    seed: int

    def level(self, alpha: float) -> float:
        """The level for one pair that keeps the chance of any error among all pairs at `alpha`."""
        bound, allowed = sidak_level(alpha, self._tests), np.ceil(alpha * (self.resamples + 1)) - 2
        if self._smallest_p is None or allowed < 0:
            return bound
        return min(alpha, max(bound, float(self._smallest_p[int(allowed)])))

    def adjust(self, p: np.ndarray) -> np.ndarray:
        """The p-values for all pairs together: under `alpha` just where `p` is under its level."""
        bound = sidak_adjusted(p, self._tests)
        if self._smallest_p is None:
            return bound
        beaten = np.searchsorted(self._smallest_p, p, side="right")
        return np.clip((beaten + 1) / (self.resamples + 1), p, bound)

    def chance_of_best(self) -> np.ndarray:
        """[system]: the share of resamples in which it comes first. Twins get equal shares."""
        twins = np.unique(self._identity, axis=0, return_inverse=True)[1].ravel()
        resampled = self._centres[:, None] + self._draws
        best = resampled >= resampled.max(0) - 1e-9 * np.abs(resampled).max()
        shares = (best / best.sum(0)).mean(1)
        return np.asarray((np.bincount(twins, shares) / np.bincount(twins))[twins])

    @property
    def _tests(self) -> int:
        return int(self.family.sum()) // 2

    @cached_property
    def _centres(self) -> np.ndarray:
        """[system]: its mean lead over the others."""
        gaps = np.nan_to_num(self.gaps)
        return np.asarray((gaps.sum(1) - gaps.diagonal()) / len(gaps))

    @cached_property
    def _variances(self) -> np.ndarray:
        """[a, b]: the normal variance that gives each interval; vast where there is none."""
        variances = (self.half_widths / NORMAL_95) ** 2
        known = np.isfinite(variances)
        vast = 1e4 * (np.ptp(self._centres) ** 2 + variances[known].max(initial=0)) or 1.0
        own = np.where(known.diagonal(), variances.diagonal(), vast)
        variances = np.where(known, variances, own[:, None] + own)
        np.fill_diagonal(variances, 0)
        return variances

    @cached_property
    def _identity(self) -> np.ndarray:
        """[system, feature]: what tells systems apart, other than their names."""
        features = np.column_stack([self._centres, np.sqrt(np.sort(self._variances))])
        return np.round(features / (np.abs(features).max() or 1), 9) + 0.0

    @cached_property
    def _draws(self) -> np.ndarray:
        """[system, resample], up to a shift that all systems share."""
        centred = self._variances - self._variances.mean(0)
        covariance = -(centred - centred.mean(1, keepdims=True)) / 2
        values, vectors = np.linalg.eigh(covariance)
        root = vectors * np.sqrt(np.where(values > 1e-12 * values.max(), values, 0)) @ vectors.T
        noise = np.random.default_rng(self.seed).standard_normal((len(root), self.resamples))
        return np.asarray(root[:, np.lexsort(self._identity.T[::-1])] @ noise)

    @cached_property
    def _smallest_p(self) -> np.ndarray | None:
        """In each resample, the smallest p-value of any tested pair; sorted."""
        if self._tests < 2 or len(self.gaps) > MAX_RESAMPLED_SYSTEMS:
            return None
        draws = self._draws - self._draws.mean(1, keepdims=True)
        products = draws @ draws.T / self.resamples
        spreads = products.diagonal()[:, None] + products.diagonal() - 2 * products
        real = self.family & (spreads > 1e-12 * spreads.max())
        if not real.any():
            return None
        # Single precision halves the time of this loop, which is most of a large ranking's.
        unit = np.sqrt(spreads.max())
        weights = (real * unit / np.sqrt(np.where(real, spreads, 1))).astype(np.float32)
        draws, largest = (draws / unit).astype(np.float32), np.zeros(self.resamples, np.float32)
        for a in range(1, len(draws)):
            gaps = np.abs(draws[:a] - draws[a])
            gaps *= weights[a, :a, None]
            np.maximum(largest, gaps.max(0), out=largest)
        return 2 * ndtr(np.sort(-largest).astype(float))
