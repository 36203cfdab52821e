"""The cells in which runs diverged, failed or have not been run yet."""

from typing import Any

import pandas as pd

from depool_stats.stats.inputs import RunTable

_CELL = ["corpus", "backbone", "architecture"]
_OUTCOMES = ["finished", "diverged", "failed"]


def unscored_runs(table: RunTable, study: dict[str, Any] | None) -> pd.DataFrame:
    """Counts for each cell that lacks a score. Only a study says which runs are `not_run`."""
    outcomes = pd.get_dummies(table.runs["status"].replace("ok", "finished"), dtype=int)
    outcomes = outcomes.reindex(columns=_OUTCOMES, fill_value=0)
    counts = outcomes.groupby([table.runs[name] for name in _CELL], sort=False).sum()
    seeds = 0
    if study:
        settings, seeds = study["settings"], study["settings"]["seeds"]
        names = [entry["name"] for entry in settings["architectures"]]
        grid = pd.MultiIndex.from_product([study["corpora"], settings["backbones"], names])
        counts = counts.reindex(grid.set_names(_CELL).union(counts.index, sort=False), fill_value=0)
    counts["not_run"] = (seeds - counts.sum(axis=1)).clip(lower=0)
    return counts[counts.sum(axis=1) > counts["finished"]].reset_index()
