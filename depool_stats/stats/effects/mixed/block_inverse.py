"""Linear algebra for crossed and nested factors, in time proportional to the number of blocks.

Levels that lie within one block (a split, or a corpus) meet no level of another block, so
Z'WZ + D is block diagonal apart from a border of shared levels: an arrow. Only the entries of
its inverse that some run touches are ever formed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse


class Layout:
    """Where each level of each factor sits: shared levels first, then block after block.

    A code of -1 gives that run no effect from the factor, as for a reference level.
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
        starts = {False: 0, True: self.shared}
        for index, (codes, place) in enumerate(zip(factors, places, strict=True)):
            columns = np.arange(codes.max() + 1)
            if place is not None:
                columns[codes] = blocks * self.width + place[codes]
            self.columns.append(columns + starts[place is not None])
            self.owner[self.columns[-1]] = index
            starts[place is not None] += widths[index]

        self._present = np.stack([codes >= 0 for codes in factors], axis=1)
        self._touched = np.stack(
            [np.append(at, 0)[codes] for at, codes in zip(self.columns, factors, strict=True)],
            axis=1,
        )
        everything = range(len(factors))
        self.matrix = self._rows(self._touched, self._present, self.size)
        self.matrix_transposed = self.matrix.T.tocsr()
        self.pairs = self.pairs_of(everything)
        every_column = np.arange(self.size)
        self.diagonal = self._entry(every_column, every_column)

    def pairs_of(self, factors: Sequence[int]) -> sparse.csr_array:
        """For each run, the stored entries that join two of its levels among `factors`."""
        touched, present = self._touched[:, factors], self._present[:, factors]
        entries = self._entry(touched[:, :, None], touched[:, None, :])
        both = present[:, :, None] & present[:, None, :]
        stored = self.shared**2 + self.blocks * self.width * (self.shared + self.width)
        return self._rows(entries.reshape(len(both), -1), both.reshape(len(both), -1), stored)

    def _entry(self, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        """Storage is the shared square, then for each local level its border and block rows."""
        shared, width = self.shared, self.width
        high, low = np.maximum(row, column), np.minimum(row, column)
        local_row = shared**2 + (row - shared) * (shared + width)
        return np.where(
            high < shared,
            row * shared + column,
            np.where(
                low < shared,
                shared**2 + (high - shared) * (shared + width) + low,
                local_row + shared + (column - shared) % max(width, 1),
            ),
        )

    @staticmethod
    def _rows(columns: np.ndarray, present: np.ndarray, size: int) -> sparse.csr_array:
        starts = np.arange(0, columns.size + 1, columns.shape[1])
        values = present.ravel().astype(float)
        return sparse.csr_array((values, columns.ravel(), starts), shape=(len(columns), size))

    def invert(self, weights: np.ndarray, precisions: np.ndarray) -> "Inverse":
        """The inverse of Z' diag(weights) Z + diag(precisions)."""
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
        """weights @ inverse² @ weights.T, squared entry by entry, without forming the inverse."""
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
