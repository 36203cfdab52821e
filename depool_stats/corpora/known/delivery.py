"""The files of a corpus's folder, however deeply it was unpacked and in whatever letter case."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from depool_stats.errors import InputError
from depool_stats.tabular.formats import ARCHIVE_SUFFIXES

AUDIO = r"\.(?:wav|flac|mp3|ogg)"
MAX_DEPTH = 6
MAX_FILES = 200_000
_LITTER = (".", "__MACOSX", "~$")


@dataclass(frozen=True)
class CorpusFolder:
    root: Path
    files: tuple[str, ...]  # absolute, with forward slashes, sorted

    @classmethod
    def scan(cls, folder: Path) -> Self:
        root = Path(os.path.abspath(folder))  # noqa: PTH100 (a link keeps its own name)
        files: list[str] = []
        visited, entries = set(), 0
        for home, folders, names in os.walk(root, followlinks=True):
            here = Path(home)
            if (real := here.resolve()) in visited:
                folders.clear()
                continue
            visited.add(real)
            if (entries := entries + len(folders) + len(names)) > MAX_FILES:
                raise InputError(
                    f"{folder} holds more than {MAX_FILES:,} files and no manifest.csv. "
                    "Give the corpus's own folder, or a manifest"
                )
            deep = len(here.relative_to(root).parts) >= MAX_DEPTH
            folders[:] = [] if deep else sorted(f for f in folders if not f.startswith(_LITTER))
            files += [f"{here.as_posix()}/{name}" for name in names if not name.startswith(_LITTER)]
        return cls(root, tuple(sorted(files)))

    def find(self, pattern: str) -> list[tuple[Path, re.Match[str]]]:
        """The files whose paths end with the pattern, which starts at a folder or file name."""
        ending = re.compile(f"/(?:{pattern})$", re.IGNORECASE | re.ASCII)
        return [(Path(file), found) for file in self.files if (found := ending.search(file))]

    def paths(self, pattern: str) -> list[Path]:
        return [path for path, _ in self.find(pattern)]

    @property
    def archives(self) -> list[Path]:
        return [Path(file) for file in self.files if file.lower().endswith(tuple(ARCHIVE_SUFFIXES))]
