"""The feature cache: a folder for each backbone and precision, a file for each speaker."""

import hashlib
import json
import os
import re
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

from platformdirs import user_cache_path

from depool_stats.corpora.corpus import CLIP_SECONDS, HOP_SECONDS, SAMPLE_RATE, Speaker
from depool_stats.errors import InputError
from depool_stats.features.entry import entry_bytes, is_intact
from depool_stats.files import PARTIAL_SUFFIX, write_atomically

FORMAT_VERSION = 1
_DESCRIPTION = "shelf.json"
_SUFFIX = ".features"


def digest_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def speech_digest(speaker: Speaker, backbone: str) -> str:
    """A digest of the speech or features that a speaker gives, whatever the files are called."""
    # Format 1 names the mean of the channels by leaving the channel out.
    spans = [
        (span.digest, *span.samples, *([] if span.channel is None else [span.channel]))
        for span in speaker.spans
    ]
    return digest_of(spans, [part.digest for part in speaker.ready if part.backbone == backbone])


@dataclass(frozen=True)
class Extractor:
    """All that decides features, apart from the speech."""

    checkpoint: str
    revision: str
    precision: str
    layers: int
    width: int

    @property
    def digest(self) -> str:
        clips = (SAMPLE_RATE, CLIP_SECONDS, HOP_SECONDS)
        return digest_of(self.revision, self.precision, self.layers, self.width, clips)

    def bytes_for(self, clips: int) -> int:
        return entry_bytes(clips, self.layers, self.width, self.precision)

    def key(self, speech: str) -> str:
        return f"{self.digest}/{speech}"


class Cache:
    """Stored features. Sweeps may share them: a name fixes its content, and writes are atomic."""

    def __init__(self) -> None:
        chosen = os.environ.get("DEPOOL_STATS_CACHE") or user_cache_path("depool-stats")
        self.root = Path(chosen).expanduser().resolve()
        self.features = self.root / f"features-v{FORMAT_VERSION}"
        self.demo = self.root / "demo-corpora"
        for folder in self.root.glob("features-v*"):
            found = re.fullmatch(r"features-v(\d+)", folder.name)
            if found and int(found[1]) > FORMAT_VERSION:
                raise InputError(
                    f"The cache in {self.root} has format version {found[1]}, and this "
                    f"depool-stats reads up to {FORMAT_VERSION}. Upgrade depool-stats, or point "
                    "DEPOOL_STATS_CACHE at another folder."
                )

    def path(self, key: str) -> Path:
        return self.features / f"{key}{_SUFFIX}"

    def holds(self, key: str) -> bool:
        return self.path(key).is_file()

    def is_damaged(self, key: str) -> bool:
        return self.holds(key) and not is_intact(self.path(key).read_bytes())

    def store(self, extractor: Extractor, speech: str, entry: bytes) -> None:
        folder = self.features / extractor.digest
        if not (folder / _DESCRIPTION).exists():
            self.features.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            write_atomically(folder / _DESCRIPTION, json.dumps(asdict(extractor)), private=True)
        write_atomically(self.path(extractor.key(speech)), entry, private=True)

    def extractors(self) -> list[Extractor]:
        """Newest first. One whose description is damaged is described again when next used."""
        extractors = []
        descriptions = self.features.glob(f"*/{_DESCRIPTION}")
        for path in sorted(descriptions, key=lambda path: -path.stat().st_mtime):
            try:
                extractors.append(Extractor(**json.loads(path.read_bytes())))
            except (ValueError, TypeError):
                path.unlink()
        return extractors

    def entries(self, extractor: Extractor) -> list[Path]:
        return list((self.features / extractor.digest).glob(f"*{_SUFFIX}"))

    def clear(self, extractor: Extractor | None = None) -> None:
        """Remove one extractor or everything, and nothing that depool-stats did not write."""
        for folder in self.features.glob(extractor.digest if extractor else "[0-9a-f]" * 32):
            for pattern in (f"*{_SUFFIX}", f".*{PARTIAL_SUFFIX}", _DESCRIPTION):
                for path in folder.glob(pattern):
                    path.unlink()
            if not any(folder.iterdir()):
                folder.rmdir()
        if extractor is None and self.demo.exists():
            shutil.rmtree(self.demo)
