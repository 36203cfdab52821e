"""Per-speaker predictions as flat arrays: each run's metrics, and each speaker's pull on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.results.metrics import metrics_from_counts
from depool_stats.results.schema import DEFAULT_THRESHOLD


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """One entry for each test speaker of each run. No two corpora share a speaker number."""

    run: np.ndarray
    speaker: np.ndarray
    positive: np.ndarray
    probability: np.ndarray
    called: np.ndarray

    def of_runs(self, keep: np.ndarray) -> "Predictions":
        rows = keep[self.run]
        return Predictions(
            (np.cumsum(keep) - 1)[self.run[rows]],
            self.speaker[rows],
            self.positive[rows],
            self.probability[rows],
            self.called[rows],
        )

    def scores(self, runs: int) -> dict[str, np.ndarray]:
        """Every metric of every run; NaN where a probability is missing or a class is absent."""
        sizes, hits = self._by_class(1, runs), self._by_class(self._correct, runs)
        scores = metrics_from_counts(hits[:, 1], hits[:, 0], sizes[:, 1], sizes[:, 0])
        with np.errstate(invalid="ignore"):
            scores["auc"] = self._by_class(self._placement, runs)[:, 1] / sizes[:, 1]
        speakers, calls = sizes.sum(1), self._by_class(self.called, runs).sum(1)
        scores["collapsed"] = (calls == 0) | (calls == speakers)
        whole = (self._by_class(~np.isfinite(self.probability), runs).sum(1) == 0) & (speakers > 0)
        scores = {name: np.where(whole, values, np.nan) for name, values in scores.items()}
        return {**scores, "test_speakers": speakers}

    def influence(self, metric: str, runs: int) -> np.ndarray:
        """How much each speaker moves the run's metric, against others of the same class.

        Within a run, the squares sum to the sampling variance of the metric (DeLong's for AUC).
        """
        sizes = self._by_class(1, runs)
        outcome = self._placement if metric == "auc" else self._correct
        totals = self._by_class(outcome, runs)
        with np.errstate(invalid="ignore", divide="ignore"):
            slopes = 1 / sizes if metric == "auc" else _slopes(metric, totals, sizes)
            scale = (slopes * np.sqrt(sizes / (sizes - 1))).ravel()[self._stratum]
            pull = (outcome - (totals / sizes).ravel()[self._stratum]) * scale
        return np.where(np.isfinite(pull), pull, 0.0)

    @cached_property
    def _stratum(self) -> np.ndarray:
        return 2 * self.run + self.positive

    @cached_property
    def _correct(self) -> np.ndarray:
        return self.called == self.positive

    def _by_class(self, values: np.ndarray | int, runs: int) -> np.ndarray:
        weights = np.broadcast_to(values, self.run.shape).astype(float)
        return np.bincount(self._stratum, weights, 2 * runs).reshape(runs, 2)

    @cached_property
    def _placement(self) -> np.ndarray:
        """The share of the run's other class that a speaker is rightly ordered against."""
        order = np.lexsort((self.probability, self.run))
        run, value, positive = self.run[order], self.probability[order], self.positive[order]
        starts_run = np.diff(run, prepend=-1) != 0
        tie = np.cumsum(starts_run | (value != np.roll(value, 1))) - 1
        # [tie, class]: the speakers in each group of equal scores, and those under it in its run
        equal = np.bincount(2 * tie + positive, minlength=2 * tie[-1] + 2).reshape(-1, 2)
        under = equal.cumsum(0) - equal
        first = np.maximum.accumulate(tie * starts_run)
        other, below = 1 - positive, np.empty(len(order))
        below[order] = under[tie, other] - under[first, other] + equal[tie, other] / 2
        others = np.bincount(self._stratum, minlength=2 * self.run.max() + 2)[self._stratum ^ 1]
        with np.errstate(invalid="ignore"):
            share = below / others
        return np.where(self.positive, share, 1 - share)


def _slopes(metric: str, hits: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The metric's change for one more correct negative, and for one more correct positive."""

    def at(counts: np.ndarray) -> np.ndarray:
        return metrics_from_counts(counts[:, 1], counts[:, 0], sizes[:, 1], sizes[:, 0])[metric]

    return np.stack([at(hits + step) - at(hits - step) for step in np.eye(2) / 2], axis=1)


def index_predictions(
    rows: pd.DataFrame, run: np.ndarray, corpus: np.ndarray
) -> Predictions | None:
    """Check a table of predictions. `run` is each row's position in `corpus`, or -1 to drop it."""
    if lacking := [column for column in ("speaker", "label", "probability") if column not in rows]:
        raise InputError(f"A table of predictions needs these columns too: {', '.join(lacking)}.")
    if (run < 0).any():
        rows, run = rows[run >= 0], run[run >= 0]
    if rows.empty:
        return None
    label = pd.to_numeric(rows["label"], errors="coerce").to_numpy(float, na_value=np.nan)
    if (wrong := (label != 0) & (label != 1)).any():
        raise InputError(f"Labels must be 0 or 1, not {rows['label'][wrong].iloc[0]!r}.")
    names, levels = pd.factorize(rows["speaker"])
    if (names < 0).any():
        raise InputError(f"{(names < 0).sum()} predictions name no speaker. Fill them in.")
    speaker = pd.factorize(pd.factorize(corpus)[0][run] * len(levels) + names)[0]
    if (twice := pd.Series(run * len(levels) + names).duplicated().to_numpy()).any():
        raise InputError(
            f"Speaker {levels[names[twice][0]]} is predicted more than once in one run. Give one "
            "row a speaker, or add the seed, split or backbone column that tells the runs apart."
        )
    positives = np.bincount(speaker, label)
    if (mixed := (positives % np.bincount(speaker) != 0)[speaker]).any():
        raise InputError(
            f"Speaker {levels[names[mixed][0]]} has both labels. Give each speaker one label, and "
            "different people different names."
        )
    try:
        probability = rows["probability"].to_numpy(float, na_value=np.nan)
        threshold = (
            rows["threshold"].to_numpy(float, na_value=DEFAULT_THRESHOLD)
            if "threshold" in rows
            else DEFAULT_THRESHOLD
        )
    except (ValueError, TypeError) as error:
        raise InputError(f"Probabilities and thresholds must be numbers: {error}") from None
    return Predictions(run, speaker, label == 1, probability, probability > threshold)
