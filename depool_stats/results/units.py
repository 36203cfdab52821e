"""Finished runs on disk: one checksummed file for each unit of work, with no pickle."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from depool_stats.features.cache import digest_of
from depool_stats.files import write_atomically
from depool_stats.ledger import file_digest
from depool_stats.results.record import Ties
from depool_stats.training.history import RECORDED, History

UNITS_FOLDER = "units"


@dataclass(frozen=True)
class Finished:
    """A trained unit: some architectures on some seeds of one corpus and backbone.

    It holds no names. A study finds its own runs here by their ties.
    """

    ties: Ties
    histories: list[History]  # one a seed, with a leading axis for the architecture
    feature_scales: np.ndarray  # [layers, 3]: root mean square, offset, deviation

    def all_ties(self) -> set[str]:
        return {tie for of_seed in self.ties for tie in of_seed}

    def without(self, ties: set[str]) -> "Finished | None":
        """The unit less each architecture that has one of these ties; None if nothing is left."""
        kept = np.array([ties.isdisjoint(own) for own in zip(*self.ties, strict=True)])
        if not kept.any():
            return None
        histories = [history[kept] for history in self.histories]
        return replace(self, ties=np.array(self.ties)[:, kept].tolist(), histories=histories)

    def store(self, folder: Path) -> None:
        arrays = {"ties": np.array(json.dumps(self.ties)), "feature_scales": self.feature_scales}
        for name in RECORDED:
            if getattr(self.histories[0], name) is not None:  # a learner may keep no traces
                arrays[name] = np.concatenate([getattr(each, name) for each in self.histories], -1)
        arrays["held_out"] = np.array([each.log_odds.shape[-1] for each in self.histories])
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, **arrays)
        path = folder / UNITS_FOLDER / f"{digest_of(self.ties)}.npz"
        write_atomically(path, content.getvalue(), private=True)


def read_units(
    folder: Path, adopted: Mapping[str, Ties] | None = None
) -> Iterator[tuple[Path, Finished | None]]:
    """Each unit's file with its content, or with None if it is damaged.

    A unit of format 1 has the ties that `adopted` gives for its file's digest, or else none.
    """
    for path in sorted((folder / UNITS_FOLDER).glob("[0-9a-f]" * 32 + ".npz")):
        content = path.read_bytes()
        try:
            unit = _unpack(content, adopted or {})
        except Exception:  # a damaged archive can raise errors of many kinds
            unit = None
        yield path, unit


def _unpack(content: bytes, adopted: Mapping[str, Ties]) -> Finished:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        # Reading a member whole is what checks its checksum.
        arrays = {
            name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)))
            for name in archive.namelist()
        }
    if "about" in arrays:
        ties = adopted.get(file_digest(content), [])
    else:
        ties = json.loads(arrays["ties"].item())
    seeds, cuts = len(arrays["held_out"]), {"log_odds": arrays["held_out"].cumsum()[:-1]}
    names = ["log_odds", *(name for name in RECORDED[1:] if name in arrays)]
    traces = {name: np.split(arrays[name], cuts.get(name, seeds), -1) for name in names}
    histories = [History(**{name: traces[name][at] for name in names}) for at in range(seeds)]
    return Finished(ties, histories, arrays["feature_scales"])
