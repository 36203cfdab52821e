"""How runs lie about their cell's mean, cluster by cluster: Bell and McCaffrey's CR2 estimator.

Three scatters are kept, in this order: between units (splits, or seeds on one split); between
seeds that come back in several splits; and between the seeds within a split.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from depool_stats.stats.modelling.design import Design, distinct, joint

Centre = Callable[[np.ndarray], np.ndarray]
SCATTERS = 3


class Entries:
    """The row, cell and corpus of each stored weight."""

    def __init__(self, design: Design, weights: sparse.csr_array) -> None:
        self.shape = (design.count("corpus"), weights.shape[0])
        self.row = np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr))
        self.cell = weights.indices
        self.place = design.cell_codes["corpus"][self.cell] * weights.shape[0] + self.row

    def sum(self, values: np.ndarray) -> np.ndarray:
        """[corpus, row]"""
        return np.bincount(self.place, values, np.prod(self.shape)).reshape(self.shape)


class Scatter:
    """Deviations [cell, cluster]: weighted over cells, their squares add up to a variance."""

    def __init__(self, design: Design, values: np.ndarray) -> None:
        self.design = design
        cell, corpus, unit = design.cell, design.codes["corpus"], design.codes["unit"]
        seed, crossed = design.joint("corpus", "seed"), design.crossed[corpus]
        repeat, split = joint([unit, seed]), joint([cell, unit])
        kinds = [(unit, cell, True), (seed, cell, crossed), (repeat, split, design.resplit[corpus])]
        deviations, cells, clusters, groups, dfs = [], [], [], [], []
        for kind, (cluster, around, wanted) in enumerate(kinds):
            sizes, part = np.bincount(around), joint([around, cluster])
            residuals = values - (np.bincount(around, values) / sizes)[around]
            others = 1 - np.bincount(part)[part] / sizes[around]
            used = wanted & (others > 0)
            deviations.append((residuals / design.cell_runs[cell])[used] / np.sqrt(others[used]))
            cells.append(cell[used])
            clusters.append(cluster[used] * SCATTERS + kind)
            groups.append(kind * design.count("corpus") + corpus[used])
            df = distinct(part, cell) - distinct(around, cell)
            dfs.append(df * (np.bincount(cell, used) > 0))
        _, first, columns = np.unique(
            np.concatenate(clusters), return_index=True, return_inverse=True
        )
        self._deviations = sparse.csr_array(
            (np.concatenate(deviations), (np.concatenate(cells), columns)),
            shape=(len(design.cell_runs), len(first)),
        )
        self._group = np.concatenate(groups)[first]  # each cluster's scatter and corpus
        self._cell_df = np.array(dfs)

    def squares(self, weights: sparse.csr_array) -> np.ndarray:
        """[scatter, corpus, row]"""
        weighted, rows = weights @ self._deviations, weights.shape[0]
        row = np.repeat(np.arange(rows), np.diff(weighted.indptr))
        return self._add(self._group[weighted.indices] * rows + row, weighted.data**2, rows)

    def projected(
        self, weights: sparse.csr_array, centre: Centre
    ) -> tuple[np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray]]:
        """For all rows as one: centred deviations [cluster, row], then `squares` and `df_range`."""
        deviations = centre((weights @ self._deviations).toarray().T)
        squares = self._add(self._group, np.sum(deviations**2, 1), 1)
        cells = np.unique(weights.indices)
        union = sparse.csr_array((np.ones(len(cells)), cells, [0, len(cells)]))
        between = self._group < 2 * self.design.count("corpus")
        return deviations[between], squares, self.df_range(union)

    def df_range(self, weights: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """[scatter, corpus, row]: the fewest and most degrees of freedom of a repeated cell."""
        entries = Entries(self.design, weights)
        kind, entry = np.nonzero(self._cell_df[:, entries.cell])
        df = self._cell_df[kind, entries.cell[entry]]
        size = np.prod(entries.shape)
        most, place = np.zeros(SCATTERS * size, dtype=int), kind * size + entries.place[entry]
        np.maximum.at(most, place, df)
        fewest = most.copy()
        np.minimum.at(fewest, place, df)
        return fewest.reshape(-1, *entries.shape), most.reshape(-1, *entries.shape)

    def _add(self, places: np.ndarray, squares: np.ndarray, rows: int) -> np.ndarray:
        shape = (SCATTERS, self.design.count("corpus"), rows)
        return np.bincount(places, squares, np.prod(shape)).reshape(shape).astype(float)
