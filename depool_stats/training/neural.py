"""Pooling architectures as a `Learner`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from depool_stats.models.specification import Architecture, Recipe
from depool_stats.splits import Split
from depool_stats.training.learner import Learner, Progress

if TYPE_CHECKING:
    from depool_stats.features.tensors import SpeakerFeatures


@dataclass(frozen=True)
class NeuralLearner(Learner):
    architectures: Sequence[Architecture]
    recipe: Recipe
    device: str = "cpu"

    @property
    def systems(self) -> list[str]:
        return [architecture.name for architecture in self.architectures]

    def fit(
        self, features: Sequence["SpeakerFeatures"], labels: np.ndarray, splits: Mapping[int, Split]
    ) -> Iterator[Progress]:
        from depool_stats.training.loop import Stack  # planning a sweep needs no PyTorch

        stack = Stack(features, labels, splits, self.architectures, self.recipe, self.device)
        epochs = []
        for done in range(self.recipe.epochs):
            yield Progress(done / self.recipe.epochs)
            epochs.append(stack.epoch())
        yield Progress(1, stack.histories(epochs))

    def cost(self, speakers: int, clips: int, values: int) -> float:
        per_clip = 0.8e-9 * values + sum(
            12e-6 if each.pooling == "bigru" else 2e-6 for each in self.architectures
        )
        return (clips * per_clip + 1.5e-4 * speakers * len(self.architectures)) * self.recipe.epochs
