"""The one scorer: from each speaker's prediction to each run's metrics.

It is our own because scikit-learn scores one run a call, and a sweep has a million of them (runs
times epochs). The tests hold every metric to scikit-learn's.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from depool_stats.metrics.definitions import METRICS, Metric, Totals

DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """Arrays with one entry for each tested speaker of each run, in any order.

    Runs are numbered from 0 to `runs - 1`. `person` numbers who is independent of whom: a speaker,
    or the group that several belong to. Probabilities are ordered only within one `fold`, since
    the folds of one run may be scored by different models.
    """

    runs: int
    run: np.ndarray
    positive: np.ndarray
    probability: np.ndarray
    called: np.ndarray
    person: np.ndarray | None = None
    fold: np.ndarray | int = 0  # 0 or 1

    @classmethod
    def of_table(cls, rows: pd.DataFrame, run: np.ndarray, runs: int) -> "Predictions":
        """From rows with a `label`, a `probability` and perhaps a `threshold`, and their runs."""
        probability = rows["probability"].to_numpy(float)
        called = probability > np.asarray(rows.get("threshold", DEFAULT_THRESHOLD), float)
        return cls(runs, run, rows["label"].to_numpy() == 1, probability, called)

    def of_runs(self, keep: np.ndarray) -> "Predictions":
        """The entries of the runs marked in `keep` [run], which are numbered afresh."""
        rows = keep[self.run]
        arrays = {
            name: values[rows]
            for name in ("positive", "probability", "called", "person", "fold")
            if isinstance(values := getattr(self, name), np.ndarray)
        }
        run = (np.cumsum(keep) - 1)[self.run[rows]]
        return replace(self, runs=int(keep.sum()), run=run, **arrays)

    def scores(self, names: Iterable[str] = METRICS) -> dict[str, np.ndarray]:
        """Each named metric and `collapsed`, [run].

        A run with a missing probability has NaN throughout; so has a metric that needs a class
        which the run lacks.
        """
        with np.errstate(invalid="ignore", divide="ignore"):
            scores = {name: _apply(METRICS[name], self._totals(METRICS[name])) for name in names}
        scores["collapsed"] = self.minority_share == 0
        return {name: np.where(self.complete, values, np.nan) for name, values in scores.items()}

    def influence(self, metric: Metric) -> np.ndarray:
        """How far each entry moves its run's score, against others of its class: [entry].

        Summed for each person and squared, these add up to the sampling variance of the run's
        score. For AUC that is DeLong's variance.
        """
        totals = self._totals(metric)
        sums, sizes = np.stack(totals[:2], axis=1), self.class_sizes.ravel()[self._class]

        def score_with(more: np.ndarray) -> np.ndarray:
            changed = sums + more
            return _apply(metric, Totals(changed[:, 0], changed[:, 1], *totals[2:]))

        with np.errstate(invalid="ignore", divide="ignore"):
            slopes = [score_with(step) - score_with(-step) for step in np.eye(2) / 2]
            slope = np.stack(slopes, axis=1).ravel()[self._class] * (2 if metric.of_pairs else 1)
            deviation = metric.outcome(self) - sums.ravel()[self._class] / sizes
            # A person pulls their class's mean towards themselves, which shrinks their deviation.
            influence = slope * deviation / np.sqrt(1 - self._entries_of_person / sizes)
        return np.where(np.isfinite(influence), influence, 0.0)

    @cached_property
    def class_sizes(self) -> np.ndarray:
        """[run, class], negatives first."""
        return self._by_class(np.ones(len(self.run)))

    @cached_property
    def complete(self) -> np.ndarray:
        """[run]: it has predictions, and none is missing."""
        missing = np.bincount(self.run, ~np.isfinite(self.probability), self.runs)
        return np.asarray((missing == 0) & self.class_sizes.any(1))

    @cached_property
    def minority_share(self) -> np.ndarray:
        """[run]: the share of speakers who got the rarer answer. At 0 the run has collapsed."""
        calls, speakers = np.bincount(self.run, self.called, self.runs), self.class_sizes.sum(1)
        return np.asarray(np.minimum(calls, speakers - calls) / np.maximum(speakers, 1))

    @cached_property
    def correct(self) -> np.ndarray:
        return np.asarray(self.called == self.positive)

    @cached_property
    def calibrated(self) -> np.ndarray:
        """The probabilities; all NaN if some lie outside 0 to 1, as logits and percentages do."""
        outside = (self.probability < 0) | (self.probability > 1)
        return self.probability * np.nan if outside.any() else self.probability

    @cached_property
    def placement(self) -> np.ndarray:
        """The share of the other class that each speaker is rightly ordered against.

        Ties count half. The mean over either class is the AUC.
        """
        ordering = 2 * self.run + self.fold
        # By ordering, then by probability: two plain sorts are far quicker than `np.lexsort`.
        order = np.argsort(self.probability)
        order = order[np.sort(ordering[order] * len(order) + np.arange(len(order))) % len(order)]
        ordering, value, positive = ordering[order], self.probability[order], self.positive[order]
        starts = np.diff(ordering, prepend=-1) != 0
        tie = np.cumsum(starts | (value != np.roll(value, 1))) - 1
        # [tie, class]: the speakers with one score, and all that were sorted before them.
        equal = np.bincount(2 * tie + positive, minlength=2 * tie[-1] + 2).reshape(-1, 2)
        before = equal.cumsum(0) - equal
        first_tie, other = np.maximum.accumulate(tie * starts), 1 - positive
        below = before[tie, other] - before[first_tie, other] + equal[tie, other] / 2
        others = np.bincount(2 * ordering + positive, minlength=4 * self.runs)[2 * ordering + other]
        placement = np.empty(len(order))
        with np.errstate(invalid="ignore"):
            placement[order] = np.where(positive, below / others, 1 - below / others)
        return placement

    @cached_property
    def _class(self) -> np.ndarray:
        """Each entry's place in a flattened array [run, class]."""
        return np.asarray(2 * self.run + self.positive)

    @property
    def _entries_of_person(self) -> np.ndarray | int:
        if self.person is None:
            return 1
        key = self._class * (self.person.max() + 1) + self.person
        _, at, counts = np.unique(key, return_inverse=True, return_counts=True)
        return np.asarray(counts[at])

    def _by_class(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._class, values, 2 * self.runs).reshape(self.runs, 2)

    def _totals(self, metric: Metric) -> Totals:
        return Totals(*self._by_class(metric.outcome(self)).T, *self.class_sizes.T)


