"""From stored histories to the results tables."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from depool_stats.metrics.definitions import METRICS
from depool_stats.metrics.scoring import DEFAULT_THRESHOLD, score
from depool_stats.results import schema
from depool_stats.results.record import ROLE_LETTERS, Record, RunKey
from depool_stats.results.store import Finished
from depool_stats.results.ties import runs_by_tie
from depool_stats.splits import Selection, Split
from depool_stats.training.history import History, choose

_SCORES = [*METRICS, "collapsed"]


@dataclass(frozen=True)
class _Corpus:
    ids: np.ndarray
    labels: np.ndarray
    splits: dict[int, Split]


class _Rows:
    """One table's rows, gathered in blocks of arrays and ordered by run at the end."""

    def __init__(self) -> None:
        self.columns: dict[str, list[np.ndarray]] = defaultdict(list)

    def add(self, run: np.ndarray, **columns: Any) -> None:
        blocks = np.broadcast_arrays(run, *columns.values())
        for name, block in zip(["run", *columns], blocks, strict=True):
            self.columns[name].append(block.ravel())

    def frame(self, keys: pd.DataFrame, names: list[str]) -> pd.DataFrame:
        if not self.columns:
            return pd.DataFrame(columns=names)
        run = np.concatenate(self.columns.pop("run"))
        order = run.argsort(kind="stable")
        own = {name: np.concatenate(self.columns.pop(name))[order] for name in list(self.columns)}
        shared = keys[[name for name in names if name in keys]].take(run[order])
        return shared.reset_index(drop=True).assign(**own).reindex(columns=names)


