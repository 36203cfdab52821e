"""The cells in which runs diverged or failed."""

import pandas as pd

from depool_stats.stats.design.table import RunTable

_CELL = ["corpus", "backbone", "architecture"]


def unscored_runs(table: RunTable) -> pd.DataFrame:
    """Counts of `finished`, `diverged` and `failed` runs, for each cell that lacks a score."""
    outcomes = pd.get_dummies(table.runs["status"].replace("ok", "finished"), dtype=int)
    outcomes = outcomes.reindex(columns=["finished", "diverged", "failed"], fill_value=0)
    counts = outcomes.groupby([table.runs[name] for name in _CELL], sort=False).sum()
    return counts[counts.sum(axis=1) > counts["finished"]].reset_index()
