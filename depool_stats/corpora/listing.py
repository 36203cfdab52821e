"""What a manifest or a corpus's folder claims, before any audio is opened."""

from dataclasses import dataclass, field
from pathlib import Path

from depool_stats.corpora.corpus import Correction


@dataclass(frozen=True)
class Entry:
    """A file, or a span of one. No end means the end of the file."""

    path: Path
    start_seconds: float = 0.0
    end_seconds: float | None = None
    backbone: str | None = None  # set for ready features, and only for them


@dataclass
class Person:
    """A speaker whose label is missing has a problem on record, and still gets files checked."""

    label: int | None
    entries: list[Entry] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)


@dataclass
class Listing:
    name: str
    reading: list[str] = field(default_factory=list)  # sentences on how it was understood
    people: dict[str, Person] = field(default_factory=dict)
    corrections: list[Correction] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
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
            self.complain(speaker, f"{problem}. Restore it, or add --skip-unreadable")
