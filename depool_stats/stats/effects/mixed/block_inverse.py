"""Inverting a mixed model's normal equations, in time proportional to the number of blocks.

The matrix is Z'WZ + D: Z [run, level] marks each run's levels, W holds the runs' weights and D the
levels' prior precisions. A local level lies within one block (a split, or a corpus) and meets no
level of another, so the matrix is block diagonal apart from a border of shared levels. Only the
entries of its inverse that some run touches are ever formed, which SciPy's solvers cannot do.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse


class Layout:
    """Where each level of each factor sits: shared levels first, then block after block.

    Each of `factors` holds level codes [run], and `blocks` each run's block. A code of -1 gives
    that run no effect from the factor, as for a reference level. `matrix` is Z.
    """

    def __init__(self, factors: Sequence[np.ndarray], blocks: np.ndarray) -> None:
        self.blocks = int(blocks.max()) + 1
        places = [_places_within(codes, blocks) for codes in factors]
        widths = [
            int((codes if place is None else place).max()) + 1
            for codes, place in zip(factors, places, strict=True)
        ]
        local = np.array([place is not None for place in places])
        self.shared = int(np.sum(widths, where=~local))
        self.width = int(np.sum(widths, where=local))
        self.size = self.shared + self.blocks * self.width

        self.columns: list[np.ndarray] = []  # for each factor, the column of each level
        self.owner = np.full(self.size, -1)  # the factor of each column; -1 pads a short block
        next_shared, next_local = 0, self.shared
        for index, (codes, place) in enumerate(zip(factors, places, strict=True)):
            columns = next_shared + np.arange(codes.max() + 1)
            if place is None:
                next_shared += widths[index]
            else:
                columns[codes] = next_local + blocks * self.width + place[codes]
                next_local += widths[index]
            self.columns.append(columns)
            self.owner[columns] = index

        self._present = np.stack([codes >= 0 for codes in factors], axis=1)
        self._touched = np.stack(
            [np.append(at, 0)[codes] for at, codes in zip(self.columns, factors, strict=True)],
            axis=1,
        )
        self.matrix = self._rows(self._touched, self._present, self.size)
        self.matrix_transposed = self.matrix.T.tocsr()
        self.pairs = self.pairs_of(range(len(factors)))
        every_column = np.arange(self.size)
        self.diagonal = self._entry(every_column, every_column)

    def pairs_of(self, factors: Sequence[int]) -> sparse.csr_array:
        """[run, stored entry]: marks the entries that join two of a run's levels of `factors`."""
        touched, present = self._touched[:, factors], self._present[:, factors]
        entries = self._entry(touched[:, :, None], touched[:, None, :])
        both = present[:, :, None] & present[:, None, :]
        stored = self.shared**2 + self.blocks * self.width * (self.shared + self.width)
        return self._rows(entries.reshape(len(both), -1), both.reshape(len(both), -1), stored)

    def _entry(self, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        """Where an entry is stored: the shared square, then each local row's border and block."""
        shared, width = self.shared, self.width
        high, low = np.maximum(row, column), np.minimum(row, column)
        in_square = row * shared + column
        in_border = shared**2 + (high - shared) * (shared + width) + low
        local_row = shared**2 + (row - shared) * (shared + width)
        in_block = local_row + shared + (column - shared) % max(width, 1)
        return np.select([high < shared, low < shared], [in_square, in_border], in_block)

    @staticmethod
    def _rows(columns: np.ndarray, present: np.ndarray, size: int) -> sparse.csr_array:
        starts = np.arange(0, columns.size + 1, columns.shape[1])
        values = present.ravel().astype(float)
        return sparse.csr_array((values, columns.ravel(), starts), shape=(len(columns), size))

    def invert(self, weights: np.ndarray, precisions: np.ndarray) -> "Inverse":
        """The inverse of Z'WZ + D, from `weights` [run] and `precisions` [level]."""
        shared = self.shared
        stored = self.pairs.T @ weights
        stored[self.diagonal] += precisions
        local = stored[shared**2 :].reshape(self.blocks, self.width, shared + self.width)
        border = local[..., :shared] / 2  # each pair was counted in both orders
        block_inverse, block_log_determinant = _invert(local[..., shared:])
        flat = (self.blocks * self.width, shared)
        reach = (block_inverse @ border).reshape(flat)
        complement = stored[: shared**2].reshape(shared, shared) - border.reshape(flat).T @ reach
        corner, log_determinant = _invert(complement)
        return Inverse(corner, block_inverse, reach, log_determinant + block_log_determinant)


@dataclass(frozen=True)
class Inverse:
    corner: np.ndarray  # [shared, shared], of the inverse itself
    blocks: np.ndarray  # [block, width, width], the inverse of each block alone
    reach: np.ndarray  # [block × width, shared], those times the border
    log_determinant: float  # of the matrix, not of its inverse

    def times(self, vectors: np.ndarray) -> np.ndarray:
        """The inverse times `vectors` [level, ...]."""
        columns = vectors.reshape(len(vectors), -1)
        top, rest = np.split(columns, [len(self.corner)])
        top = self.corner @ (top - self.reach.T @ rest)
        alone = self.blocks @ rest.reshape(*self.blocks.shape[:2], columns.shape[1])
        rest = alone.reshape(rest.shape) - self.reach @ top
        return np.concatenate([top, rest]).reshape(vectors.shape)

    def entries(self) -> np.ndarray:
        """The inverse at the stored places, in the order that `Layout.pairs` indexes."""
        shape = (*self.blocks.shape[:2], len(self.corner))
        border = -(self.reach @ self.corner).reshape(shape)
        blocks = self.blocks - border @ self.reach.reshape(shape).transpose(0, 2, 1)
        return np.concatenate([self.corner.ravel(), np.concatenate([border, blocks], 2).ravel()])

    def squares(self, weights: np.ndarray) -> np.ndarray:
        """[term, term]: sums of the inverse's squared entries, under `weights` [term, level]."""
        top, rest = np.split(weights, [len(self.corner)], axis=1)
        spans = [
            self.corner @ (np.diag(shared) + self.reach[on].T * local[on] @ self.reach[on])
            for shared, local, on in zip(top, rest, rest > 0, strict=True)
        ]
        through_border = np.array([[np.sum(a * b.T) for a in spans] for b in spans])
        reach = self.reach.reshape(*self.blocks.shape[:2], len(self.corner))
        extra = self.blocks * (self.blocks + 2 * reach @ self.corner @ reach.mT)
        local = rest.reshape(len(rest), *self.blocks.shape[:2]).transpose(1, 0, 2)
        return np.asarray(through_border + (local @ extra @ local.mT).sum(0))


def _places_within(codes: np.ndarray, blocks: np.ndarray) -> np.ndarray | None:
    """Each level's position in its block, or None if some level spans blocks."""
    if codes.min() < 0:
        return None
    home = np.zeros(codes.max() + 1, dtype=int)
    home[codes] = blocks
    if (home[codes] != blocks).any():
        return None
    order = np.argsort(home, kind="stable")
    places = np.empty_like(home)
    places[order] = np.arange(len(home)) - np.searchsorted(home[order], home[order])
    return places


def _invert(matrices: np.ndarray) -> tuple[np.ndarray, float]:
    """Raises LinAlgError unless every matrix is positive definite."""
    roots = np.diagonal(np.linalg.cholesky(matrices), axis1=-2, axis2=-1)
    return np.linalg.inv(matrices), 2 * float(np.log(roots).sum())
