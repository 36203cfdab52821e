"""A table of runs as the fitted models need it: codes for its factors, cells and repetitions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from depool_stats.results.schema import RUN_KEY
from depool_stats.stats.design.codes import distinct, joint
from depool_stats.stats.design.table import RunTable

FACTORS = ("architecture", "backbone", "corpus")


class Factors:
    """Integer codes for runs. Seeds sit within splits, and splits within corpora.

    A corpus's `unit` is what is drawn afresh: the split, or the seed where there is one split.
    With `many_corpora`, the corpora are a sample from many too.
    """

    def __init__(self, table: RunTable, many_corpora: bool = False) -> None:
        self.table, self.many_corpora = table, many_corpora
        self.codes: dict[str, np.ndarray] = {}
        self.levels: dict[str, np.ndarray] = {}
        for column in RUN_KEY:
            codes, levels = table.coded(column)
            self.codes[column], self.levels[column] = codes, np.array(levels, dtype=object)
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
        """[run]: a code for each combination of these columns' levels; with none, 0 for all."""
        return joint([0 * self.codes["corpus"], *(self.codes[column] for column in columns)])

    def count(self, column: str) -> int:
        return len(self.levels[column])

    def optional(self, column: str) -> np.ndarray:
        """A column of numbers, all NaN if the table lacks it."""
        if column in self.table.runs:
            return self.table.scores(column)
        return np.full(len(self.cell), np.nan)

    @property
    def varying(self) -> list[str]:
        return [factor for factor in FACTORS if self.count(factor) > 1]

    @property
    def repeats_splits(self) -> bool:
        return bool((self.cell_runs > self.cell_units).any())


def stacked(by_factor: dict[str, dict[str, np.ndarray]], columns: Sequence[str]) -> pd.DataFrame:
    """One table of these columns, from each factor's rows. A first column names the factor."""
    factor = np.repeat(list(by_factor), [len(rows[columns[0]]) for rows in by_factor.values()])
    joined = {name: np.concatenate([rows[name] for rows in by_factor.values()]) for name in columns}
    return pd.DataFrame({"factor": factor, **joined})
