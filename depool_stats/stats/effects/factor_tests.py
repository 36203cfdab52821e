"""Marginal means, paired contrasts and a test for each factor, on any response."""

from dataclasses import asdict

import numpy as np
import pandas as pd
from scipy import sparse

from depool_stats.stats.effects.factors import FACTORS, Design, joint
from depool_stats.stats.effects.replication import NOTHING, JointTest, Replication, indicator
from depool_stats.stats.effects.scatter import Entries
from depool_stats.stats.uncertainty.intervals import ALPHA
from depool_stats.stats.uncertainty.variance import MIN_CORPORA

PAIRING = "architecture:backbone"
MEAN_COLUMNS = ["factor", "level", "estimate", "low", "high", "df", "covers"]
TEST_COLUMNS = ["factor", "statistic", "df", "df_error", "p", "p_these_speakers", "covers"]
CONTRAST_COLUMNS = ["factor", "a", "b", "difference", "low", "high", "df", "p", "p_adjusted"]
MOST_TESTED_LEVELS = 2000  # the test of a factor takes memory for the square of its levels
_RUNS_AT_ONCE = 500_000  # each pair takes memory for all of its runs, so pairs go in batches


class Margins:
    """The levels of one factor, each averaged with equal weights over the same other levels.

    Only combinations that every level ran in are used, so that skipping a hard corpus earns
    nothing. A level with no repeated run is not compared.
    """

    def __init__(self, design: Design, factor: str) -> None:
        self.level = design.cell_codes[factor]
        self.cells = np.zeros(len(self.level), dtype=bool)
        stratum = joint([design.cell_codes[other] for other in FACTORS if other != factor])
        if factor != "corpus" and design.many_corpora:
            self.cells = _complete(self.level, stratum, np.ones_like(self.cells))
        if len(np.unique(design.cell_codes["corpus"][self.cells])) < MIN_CORPORA:
            self.cells = _complete(self.level, stratum, design.cell_units > 1)
        self.compared = np.unique(self.level[self.cells])
        self.names = design.levels[factor]
        # Levels that cannot be compared still get a plain mean of their own cells.
        shown = self.cells | ~np.isin(self.level, self.compared)
        self.weights = _averages(self.level, shown)


