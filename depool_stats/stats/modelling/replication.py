"""The uncertainty of weighted sums of cell means, from how they vary between splits.

Nothing is assumed about how runs of one split are related, or that architectures vary alike:
each split (or seed, or corpus) is one observation of the whole grid.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import fdtrc, fdtri, stdtr, stdtrit

from depool_stats.stats.intervals import ALPHA
from depool_stats.stats.modelling.design import Design, distinct, joint
from depool_stats.stats.variance import MIN_CORPORA

# The share of the spread between splits that is not mere seed noise is taken at this upper
# confidence bound: its estimate is lowest just when the spread is too low by chance.
SPLIT_SHARE_CONFIDENCE = 0.75

NEW_CORPORA = "new seeds, speakers and corpora"
NEW_SPEAKERS = "new seeds, splits and speakers"
ONE_SEED = "new splits and speakers, with this one seed"
NEW_SEEDS = "new seeds, on these test speakers only"
NOTHING = "these runs only"

Centre = Callable[[np.ndarray], np.ndarray]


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
    covers: str = NOTHING


@dataclass(frozen=True)
class _Scatter:
    """Deviations [cluster, cell] whose squares add up to a variance (the CR2 estimator)."""

    deviations: sparse.csr_array
    corpus: np.ndarray  # of each cluster
    cell_df: np.ndarray


class Replication:
    """One response over a grid. Weights are sparse, with a row a sum and a column a cell."""

    def __init__(self, design: Design, values: np.ndarray) -> None:
        self.design = design
        self.means = design.cell_means(values)
        self.rounding = 1e-12 * float(np.abs(values).max())  # smaller than this is a tie
        corpus, unit = design.codes["corpus"], design.codes["unit"]
        seed, crossed = design.joint("corpus", "seed"), design.crossed[corpus]
        self._units = self._scatter(values, unit, design.cell, np.ones_like(crossed))
        self._shared_seeds = self._scatter(values, seed, design.cell, crossed)
        self._repeats = self._scatter(values, seed, joint([design.cell, unit]), ~crossed)
        self._in_corpus = indicator(design.cell_codes["corpus"], design.count("corpus"))

    def _scatter(
        self, values: np.ndarray, cluster: np.ndarray, around: np.ndarray, used: np.ndarray
    ) -> _Scatter:
        """How the clusters' runs lie about the mean of their group in `around`."""
        design = self.design
        sizes, part = np.bincount(around), joint([around, cluster])
        residuals = values - (np.bincount(around, values) / sizes)[around]
        others = 1 - np.bincount(part)[part] / sizes[around]
        used = used & (others > 0)
        scaled = residuals[used] / np.sqrt(others[used]) / design.cell_runs[design.cell[used]]
        corpus = np.zeros(cluster.max() + 1, dtype=int)
        corpus[cluster] = design.codes["corpus"]
        shape = (len(corpus), len(self.means))
        df = distinct(part, design.cell) - distinct(around, design.cell)
        return _Scatter(
            sparse.csr_array((scaled, (cluster[used], design.cell[used])), shape=shape),
            corpus,
            df * (np.bincount(design.cell, used) > 0),
        )

    def estimate(
        self,
        weights: sparse.csr_array,
        *,
        floor: np.ndarray | float = 0.0,
        new_corpora: bool = True,
    ) -> Estimates:
        """Each row's sum. `floor` is the least variance to believe, for each row."""
        weights = sparse.csr_array(weights)

        def squares(scatter: _Scatter) -> np.ndarray:
            by_corpus = indicator(scatter.corpus, self.design.count("corpus"))
            return (by_corpus @ (scatter.deviations @ weights.T).power(2)).toarray()

        variance, df = self._within_corpora(weights, squares, dimensions=1)
        involved = (self._in_corpus @ abs(weights).T).toarray() > 0
        across = (involved.sum(0) >= MIN_CORPORA) & new_corpora
        if across.any():
            variance[across] = np.sum(self._between_corpora(weights[across], self.means) ** 2, 0)
            df[across] = involved.sum(0)[across] - 1
        value = weights @ self.means
        return Estimates(
            np.where(np.abs(value) > self.rounding, value, 0.0),
            np.maximum(np.where(variance > self.rounding**2, variance, 0.0), floor),
            df,
            self._covers(involved, across, df),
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
        """Whether `centre` of the rows' sums is zero: an F test that does not assume sphericity.

        `centre` projects the last axis onto `dimensions` dimensions. `means` replaces the cell
        means, such as by their residuals from a model.
        """
        means = self.means if means is None else means
        touched = sparse.csr_array(abs(weights).sum(0)[None])
        involved = (self._in_corpus @ touched.T).toarray() > 0
        across = involved.sum() >= MIN_CORPORA and not of_corpora
        # A split speaks to every contrast of architectures, but to one corpus only.
        shared = 1 if of_corpora else dimensions
        if across:
            deviations = centre(self._between_corpora(weights, means))
            variance, df = np.sum(deviations**2), involved.sum() - 1.0
        else:
            rows: dict[int, np.ndarray] = {}

            def squares(scatter: _Scatter) -> np.ndarray:
                used = np.flatnonzero(np.diff(scatter.deviations.indptr))
                rows[id(scatter)] = centre((scatter.deviations[used] @ weights.T).toarray())
                each = np.sum(rows[id(scatter)] ** 2, 1)
                return np.bincount(scatter.corpus[used], each, len(involved))[:, None] * 1.0

            (variance,), (df,) = self._within_corpora(touched, squares, shared)
            deviations = np.concatenate([rows[id(self._units)], rows[id(self._shared_seeds)]])
        if not df > 0:
            return JointTest()
        covers = str(self._covers(involved, np.array([across]), np.array([df]))[0])
        signal = np.sum(centre(weights @ means) ** 2)
        spread = variance > self.rounding**2
        kept = _effective_dimensions(deviations, df, dimensions, of_corpora) if spread else 1.0
        variance = max(variance * spread, floor)
        if signal <= self.rounding**2:
            return JointTest(0.0, kept, df * min(kept, shared), 1.0, covers)
        if variance == 0:
            return JointTest()
        statistic, df_error = signal / variance, df * min(kept, shared)
        return JointTest(statistic, kept, df_error, fdtrc(kept, df_error, statistic), covers)

    def _within_corpora(
        self, weights: sparse.csr_array, squares: Callable[[_Scatter], np.ndarray], dimensions: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Variance and Satterthwaite's degrees of freedom, with the corpora held fixed.

        Splits reuse speakers, so the part of their spread that belongs to the split counts
        1 + splits × reuse times (Nadeau and Bengio). Seed noise within a split counts once.
        """
        between, repeats, shared = map(squares, (self._units, self._repeats, self._shared_seeds))
        between_df, most_df = self._df_range(weights, self._units)
        repeats_df = self._df_range(weights, self._repeats)[0]
        reuse = self.design.reuse[:, None]
        resplit, repeated = reuse > 0, (reuse > 0) & (repeats_df > 0)
        allowance = fdtri(
            np.maximum(np.sum(between_df * resplit, 0) * dimensions, 1),
            np.maximum(np.sum(repeats_df * resplit, 0) * dimensions, 1),
            1 - SPLIT_SHARE_CONFIDENCE,
        )
        total = np.sum(between * resplit, 0)
        noise = np.divide(
            np.sum(repeats * resplit, 0), total, out=np.zeros_like(total), where=total > 0
        )
        split_share = np.clip(1 - allowance * noise * repeated, 0, 1)
        parts = np.concatenate([between * (1 + (most_df + 1) * reuse * split_share), shared])
        dfs = np.concatenate([between_df, self._df_range(weights, self._shared_seeds)[0]])
        variance = parts.sum(0)
        # With no spread to go by, every part counts alike.
        shares = np.where(variance > self.rounding**2, parts, dfs > 0)
        doubt = np.sum(shares**2 / np.maximum(dfs, 1), 0)
        df = np.divide(shares.sum(0) ** 2, doubt, out=np.zeros_like(doubt), where=doubt > 0)
        return variance, df

    def _df_range(
        self, weights: sparse.csr_array, scatter: _Scatter
    ) -> tuple[np.ndarray, np.ndarray]:
        """[corpus, row]: the fewest and most degrees of freedom of a replicated cell, else 0."""
        rows, cells = weights.nonzero()
        replicated = scatter.cell_df[cells] > 0
        rows, cells = rows[replicated], cells[replicated]
        at = (self.design.cell_codes["corpus"][cells], rows)
        most = np.zeros((self.design.count("corpus"), weights.shape[0]), dtype=int)
        np.maximum.at(most, at, scatter.cell_df[cells])
        fewest = most.copy()
        np.minimum.at(fewest, at, scatter.cell_df[cells])
        return fewest, most

    def _between_corpora(self, weights: sparse.csr_array, means: np.ndarray) -> np.ndarray:
        """[corpus, row]: deviations of each corpus's part from its share of the sum."""
        parts = (self._in_corpus.multiply(means) @ weights.T).toarray()
        shares = (self._in_corpus @ abs(weights).T).toarray()
        shares /= shares.sum(0)
        return np.asarray((parts - shares * parts.sum(0)) / np.sqrt(1 - shares))

    def _covers(self, involved: np.ndarray, across: np.ndarray, df: np.ndarray) -> np.ndarray:
        design = self.design
        one_split, one_seed = ~design.resplit @ involved, (design.seeds == 1) @ involved
        conditions = [across, df == 0, one_split, one_seed]
        return np.select(conditions, [NEW_CORPORA, NOTHING, NEW_SEEDS, ONE_SEED], NEW_SPEAKERS)


def indicator(codes: np.ndarray, levels: int, values: np.ndarray | float = 1.0) -> sparse.csr_array:
    """[level, item]: each item's value in its level's row. Items of value 0 are left out."""
    values = np.broadcast_to(values, codes.shape).astype(float)
    items = np.flatnonzero(values)
    return sparse.csr_array((values[items], (codes[items], items)), shape=(levels, len(codes)))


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