class Tabulation:
    def __init__(self, record: Record) -> None:
        self.record, self.grid = record, record.runs()
        self.runs_by_tie = runs_by_tie(record)
        self.numbers = {run: number for number, run in enumerate(self.grid)}
        self.selection: Selection = "test" if record.settings.protocol == "paper" else "validation"
        self.corpora = {
            name: _Corpus(np.array(list(each.speakers), object), each.labels, each.splits_by_seed())
            for name, each in record.inputs.items()
        }
        self.tuned = {a.name: a.threshold == "validation" for a in record.settings.architectures}
        self.rows: dict[str, _Rows] = defaultdict(_Rows)
        self.scales: dict[tuple[str, str], np.ndarray] = {}
        self.seen: set[RunKey] = set()

    def tables(self, units: Iterable[Finished]) -> dict[str, Any]:
        """The tables of `Results`, by name."""
        for unit in units:
            self._add_unit(unit)
        for failure in self.record.failures:
            if failure.run not in self.seen:
                self._add_failure(failure.run, failure.cause)
        splits = [self.corpora[run.corpus].splits[run.seed] for run in self.grid]
        keys = pd.DataFrame(self.grid).assign(
            split=[split.name for split in splits],
            train_speakers=[len(split.train) for split in splits],
            test_speakers=[len(split.test) for split in splits],
            selection=self.selection,
        )
        columns = {
            "runs": schema.RUN_COLUMNS,
            "predictions": schema.PREDICTION_COLUMNS,
            "epochs": schema.EPOCH_COLUMNS,
            "layer_weights": schema.LAYER_WEIGHT_COLUMNS,
        }
        if self.selection == "validation":
            columns["validation_predictions"] = schema.PREDICTION_COLUMNS
        tables = {name: self.rows[name].frame(keys, names) for name, names in columns.items()}
        if not tables["runs"][schema.WHOLE_COLUMNS].isna().any(axis=None):
            tables["runs"] = tables["runs"].astype(dict.fromkeys(schema.WHOLE_COLUMNS, int))
        return tables | {
            "feature_scales": self._feature_scales(),
            "speakers": self._speakers(),
            "splits": self._splits(),
        }

    def _add_unit(self, unit: Finished) -> None:
        """Only runs that have a tie of this study count, and each of those once."""
        for ties, history in zip(unit.ties, unit.histories, strict=False):  # it may have no ties
            by_cell: dict[tuple[str, str], dict[RunKey, int]] = defaultdict(dict)
            for at, tie in enumerate(ties):
                for run in self.runs_by_tie.get(tie, ()):
                    if run not in self.seen:
                        by_cell[run.corpus, run.backbone][run] = at
            for cell, places in by_cell.items():
                self.scales[cell] = unit.feature_scales
                tuned = np.array([self.tuned[run.architecture] for run in places])
                self._add_runs(list(places), history[np.array(list(places.values()))], tuned)

    def _add_runs(self, runs: list[RunKey], history: History, tuned: np.ndarray) -> None:
        """Runs of one seed and cell, which share their split."""
        self.seen.update(runs)
        corpus = self.corpora[runs[0].corpus]
        split, numbers = corpus.splits[runs[0].seed], np.array([self.numbers[r] for r in runs])
        choice = choose(history, corpus.labels, split, tuned)
        probabilities, labels = history.probabilities, corpus.labels[split.held_out]
        sides = {"validation": slice(len(split.validation)), "test": slice(-len(split.test), None)}
        scores = {
            f"{side}_{name}": values
            for side, own in sides.items()
            if len(labels[own])
            for name, values in score(
                labels[own], probabilities[..., own], choice.thresholds
            ).items()
        }
        self.rows["epochs"].add(
            numbers[:, None],
            epoch=np.arange(1, probabilities.shape[1] + 1),
            **{name: getattr(history, name).astype(float) for name in schema.TRACES},
            spread=probabilities.std(-1),
            validation_loss=choice.validation_loss,
            **scores,
        )

        at, diverged = (np.arange(len(runs)), choice.index), history.diverged_at
        ok = diverged == 0
        chosen = np.where(ok[:, None], probabilities[at], np.nan)
        thresholds = np.where(ok, choice.thresholds[at], DEFAULT_THRESHOLD)
        self.rows["runs"].add(
            numbers,
            status=np.where(ok, "ok", "diverged"),
            epoch=np.where(ok, choice.index + 1, np.nan),
            **{name: np.where(ok, scores[f"test_{name}"][at], np.nan) for name in _SCORES},
            collapsed_held_out=score(labels, chosen, thresholds, [])["collapsed"],
            cause=[f"a loss or score was not finite in epoch {n}" if n else "" for n in diverged],
        )
        self._add_predictions(numbers, corpus, split, chosen, thresholds)
        weights = history.layer_weights[at][ok].astype(float)
        self.rows["layer_weights"].add(
            numbers[ok, None], layer=np.arange(weights.shape[1]), weight=weights
        )

    def _add_failure(self, run: RunKey, cause: str) -> None:
        self.seen.add(run)
        corpus, numbers = self.corpora[run.corpus], np.array([self.numbers[run]])
        empty = dict.fromkeys([*_SCORES, *schema.WHOLE_COLUMNS], np.nan)
        self.rows["runs"].add(numbers, status="failed", cause=cause, **empty)
        split = corpus.splits[run.seed]
        unknown = np.full((1, len(split.held_out)), np.nan)
        self._add_predictions(numbers, corpus, split, unknown, np.array([DEFAULT_THRESHOLD]))

    def _add_predictions(
        self,
        numbers: np.ndarray,
        corpus: _Corpus,
        split: Split,
        probabilities: np.ndarray,
        thresholds: np.ndarray,
    ) -> None:
        parts = np.split(probabilities, [len(split.validation)], 1)
        tables = {"validation_predictions": split.validation, "predictions": split.test}
        for (table, who), part in zip(tables.items(), parts, strict=True):
            self.rows[table].add(
                numbers[:, None],
                speaker=corpus.ids[who],
                label=corpus.labels[who],
                probability=part,
                threshold=thresholds[:, None],
            )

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
            | {"label": each.label, "seconds": each.seconds, "clips": each.clips}
            for corpus, inputs in self.record.inputs.items()
            for name, each in inputs.speakers.items()
        ]
        table = pd.DataFrame(rows).astype({"seconds": float})
        return table[list(dict.fromkeys([*schema.SPEAKER_COLUMNS, *table]))]

    def _splits(self) -> pd.DataFrame:
        roles = {letter: role for role, letter in ROLE_LETTERS.items()}
        rows = [
            (corpus, speaker, split.name, roles[letter], seeds)
            for corpus, inputs in self.record.inputs.items()
            for split in inputs.splits
            for seeds in [" ".join(map(str, split.seeds))]
            for speaker, letter in zip(inputs.speakers, split.roles, strict=True)
            if letter in roles
        ]
        return pd.DataFrame(rows, columns=schema.SPLIT_COLUMNS)
