"""What a model scores by giving every speaker the same answer."""

import numpy as np
import pandas as pd

from depool_stats.metrics.definitions import METRICS
from depool_stats.metrics.names import metric_named
from depool_stats.metrics.scoring import constant_score
from depool_stats.stats.design.table import RunTable


def constant_scores(table: RunTable, metric: str) -> pd.DataFrame:
    """`always_positive` and `always_negative` for each corpus; NaN where the table cannot tell."""
    runs, share = table.runs, np.full(len(table.runs), np.nan)
    scores = pd.DataFrame({"always_positive": share, "always_negative": share})
    coin_toss = metric_named(metric).coin_toss
    if table.predictions is not None:
        by_run = pd.Series(table.predictions.positive).groupby(table.predictions.run)
        share = by_run.mean().reindex(range(len(runs))).to_numpy()
    elif {"sensitivity", "specificity"} <= set(runs) and np.isfinite(coin_toss):
        share = np.full(len(runs), 0.5)  # two classes, whose sizes do not matter to this metric
    # The log loss of a certain answer has no bound, and scores above 1 are percentages.
    is_share = metric in METRICS and METRICS[metric].is_bounded
    if is_share and not np.isnan(share).all() and not (table.scores(metric) > 1).any():
        for name, called in (("always_positive", 1), ("always_negative", 0)):
            scores[name] = constant_score(METRICS[metric], share, called)
    return scores.groupby(runs["corpus"], sort=False).mean()
