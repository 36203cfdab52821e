"""What choosing the epoch on the test speakers adds to a score, from the stored epochs."""

from dataclasses import dataclass

import pandas as pd

from depool_stats.errors import InputError
from depool_stats.results.bundle import Results
from depool_stats.results.schema import RUN_KEY
from depool_stats.stats.design.run_scores import tied_ranks
from depool_stats.stats.design.table import RunTable
from depool_stats.stats.uncertainty.estimates import estimates


@dataclass(frozen=True)
class Optimism:
    """For each metric and architecture: the `fair` score, the `peeked` one, and the `gain`.

    The fair epoch is the one chosen on validation speakers or, where the sweep itself chose on the
    test speakers, the last. `low` and `high` bound the gain.
    """

    table: pd.DataFrame
    fair_epoch: str

    def leaders(self, metric: str, score: str) -> list[str]:
        """The architectures with the best `fair` or `peeked` score."""
        rows = self.table[self.table["metric"] == metric]
        return list(rows["architecture"][rows[f"{score}_rank"] == rows[f"{score}_rank"].min()])


def optimism(table: RunTable, epochs: pd.DataFrame | None, metric: str) -> Optimism:
    """For F1, which the paper maximised, and for `metric`."""
    if epochs is None or epochs.empty:
        raise InputError("Only a sweep stores the scores of every epoch.")
    if epochs["epoch"].max() == 1:
        raise InputError("With one epoch there is no epoch to choose.")
    metrics = [name for name in dict.fromkeys(["f1", metric]) if f"test_{name}" in epochs]
    on_test = table.selection == "test"
    by_run = epochs.sort_values("epoch").astype(dict.fromkeys(RUN_KEY, str)).groupby(RUN_KEY)
    other = by_run[[f"test_{name}" for name in metrics]].agg("last" if on_test else "max")
    other = other.reindex(pd.MultiIndex.from_frame(table.runs[RUN_KEY])).astype(float)
    design = table.runs.filter([*RUN_KEY, "train_speakers", "test_speakers", "selection"])
    parts = []
    for name in metrics:
        change = other[f"test_{name}"].to_numpy() - table.scores(name)
        # A run that diverged or failed scores the same however its epoch is chosen.
        gains = design.assign(gain=-change if on_test else change).fillna({"gain": 0.0})
        gained = Results(gains, metric="gain", higher_is_better=True)
        part = estimates(gained, ["gain"], ["architecture"]).rename(columns={"estimate": "gain"})
        stored = estimates(table, [name], ["architecture"]).set_index("architecture")["estimate"]
        fair = part["architecture"].map(stored) - part["gain"] * on_test
        part = part.assign(metric=name, fair=fair, peeked=fair + part["gain"]).dropna(subset="fair")
        part["low"] = part["low"].clip(lower=0)  # the best epoch is never worse than another
        for score in ("fair", "peeked"):
            part[f"{score}_rank"] = tied_ranks(part[score].to_numpy())
        parts.append(part.sort_values("fair_rank", kind="stable").drop(columns="runs"))
    return Optimism(pd.concat(parts, ignore_index=True), "last" if on_test else "validation")
