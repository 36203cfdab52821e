"""The benchmark's metrics, for many runs or epochs at once."""

import numpy as np
from numpy.typing import ArrayLike

from depool_stats.results.schema import DEFAULT_THRESHOLD


def metrics_from_counts(
    true_positives: np.ndarray,
    true_negatives: np.ndarray,
    positives: np.ndarray,
    negatives: np.ndarray,
) -> dict[str, np.ndarray]:
    """Every metric but AUC. Counts may be sums of weights; an absent class gives NaN."""
    false_positives = negatives - true_negatives
    with np.errstate(invalid="ignore", divide="ignore"):
        sensitivity = true_positives / positives
        specificity = true_negatives / negatives
        return {
            "accuracy": (true_positives + true_negatives) / (positives + negatives),
            "balanced_accuracy": (sensitivity + specificity) / 2,
            "f1": 2 * true_positives / (true_positives + positives + false_positives),
            "sensitivity": sensitivity,
            "specificity": specificity,
            "utility": (2 * sensitivity + specificity) / 3,
        }


def area_under_roc(positive: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The share of positive-negative pairs in the right order, ties counting half."""
    from scipy.stats import rankdata  # slow to import, and workers never score AUC

    positives, negatives = positive.sum(-1), (~positive).sum(-1)
    rank_sum = (rankdata(probabilities, axis=-1) * positive).sum(-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray((rank_sum - positives * (positives + 1) / 2) / (positives * negatives))


def threshold_metrics(
    labels: ArrayLike, probabilities: ArrayLike, threshold: ArrayLike = DEFAULT_THRESHOLD
) -> dict[str, np.ndarray]:
    """`score` without AUC."""
    positive, probabilities = np.asarray(labels) == 1, np.asarray(probabilities)
    called = probabilities > np.asarray(threshold)[..., None]
    scores = metrics_from_counts(
        (called & positive).sum(-1),
        (~called & ~positive).sum(-1),
        positive.sum(-1),
        (~positive).sum(-1),
    )
    scores["collapsed"] = np.asarray(called.all(-1) | ~called.any(-1))
    finite = np.isfinite(probabilities).all(-1)
    return {name: np.where(finite, values, np.nan) for name, values in scores.items()}


def score(
    labels: ArrayLike, probabilities: ArrayLike, threshold: ArrayLike = DEFAULT_THRESHOLD
) -> dict[str, np.ndarray]:
    """All metrics and `collapsed`, over the last axis (speakers). NaN in a row makes it all NaN."""
    auc = area_under_roc(np.asarray(labels) == 1, np.asarray(probabilities))
    return {**threshold_metrics(labels, probabilities, threshold), "auc": auc}
