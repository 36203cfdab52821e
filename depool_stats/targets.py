"""What is predicted. All that training and its tables assume about labels is said here."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np


def _log_sigmoid(values: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.asarray(-np.logaddexp(0, -values))


class Target(Protocol):
    """A kind of label. The last axis of every array is the speaker."""

    name: str
    threshold: float  # of a decision, unless a run tunes its own

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """Whole numbers from 0. Every fold holds its share of each, and at least one."""

    def weights(self, labels: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """Each speaker's relative weight in a loss over the `counted` ones; 0 for the others."""

    def loss(self, outputs: Any, labels: Any, log_sigmoid: Callable[[Any], Any] = ...) -> Any:
        """Each speaker's loss. For tensors, give PyTorch's `logsigmoid`."""

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        """A model's raw outputs, on the scale that the tables hold."""

    def decisions(self, predictions: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        """The answer given for each speaker."""

    def merit(self, decisions: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """What the choice of an epoch maximises, over all the speakers."""

    def collapsed(self, decisions: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """Whether the answers to the `counted` speakers ignore who they are."""


class TwoClasses:
    """Labels are 0 and 1, and a model has one output: the log odds of 1."""

    name = "binary"
    threshold = 0.5

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return labels.astype(int)

    def weights(self, labels: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """The two classes weigh the same."""
        positives = (counted & (labels == 1)).sum(-1, keepdims=True)
        negatives = counted.sum(-1, keepdims=True) - positives
        return np.asarray(counted / np.maximum(np.where(labels == 1, positives, negatives), 1))

    def loss(
        self, outputs: Any, labels: Any, log_sigmoid: Callable[[Any], Any] = _log_sigmoid
    ) -> Any:
        """Cross-entropy."""
        return -log_sigmoid((2 * labels - 1) * outputs)

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        """Probabilities, in float64, where confident ones still differ."""
        return np.asarray(np.exp(_log_sigmoid(outputs.astype(np.float64))))

    def decisions(self, predictions: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        return predictions > thresholds

    def merit(self, decisions: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Balanced accuracy."""
        return np.asarray(((decisions == labels) * weights).sum(-1) / weights.sum(-1))

    def collapsed(self, decisions: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """Everyone is given the same class."""
        return np.asarray(~(decisions & counted).any(-1) | (decisions | ~counted).all(-1))


BINARY: Target = TwoClasses()
TARGETS = {target.name: target for target in [BINARY]}
