"""What a manifest or a corpus's folder claims, before it is checked against the files."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from depool_stats.corpora.corpus import Correction
from depool_stats.corpora.probing import Probe, Track


@dataclass(frozen=True)
class ListedFile:
    """A file, or a span of one. No end means the end of the file."""

    path: Path
    start_seconds: float = 0.0
    end_seconds: float | None = None
    backbone: str | None = None  # set for ready features, and only for them
    channel: int | None = None

    @property
    def track(self) -> Track:
        return self.path, self.channel


@dataclass
class ListedSpeaker:
    """A speaker as listed. With no label a problem is on record, but the files are checked."""

    label: int | None
    entries: list[ListedFile] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)
    group: str | None = None


@dataclass
class Listing:
    """One corpus while it is read: its speakers, and all that `check` will say about it."""

    name: str
    reading: list[str] = field(default_factory=list)  # sentences on how it was understood
    notes: list[str] = field(default_factory=list)  # and on columns that were not used
    speakers: dict[str, ListedSpeaker] = field(default_factory=dict)
    corrections: list[Correction] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    probes: dict[Track, Probe] = field(default_factory=dict)
    options_used: set[str] = field(default_factory=set)
    # Files that a release is known to deliver broken: left out, with no option, if they are.
    known_broken: set[Path] = field(default_factory=set)
    # A release's transcripts may run past the audio. In a manifest that is a mistake.
    trim_spans: bool = False
    # Corpora with the same cohort number the same people alike.
    cohort: str | None = None

    def correct(self, kind: str, speaker: str | None, detail: str) -> None:
        self.corrections.append(Correction(kind, speaker, detail))

    def complain(self, speaker: str, problem: str) -> None:
        self.problems.append(f"speaker {speaker}: {problem}")

    def unreadable(self, speaker: str, problem: str, *, skip: bool) -> None:
        if skip:
            self.correct("unreadable file left out", speaker, problem)
        else:
            self.complain(
                speaker, f"{problem.rstrip('.')}. To go without it, add --skip-unreadable"
            )

    def cut(self, scale: str, usual: float, asked: float | None) -> float:
        """The least score that is positive, on a known corpus's scale."""
        cut = usual if asked is None else asked
        self.reading.append(f"Labels from {scale}: {cut:g} or more is positive.")
        self.options_used.add("threshold")
        if cut != usual:
            self.correct(f"labels cut at {cut:g} instead of {usual:g}", None, "by --threshold")
        return cut

    def match(self, labelled: Mapping[str, ListedSpeaker], recorded: Collection[str]) -> list[str]:
        """List and return the speakers with both a label and recordings, and record the others."""
        for speaker in sorted({*labelled, *recorded}):
            if speaker not in recorded:
                self.correct("speaker left out: no recording", speaker, "only a label was found")
            elif speaker not in labelled:
                self.correct("speaker left out: no label", speaker, "only recordings were found")
            else:
                self.speakers[speaker] = labelled[speaker]
        return list(self.speakers)
