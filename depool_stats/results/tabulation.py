"""From histories to the results tables, for sweeps and for `evaluate` alike."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from depool_stats.metrics.definitions import METRICS
from depool_stats.results import schema
from depool_stats.results.held_out import NOBODY, TEST, VALIDATION, Answers, HeldOut
from depool_stats.splits import ROLES, Design, Split
from depool_stats.targets import BINARY, Target
from depool_stats.training.history import Choice, History

_SCORES_AT_ONCE = 200_000  # bounds the memory that a large sweep's tables take to make
_FOLDS = ("validation", "test")
_NEED_PROBABILITIES = tuple(name for name, metric in METRICS.items() if metric.needs_probabilities)


@dataclass(frozen=True)
class SplitCorpus:
    """A corpus's speakers, and the split of every seed: the main runs' and the halves' together."""

    speakers: Sequence[str]
    labels: np.ndarray
    splits: Mapping[int, Split]
    groups: Sequence[str] | np.ndarray | None = None


@dataclass
class _Waiting:
    """Histories that will be scored together, and the run that each of their rows is."""

    histories: list[History] = field(default_factory=list)
    seeds: list[int] = field(default_factory=list)
    runs: list[int] = field(default_factory=list)
    scores: int = 0


class Tabulation:
    """`add` the histories in any order, then ask once for the `tables`.

    Rows come in the order of `corpora`, `backbones`, `architectures` and each corpus's splits. A
    run whose split lies in a half goes to `half_predictions` alone. The architectures in `tuned`
    choose a threshold along with their epoch.
    """

    def __init__(
        self,
        corpora: Mapping[str, SplitCorpus],
        backbones: Sequence[str],
        architectures: Sequence[str],
        design: Design,
        tuned: Collection[str] = (),
        target: Target = BINARY,
    ) -> None:
        self.corpora, self.design, self.target = corpora, design, target
        self.grouped = any(each.groups is not None for each in corpora.values())
        self.tuned = np.array([name in tuned for name in architectures])
        seeds = sorted({seed for corpus in corpora.values() for seed in corpus.splits})
        # A run is known by its place in this grid, counted row by row.
        self.axes: dict[str, Sequence[Any]] = {
            "corpus": list(corpora),
            "backbone": backbones,
            "architecture": architectures,
            "seed": seeds,
        }
        self.shape = [len(names) for names in self.axes.values()]
        self.places = [{name: at for at, name in enumerate(names)} for names in self.axes.values()]
        self.waiting: dict[tuple[Any, ...], _Waiting] = defaultdict(_Waiting)
        self.blocks: dict[str, list[dict[str, np.ndarray]]] = defaultdict(list)
        self.only_probabilities = True
        self._texts: dict[str, Any] = {}

    def add(
        self, corpus: str, backbone: str, architectures: Sequence[str], seed: int, history: History
    ) -> None:
        """One seed's runs. The history's leading axis is that of `architectures`."""
        corpora, backbones, names, seeds = self.places
        first = (corpora[corpus] * len(backbones) + backbones[backbone]) * len(names)
        in_half = self.corpora[corpus].splits[seed].half is not None
        layers = None if history.layer_weights is None else history.layer_weights.shape[-1]
        given = [each is not None for each in vars(history).values()]
        kind = (corpus, in_half, history.log_odds.shape[1], layers, *given)
        waiting = self.waiting[kind]
        waiting.histories.append(history)
        waiting.seeds.append(seed)
        waiting.runs += [(first + names[name]) * len(seeds) + seeds[seed] for name in architectures]
        waiting.scores += history.log_odds.size
        if waiting.scores > _SCORES_AT_ONCE:
            self._score(corpus, in_half, self.waiting.pop(kind))

    def add_failure(
        self, corpus: str, backbone: str, architecture: str, seed: int, cause: str
    ) -> None:
        """A run that left no history. It keeps its rows, with no probability."""
        unknown = np.full((1, 1, len(self.corpora[corpus].splits[seed].held_out)), np.nan)
        history = History(unknown, failure=np.array([cause], object))
        self.add(corpus, backbone, [architecture], seed, history)

    def tables(self) -> dict[str, Any]:
        """The tables of `Results` that have rows, by name; and `runs` in any case."""
        for (corpus, in_half, *_), waiting in self.waiting.items():
            self._score(corpus, in_half, waiting)
        if "runs" not in self.blocks:
            return {"runs": pd.DataFrame(columns=schema.RUN_COLUMNS)}
        tables = {name: self._frame(name) for name in list(self.blocks)}
        return tables | {"splits": self._splits()}

    def _score(self, corpus: str, in_half: bool, waiting: _Waiting) -> None:
        own, runs = self.corpora[corpus], np.array(waiting.runs)
        _, _, architecture, _ = np.unravel_index(runs, self.shape)
        speakers = _held_out_speakers(own.splits, waiting.seeds, in_half)
        held = HeldOut(
            waiting.histories, speakers, own.labels, self.tuned[architecture], self.target
        )
        if held.only_orders is not None and held.only_orders.any():
            self.only_probabilities = False
        on_test = self.design.chosen_on_test
        choice = held.choice_of_paper() if on_test else held.choice_of(VALIDATION)
        answers = {"predictions": held.answers(TEST, choice)}
        if self.design.folds is not None and not on_test:
            answers["second_predictions"] = held.answers(VALIDATION, held.choice_of(TEST))
        if in_half:
            for fold, each in zip((TEST, VALIDATION), answers.values(), strict=True):
                self._add_answers("half_predictions", corpus, runs, each, fold)
            return
        validation = held.answers(VALIDATION, choice)
        self._add_runs(runs, held, choice, held.run_scores(validation, answers["predictions"]))
        if not on_test:
            answers["validation_predictions"] = validation
        for table, each in answers.items():
            self._add_answers(table, corpus, runs, each, TEST)
        self._add_traces(runs, held, choice)

    def _add_runs(
        self, runs: np.ndarray, held: HeldOut, choice: Choice, scores: dict[str, np.ndarray]
    ) -> None:
        status, cause = np.full(len(runs), "ok", object), np.full(len(runs), "", object)
        failure = held.trace("failure")
        for at in np.flatnonzero(held.diverged_at):
            if failure is not None and failure[at]:
                status[at], cause[at] = "failed", failure[at]
            else:
                status[at] = "diverged"
                cause[at] = f"a loss or score was not finite in epoch {held.diverged_at[at]}"
        epoch = np.where(held.diverged_at == 0, choice.index + 1, np.nan)
        self.blocks["runs"].append(
            dict(run=runs, status=status, epoch=epoch, cause=cause, **scores)
        )

    def _add_answers(
        self, table: str, corpus: str, runs: np.ndarray, answers: Answers, fold: int
    ) -> None:
        present = answers.speakers != NOBODY
        speakers = answers.speakers[present]
        block = {
            "run": runs.repeat(present.sum(1)),
            "speaker": self._first_speakers[corpus] + speakers,
            "label": self.corpora[corpus].labels[speakers],
            "probability": answers.predictions[present],
            "threshold": answers.thresholds[present],
            "fold": np.full(len(speakers), fold),
        }
        self.blocks[table].append(block)

    def _add_traces(self, runs: np.ndarray, held: HeldOut, choice: Choice) -> None:
        ok = held.diverged_at == 0
        if (weights := held.trace("layer_weights")) is not None:
            chosen = weights[held.runs, choice.index][ok].astype(float)
            layers = np.arange(weights.shape[-1])
            self._add_grid("layer_weights", run=runs[ok, None], layer=layers, weight=chosen)
        traces = {name: held.trace(name) for name in schema.TRACES}
        if all(trace is None for trace in traces.values()):
            return
        columns = {name: np.array(trace, float) for name, trace in traces.items()}  # None is NaN
        for fold in [TEST] if self.design.chosen_on_test else [VALIDATION, TEST]:
            for name, values in held.scores_by_epoch(fold, choice.thresholds).items():
                columns[f"{_FOLDS[fold]}_{name}"] = values
        columns |= {"spread": held.spread(), "validation_loss": choice.loss}
        self._add_grid("epochs", run=runs[:, None], epoch=np.arange(held.epochs) + 1, **columns)

    def _add_grid(self, table: str, **columns: np.ndarray) -> None:
        grids = np.broadcast_arrays(*columns.values())
        self.blocks[table].append(dict(zip(columns, map(np.ravel, grids), strict=True)))

    def _frame(self, table: str) -> pd.DataFrame:
        blocks = self.blocks.pop(table)
        order = np.concatenate([block["run"] for block in blocks]).argsort(kind="stable")
        own = {
            name: np.concatenate([block.pop(name) for block in blocks])[order]
            for name in list(blocks[0])
        }
        places = dict(zip(self.axes, np.unravel_index(own["run"], self.shape), strict=True))
        of_split = places["corpus"] * self.shape[-1] + places["seed"]
        places |= dict.fromkeys(self._of_splits, of_split)
        if "speaker" in own:
            places |= dict.fromkeys(["speaker", "group"], own["speaker"]) | {"fold": own["fold"]}
        if table == "runs" and not np.isnan(own["epoch"]).any():
            own |= {name: own[name].astype(int) for name in schema.WHOLE_COLUMNS}
        names = list(schema.COLUMNS[table])
        if "speaker" in names and self.grouped:
            names.insert(names.index("speaker") + 1, "group")
        if not self.only_probabilities:
            names = [name for name in names if not name.endswith(_NEED_PROBABILITIES)]
        empty = np.full(len(order), np.nan)
        columns = {
            name: self._values(name).take(places[name]) if name in places else own.get(name, empty)
            for name in names
        }
        return pd.DataFrame(columns, copy=False)

    def _splits(self) -> pd.DataFrame:
        """Each speaker's role in each split of the main runs."""
        keys, speakers, roles = [], [], []
        for corpus, own in self.corpora.items():
            seeds = defaultdict(list)
            for seed, split in own.splits.items():
                if split.half is None:
                    seeds[split.name].append(seed)
            for name, sharing in seeds.items():
                role = np.full(len(own.labels), -1)
                for at, side in enumerate(ROLES):
                    role[getattr(own.splits[sharing[0]], side)] = at
                keys.append((corpus, name, " ".join(map(str, sharing))))
                speakers.append(self._first_speakers[corpus] + np.flatnonzero(role >= 0))
                roles.append(role[role >= 0])
        rows = np.arange(len(keys)).repeat([len(each) for each in roles])
        corpus_of, split_of, seeds_of = (
            _column(each).take(rows) for each in zip(*keys, strict=True)
        )
        who, role_of = np.concatenate(speakers), _column(ROLES).take(np.concatenate(roles))
        columns = corpus_of, self._values("speaker").take(who), split_of, role_of, seeds_of
        table = pd.DataFrame(dict(zip(schema.SPLIT_COLUMNS, columns, strict=True)), copy=False)
        if self.grouped:
            table["group"] = self._values("group").take(who)
        return table

    def _values(self, column: str) -> Any:
        """What a column's places stand for. Text is converted once, and then only indexed."""
        if column not in self._texts:
            corpora = self.corpora.values()
            if column == "speaker":
                values = [name for each in corpora for name in each.speakers]
            elif column == "group":
                named = (each.speakers if each.groups is None else each.groups for each in corpora)
                values = [name for names in named for name in names]
            else:
                values = list({**self.axes, **self._of_splits, "fold": _FOLDS}[column])
            self._texts[column] = _column(values)
        return self._texts[column]

    @cached_property
    def _of_splits(self) -> dict[str, list[Any]]:
        """Columns that follow from the split, for each corpus and then each seed."""
        nobody = np.empty(0, int)
        absent = Split("", nobody, nobody, nobody)
        seeds = self.axes["seed"]
        splits = [each.splits.get(seed, absent) for each in self.corpora.values() for seed in seeds]
        return {
            "split": [split.name for split in splits],
            "train_speakers": [len(split.train) for split in splits],
            "test_speakers": [len(split.test) for split in splits],
            "draw": [split.draw or 0 for split in splits],
            "half": [split.half or 0 for split in splits],
            "selection": [self.design.selection] * len(splits),
        }

    @cached_property
    def _first_speakers(self) -> dict[str, int]:
        """Where each corpus starts among the speakers of all."""
        sizes = [len(each.labels) for each in self.corpora.values()]
        return {name: sum(sizes[:at]) for at, name in enumerate(self.corpora)}


def _column(values: Sequence[Any]) -> Any:
    return pd.array(list(values), dtype="str") if isinstance(values[0], str) else np.array(values)


def _held_out_speakers(splits: Mapping[int, Split], seeds: list[int], in_half: bool) -> np.ndarray:
    """[seed, fold, place]. Its width depends on no batch, and so neither does any rounding."""
    alike = [split for split in splits.values() if (split.half is not None) == in_half]
    width = max(max(len(split.validation), len(split.test)) for split in alike)
    distinct, rows = np.unique(seeds, return_inverse=True)
    speakers = np.full((len(distinct), 2, width), NOBODY)
    for row, seed in zip(speakers, distinct.tolist(), strict=True):
        row[VALIDATION, : len(splits[seed].validation)] = splits[seed].validation
        row[TEST, : len(splits[seed].test)] = splits[seed].test
    return np.asarray(speakers[rows])
