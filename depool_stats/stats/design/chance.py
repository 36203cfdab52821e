"""Chance: the best score that an answer which ignores the speaker can get."""

import numpy as np

from depool_stats.metrics.scoring import constant_score
from depool_stats.stats.design.run_scores import Scores
from depool_stats.stats.design.table import RunTable

CHANCE = "chance"  # the name under which it can stand in for a system


def chance_by_corpus(table: RunTable, scores: Scores) -> np.ndarray:
    """[corpus], with higher better. NaN where it needs class sizes that the table does not give.

    It is the best of always answering negative, positive, or with the share of positives.
    """
    (corpus, names), metric = table.coded("corpus"), scores.metric
    if scores.relative or not metric.formula:
        return np.full(len(names), np.nan)
    if table.predictions is None:
        return np.full(len(names), np.nan if metric.one_class else scores.sign * metric.coin_toss)
    sizes = table.predictions.class_sizes
    known = sizes.all(1)
    share, corpus = sizes[known, 1] / sizes[known].sum(1), corpus[known]
    runs = np.bincount(corpus, minlength=len(names))
    with np.errstate(invalid="ignore"):
        means = [
            np.bincount(corpus, constant_score(metric, share, answer), len(names)) / runs
            for answer in (0.0, 1.0, share)
        ]
    return np.asarray(np.max(scores.sign * np.array(means), axis=0))
