"""The work that the driver hands out. Each task is a pure function, so it can be retried."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from depool_stats.corpora.corpus import Speaker
from depool_stats.features.cache import Extractor
from depool_stats.features.checkpoints import LOGMEL, READY
from depool_stats.models.specification import Architecture, Recipe
from depool_stats.results.record import RunKey, Ties
from depool_stats.results.store import Finished
from depool_stats.splits import Split
from depool_stats.training.learner import Learner
from depool_stats.training.neural import NeuralLearner

PROCESS_BYTES = 0.5e9  # Python, PyTorch and Ray


@dataclass(frozen=True)
class Extraction:
    """Some speakers through one backbone."""

    extractor: Extractor
    backbone: str
    speakers: Mapping[str, Speaker]  # by the digest of their speech
    device: str
    held_files: Mapping[str, Path]  # the checkpoint, which a worker keeps between tasks

    @property
    def group(self) -> str:
        return self.extractor.digest

    @property
    def own_files(self) -> dict[str, Path]:
        return {
            part.digest: part.path
            for speaker in self.speakers.values()
            for part in speaker.spans or speaker.ready
        }

    @property
    def weights(self) -> float:
        """About how many the backbone has."""
        has_weights = self.extractor.checkpoint not in (LOGMEL, READY)
        return 12 * self.extractor.layers * self.extractor.width**2 * has_weights

    @property
    def cost(self) -> float:
        """Roughly seconds on a core. It orders the work and weighs the progress bar."""
        clips = sum(speaker.clips for speaker in self.speakers.values())
        return clips * (1e-3 + 1.3e-9 * self.weights)

    @property
    def memory_bytes(self) -> float:
        longest = max(speaker.clips for speaker in self.speakers.values())
        return 6 * self.weights + longest * (
            16 * self.extractor.layers * self.extractor.width + 0.6e6
        )

    @property
    def feature_bytes(self) -> int:
        return sum(self.extractor.bytes_for(speaker.clips) for speaker in self.speakers.values())

    def halves(self) -> list["Extraction"]:
        speakers = list(self.speakers.items())
        parts = speakers[: len(speakers) // 2], speakers[len(speakers) // 2 :]
        return [replace(self, speakers=dict(part)) for part in parts] if parts[0] else []

    def __str__(self) -> str:
        first, *others = self.speakers.values()
        more = f" and {len(others)} more" if others else ""
        return f"{self.backbone} on speaker {first.id}{more}"


@dataclass(frozen=True)
class Unit:
    """Some architectures on some seeds of one corpus and backbone, trained as one stack."""

    corpus: str
    backbone: str
    architectures: list[Architecture]
    splits: Mapping[int, Split]
    labels: np.ndarray
    clips: int
    extractor: Extractor
    keys: list[str]  # each speaker's entry in the cache
    recipe: Recipe
    device: str
    precision: str
    held_files: Mapping[str, Path]  # the features, which a worker keeps between tasks
    tie_of: Mapping[RunKey, str]

    @property
    def group(self) -> str:
        return repr((self.corpus, self.backbone))

    @property
    def own_files(self) -> dict[str, Path]:
        return {}

    def runs(self) -> list[RunKey]:
        return [
            RunKey(self.corpus, self.backbone, architecture.name, seed)
            for architecture in self.architectures
            for seed in self.splits
        ]

    def ties(self) -> Ties:
        names = [architecture.name for architecture in self.architectures]
        return [
            [self.tie_of[RunKey(self.corpus, self.backbone, name, seed)] for name in names]
            for seed in self.splits
        ]

    @property
    def learner(self) -> Learner:
        return NeuralLearner(self.architectures, self.recipe, self.device)

    @property
    def cost(self) -> float:
        values = self.extractor.layers * self.extractor.width
        return self.learner.cost(len(self.labels), self.clips, values) * len(self.splits)

    @property
    def memory_bytes(self) -> float:
        """Weights, moments and a long batch's activations. It depends on no machine."""
        speakers, sizes = len(self.labels), self.recipe.sizes
        rows = 1.5 * self.clips * min(self.recipe.batch_size, speakers) / speakers
        mixed = self.extractor.width * (4 if self.precision == "bfloat16" else 8)
        activations = {"mean": -mixed, "bigru": 96 * sizes.gru_hidden * sizes.gru_layers}
        per_row = sum(
            mixed + activations.get(each.pooling, 12 * sizes.projection)
            for each in self.architectures
        )
        weights = (self.extractor.width * sizes.projection + 3e5) * len(self.architectures)
        return len(self.splits) * (rows * per_row + 16 * weights)

    @property
    def feature_bytes(self) -> int:
        return self.extractor.bytes_for(self.clips)

    def halves(self) -> list["Unit"]:
        return self.by_architecture() or self.by_seed()

    def by_architecture(self) -> list["Unit"]:
        middle = len(self.architectures) // 2
        parts = self.architectures[:middle], self.architectures[middle:]
        return [replace(self, architectures=part) for part in parts] if middle else []

    def by_seed(self) -> list["Unit"]:
        splits = list(self.splits.items())
        parts = splits[: len(splits) // 2], splits[len(splits) // 2 :]
        return [replace(self, splits=dict(part)) for part in parts] if parts[0] else []

    def __str__(self) -> str:
        names = ", ".join(architecture.name for architecture in self.architectures)
        seeds = ", ".join(map(str, self.splits))
        return f"{names} on {self.backbone} and {self.corpus} (seeds {seeds})"


Task = Extraction | Unit


@dataclass(frozen=True)
class Extracted:
    extractor: Extractor
    speech: str
    entry: bytes


@dataclass(frozen=True)
class Step:
    """A task is `share` done, and may have something to store. The last step's share is 1."""

    share: float
    product: Extracted | Finished | None = None


@dataclass(frozen=True)
class Fault:
    """`cause` is stored with the results, so unlike `detail` it holds no path or speaker."""

    kind: Literal["input", "memory", "death", "error"]
    cause: str
    detail: str
