"""From variances to intervals that hold for all pairs at once, by a paired multiplier bootstrap."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from depool_stats.stats.design.run_scores import TIE_TOLERANCE

ALPHA = 0.05
POWER = 0.8
NORMAL_95 = float(ndtri(1 - ALPHA / 2))
# Beyond this the bootstrap of all pairs gains little over Šidák's bound, and takes long.
MAX_RESAMPLED_SYSTEMS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Uncertainty:
    """Of each estimate on the diagonal, and of each difference off it; NaN where unknown.

    `floor` is a least standard error, known without sampling error.
    """

    variance: np.ndarray
    df: np.ndarray | float
    floor: np.ndarray

    def of_estimates(self) -> "Uncertainty":
        """The diagonal alone."""
        matrices = np.broadcast_arrays(self.variance, self.df, self.floor)
        return Uncertainty(*(matrix.diagonal() for matrix in matrices))

    def half_width(self, level: float = ALPHA) -> np.ndarray:
        sampled = -stdtrit(self.df, level / 2) * np.sqrt(self.variance)
        widths = np.maximum(sampled, -ndtri(level / 2) * self.floor)
        return np.where(np.isnan(widths), np.inf, widths)

    def p_values(self, differences: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            sampled = stdtr(self.df, -np.abs(differences) / np.sqrt(self.variance))
            p = 2 * np.maximum(sampled, ndtr(-np.abs(differences) / self.floor))
        return np.where(np.isnan(p), 1.0, p)

    def power(self, difference: float, level: float) -> np.ndarray:
        """The chance that a true difference of this size would be found."""
        with np.errstate(divide="ignore", invalid="ignore"):
            chances = [ndtr((difference - bar) / spread) for bar, spread in self._hurdles(level)]
        return np.asarray(np.minimum(*chances))

    def detectable(self, level: float) -> np.ndarray:
        """The true difference that would be found four times in five."""
        sizes = [bar + ndtri(POWER) * spread for bar, spread in self._hurdles(level)]
        return np.asarray(np.maximum(*sizes))

    def _hurdles(self, level: float) -> list[tuple[np.ndarray, np.ndarray]]:
        """What an estimate must clear, and the noise in that: the t-test's, then the floor's."""
        df = np.maximum(self.df, 1)
        error, critical = np.sqrt(self.variance), -stdtrit(df, level / 2)
        # The normal approximation to the noncentral t, which is far quicker than the exact one.
        return [
            (error * critical * (1 - 1 / (4 * df)), error * np.sqrt(1 + critical**2 / (2 * df))),
            (-ndtri(level / 2) * self.floor, error),
        ]


def differences(estimates: np.ndarray) -> np.ndarray:
    """[a, b], with rounding noise taken for a tie."""
    gaps = estimates[:, None] - estimates
    size = np.maximum(np.abs(estimates)[:, None], np.abs(estimates))
    return np.where(np.abs(gaps) <= TIE_TOLERANCE * size, 0.0, gaps)


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """Resamples of all systems at once.

    A resample gives each speaker, split or corpus one normal multiplier, shared by all systems. It
    is linear in them, so it is drawn straight from its covariance: the cost does not grow with the
    runs, and neither the names nor the order of the rows can matter.
    """

    estimates: np.ndarray
    uncertainty: Uncertainty
    resamples: int
    seed: int

    @cached_property
    def level(self) -> float:
        """The level for one pair that keeps the chance of any error among all pairs at 5%."""
        bound = float(-np.expm1(np.log1p(-ALPHA) / self._pair_count))
        if self._smallest_p is None:
            return bound
        allowed = int(np.ceil(ALPHA * (self.resamples + 1))) - 2
        return min(ALPHA, max(bound, float(self._smallest_p[allowed])))

    def adjust(self, p: np.ndarray) -> np.ndarray:
        """Under 0.05 just where `p` is under `level`."""
        with np.errstate(divide="ignore"):
            bound: np.ndarray = -np.expm1(np.log1p(-p) * self._pair_count)
        if self._smallest_p is None:
            return bound
        beaten = np.searchsorted(self._smallest_p, p, side="right")
        return np.clip((beaten + 1) / (self.resamples + 1), p, bound)

    def chance_of_best(self) -> np.ndarray:
        ranks = np.unique(self._identity, axis=0, return_inverse=True)[1].ravel()
        centres = self.estimates[:, None] + self._draws
        best = centres >= centres.max(0) - TIE_TOLERANCE * np.abs(self.estimates).max()
        shares = (best / best.sum(0)).mean(1)
        return np.asarray((np.bincount(ranks, shares) / np.bincount(ranks))[ranks])

    @property
    def _pair_count(self) -> int:
        return max(1, len(self.estimates) * (len(self.estimates) - 1) // 2)

    @cached_property
    def _variances(self) -> np.ndarray:
        """Those of a normal distribution with our intervals, and vast where there is none."""
        variances = (self.uncertainty.half_width() / NORMAL_95) ** 2
        known = np.isfinite(variances)
        vast = 1e4 * (np.ptp(self.estimates) ** 2 + variances[known].max(initial=0)) or 1.0
        own = np.where(known.diagonal(), variances.diagonal(), vast)
        variances = np.where(known, variances, own[:, None] + own)
        np.fill_diagonal(variances, 0)
        return variances

    @cached_property
    def _identity(self) -> np.ndarray:
        """What tells systems apart, other than their names."""
        features = np.column_stack([self.estimates, np.sqrt(np.sort(self._variances))])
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
        """In each resample, the smallest p-value of any pair; sorted."""
        if not 2 < len(self.estimates) <= MAX_RESAMPLED_SYSTEMS:
            return None
        draws = self._draws - self._draws.mean(1, keepdims=True)
        products = draws @ draws.T / self.resamples
        spreads = products.diagonal()[:, None] + products.diagonal() - 2 * products
        real = spreads > 1e-12 * spreads.max()
        if not real.any():
            return None
        weights = real / np.sqrt(np.where(real, spreads, 1))
        largest = np.zeros(self.resamples)
        for a in range(1, len(draws)):
            gaps = np.abs(draws[:a] - draws[a])
            gaps *= weights[a, :a, None]
            np.maximum(largest, gaps.max(0), out=largest)
        return np.sort(2 * ndtr(-largest))
