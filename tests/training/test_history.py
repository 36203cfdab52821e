"""The choice of epoch and threshold, against loops over scikit-learn's metrics."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, f1_score, log_loss
from sklearn.utils.class_weight import compute_sample_weight

from depool_stats.splits import split_for_seed
from depool_stats.training.history import History, choose

LABELS = np.arange(35) % 3 == 0
EPOCHS = 12


def history_of(log_odds):
    return History(log_odds, np.ones((EPOCHS, 1)), *np.ones((4, EPOCHS)))


@pytest.mark.parametrize("seed", range(6))
def test_the_epoch_has_the_best_validation_accuracy_then_the_least_loss(seed):
    split = split_for_seed(LABELS, seed)
    log_odds = np.random.default_rng(seed).normal(size=(EPOCHS, len(split.held_out)))
    log_odds[EPOCHS // 2 :] = log_odds[: EPOCHS // 2] * 0.7  # the same calls, so ties
    truth = LABELS[split.validation]
    merits = [
        (
            -round(balanced_accuracy_score(truth, own > 0.5), 9),
            log_loss(truth, own, sample_weight=compute_sample_weight("balanced", truth)),
        )
        for own in expit(log_odds[:, : len(truth)])
    ]
    choice = choose(history_of(log_odds), LABELS.astype(int), split, False)
    assert choice.index == merits.index(min(merits))
    assert choice.validation_loss == pytest.approx([loss for _, loss in merits])


@pytest.mark.parametrize("seed", range(4))
def test_the_papers_protocol_takes_the_first_best_test_f1(seed):
    split = split_for_seed(LABELS, seed, "paper")
    log_odds = np.random.default_rng(seed).normal(size=(EPOCHS, len(split.test)))
    best = np.argmax([round(f1_score(LABELS[split.test], own > 0), 9) for own in log_odds])
    assert choose(history_of(log_odds), LABELS.astype(int), split, False).index == best


def test_a_tuned_threshold_is_the_best_cut_of_the_validation_scores():
    split = split_for_seed(LABELS, 0)
    log_odds = np.random.default_rng(0).normal(3, 1, (EPOCHS, len(split.held_out))).round(1)
    truth, history = LABELS[split.validation], history_of(log_odds)
    thresholds = choose(history, LABELS.astype(int), split, True).thresholds
    for own, threshold in zip(history.probabilities[:, : len(truth)], thresholds, strict=True):
        best = max(balanced_accuracy_score(truth, own > cut) for cut in np.unique(own)[:-1])
        assert balanced_accuracy_score(truth, own > threshold) == pytest.approx(best)
