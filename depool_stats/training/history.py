"""What a run leaves behind, and the epoch and threshold that follow from it."""

from dataclasses import dataclass

import numpy as np

from depool_stats.metrics.definitions import PRIMARY_METRIC
from depool_stats.metrics.scoring import DEFAULT_THRESHOLD, score
from depool_stats.splits import Split


@dataclass(frozen=True)
class History:
    """Axes go epoch, then speaker or layer. Runs that share a split may add a leading axis."""

    log_odds: np.ndarray  # [epochs, held-out speakers]: validation, then test
    layer_weights: np.ndarray  # [epochs, layers]
    train_loss: np.ndarray
    gradient_norm: np.ndarray
    dead_units: np.ndarray
    routing_entropy: np.ndarray

    def __getitem__(self, runs: int | np.ndarray) -> "History":
        return History(*(trace[runs] for trace in vars(self).values()))

    @property
    def probabilities(self) -> np.ndarray:
        """In float64, where confident scores still differ."""
        with np.errstate(invalid="ignore"):
            return np.exp(-np.logaddexp(0, -self.log_odds.astype(np.float64)))

    @property
    def diverged_at(self) -> np.ndarray:
        """The first epoch, from 1, with a loss or a score that is not finite; 0 if none."""
        finite = np.isfinite(self.train_loss) & np.isfinite(self.log_odds).all(-1)
        return np.where(finite.all(-1), 0, finite.argmin(-1) + 1)


@dataclass(frozen=True)
class Choice:
    index: np.ndarray  # of the chosen epoch
    thresholds: np.ndarray  # for every epoch
    validation_loss: np.ndarray


def choose(
    history: History, labels: np.ndarray, split: Split, tune_threshold: bool | np.ndarray
) -> Choice:
    """Best validation balanced accuracy, ties by loss; with no validation, the best test F1."""
    probabilities = history.probabilities
    thresholds = np.full(probabilities.shape[:-1], DEFAULT_THRESHOLD)
    if not len(split.validation):
        f1 = score(labels[split.test], probabilities, names=["f1"])["f1"]
        return Choice(f1.round(12).argmax(-1), thresholds, np.full_like(f1, np.nan))

    truth, own = labels[split.validation], np.s_[..., : len(split.validation)]
    if np.any(tune_threshold):
        tuned = best_thresholds(truth, probabilities[own])
        thresholds = np.where(np.expand_dims(tune_threshold, -1), tuned, thresholds)
    accuracy = score(truth, probabilities[own], thresholds, [PRIMARY_METRIC])[PRIMARY_METRIC]
    with np.errstate(invalid="ignore"):
        losses = np.logaddexp(0, (1 - 2 * truth) * history.log_odds[own].astype(np.float64))
    loss = (losses[..., truth == 0].mean(-1) + losses[..., truth == 1].mean(-1)) / 2
    # Rounding keeps equal accuracies equal when they come from different counts.
    return Choice(np.lexsort((loss, -accuracy.round(12)))[..., 0], thresholds, loss)


def best_thresholds(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """For each epoch, the cut between scores with the best balanced accuracy, nearest to 0.5."""
    order = probabilities.argsort(-1)
    ordered, positive = np.take_along_axis(probabilities, order, -1), labels[order] == 1
    cuts = (ordered[..., :-1] + ordered[..., 1:]) / 2
    # Twice the balanced accuracy less one, scaled to whole numbers so that ties are exact.
    merit = np.where(positive, -(labels == 0).sum(), (labels == 1).sum()).cumsum(-1)[..., :-1]
    merit = np.where(cuts < ordered[..., 1:], merit, -np.inf)
    best = np.lexsort((abs(cuts - DEFAULT_THRESHOLD), -merit))[..., :1]
    return np.asarray(np.take_along_axis(cuts, best, -1)[..., 0])
