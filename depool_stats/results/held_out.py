"""Scoring many runs of one corpus at once, each fold at the epoch that the other fold chose."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depool_stats.metrics.definitions import METRICS
from depool_stats.metrics.scoring import Predictions
from depool_stats.targets import Target
from depool_stats.training.history import Choice, Fold, History, choose

VALIDATION, TEST = 0, 1
NOBODY = -1
_JUST_BELOW = 1e-9  # a gap that survives being written to a CSV file


@dataclass(frozen=True)
class Answers:
    """One fold's predictions at one epoch of each run. Arrays are [run, place]."""

    speakers: np.ndarray  # indices, or NOBODY
    predictions: np.ndarray  # NaN for a run that diverged or failed
    thresholds: np.ndarray


class HeldOut:
    """Histories that have the same epochs and traces, joined along one axis of runs.

    `speakers` is [history, fold, place]: who validates and who tests, filled up with `NOBODY`.
    `tuned` is [run]: whether the run tunes its threshold.
    """

    def __init__(
        self,
        histories: Sequence[History],
        speakers: np.ndarray,
        labels: np.ndarray,
        tuned: np.ndarray,
        target: Target,
    ) -> None:
        self.histories, self.tuned, self.target = histories, tuned, target
        self.speakers = speakers.repeat([len(each.log_odds) for each in histories], axis=0)
        self.runs, self.present = np.arange(len(self.speakers)), self.speakers != NOBODY
        self.labels = labels[self.speakers]
        self.epochs = histories[0].log_odds.shape[1]
        self.log_odds = self._by_fold("log_odds", np.nan)
        self.predictions = target.predictions(self.log_odds)
        self.only_orders = self.trace("only_orders")
        if self.only_orders is not None:  # left as they are, so as not to pass for probabilities
            self.predictions[self.only_orders] = self.log_odds[self.only_orders]
        self.own_decisions = None
        if histories[0].decisions is not None:
            self.own_decisions = self._by_fold("decisions", False)

    def trace(self, name: str) -> np.ndarray | None:
        """A field of the histories, with the run as its first axis."""
        if getattr(self.histories[0], name) is None:
            return None
        return np.concatenate([getattr(each, name) for each in self.histories])

    @cached_property
    def diverged_at(self) -> np.ndarray:
        """[run]: the first epoch, from 1, with a loss or a score that is not finite; 0 if none."""
        finite = (np.isfinite(self.log_odds) | ~self.present[:, None]).all((2, 3))
        if (train_loss := self.trace("train_loss")) is not None:
            finite &= np.isfinite(train_loss)
        return np.where(finite.all(1), 0, finite.argmin(1) + 1)

    def choice_of(self, fold: int) -> Choice:
        """The epochs and thresholds that one fold chooses, seeing nothing of the other."""
        own = np.s_[:, :, fold]
        decisions = None if self.own_decisions is None else self.own_decisions[own]
        labels, present = self.labels[:, None][own], self.present[:, None][own]
        seen = Fold(self.log_odds[own], self.predictions[own], labels, present, decisions)
        return choose(seen, self.tuned, self.target)

    def choice_of_paper(self) -> Choice:
        """The first epoch with the best F1 on the test speakers, as in the DEPOOL paper."""
        thresholds = np.full((len(self.runs), self.epochs), self.target.threshold)
        f1 = self.scores_by_epoch(TEST, thresholds)["f1"]
        return Choice(f1.round(12).argmax(-1), thresholds, np.full_like(f1, np.nan))

    def answers(self, fold: int, choice: Choice) -> Answers:
        at, ok = (self.runs, choice.index), self.diverged_at[:, None] == 0
        predictions = np.where(ok, self.predictions[*at, fold], np.nan)
        thresholds = choice.thresholds[at][:, None]
        if self.only_orders is not None:
            thresholds = np.where(self.only_orders[:, None], 0.0, thresholds)
        if self.own_decisions is not None:
            # The tables decide by threshold, so it moves for a speaker where the learner disagrees.
            decisions = self.own_decisions[*at, fold]
            agreed = self.target.decisions(predictions, thresholds) == decisions
            below = predictions - _JUST_BELOW * np.maximum(abs(predictions), 1)
            thresholds = np.where(agreed, thresholds, np.where(decisions, below, predictions))
        thresholds = np.where(ok, thresholds, np.full_like(predictions, self.target.threshold))
        return Answers(self.speakers[:, fold], predictions, thresholds)

    def run_scores(self, validation: Answers, test: Answers) -> dict[str, np.ndarray]:
        """[run]: each metric on the test fold, and whether the run collapsed."""
        decisions = [self.target.decisions(a.predictions, a.thresholds) for a in (validation, test)]
        scores = self._scores(TEST, test.predictions[:, None], decisions[TEST][:, None])
        present = np.hstack(self.present.swapaxes(0, 1))
        collapsed = self.target.collapsed(np.hstack(decisions), present)
        scores = {name: each[:, 0] for name, each in scores.items()}
        return scores | {"collapsed_held_out": np.where(self.diverged_at == 0, collapsed, np.nan)}

    def scores_by_epoch(self, fold: int, thresholds: np.ndarray) -> dict[str, np.ndarray]:
        """[run, epoch]: each metric on one fold, at thresholds [run, epoch]."""
        predictions = self.predictions[:, :, fold]
        if self.own_decisions is not None:
            return self._scores(fold, predictions, self.own_decisions[:, :, fold])
        decisions = self.target.decisions(predictions, thresholds[..., None])
        return self._scores(fold, predictions, decisions)

    def spread(self) -> np.ndarray:
        """[run, epoch]: the standard deviation of the predictions for both folds."""
        return np.asarray(self.predictions.std((2, 3), where=self.present[:, None]))

    def _scores(
        self, fold: int, predictions: np.ndarray, decisions: np.ndarray
    ) -> dict[str, np.ndarray]:
        runs, epochs, _ = predictions.shape
        present = np.broadcast_to(self.present[:, None, fold], predictions.shape)
        run, epoch, place = present.nonzero()
        positive = self.labels[run, fold, place] == 1
        entries = run * epochs + epoch, positive, predictions[present], decisions[present]
        scores = Predictions(runs * epochs, *entries).scores(METRICS)
        return {name: values.reshape(runs, epochs) for name, values in scores.items()}

    def _by_fold(self, name: str, empty: float | bool) -> np.ndarray:
        """A field that has an axis of held-out speakers, as [run, epoch, fold, place]."""
        placed = np.full((len(self.runs), self.epochs, *self.speakers.shape[1:]), empty)
        values = np.concatenate([getattr(each, name).ravel() for each in self.histories])
        placed[np.broadcast_to(self.present[:, None], placed.shape)] = values
        return placed
