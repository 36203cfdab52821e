"""Finding a study's runs among the stored units, and tabulating them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from depool_stats.corpora.corpus import SPEAKER_COLUMNS
from depool_stats.results import schema
from depool_stats.results.record import Record, RunKey
from depool_stats.results.tabulation import SplitCorpus, Tabulation
from depool_stats.results.ties import runs_by_tie
from depool_stats.results.units import Finished


class StoredRuns:
    def __init__(self, record: Record) -> None:
        self.record, self.grid = record, record.runs()
        self.runs_by_tie = runs_by_tie(record)
        self.scales: dict[tuple[str, str], np.ndarray] = {}
        self.seen: set[RunKey] = set()
        inputs = {name: record.inputs[name] for name in record.corpora}
        corpora = {
            name: SplitCorpus(list(each.speakers), each.labels, each.splits_by_seed(), each.groups)
            for name, each in inputs.items()
        }
        architectures = record.settings.architectures
        self.tabulation = Tabulation(
            corpora,
            list(dict.fromkeys(run.backbone for run in self.grid)),
            [each.name for each in architectures],
            record.settings.design,
            tuned=[each.name for each in architectures if each.threshold == "validation"],
        )

    def tables(self, units: Iterable[Finished]) -> dict[str, Any]:
        """The tables of `Results`, by name."""
        for unit in units:
            self._add_unit(unit)
        for failure in self.record.failures:
            if failure.run not in self.seen:
                self.seen.add(failure.run)
                self.tabulation.add_failure(*failure.run, failure.cause)
        of_inputs = {"feature_scales": self._feature_scales(), "speakers": self._speakers()}
        return self.tabulation.tables() | of_inputs

    def _add_unit(self, unit: Finished) -> None:
        """Only runs that have a tie of this study count, and each of those once."""
        for ties, history in zip(unit.ties, unit.histories, strict=False):  # it may have no ties
            by_split: dict[tuple[str, str, int], dict[str, int]] = defaultdict(dict)
            for at, tie in enumerate(ties):
                for run in self.runs_by_tie.get(tie, ()):
                    if run not in self.seen:
                        self.seen.add(run)
                        by_split[run.corpus, run.backbone, run.seed][run.architecture] = at
            for (corpus, backbone, seed), places in by_split.items():
                self.scales[corpus, backbone] = unit.feature_scales
                own = history[np.array(list(places.values()))]
                self.tabulation.add(corpus, backbone, list(places), seed, own)

    def _feature_scales(self) -> pd.DataFrame:
        cells = dict.fromkeys(run[:2] for run in self.grid)
        rows = [
            (*cell, layer, *scales)
            for cell in cells
            for layer, scales in enumerate(self.scales.get(cell, ()))
        ]
        return pd.DataFrame(rows, columns=schema.FEATURE_SCALE_COLUMNS)

    def _speakers(self) -> pd.DataFrame:
        rows = [
            each.attributes
            | {"corpus": corpus, "speaker": name}
            | ({} if each.group is None else {"group": each.group})
            | {"label": each.label, "seconds": each.seconds, "clips": each.clips}
            for corpus, inputs in self.record.inputs.items()
            for name, each in inputs.speakers.items()
        ]
        table = pd.DataFrame(rows).astype({"seconds": float})
        return table[list(dict.fromkeys([*SPEAKER_COLUMNS, *table]))]
