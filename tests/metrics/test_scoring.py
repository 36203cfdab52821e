import numpy as np
import pytest
from sklearn import metrics

from depool_stats.metrics.scoring import score


@pytest.mark.parametrize("seed", range(25))
def test_metrics_equal_scikit_learns_with_ties_and_collapse(seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation([0, 1, *rng.integers(0, 2, rng.integers(0, 25))])
    probabilities = (rng.random(len(labels)) * rng.choice([0.5, 1]) + rng.choice([0, 0.6])).round(1)
    probabilities = probabilities.clip(max=1)
    threshold = rng.choice([0.5, 0.5, 0.3])
    called = probabilities > threshold
    sensitivity, specificity = metrics.recall_score(labels, called, average=None)[::-1]
    expected = {
        "accuracy": metrics.accuracy_score(labels, called),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, called),
        "f1": metrics.f1_score(labels, called),
        "auc": metrics.roc_auc_score(labels, probabilities),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "utility": (2 * sensitivity + specificity) / 3,
        "precision": metrics.precision_score(labels, called, zero_division=0),
        "brier": metrics.brier_score_loss(labels, probabilities),
        "log_loss": metrics.log_loss(labels, probabilities),
        "collapsed": (sensitivity, specificity) in [(1, 0), (0, 1)],
    }
    found = {name: float(value) for name, value in score(labels, probabilities, threshold).items()}
    assert found == pytest.approx({name: float(value) for name, value in expected.items()})


def test_a_nan_empties_its_own_row_only():
    scores = score([0, 1, 1], [[0.1, 0.9, np.nan], [0.1, 0.9, 0.8]])
    assert all(np.isnan(values[0]) and np.isfinite(values[1]) for values in scores.values())
