"""Which files of a folder are as depool-stats wrote them, and so can be replaced or removed."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import count
from pathlib import Path

from depool_stats.errors import InputError
from depool_stats.files import is_there, write_atomically

GENERATOR = "depool-stats"
SET_ASIDE = "set-aside"
# Format 1 had one list for a report's exports, and one of bare digests for a sweep's tables.
_FORMAT_1_EXPORTS, _FORMAT_1_TABLES = "exports/.written.json", "units/tables.sha256"


class Ledger:
    """The digests of what was written, by each file's name relative to the folder.

    The ledger's own file is named after its content. A folder copied over another therefore has
    two, and the files of both are still known.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.digests: dict[str, set[str]] = defaultdict(set)
        self.paths = [*folder.glob(".written-*.json"), *folder.glob(_FORMAT_1_EXPORTS)]
        for path in self.paths:
            self._read(path)
        if (tables := folder / _FORMAT_1_TABLES).is_file():
            self.paths.append(tables)
            for name in ("runs.csv", "predictions.csv", "splits.csv"):
                self.digests[name].update(tables.read_text("ascii", "replace").split())

    def _read(self, path: Path) -> None:
        try:
            for name, digests in json.loads(path.read_bytes())[GENERATOR].items():
                self.digests[name].update(map(str, digests))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(
                f"{path} is damaged or not ours. Delete it, or choose another --out."
            ) from None

    def wrote(self, name: str) -> bool:
        """Whether this file is there, and is just as it was written."""
        path = self.folder / name
        if path.is_symlink() or not path.is_file():
            return False
        return file_digest(path.read_bytes()) in self.digests.get(name, ())

    def would_lose(self, name: str) -> bool:
        """Whether writing here would replace something edited, or someone else's."""
        return is_there(self.folder / name) and not self.wrote(name)

    def write(self, files: Mapping[str, bytes], private: Collection[str] = ()) -> None:
        """Replace `files`. The `private` ones are readable by their owner alone."""
        digests = {name: file_digest(content) for name, content in files.items()}
        # Both versions count as ours until the last file is in place, in case we are stopped.
        for name, digest in digests.items():
            self.digests[name].add(digest)
        self._save()
        for name, content in files.items():
            if not holds(path := self.folder / name, content):
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, content, private=name in private)
        self.digests.update({name: {digest} for name, digest in digests.items()})
        self._save()

    def remove(self, names: Collection[str]) -> None:
        """Delete those that are as they were written, and forget them all."""
        for name in names:
            if self.wrote(name):
                (self.folder / name).unlink()
        if [name for name in names if self.digests.pop(name, None)]:
            self._save()

    def _save(self) -> None:
        entries = {name: sorted(digests) for name, digests in self.digests.items()}
        content = json.dumps({GENERATOR: entries}, indent=1, sort_keys=True).encode()
        path = self.folder / f".written-{file_digest(content)[:8]}.json"
        if not holds(path, content):
            write_atomically(path, content)
        for earlier in set(self.paths) - {path}:
            earlier.unlink(missing_ok=True)
        self.paths = [path]


def file_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def set_aside(folder: Path, names: Collection[str]) -> Path:
    """Move files, named relative to `folder`, into a new numbered folder, and return that."""
    place = next(p for n in count(1) if not is_there(p := folder / SET_ASIDE / str(n)))
    place.mkdir(mode=0o700, parents=True)
    for name in names:
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).rename(place / name)
    return place
