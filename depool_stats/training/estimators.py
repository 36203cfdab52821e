"""scikit-learn's classifiers as a `Learner`."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import clone
from sklearn.utils import _safe_indexing  # documented, in spite of its underscore

from depool_stats.splits import Split
from depool_stats.training.history import History
from depool_stats.training.learner import Learner, Progress

_CERTAIN = 800.0  # finite log odds whose probability is exactly 0 or 1
_STREAMS_APART = 10_000_000  # between the seeds of one estimator's parts; above any run's seed


class Estimators(Learner):
    """Each run fits a fresh clone, with every `random_state` in it set from the run's seed.

    `classes` are the negative and the positive label as the estimators should see them, since
    settings such as `class_weight` name them.
    """

    def __init__(self, estimators: Mapping[str, Any], classes: np.ndarray | None = None) -> None:
        self.estimators = dict(estimators)
        self.classes = np.arange(2) if classes is None else classes
        self.first_errors: dict[str, Exception] = {}
        self._random_parts = {
            name: [key for key in each.get_params() if key.split("__")[-1] == "random_state"]
            for name, each in estimators.items()
        }

    @property
    def systems(self) -> list[str]:
        return list(self.estimators)

    def fit(
        self, features: Any, labels: np.ndarray, splits: Mapping[int, Split]
    ) -> Iterator[Progress]:
        histories = {}
        for seed, split in splits.items():
            histories[seed] = self._fit_split(features, labels, seed, split)
            yield Progress(len(histories) / (len(splits) + 1))
        yield Progress(1, histories)

    def _fit_split(self, features: Any, labels: np.ndarray, seed: int, split: Split) -> History:
        count, held_out = len(self.estimators), split.held_out
        scores = np.full((count, 1, len(held_out)), np.nan)
        decisions, only_orders = np.zeros(scores.shape, bool), np.zeros(count, bool)
        failure = np.full(count, "", object)
        for at, name in enumerate(self.estimators):
            try:
                model = self._seeded(name, seed)
                # Rows are copied for each use, since an estimator may change them in place.
                model.fit(_safe_indexing(features, split.train), self.classes[labels[split.train]])
                decisions[at] = self._decisions(model, _safe_indexing(features, held_out))
                rows = _safe_indexing(features, held_out)
                scores[at], only_orders[at] = self._scores(model, rows, decisions[at])
            except Exception as error:  # an estimator may raise anything
                # The message may quote the data, and a cause is printed in reports.
                failure[at] = f"raised {type(error).__name__}"
                self.first_errors.setdefault(name, error)
        return History(scores, decisions=decisions, only_orders=only_orders, failure=failure)

    def _seeded(self, name: str, seed: int) -> Any:
        parts = enumerate(self._random_parts[name])
        states = {key: (seed + at * _STREAMS_APART) % 2**32 for at, key in parts}
        return clone(self.estimators[name]).set_params(**states)

    def _decisions(self, model: Any, rows: Any) -> np.ndarray:
        answers = np.ravel(model.predict(rows))
        positive = answers == self.classes[1]
        if not (positive | (answers == self.classes[0])).all():
            raise ValueError("its predictions are not the labels. Is it a classifier?")
        return np.asarray(positive)

    def _scores(self, model: Any, rows: Any, decisions: np.ndarray) -> tuple[np.ndarray, bool]:
        """Scores that are higher for the positive class, and whether they only order speakers."""
        column = list(getattr(model, "classes_", np.sort(self.classes))).index(self.classes[1])
        if hasattr(model, "predict_proba"):
            log_odds = logit(np.asarray(model.predict_proba(rows), float)[:, column])
            return np.clip(log_odds, -_CERTAIN, _CERTAIN), False
        if hasattr(model, "decision_function"):
            return np.ravel(model.decision_function(rows)) * (1 if column else -1), True
        return np.where(decisions, 1.0, -1.0), True
