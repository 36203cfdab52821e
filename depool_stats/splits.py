"""Who trains, validates and tests for each seed."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Protocol = Literal["crossval", "paper"]
Selection = Literal["validation", "test", "unknown"]
FOLDS = 5
SEEDS_PER_DRAW = 10


@dataclass(frozen=True)
class Design:
    """How a set of runs was made. A sweep declares it; for a table, the importer infers it."""

    selection: Selection = "unknown"  # whose scores chose the epoch
    folds: int | None = None  # of a rotation in which each run validates on one and tests on one
    declared: bool = False  # within a corpus, a split's name then stands for one set of speakers

    @property
    def chosen_on_test(self) -> bool:
        """That rewards an unstable learner, so such runs are described and get no verdict."""
        return self.selection == "test"


@dataclass(frozen=True)
class Split:
    """Indices of speakers. With no validation speakers, the test speakers choose the epoch."""

    name: str
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    @property
    def held_out(self) -> np.ndarray:
        return np.concatenate([self.validation, self.test])

    def merged(self) -> "Split":
        """The paper's form: the validation speakers train too."""
        train = np.sort(np.concatenate([self.train, self.validation]))
        return Split(self.name, train, self.validation[:0], self.test)


def draw_folds(labels: np.ndarray, draw: int) -> np.ndarray:
    """Each speaker's fold. Fold sizes differ by at most one, overall and within each class."""
    # Not scikit-learn's splitter: stored sweeps resume only while these folds stay the same, and
    # NumPy freezes the stream of RandomState.
    shuffled = np.random.RandomState(draw).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    folds = np.empty(len(labels), dtype=int)
    folds[by_class] = np.arange(len(labels)) % FOLDS
    return folds


def split_for_seed(labels: np.ndarray, seed: int, protocol: Protocol = "crossval") -> Split:
    """Seed `s` tests on fold `s mod 5` and validates on the next; `paper` always takes seed 0's."""
    if protocol == "paper":
        return split_for_seed(labels, 0).merged()
    draw, test_fold = seed // SEEDS_PER_DRAW, seed % FOLDS
    folds = draw_folds(labels, draw)
    test, validation = folds == test_fold, folds == (test_fold + 1) % FOLDS
    return Split(
        name=str(draw * FOLDS + test_fold),
        train=np.flatnonzero(~test & ~validation),
        validation=np.flatnonzero(validation),
        test=np.flatnonzero(test),
    )
