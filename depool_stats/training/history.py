"""What a run leaves behind, and the epoch and threshold that follow from it."""

from dataclasses import dataclass

import numpy as np

from depool_stats.targets import BINARY, Target

# What a neural run records, in the order of `History`'s fields.
RECORDED = [
    "log_odds",
    "layer_weights",
    "train_loss",
    "gradient_norm",
    "dead_units",
    "routing_entropy",
]


@dataclass(frozen=True)
class History:
    """Axes go epoch, then speaker or layer. Runs that share a split add a leading axis.

    Only the log odds are needed. A learner that has no epochs gives one.
    """

    log_odds: np.ndarray  # [epochs, held-out speakers]: validation, then test
    layer_weights: np.ndarray | None = None  # [epochs, layers]
    train_loss: np.ndarray | None = None  # this and the next three: [epochs]
    gradient_norm: np.ndarray | None = None
    dead_units: np.ndarray | None = None
    routing_entropy: np.ndarray | None = None
    decisions: np.ndarray | None = None  # like `log_odds`, where the learner makes its own
    only_orders: np.ndarray | None = None  # for each run: its scores are not truly log odds
    failure: np.ndarray | None = None  # for each run: why it could not be fitted, or ""

    def __getitem__(self, runs: int | np.ndarray) -> "History":
        return History(**{name: own[runs] for name, own in vars(self).items() if own is not None})


@dataclass(frozen=True)
class Fold:
    """One held-out fold of many runs. A fold that is smaller than the others has empty places."""

    log_odds: np.ndarray  # [run, epoch, place]
    predictions: np.ndarray  # [run, epoch, place]; NaN in an empty place
    labels: np.ndarray  # [run, 1, place]
    present: np.ndarray  # [run, 1, place]
    own_decisions: np.ndarray | None = None  # [run, epoch, place]


@dataclass(frozen=True)
class Choice:
    index: np.ndarray  # [run]: of the chosen epoch
    thresholds: np.ndarray  # [run, epoch]
    loss: np.ndarray  # [run, epoch]: on the fold that chose


def choose(fold: Fold, tune_threshold: np.ndarray, target: Target = BINARY) -> Choice:
    """The epoch with the best merit on this fold, ties by loss. `tune_threshold` is [run]."""
    thresholds = np.full(fold.log_odds.shape[:2], target.threshold)
    if tune_threshold.any():
        thresholds = np.where(tune_threshold[:, None], _best_thresholds(fold), thresholds)
    decisions = fold.own_decisions
    if decisions is None:
        decisions = target.decisions(fold.predictions, thresholds[..., None])
    weights = target.weights(fold.labels, fold.present)
    losses = np.where(fold.present, target.loss(fold.log_odds, fold.labels), 0)
    loss = (losses * weights).sum(-1) / weights.sum(-1)
    # Rounding keeps equal accuracies equal when they come from different counts.
    merit = target.merit(decisions, fold.labels, weights).round(12)
    return Choice(np.lexsort((loss, -merit))[:, 0], thresholds, loss)


def _best_thresholds(fold: Fold) -> np.ndarray:
    """[run, epoch]: the cut between scores with the best balanced accuracy, nearest to 0.5."""
    positive = fold.present & (fold.labels == 1)
    negative = fold.present & ~positive
    # Twice the balanced accuracy less one, scaled to whole numbers so that ties are exact.
    gains = np.where(positive, -negative.sum(-1, keepdims=True), positive.sum(-1, keepdims=True))
    order = fold.predictions.argsort(-1)  # empty places come last
    ordered = np.take_along_axis(fold.predictions, order, -1)
    cuts = (ordered[..., :-1] + ordered[..., 1:]) / 2
    merit = np.take_along_axis(gains, order, -1).cumsum(-1)[..., :-1]
    merit = np.where(cuts < ordered[..., 1:], merit, -np.inf)
    best = np.lexsort((abs(cuts - BINARY.threshold), -merit))[..., :1]
    return np.asarray(np.take_along_axis(cuts, best, -1)[..., 0])
