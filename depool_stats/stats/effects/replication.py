"""The uncertainty of weighted sums of cell means, from how they vary between splits.

Nothing is assumed about how runs of one split are related, or that architectures vary alike:
each split (or seed, or corpus) is one observation of the whole grid.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import fdtrc, stdtr, stdtrit

from depool_stats.stats.design.run_scores import TIE_TOLERANCE
from depool_stats.stats.effects import reuse
from depool_stats.stats.effects.factors import Design
from depool_stats.stats.effects.scatter import Centre, Entries, Scatter
from depool_stats.stats.uncertainty.intervals import ALPHA
from depool_stats.stats.uncertainty.variance import MIN_CORPORA

NEW_CORPORA = "new seeds and corpora"
NEW_SPEAKERS = "new seeds, splits and speakers"
ONE_SEED = "new splits and speakers, with this one seed"
NEW_SEEDS = "new seeds, on this test set only"
NOTHING = "these runs only"


@dataclass(frozen=True)
class Estimates:
    """One entry for each weighted sum. Without replication `df` is 0 and intervals are NaN."""

    value: np.ndarray
    variance: np.ndarray
    df: np.ndarray
    covers: np.ndarray

    def interval(self, alpha: float = ALPHA) -> tuple[np.ndarray, np.ndarray]:
        half = -stdtrit(self.df, alpha / 2) * self._errors()
        return self.value - half, self.value + half

    def p(self) -> np.ndarray:
        tied = (self.value == 0) & (self.df > 0)
        return np.where(tied, 1.0, 2 * stdtr(self.df, -np.abs(self.value) / self._errors()))

    def _errors(self) -> np.ndarray:
        # No spread at all is no evidence of certainty.
        return np.where((self.variance > 0) & (self.df > 0), np.sqrt(self.variance), np.nan)


@dataclass(frozen=True)
class JointTest:
    statistic: float = np.nan
    df: float = np.nan
    df_error: float = np.nan
    p: float = np.nan
    p_these_speakers: float = np.nan  # over their splits, where `p` covers new speakers
    covers: str = NOTHING


class Replication:
    """One response over a grid. Weights are sparse, with a row a sum and a column a cell."""

    def __init__(self, design: Design, values: np.ndarray, allowance: reuse.Allowance) -> None:
        self.design, self.allowance = design, allowance
        self.means = design.cell_means(values)
        self.rounding = TIE_TOLERANCE * float(np.abs(values).max())  # smaller than this is a tie
        self._scatter = Scatter(design, values)

    def estimate(self, weights: sparse.csr_array, floor: np.ndarray | float = 0.0) -> Estimates:
        """Each row is a mean, or a difference of two. `floor` is the least variance to believe."""
        is_level = weights @ np.ones(len(self.means)) > 0.5
        entries = Entries(self.design, weights)
        runs = self._runs_behind(entries) / np.where(is_level, 1, 2)
        multiple = np.where(is_level, reuse.OF_LEVEL, reuse.OF_DIFFERENCE)
        variance, df = self._within_corpora(entries, self._scatter.squares(entries), runs, multiple)
        involved = runs > 0
        across = involved.sum(0) >= MIN_CORPORA
        if across.any():
            variance[across] = np.sum(self._between_corpora(weights[across], self.means) ** 2, 0)
            df[across] = involved.sum(0)[across] - 1
        value = weights @ self.means
        return Estimates(
            np.where(np.abs(value) > self.rounding, value, 0.0),
            np.maximum(np.where(variance > self.rounding**2, variance, 0.0), floor),
            df,
            self._covers(entries, involved, across, df),
        )

    def test(
        self,
        weights: sparse.csr_array,
        centre: Centre,
        dimensions: int,
        *,
        floor: float = 0.0,
        of_corpora: bool = False,
        means: np.ndarray | None = None,
    ) -> JointTest:
        """Whether `centre` of the rows' means is zero: an F test that does not assume sphericity.

        `centre` projects the last axis onto `dimensions` dimensions. `means` replaces the cell
        means, such as by their residuals from a model.
        """
        means = self.means if means is None else means
        entries = Entries(self.design, weights, aligned=True)
        runs = self._runs_behind(entries).max(1, keepdims=True)
        involved = runs > 0
        across = involved.sum() >= MIN_CORPORA and not of_corpora
        if across:
            deviations = centre(self._between_corpora(weights, means))
            spreads = [(np.sum(deviations**2), involved.sum() - 1.0)]
        else:
            deviations, squares, union = self._scatter.projected(weights, centre)
            multiples = [reuse.OF_LEVEL if of_corpora else reuse.OF_DIFFERENCE, 0.0]
            found = (self._within_corpora(union, squares, runs, m) for m in multiples)
            spreads = [(variance[0], df[0]) for variance, df in found]
        variance, df = spreads[0]
        effects = centre(weights @ means)
        tied, varies = np.abs(effects).max() <= self.rounding, variance > self.rounding**2
        if not df > 0 or not (tied or varies or floor):
            return JointTest()
        kept = 1.0
        if np.abs(deviations).max() > self.rounding:
            kept = _effective_dimensions(deviations, spreads[-1][1], dimensions, of_corpora)

        def f_test(variance: float, df: float) -> tuple[float, float, float]:
            statistic = 0.0 if tied else np.sum(effects**2) / max(variance, floor)
            # A split speaks to every contrast of architectures, but to one corpus only.
            df_error = df if of_corpora else df * kept
            return statistic, df_error, fdtrc(kept, df_error, statistic)

        statistic, df_error, p = f_test(variance, df)
        covers = str(self._covers(entries, involved, np.array([across]), np.array([df]))[0])
        narrower = f_test(*spreads[1])[2] if covers in (NEW_SPEAKERS, ONE_SEED) else np.nan
        return JointTest(statistic, kept, df_error, p, narrower, covers)

    def _runs_behind(self, entries: Entries) -> np.ndarray:
        """[corpus, row]: the number of equally weighted runs that would be as precise."""
        weights = entries.weights.data
        noise = entries.sum(weights**2 / self.design.cell_runs[entries.cell])
        return _ratio(entries.sum(np.abs(weights)) ** 2, noise)

    def _within_corpora(
        self, entries: Entries, squares: np.ndarray, runs: np.ndarray, multiple: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Variance and Satterthwaite's degrees of freedom, with the corpora held fixed.

        `multiple` times the allowance for reused speakers is added.
        """
        fewest_df, most_df = self._scatter.df_range(entries)
        (between, shared, within), (between_df, shared_df, within_df) = squares, fewest_df
        reused = (most_df[0] + 1) * self.design.reuse[entries.corpus]
        seen, least = self.allowance.lasting(between, within, reused, runs)
        larger = seen.sum(0) >= least.sum(0)
        from_splits = np.maximum(between + multiple * seen * larger, 0)
        parts = np.concatenate([from_splits, shared, multiple * least * ~larger])
        dfs = np.concatenate([between_df, shared_df, within_df * ~larger])
        variance = parts.sum(0)
        # With no spread to go by, every part counts alike.
        shares = np.where(variance > self.rounding**2, parts, dfs > 0)
        return variance, _ratio(shares.sum(0) ** 2, np.sum(shares**2 / np.maximum(dfs, 1), 0))

    def _between_corpora(self, weights: sparse.csr_array, means: np.ndarray) -> np.ndarray:
        """[corpus, row]: deviations of each corpus's part from its share of the sum."""
        entries = Entries(self.design, weights)
        parts = entries.sum(weights.data * means[entries.cell])
        shares = entries.sum(np.abs(weights.data))
        shares /= shares.sum(0)
        return np.asarray((parts - shares * parts.sum(0)) / np.sqrt(1 - shares))

    def _covers(
        self, entries: Entries, involved: np.ndarray, across: np.ndarray, df: np.ndarray
    ) -> np.ndarray:
        design = self.design
        one_split = (~design.resplit[entries.corpus] & involved).any(0)
        one_seed = ((design.seeds[entries.corpus] == 1) & involved).any(0)
        conditions = [across, df == 0, one_split, one_seed]
        return np.select(conditions, [NEW_CORPORA, NOTHING, NEW_SEEDS, ONE_SEED], NEW_SPEAKERS)


def indicator(codes: np.ndarray, levels: int, values: np.ndarray | float = 1.0) -> sparse.csr_array:
    """[level, item]: each item's value in its level's row. Items of value 0 are left out."""
    values = np.broadcast_to(values, codes.shape).astype(float)
    items = np.argsort(codes, kind="stable")
    items = items[values[items] != 0]
    starts = np.searchsorted(codes[items], np.arange(levels + 1))
    return sparse.csr_array((values[items], items, starts), shape=(levels, len(codes)))


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Zero where the bottom is."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0))


def _effective_dimensions(
    deviations: np.ndarray, df: float, dimensions: int, independent: bool
) -> float:
    """Greenhouse and Geisser's estimate; within subjects, less its bias (Huynh and Feldt)."""
    narrow = deviations if deviations.shape[1] <= len(deviations) else deviations.T
    gram = narrow.T @ narrow
    estimate = np.trace(gram) ** 2 / np.sum(gram**2)
    if not independent and df > estimate + 1e-6:
        estimate = ((df + 1) * estimate - 2) / (df - estimate)
    return float(np.clip(estimate, 1, dimensions))
