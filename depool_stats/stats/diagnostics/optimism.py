"""What choosing the epoch on the test speakers adds to a score, from the stored epochs."""

from dataclasses import dataclass

import pandas as pd
from pandas.api.typing import SeriesGroupBy

from depool_stats.errors import InputError
from depool_stats.metrics.names import metric_named
from depool_stats.results.bundle import Results
from depool_stats.results.schema import RUN_KEY
from depool_stats.stats.design.run_scores import tied_ranks
from depool_stats.stats.design.table import RunTable, run_table
from depool_stats.stats.uncertainty.estimates import estimates
from depool_stats.stats.uncertainty.intervals import ALPHA


@dataclass(frozen=True)
class Optimism:
    """For each metric and architecture: the `fair` score, the `peeked` one, and the `gain`.

    The fair epoch is the one chosen on validation speakers or, where the sweep itself chose on the
    test speakers, the last. All are scores on the test fold. The gain is how much better the peeked
    score is, so for a loss it is a fall; `low` and `high` bound it.
    """

    table: pd.DataFrame
    fair_epoch: str

    def leaders(self, metric: str, score: str) -> list[str]:
        """The architectures with the best `fair` or `peeked` score."""
        rows = self.table[self.table["metric"] == metric]
        return list(rows["architecture"][rows[f"{score}_rank"] == rows[f"{score}_rank"].min()])


def optimism(results: Results, metric: str, alpha: float = ALPHA) -> Optimism:
    """Compare two ways to choose the epoch, for F1 (which the paper maximised) and `metric`."""
    epochs, design = results.epochs, results.design
    if epochs is None or epochs.empty:
        raise InputError("Only a sweep stores the scores of every epoch.")
    if epochs["epoch"].max() == 1:
        raise InputError("With one epoch there is no epoch to choose.")
    # Without predictions a run scores on its test fold alone, as each of its epochs does.
    table = run_table(Results(results.runs, design=design))
    by_run = epochs.sort_values("epoch").astype(dict.fromkeys(RUN_KEY, str)).groupby(RUN_KEY)
    names = [name for name in dict.fromkeys(["f1", metric]) if f"test_{name}" in epochs]
    parts = [_gains(table, by_run[f"test_{name}"], name, alpha) for name in names]
    fair_epoch = "last" if design.chosen_on_test else "validation"
    return Optimism(pd.concat(parts, ignore_index=True), fair_epoch)


def _gains(table: RunTable, by_run: SeriesGroupBy, metric: str, alpha: float) -> pd.DataFrame:
    """The rows of one metric. `by_run` holds each run's test score at every epoch."""
    on_test, higher = table.design.chosen_on_test, metric_named(metric).higher_is_better
    sign, best = (1, by_run.max()) if higher else (-1, by_run.min())
    runs = pd.MultiIndex.from_frame(table.runs[RUN_KEY])
    if on_test:
        gain = sign * (table.scores(metric) - by_run.last().astype(float).reindex(runs).to_numpy())
    else:
        gain = sign * (best.astype(float).reindex(runs).to_numpy() - table.scores(metric))
    # A run that diverged or failed scores the same however its epoch is chosen.
    gains = table.runs.filter([*RUN_KEY, "train_speakers", "test_speakers"])
    gains = gains.assign(gain=gain).fillna({"gain": 0.0})
    gained = Results(gains, design=table.design, metric="gain", higher_is_better=True)
    rows = estimates(gained, ["gain"], ["architecture"], alpha=alpha)
    rows = rows.rename(columns={"estimate": "gain"})
    stored = estimates(table, [metric], ["architecture"]).set_index("architecture")["estimate"]
    fair = rows["architecture"].map(stored)
    if on_test:
        fair -= sign * rows["gain"]
    rows = rows.assign(metric=metric, fair=fair, peeked=fair + sign * rows["gain"])
    rows = rows.dropna(subset="fair").drop(columns="runs")
    rows["low"] = rows["low"].clip(lower=0)  # the best epoch is never worse than another
    for score in ("fair", "peeked"):
        rows[f"{score}_rank"] = tied_ranks(sign * rows[score].to_numpy())
    return rows.sort_values("fair_rank", kind="stable")
