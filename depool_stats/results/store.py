"""Finished runs on disk: one checksummed file for each unit of work, with no pickle."""

import io
import json
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from depool_stats.features.cache import digest_of
from depool_stats.files import write_atomically
from depool_stats.results.record import RunKey
from depool_stats.training.history import History

UNITS_FOLDER = "units"
_TRACES = [field.name for field in fields(History)]


@dataclass(frozen=True)
class Finished:
    """Some architectures on some seeds of one corpus and backbone."""

    corpus: str
    backbone: str
    architectures: list[str]
    histories: dict[int, History]  # by seed, with a leading axis for the architecture
    feature_scales: np.ndarray  # [layers, 3]: root mean square, offset, deviation

    def runs(self) -> list[RunKey]:
        return [
            RunKey(self.corpus, self.backbone, architecture, seed)
            for architecture in self.architectures
            for seed in self.histories
        ]

    def store(self, folder: Path) -> None:
        about = [self.corpus, self.backbone, self.architectures, list(self.histories)]
        arrays = {"about": np.array(json.dumps(about)), "feature_scales": self.feature_scales}
        for name in _TRACES:
            by_seed = [getattr(history, name) for history in self.histories.values()]
            arrays[name] = np.concatenate(by_seed, -1)
        arrays["held_out"] = np.array([h.log_odds.shape[-1] for h in self.histories.values()])
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, **arrays)
        path = folder / UNITS_FOLDER / f"{digest_of(about)}.npz"
        write_atomically(path, content.getvalue(), private=True)


def read_units(folder: Path) -> Iterator[tuple[Path, Finished | None]]:
    """Each unit's file with its content, or with None if it is damaged."""
    for path in sorted((folder / UNITS_FOLDER).glob("[0-9a-f]" * 32 + ".npz")):
        content = path.read_bytes()
        try:
            unit = _unpack(content)
        except Exception:  # a damaged archive can raise errors of many kinds
            unit = None
        yield path, unit


def _unpack(content: bytes) -> Finished:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        # Reading a member whole is what checks its checksum.
        arrays = {
            name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)))
            for name in archive.namelist()
        }
    corpus, backbone, architectures, seeds = json.loads(arrays["about"].item())
    cuts = {"log_odds": arrays["held_out"].cumsum()[:-1]}
    traces = [np.split(arrays[name], cuts.get(name, len(seeds)), -1) for name in _TRACES]
    histories = {seed: History(*own) for seed, *own in zip(seeds, *traces, strict=True)}
    return Finished(corpus, backbone, architectures, histories, arrays["feature_scales"])
