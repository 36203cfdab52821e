"""`study.json`: everything that decided a sweep's runs.

The format grows without a new version by fields whose default is what earlier sweeps did. One that
changes what the runs mean belongs in `SettingsRecord`, where an older release refuses it.
"""

import json
from collections.abc import Collection
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ValidationError

from depool_stats import __version__
from depool_stats.corpora.corpus import Correction
from depool_stats.errors import InputError
from depool_stats.files import write_atomically
from depool_stats.models.specification import Architecture, Recipe, Settings
from depool_stats.splits import FIRST_HALF_SEED, Design, Protocol, Split, design_of

FORMAT_VERSION = 2
STUDY_FILE = "study.json"

Device = Literal["cpu", "cuda"]
Precision = Literal["float32", "bfloat16"]
Ties = list[list[str]]  # of a unit's runs, by seed and then architecture; see `results.ties`
ROLE_LETTERS = {"train": "t", "validation": "v", "test": "x"}


class RunKey(NamedTuple):
    corpus: str
    backbone: str
    architecture: str
    seed: int

    @property
    def in_half(self) -> bool:
        return self.seed >= FIRST_HALF_SEED


class Arithmetic(Settings):
    """Where runs are trained, and in what precision they and their features are computed."""

    device: Device
    precision: Precision
    extraction_precision: Precision


class SettingsRecord(Arithmetic, Recipe):
    seeds: int
    backbones: list[str]
    architectures: list[Architecture]
    protocol: Protocol
    custom_splits: bool
    metric: str
    against: str | None = None  # the reference: an architecture, or chance
    halvings: int = 0  # draws of disjoint halves

    @property
    def design(self) -> Design:
        return design_of(self.protocol, self.custom_splits)


class CorpusRecord(BaseModel):
    digest: str
    speakers: int
    positives: int
    backbones: list[str]
    corrections: list[Correction]


class BackboneRecord(BaseModel):
    checkpoint: str
    revision: str | None


class SpeakerRecord(BaseModel):
    label: int
    seconds: float | None
    clips: int
    attributes: dict[str, str]
    group: str | None = None  # one name is one group, in all the corpora
    digests: dict[str, str]  # of the audio under "", or of each backbone's ready features

    def speech(self, backbone: str) -> str:
        """The digest of the audio or features that this backbone is given."""
        return self.digests[backbone if backbone in self.digests else ""]


class SplitRecord(BaseModel):
    """`roles` has one of `ROLE_LETTERS` for each speaker, or a dash for one who takes no part."""

    name: str
    seeds: list[int]
    roles: str
    draw: int | None = None  # these two are set for a split inside a half
    half: int | None = None

    @classmethod
    def of(cls, split: Split, seeds: list[int], speakers: int) -> "SplitRecord":
        roles = np.full(speakers, "-")
        for role, letter in ROLE_LETTERS.items():
            roles[getattr(split, role)] = letter
        letters = "".join(roles)
        return cls(name=split.name, seeds=seeds, roles=letters, draw=split.draw, half=split.half)

    def split(self) -> Split:
        roles = np.array(list(self.roles))
        sides = (np.flatnonzero(roles == each) for each in ROLE_LETTERS.values())
        return Split(self.name, *sides, draw=self.draw, half=self.half)


class Inputs(BaseModel):
    """A corpus's speakers, in the order that its splits refer to, and those splits."""

    speakers: dict[str, SpeakerRecord]
    splits: list[SplitRecord]

    @property
    def labels(self) -> np.ndarray:
        return np.array([speaker.label for speaker in self.speakers.values()])

    @property
    def groups(self) -> np.ndarray | None:
        names = [speaker.group for speaker in self.speakers.values()]
        return None if None in names else np.array(names, dtype=object)

    def divides(self, groups: np.ndarray | None) -> bool:
        """Whether some split has one of these groups, given for each speaker, on two sides."""
        return groups is not None and any(each.split().divides(groups) for each in self.splits)

    def splits_by_seed(self) -> dict[int, Split]:
        splits = [(each.seeds, each.split()) for each in self.splits]
        return {seed: split for seeds, split in splits for seed in seeds}


class Hardware(BaseModel):
    cpu: str
    cores: int
    gpus: list[str]
    gpu_bytes: int
    bfloat16: dict[str, bool]  # by device


class Failure(BaseModel):
    run: RunKey
    cause: str


class StudyRecord(BaseModel):
    """What was trained, on what and with what. A report's methods are written from this."""

    depool_stats: str = __version__
    settings: SettingsRecord
    corpora: dict[str, CorpusRecord]
    backbones: dict[str, BackboneRecord]
    libraries: dict[str, str]
    hardware: Hardware


class Record(StudyRecord):
    """All of `study.json`: also each speaker and split, and what became of the runs."""

    format_version: int = FORMAT_VERSION
    synthetic: bool
    failures: list[Failure] = []
    removed: list[str] = []  # architectures that were taken out on request
    adopted: dict[str, Ties] = {}  # units of format 1, by the digest of their file
    inputs: dict[str, Inputs]  # by corpus

    def seeds(self, corpus: str) -> list[int]:
        """The main runs' seeds, and then those of the runs in this corpus's halves."""
        halves = [each for each in self.inputs[corpus].splits if each.draw is not None]
        drawn = [each.seeds[0] for each in halves if each.draw in range(self.settings.halvings)]
        return [*range(self.settings.seeds), *drawn]

    def runs(self) -> list[RunKey]:
        """Every run of the study, trained or not, in the order of the tables."""
        names = [architecture.name for architecture in self.settings.architectures]
        return [
            RunKey(corpus, *rest)
            for corpus, found in self.corpora.items()
            for rest in product(found.backbones, names, self.seeds(corpus))
        ]

    def extent(self, runs: Collection[RunKey]) -> tuple[int, int]:
        """How many seeds, and how many draws of halves, it takes to cover these runs."""
        seeds = {run.seed for run in runs}
        splits = [split for inputs in self.inputs.values() for split in inputs.splits]
        draws = [s.draw + 1 for s in splits if s.draw is not None and s.seeds[0] in seeds]
        return max([0, *(run.seed + 1 for run in runs if not run.in_half)]), max([0, *draws])

    def write(self, folder: Path) -> None:
        write_atomically(folder / STUDY_FILE, self.model_dump_json(indent=1) + "\n", private=True)


def read_study_file(folder: Path) -> dict[str, Any] | None:
    """The content of a `study.json` that depool-stats wrote, of whatever version."""
    try:
        content = json.loads((folder / STUDY_FILE).read_bytes())
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return None
    ours = isinstance(content, dict) and isinstance(content.get("format_version"), int)
    return content if ours and "depool_stats" in content else None


def read_record(folder: Path) -> Record:
    content = read_study_file(folder)
    if content is not None and content["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {content['format_version']}, from depool-stats "
            f"{content['depool_stats']}. This one ({__version__}) reads up to version "
            f"{FORMAT_VERSION}. Upgrade depool-stats."
        )
    try:
        return Record.model_validate(content)
    except ValidationError as error:
        if content and all(each["type"] == "extra_forbidden" for each in error.errors()):
            raise InputError(
                f"{folder} has settings from depool-stats {content['depool_stats']} that this one "
                f"({__version__}) does not know. Upgrade depool-stats."
            ) from error
        raise InputError(
            f"{folder / STUDY_FILE} is damaged, or was not written by depool-stats. Restore it, "
            "or use another folder. A sweep's runs.csv and predictions.csv can be read without it."
        ) from error
