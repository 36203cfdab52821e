"""The work that the driver hands out. Each task is a pure function, so it can be retried."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from depool_stats.corpora.corpus import Speaker
from depool_stats.features.cache import Extractor
from depool_stats.features.checkpoints import LOGMEL, READY
from depool_stats.models.specification import Architecture, Recipe
from depool_stats.results.record import RunKey
from depool_stats.results.units import Finished
from depool_stats.splits import Split
from depool_stats.training.learner import Learner
from depool_stats.training.neural import NeuralLearner

PROCESS_BYTES = 0.5e9  # Python, PyTorch and Ray
Item = TypeVar("Item")


def _in_two(items: Sequence[Item]) -> list[Sequence[Item]]:
    """The first part and the second, or nothing if there is only one item."""
    middle = len(items) // 2
    return [items[:middle], items[middle:]] if middle else []


@dataclass(frozen=True)
class Extraction:
    """Some speakers through one backbone."""

    extractor: Extractor
    backbone: str
    speakers: Mapping[str, Speaker]  # by the digest of their speech
    device: str
    held_files: Mapping[str, Path]  # the checkpoint, which a worker keeps between tasks

    @property
    def holding(self) -> str:
        """Tasks that agree in this need the same `held_files`."""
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
        """About how many weights the backbone has."""
        if self.extractor.checkpoint in (LOGMEL, READY):
            return 0
        return 12 * self.extractor.layers * self.extractor.width**2

    @property
    def cost(self) -> float:
        """Roughly seconds on a core. It orders the work and weighs the progress bar."""
        clips = sum(speaker.clips for speaker in self.speakers.values())
        return clips * (1e-3 + 1.3e-9 * self.weights)

    @property
    def memory_bytes(self) -> float:
        longest = max(speaker.clips for speaker in self.speakers.values())
        per_clip = 16 * self.extractor.layers * self.extractor.width + 0.6e6
        return 6 * self.weights + longest * per_clip

    @property
    def feature_bytes(self) -> int:
        return sum(self.extractor.bytes_for(speaker.clips) for speaker in self.speakers.values())

    def parts(self) -> list["Extraction"]:
        return [replace(self, speakers=dict(part)) for part in _in_two([*self.speakers.items()])]

    def __str__(self) -> str:
        first, *others = self.speakers.values()
        more = f" and {len(others)} more" if others else ""
        return f"{self.backbone} on speaker {first.id}{more}"


@dataclass(frozen=True)
class Unit:
    """Some architectures on some seeds of one corpus and backbone, trained as one stack."""

    corpus: str
    backbone: str
    labels: np.ndarray
    clips: int
    extractor: Extractor
    keys: list[str]  # each speaker's entry in the cache
    recipe: Recipe
    device: str
    precision: str
    held_files: Mapping[str, Path]  # the features, which a worker keeps between tasks
    architectures: Sequence[Architecture] = ()
    splits: Mapping[int, Split] = field(default_factory=dict)  # by seed
    ties: Mapping[RunKey, str] = field(default_factory=dict)

    @property
    def holding(self) -> str:
        return repr((self.corpus, self.backbone))

    @property
    def own_files(self) -> dict[str, Path]:
        return {}

    def runs_of(self, seed: int) -> list[RunKey]:
        return [RunKey(self.corpus, self.backbone, each.name, seed) for each in self.architectures]

    def runs(self) -> list[RunKey]:
        return [run for seed in self.splits for run in self.runs_of(seed)]

    @property
    def learner(self) -> Learner:
        return NeuralLearner(self.architectures, self.recipe, self.device)

    @property
    def cost(self) -> float:
        values = self.extractor.layers * self.extractor.width
        taking_part = sum(len(each.train) + len(each.held_out) for each in self.splits.values())
        whole = self.learner.cost(len(self.labels), self.clips, values)
        return whole * taking_part / len(self.labels)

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

    def parts(self) -> list["Unit"]:
        return self.by_architecture() or self.by_seed()

    def by_architecture(self) -> list["Unit"]:
        return [replace(self, architectures=part) for part in _in_two(self.architectures)]

    def by_seed(self) -> list["Unit"]:
        return [replace(self, splits=dict(part)) for part in _in_two([*self.splits.items()])]

    def __str__(self) -> str:
        names = ", ".join(architecture.name for architecture in self.architectures)
        in_halves = any(split.half is not None for split in self.splits.values())
        seeds = "in halves" if in_halves else f"seeds {', '.join(map(str, self.splits))}"
        return f"{names} on {self.backbone} and {self.corpus} ({seeds})"


Task = Extraction | Unit


class Extracted(NamedTuple):
    extractor: Extractor
    speech: str
    entry: bytes


class Step(NamedTuple):
    """News of a task: the share that is done, which ends at 1, and anything to be stored."""

    share: float
    product: Extracted | Finished | None = None


class Fault(NamedTuple):
    """Why a task stopped. `cause` is stored, so unlike `detail` it holds no path or speaker."""

    kind: Literal["input", "memory", "death", "error"]
    cause: str
    detail: str
