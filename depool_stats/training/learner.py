"""What sweeps and `evaluate` ask of anything that learns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from depool_stats.splits import Split
from depool_stats.training.history import History


@dataclass(frozen=True)
class Progress:
    """A fit is `share` done. Its last report has the histories.

    They are keyed by seed, and each has a leading axis for the learner's systems.
    """

    share: float
    histories: Mapping[int, History] | None = None


@runtime_checkable
class Learner(Protocol):
    """Some systems that are fitted together, on many splits of one set of features."""

    @property
    def systems(self) -> Sequence[str]:
        """Their names."""

    def fit(
        self, features: Any, labels: np.ndarray, splits: Mapping[int, Split]
    ) -> Iterator[Progress]:
        """For each seed, learn from its training speakers alone and score its held-out ones.

        `features` and `labels` have an entry for each speaker.
        """

    def cost(self, speakers: int, clips: int, values: int) -> float:
        """Roughly seconds on a core for one split, where each clip has `values` features.

        It only orders work and weighs progress. Unless a learner knows better, it is a guess for
        linear models on each speaker's mean.
        """
        return len(self.systems) * (2e-3 + 1e-7 * speakers * values)


def fitted(
    learner: Learner, features: Any, labels: np.ndarray, splits: Mapping[int, Split]
) -> Mapping[int, History]:
    """The histories of a whole fit."""
    *_, last = learner.fit(features, labels, splits)
    if last.histories is None:
        raise TypeError(f"{type(learner).__name__}.fit ended without its histories.")
    return last.histories
