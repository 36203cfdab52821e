"""A validated corpus: who speaks, with what label, and where their speech or features are."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

SAMPLE_RATE = 16_000
CLIP_SECONDS = 3.0
HOP_SECONDS = 1.5
SHORTEST_SECONDS = 0.5
ROUNDING_SECONDS = 0.051  # times written to a tenth of a second
# The table of speakers in the results has these columns, and then the attributes.
SPEAKER_COLUMNS = ["corpus", "speaker", "label", "seconds", "clips"]


def clip_count(seconds: float) -> int:
    """How many clips this much joined speech gives. Less than one clip's worth makes one."""
    spare_samples = round(seconds * SAMPLE_RATE) - round(CLIP_SECONDS * SAMPLE_RATE)
    return 1 + max(spare_samples, 0) // round(HOP_SECONDS * SAMPLE_RATE)


@dataclass(frozen=True)
class Span:
    """A stretch of one audio file. `digest` is the SHA-256 of the whole file's bytes."""

    path: Path
    digest: str
    start_seconds: float
    end_seconds: float
    channel: int | None = None  # counted from 0; None is the mean of all

    @property
    def samples(self) -> tuple[int, int]:
        """The start and the end at 16 kHz."""
        return round(self.start_seconds * SAMPLE_RATE), round(self.end_seconds * SAMPLE_RATE)


@dataclass(frozen=True)
class ReadyFeatures:
    """A `.npy` file of features made elsewhere. `digest` is the SHA-256 of its bytes."""

    path: Path
    digest: str
    backbone: str
    shape: tuple[int, int, int]  # clips, layers, width


@dataclass(frozen=True)
class Speaker:
    """One person, or one session of theirs, with one label.

    Within a corpus, all have spans or all have ready features, and all have a group or none has.
    """

    id: str
    label: int
    spans: tuple[Span, ...] = ()
    ready: tuple[ReadyFeatures, ...] = ()
    attributes: dict[str, str] = field(default_factory=dict)
    group: str | None = None  # a person, family or site that stays on one side of every split

    @property
    def seconds(self) -> float | None:
        if not self.spans:
            return None
        return sum(span.end_seconds - span.start_seconds for span in self.spans)

    @property
    def clips(self) -> int:
        if self.seconds is not None:
            return clip_count(self.seconds)
        first = self.ready[0].backbone
        return sum(part.shape[0] for part in self.ready if part.backbone == first)


@dataclass(frozen=True)
class Correction:
    """Something changed or left out while reading. `kind` names no speaker and no path."""

    kind: str
    speaker: str | None
    detail: str


@dataclass(frozen=True)
class Corpus:
    name: str
    speakers: tuple[Speaker, ...]
    corrections: tuple[Correction, ...] = ()
    synthetic: bool = False
    notes: tuple[str, ...] = ()  # sentences on columns that look like a role and were not used

    @property
    def labels(self) -> np.ndarray:
        return np.array([speaker.label for speaker in self.speakers])

    @property
    def groups(self) -> np.ndarray | None:
        """Each speaker's group, or None where there are no groups."""
        names = [speaker.group for speaker in self.speakers]
        return None if None in names else np.array(names, dtype=object)

    @property
    def ready_backbones(self) -> list[str]:
        """The names of the ready features, in order of appearance; none for a corpus of audio."""
        return list(dict.fromkeys(part.backbone for part in self.speakers[0].ready))
