"""What a model scores by giving every speaker the same answer."""

import numpy as np
import pandas as pd

from depool_stats.results.metrics import metrics_from_counts
from depool_stats.results.schema import METRICS
from depool_stats.stats.inputs import RunTable


def constant_scores(table: RunTable, metric: str) -> pd.DataFrame:
    """`always_positive` and `always_negative` for each corpus; NaN where the table cannot tell."""
    runs, share = table.runs, np.full(len(table.runs), np.nan)
    scores = pd.DataFrame({"always_positive": share, "always_negative": share})
    if table.predictions is not None:
        by_run = pd.Series(table.predictions.positive).groupby(table.predictions.run)
        share = by_run.mean().reindex(range(len(runs))).to_numpy()
    elif {"sensitivity", "specificity"} <= set(runs) and metric not in ("accuracy", "f1"):
        share = np.full(len(runs), 0.5)  # two classes, whose sizes do not matter to this metric
    if metric in METRICS and not (table.scores(metric) > 1).any():
        for name, called in (("always_positive", 1), ("always_negative", 0)):
            known = metrics_from_counts(
                share * called, (1 - share) * (1 - called), share, 1 - share
            )
            scores[name] = known["balanced_accuracy" if metric == "auc" else metric]
    return scores.groupby(runs["corpus"], sort=False).mean()
