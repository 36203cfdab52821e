"""Collapse rates by factor and by cell, each beside the size of the test set."""

import numpy as np
import pandas as pd

from depool_stats.stats.effects.factor_tests import stack
from depool_stats.stats.effects.factors import FACTORS, known_means
from depool_stats.stats.effects.rates import Rates, exact_interval, rates_by
from depool_stats.stats.effects.replication import Replication

_FIGURES = ["collapsed", "runs", "rate", "low", "high", "test_speakers", "rate_held_out"]
_CELL_KEY = ["corpus", "backbone", "architecture"]
RATE_COLUMNS = ["factor", "level", *_FIGURES, "covers"]
CHANCE_COLUMNS = ["chance", "chance_low", "chance_high"]
CELL_COLUMNS = [*_CELL_KEY, *_FIGURES, *CHANCE_COLUMNS]
THIS_SEED = "this seed only, if its runs are independent"


def rate_tables(replication: Replication) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rates, overall first; and the cells, whose chances are left empty."""
    design = replication.design
    table = design.table
    beside = [design.optional(name) for name in ("test_speakers", "collapsed_held_out")]

    def figures(found: Rates, group: np.ndarray) -> list[np.ndarray]:
        means = [known_means(values, group) for values in beside]
        return [found.events, found.runs, found.rate, found.low, found.high, *means]

    given = [factor for factor in FACTORS if factor in table.given]
    groups = {"overall": (np.array(["all"]), np.zeros_like(design.cell_runs))}
    groups |= {factor: (design.levels[factor], design.cell_codes[factor]) for factor in given}
    rows = []
    for factor, (names, group) in groups.items():
        found = rates_by(replication, group)
        rows.append([factor, names, *figures(found, group[design.cell]), found.covers])
    if "seed" in table.given:
        seed = design.codes["seed"]
        events, runs = np.bincount(seed, table.scores("collapsed")).astype(int), np.bincount(seed)
        found = Rates(events, runs, *exact_interval(events / runs, runs), np.array(THIS_SEED))
        columns = [design.levels["seed"], *figures(found, seed)]
        order = np.argsort([len(name) for name in design.levels["seed"]], kind="stable")  # 9, 10
        rows.append(["seed", *(column[order] for column in columns), found.covers])

    found = rates_by(replication, np.arange(len(design.cell_runs)))
    key = {factor: design.levels[factor][design.cell_codes[factor]] for factor in _CELL_KEY}
    labels = [" / ".join(cell) for cell in zip(*(key[f] for f in key if f in given), strict=True)]
    of_cells = figures(found, design.cell)
    rows.append(["cell", labels, *of_cells, found.covers])
    cells = [*key.values(), *of_cells, np.nan, np.nan, np.nan]
    return stack(rows, RATE_COLUMNS), stack([cells], CELL_COLUMNS)
