"""How runs lie about their cell's mean, cluster by cluster: Bell and McCaffrey's CR2 estimator.

Three scatters are kept, in this order: between units (splits, or seeds on one split); between
seeds that come back in several splits; and between the seeds within a split.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from depool_stats.stats.effects.factors import Design, distinct, joint

Centre = Callable[[np.ndarray], np.ndarray]
SCATTERS, WITHIN_SPLITS = 3, 2


class Entries:
    """The row and cell of each stored weight, and tables of them [corpus, row].

    Where each row lies in one corpus, those tables have one line unless `aligned`: with a row for
    each cell, they would grow with the square of the corpora. `corpus` says which a line holds.
    """

    def __init__(self, design: Design, weights: sparse.csr_array, aligned: bool = False) -> None:
        self.weights, self.cell = weights, weights.indices
        rows, corpus = weights.shape[0], design.cell_codes["corpus"][self.cell]
        self.row = np.repeat(np.arange(rows), np.diff(weights.indptr))
        self.corpus = np.zeros((1, rows), dtype=int)
        self.corpus[0, self.row] = corpus
        if aligned or (self.corpus[0, self.row] != corpus).any():
            self.corpus = np.arange(design.count("corpus"))[:, None]
        self.shape = (len(self.corpus), rows)
        self.place = self.locate(corpus, self.row)

    def locate(self, corpus: np.ndarray, row: np.ndarray | int) -> np.ndarray:
        return np.asarray(corpus % self.shape[0] * self.shape[1] + row)

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.place, values, np.prod(self.shape)).reshape(self.shape)


class Scatter:
    """Deviations [cell, cluster]: weighted over cells, their squares add up to a variance."""

    def __init__(self, design: Design, values: np.ndarray) -> None:
        self.design = design
        cell, corpus, unit = design.cell, design.codes["corpus"], design.codes["unit"]
        seed, crossed = design.joint("corpus", "seed"), design.crossed[corpus]
        repeat, split = joint([unit, seed]), joint([cell, unit])
        kinds = [(unit, cell, True), (seed, cell, crossed), (repeat, split, design.resplit[corpus])]
        deviations, cells, clusters, corpora, dfs = [], [], [], [], []
        for kind, (cluster, around, wanted) in enumerate(kinds):
            sizes, part = np.bincount(around), joint([around, cluster])
            residuals = values - (np.bincount(around, values) / sizes)[around]
            others = 1 - np.bincount(part)[part] / sizes[around]
            used = wanted & (others > 0)
            deviations.append((residuals / design.cell_runs[cell])[used] / np.sqrt(others[used]))
            cells.append(cell[used])
            clusters.append(cluster[used] * SCATTERS + kind)
            corpora.append(corpus[used])
            df = distinct(part, cell) - distinct(around, cell)
            dfs.append(df * (np.bincount(cell, used) > 0))
        clusters_seen, first, columns = np.unique(
            np.concatenate(clusters), return_index=True, return_inverse=True
        )
        self._deviations = sparse.csr_array(
            (np.concatenate(deviations), (np.concatenate(cells), columns)),
            shape=(len(design.cell_runs), len(first)),
        )
        self._kind, self._corpus = clusters_seen % SCATTERS, np.concatenate(corpora)[first]
        self._cell_df = np.array(dfs)

    def squares(self, entries: Entries) -> np.ndarray:
        """[scatter, corpus, row]"""
        weighted = entries.weights @ self._deviations
        row = np.repeat(np.arange(entries.shape[1]), np.diff(weighted.indptr))
        return self._add(entries, weighted.indices, row, weighted.data**2)

    def projected(
        self, weights: sparse.csr_array, centre: Centre
    ) -> tuple[np.ndarray, np.ndarray, Entries]:
        """For all rows as one: centred deviations [cluster, row], their squares, and the cells."""
        deviations = centre((weights @ self._deviations).toarray().T)
        cells = np.unique(weights.indices)
        union = sparse.csr_array((np.ones(len(cells)), cells, [0, len(cells)]))
        entries = Entries(self.design, union, aligned=True)
        squares = self._add(entries, np.arange(len(deviations)), 0, np.sum(deviations**2, 1))
        return deviations[self._kind != WITHIN_SPLITS], squares, entries

    def df_range(self, entries: Entries) -> tuple[np.ndarray, np.ndarray]:
        """[scatter, corpus, row]: the fewest and most degrees of freedom of a repeated cell."""
        kind, entry = np.nonzero(self._cell_df[:, entries.cell])
        df = self._cell_df[kind, entries.cell[entry]]
        size = np.prod(entries.shape)
        most, place = np.zeros(SCATTERS * size, dtype=int), kind * size + entries.place[entry]
        np.maximum.at(most, place, df)
        fewest = most.copy()
        np.minimum.at(fewest, place, df)
        return fewest.reshape(-1, *entries.shape), most.reshape(-1, *entries.shape)

    def _add(
        self, entries: Entries, cluster: np.ndarray, row: np.ndarray | int, squares: np.ndarray
    ) -> np.ndarray:
        size = np.prod(entries.shape)
        place = self._kind[cluster] * size + entries.locate(self._corpus[cluster], row)
        return np.bincount(place, squares, SCATTERS * size).reshape(-1, *entries.shape) * 1.0
