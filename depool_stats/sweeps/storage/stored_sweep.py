"""What a sweep's folder holds before a sweep starts, and setting some of it aside."""

import functools
import shutil
from pathlib import Path

import numpy as np

from depool_stats.console import tell
from depool_stats.features.cache import Cache
from depool_stats.ledger import file_digest, set_aside
from depool_stats.results.migration import same_features
from depool_stats.results.record import STUDY_FILE, Record, RunKey, read_study_file
from depool_stats.results.sweep_tables import TABLE_FILES
from depool_stats.results.ties import runs_by_tie, ties_of
from depool_stats.results.units import read_units
from depool_stats.sweeps.storage.output import previous_record


class StoredSweep:
    """A folder's record, or None if it has none, and the ties of the units that are there."""

    def __init__(self, folder: Path, cache: Cache) -> None:
        self.folder, self.record = folder, previous_record(folder)
        self.written = read_study_file(folder)
        if self.record and self.written and self.written["format_version"] == 1:
            _disown_other_features(self.record, folder, cache)
        self.adopted = self.record.adopted if self.record else {}
        self.ties_by_file: dict[Path, set[str]] = {}
        self.damaged: list[Path] = []
        for path, unit in read_units(folder, self.adopted):
            if unit is None:
                self.damaged.append(path)
            else:
                self.ties_by_file[path] = unit.all_ties()
        self.ties: set[str] = set().union(*self.ties_by_file.values())

    def runs(self) -> list[RunKey]:
        """The runs of the folder's own study that are there whole."""
        ties = ties_of(self.record) if self.record else {}
        return [run for run, tie in ties.items() if tie in self.ties]

    def set_aside(self, withdrawn: set[str]) -> None:
        """Move away the damaged units, and those with a withdrawn run.

        Their other architectures are stored again first. The tables and a copy of the record go
        with withdrawn runs, so that the place where they land opens as a sweep.
        """
        units = [path for path, ties in self.ties_by_file.items() if ties & withdrawn]
        moved = [*self.damaged, *units]
        if not moved:
            return
        if units:
            moved += [self.folder / name for name in TABLE_FILES if (self.folder / name).exists()]
            for path, unit in read_units(self.folder, self.adopted):
                if unit and path in units and (rest := unit.without(withdrawn)):
                    rest.store(self.folder)
        place = set_aside(self.folder, [str(path.relative_to(self.folder)) for path in moved])
        shutil.copy(self.folder / STUDY_FILE, place)
        tell(f"The stored runs that no longer count are kept in {place}.")


def _disown_other_features(record: Record, folder: Path, cache: Cache) -> None:
    """Units of format 1 must have seen this study's features, where the cache still has those."""
    runs = runs_by_tie(record)
    scales_of = functools.cache(functools.partial(_scales_in_cache, record, cache))
    for path, unit in list(read_units(folder, record.adopted)):
        if unit and unit.ties and unit.ties[0][0] in runs:
            expected = scales_of(*runs[unit.ties[0][0]][0][:2])
            if expected is not None and not same_features(unit.feature_scales, expected):
                record.adopted.pop(file_digest(path.read_bytes()), None)


def _scales_in_cache(record: Record, cache: Cache, corpus: str, backbone: str) -> np.ndarray | None:
    from depool_stats.sweeps.execution.runner import cached_feature_scales

    wanted = record.backbones[backbone].revision, record.settings.extraction_precision
    speeches = [each.speech(backbone) for each in record.inputs[corpus].speakers.values()]
    for extractor in cache.extractors():
        keys = [extractor.key(speech) for speech in speeches]
        if (extractor.revision, extractor.precision) == wanted and all(
            cache.holds(key) and not cache.is_damaged(key) for key in keys
        ):
            return cached_feature_scales([cache.path(key) for key in keys])
    return None