def score(
    labels: ArrayLike,
    probabilities: ArrayLike,
    threshold: ArrayLike = DEFAULT_THRESHOLD,
    names: Iterable[str] = METRICS,
) -> dict[str, np.ndarray]:
    """`Predictions.scores` for arrays [..., speaker]. `threshold` and the scores are [...]."""
    positive, probability = np.broadcast_arrays(np.equal(labels, 1), probabilities)
    *shape, speakers = probability.shape
    called = probability > np.asarray(threshold)[..., None]
    runs = int(np.prod(shape))
    entries = (array.ravel() for array in (positive, probability, called))
    found = Predictions(runs, np.repeat(np.arange(runs), speakers), *entries).scores(names)
    return {name: values.reshape(shape) for name, values in found.items()}


def constant_score(metric: Metric, positive_share: np.ndarray, answer: ArrayLike) -> np.ndarray:
    """What each run would score by giving every speaker the probability `answer`."""
    runs = len(positive_share)
    probability = np.repeat(np.broadcast_to(answer, runs), 2).astype(float)
    positive, called = np.tile([False, True], runs), probability > DEFAULT_THRESHOLD
    one_of_each = Predictions(runs, np.arange(2 * runs) // 2, positive, probability, called)
    # As for a hundred speakers: a formula may guard against counts under one.
    sizes = 100 * np.stack([1 - positive_share, positive_share])
    with np.errstate(invalid="ignore", divide="ignore"):
        return _apply(metric, Totals(*metric.outcome(one_of_each).reshape(-1, 2).T * sizes, *sizes))


def _apply(metric: Metric, totals: Totals) -> np.ndarray:
    assert metric.formula is not None
    return metric.formula(totals)
