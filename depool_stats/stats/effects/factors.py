"""The design of a table of runs: its cells, and what repeats within them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from depool_stats.results.schema import RUN_KEY
from depool_stats.stats.design.table import RunTable
from depool_stats.stats.uncertainty.variance import MIN_CORPORA

FACTORS = ("architecture", "backbone", "corpus")
USUAL_REUSE = 1 / 3  # test speakers for each training speaker in a 60/20/20 split


class Design:
    """Integer codes for runs. Seeds sit within splits, and splits within corpora.

    A corpus's `unit` is what is drawn afresh: the split, or the seed where there is one split.
    """

    def __init__(self, table: RunTable) -> None:
        self.table = table
        self.codes: dict[str, np.ndarray] = {}
        self.levels: dict[str, np.ndarray] = {}
        for column in RUN_KEY:
            codes, levels = pd.factorize(table.runs[column], sort=True)
            self.codes[column], self.levels[column] = codes, np.asarray(levels, dtype=object)
        corpus = self.codes["corpus"]
        self.splits = distinct(self.codes["split"], corpus)
        self.resplit = self.splits > 1
        either = np.where(self.resplit[corpus], self.codes["split"], self.codes["seed"])
        self.codes["unit"] = joint([corpus, either])
        self.units = distinct(self.codes["unit"], corpus)

        self.cell = self.joint("corpus", "backbone", "architecture")
        self.first_run = np.unique(self.cell, return_index=True)[1]
        self.cell_codes = {factor: self.codes[factor][self.first_run] for factor in FACTORS}
        self.cell_runs = np.bincount(self.cell)
        self.cell_units = distinct(self.codes["unit"], self.cell)

    def joint(self, *columns: str) -> np.ndarray:
        return joint([self.codes[column] for column in columns])

    def count(self, column: str) -> int:
        return len(self.levels[column])

    def cell_means(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.cell, values) / self.cell_runs

    def optional(self, column: str) -> np.ndarray:
        """A column of numbers, all NaN if the table lacks it."""
        if column in self.table.runs:
            return self.table.scores(column)
        return np.full(len(self.cell), np.nan)

    @property
    def varying(self) -> list[str]:
        return [factor for factor in FACTORS if self.count(factor) > 1]

    @property
    def many_corpora(self) -> bool:
        """Whether the corpora count as a sample, so that statements cover new ones."""
        return self.count("corpus") >= MIN_CORPORA

    @property
    def repeats_splits(self) -> bool:
        return bool((self.cell_runs > self.cell_units).any())

    @cached_property
    def seeds(self) -> np.ndarray:
        return distinct(self.codes["seed"], self.codes["corpus"])

    @cached_property
    def crossed(self) -> np.ndarray:
        """For each corpus, whether its seeds come back in several splits."""
        return distinct(self.joint("unit", "seed"), self.codes["corpus"]) > self.seeds

    @cached_property
    def reuse(self) -> np.ndarray:
        """Nadeau and Bengio's ratio of test to training speakers, for each corpus; 0 if one split.

        Without the sizes it is the larger of ours and that of k-fold cross-validation.
        """
        assumed = np.maximum(USUAL_REUSE, 1 / np.maximum(self.splits - 1, 1))
        train = self.optional("train_speakers")
        ratios = self.optional("test_speakers") / np.where(train > 0, train, np.nan)
        known = known_means(ratios, self.codes["corpus"])
        return np.where(known > 0, known, assumed) * self.resplit


def joint(codes: Sequence[np.ndarray]) -> np.ndarray:
    """One code from 0 up for each combination that occurs."""
    together = np.zeros(len(codes[0]), dtype=np.int64)
    for more in codes:
        together = together * (more.max() + 1) + more
        if together.max() < 8 * len(together):  # few enough to count, which is faster than sorting
            together = (np.cumsum(np.bincount(together) > 0) - 1)[together]
        else:
            together = np.unique(together, return_inverse=True)[1]
    return together


def distinct(codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """How many different codes each group holds."""
    span = codes.max() + 1
    return np.bincount(pd.unique(groups * span + codes) // span)


def known_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each group's mean of its values that are not NaN."""
    known = ~np.isnan(values)
    counts = np.bincount(groups, known)
    return np.bincount(groups, np.where(known, values, 0)) / np.where(counts > 0, counts, np.nan)
