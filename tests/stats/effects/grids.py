"""Small simulated tables of runs."""

import numpy as np

from analyses.calibration.planted import Planted, table_of_runs


def grid(random=0, **setting):
    """By default 2 corpora × 3 backbones × 3 architectures × 10 seeds; `a2` is the last one."""
    setting = {"backbones": 3, "architectures": 3, "split_sd": 0.5} | setting
    runs = table_of_runs(Planted(**setting), np.random.default_rng(random))
    names = {c: c[0] + runs[c].astype(str) for c in ("corpus", "backbone", "architecture")}
    return runs.assign(**names).reset_index(drop=True)


def row(table, **where):
    for column, value in where.items():
        table = table[table[column] == value]
    assert len(table) == 1
    return table.iloc[0]