class FactorAnalysis:
    """`collapsed` and `gap`, the response's change on collapse, set a floor under each variance.

    A few runs that happen to agree say little when any run may collapse, so no variance is
    taken to be less than that of the collapses alone.
    """

    def __init__(self, replication: Replication, collapsed: np.ndarray, gap: float = 1.0) -> None:
        self.replication = replication
        self.design = design = replication.design
        self.margins = {
            factor: Margins(design, factor)
            for factor in FACTORS
            if factor == "architecture" or factor in design.varying
        }
        self._collapses = np.bincount(design.cell, collapsed)
        self._gap = gap

    def means(self) -> pd.DataFrame:
        tables = []
        for factor, margins in self.margins.items():
            found = self.replication.estimate(margins.weights, floor=self._floors(margins.weights))
            known = np.isin(np.arange(len(margins.names)), margins.compared)
            low, high, df = (np.where(known, x, np.nan) for x in (*found.interval(), found.df))
            covers = np.where(known, found.covers, NOTHING)
            tables.append([factor, margins.names, found.value, low, high, df, covers])
        return stack(tables, MEAN_COLUMNS)

    def contrasts(self) -> pd.DataFrame:
        """Every pair of architectures and of backbones; Bonferroni's 5% covers one factor's."""
        tables = []
        for factor, margins in self.margins.items():
            if factor == "corpus" or len(margins.compared) < 2:
                continue
            pairs = margins.compared[np.array(np.triu_indices(len(margins.compared), 1))]
            floors, count = self._floors(margins.weights), pairs.shape[1]
            runs_behind = count * 2 * len(self.design.cell) // len(margins.names)
            for a, b in np.array_split(pairs, min(1 + runs_behind // _RUNS_AT_ONCE, count), axis=1):
                found = self.replication.estimate(
                    margins.weights[a] - margins.weights[b], floor=floors[a] + floors[b]
                )
                p, (low, high) = found.p(), found.interval(ALPHA / count)
                pair = [factor, margins.names[a], margins.names[b], found.value]
                tables.append([*pair, low, high, found.df, p, np.minimum(p * count, 1)])
        return stack(tables, CONTRAST_COLUMNS)

    def tests(self, beyond_additive: np.ndarray | None = None) -> pd.DataFrame:
        """`beyond_additive` holds each cell's residual, where additivity is on another scale."""
        found = {factor: self.main_effect(factor) for factor in self.design.varying}
        if {"architecture", "backbone"} <= set(found):
            found[PAIRING] = self._pairing(beyond_additive)
        order = [name for name in ("architecture", "backbone", PAIRING, "corpus") if name in found]
        rows = [{"factor": name, **asdict(found[name])} for name in order]
        return pd.DataFrame(rows, columns=TEST_COLUMNS)

    def notes(self, tests: pd.DataFrame) -> list[str]:
        notes, untested = [], set(tests["factor"][tests["p"].isna()])
        if self.design.cell_units.max() == 1 and not self.design.many_corpora:
            return ["No cell was run twice, so nothing is tested. Run more seeds."]
        for factor in self.design.varying:
            used = self.margins[factor].cells
            if len(self.margins[factor].compared) < 2:
                notes.append(f"The {factor} is not tested: its levels share no repeated cells.")
            elif len(self.margins[factor].compared) > MOST_TESTED_LEVELS:
                notes.append(
                    f"The {factor} is not tested: it has over {MOST_TESTED_LEVELS:,} levels."
                )
            elif factor in untested:
                notes.append(
                    f"The {factor} is not tested: its runs show no luck to set it against."
                )
            elif not used.all():
                notes.append(
                    f"Comparisons by {factor} use {used.sum()} of {len(used)} cells: those in "
                    f"which every {factor} compared has repeated runs."
                )
        return notes

    def main_effect(self, factor: str) -> JointTest:
        margins = self.margins[factor]
        count = len(margins.compared)
        if not 2 <= count <= MOST_TESTED_LEVELS:
            return JointTest()
        weights = margins.weights[margins.compared]
        return self.replication.test(
            weights,
            lambda sums: sums - sums.mean(-1, keepdims=True),
            count - 1,
            floor=self._floors(weights).mean() * (count - 1),
            of_corpora=factor == "corpus",
        )

    def _pairing(self, means: np.ndarray | None) -> JointTest:
        codes = self.design.cell_codes
        pairing = joint([codes["architecture"], codes["backbone"]])
        cells = _complete(pairing, codes["corpus"], self.margins["architecture"].cells)
        shape = [len(np.unique(codes[factor][cells])) for factor in ("architecture", "backbone")]
        if min(shape) < 2:
            return JointTest()

        def centre(sums: np.ndarray) -> np.ndarray:
            table = sums.reshape(*sums.shape[:-1], *shape)
            table = table - table.mean(-1, keepdims=True)
            return np.reshape(table - table.mean(-2, keepdims=True), sums.shape)

        weights = _averages(pairing, cells)[np.unique(pairing[cells])]
        dimensions = (shape[0] - 1) * (shape[1] - 1)
        floor = self._floors(weights).mean() * dimensions
        return self.replication.test(weights, centre, dimensions, floor=floor, means=means)

    def _floors(self, weights: sparse.csr_array) -> np.ndarray:
        """Binomial variances, with one collapse and one success added to each row's cells."""
        entries = Entries(self.design, weights)
        added = 1 / np.bincount(entries.row)[entries.row]
        runs = self.design.cell_runs[entries.cell]
        rate = (self._collapses[entries.cell] + added) / (runs + 2 * added)
        return self._gap**2 * entries.sum(weights.data**2 * rate * (1 - rate) / runs).sum(0)


def stack(tables: list[list], columns: list[str]) -> pd.DataFrame:
    """One table from several, each a list of columns in which a single value is repeated."""
    if not tables:
        return pd.DataFrame(columns=columns)
    arrays = [np.broadcast_arrays(*map(np.atleast_1d, table)) for table in tables]
    return pd.DataFrame(
        dict(zip(columns, map(np.concatenate, zip(*arrays, strict=True)), strict=True))
    )


def without_verdicts(table: pd.DataFrame) -> pd.DataFrame:
    """For scores chosen on the test speakers, which no p-value here is valid for."""
    blank = ["p", "p_adjusted", "p_these_speakers", "statistic"]
    blank += ["low", "high"] if "difference" in table else []
    return table.assign(**{column: np.nan for column in blank if column in table})


def _complete(level: np.ndarray, stratum: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """The usable cells of strata that hold every level that is usable anywhere."""
    present = np.bincount(stratum, usable)
    return np.asarray(usable & (present[stratum] == len(np.unique(level[usable]))))


def _averages(level: np.ndarray, cells: np.ndarray) -> sparse.csr_array:
    counts = np.bincount(level, cells)
    return indicator(level, len(counts), cells / np.maximum(counts[level], 1))
