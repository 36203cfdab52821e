"""One shape for every table that the statistics accept."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.definitions import METRICS, Metric
from depool_stats.metrics.names import metric_named
from depool_stats.metrics.scoring import Predictions
from depool_stats.results import sources
from depool_stats.results.bundle import Results
from depool_stats.results.importing.metric import ask_for_metric, choose_metric, direction
from depool_stats.results.importing.sheet import TableOptions, group_numbers
from depool_stats.results.schema import RUN_KEY
from depool_stats.splits import Design, Selection
from depool_stats.stats.design.codes import joint
from depool_stats.tabular.options import python_keywords

ABSENT = "all"  # the only level of a column that the table lacks


@dataclass(frozen=True, eq=False, repr=False)
class RunTable:
    """Runs with every column of `RUN_KEY` as text, a `status`, and no duplicate.

    `given` names the key columns that the source had. Without a seed column, runs share no seed:
    row order pairs nothing. `predictions.run` holds positions in `runs`.
    """

    runs: pd.DataFrame
    given: frozenset[str]
    predictions: Predictions | None = None
    both_folds: bool = False  # the predictions, and so the scores, are of two held-out folds
    halves: "RunTable | None" = None  # the runs in disjoint halves, with their `draw` and `half`
    design: Design = field(default_factory=Design)
    metric: str | None = None  # the primary one, its direction, and the reference fixed beforehand
    higher_is_better: bool | None = None
    against: str | None = None
    notes: tuple[str, ...] = ()  # on how the source was read
    _scores: dict[str, np.ndarray] = field(default_factory=dict, init=False)

    def scores(self, metric: str) -> np.ndarray:
        """The metric of each run; NaN where the run has no finite score."""
        if metric not in self._scores:
            self._scores[metric] = self._score(metric)
            self._scores[metric].flags.writeable = False
        return self._scores[metric]

    @property
    def selection(self) -> Selection:
        return self.design.selection

    @cached_property
    def ok(self) -> np.ndarray:
        return np.asarray(self.runs["status"] == "ok")

    @cached_property
    def diverged(self) -> np.ndarray:
        return np.asarray(self.runs["status"] == "diverged")

    def coded(self, column: str) -> tuple[np.ndarray, list[str]]:
        """Each run's level of a key column, and the levels in sorted order."""
        return self._codes[column]

    @cached_property
    def split(self) -> np.ndarray:
        """[run]: one code for the runs that tested the same speakers.

        In someone else's table, fold 0 of one seed need not be fold 0 of the next. Where there are
        predictions, the test speakers tell.
        """
        split, predictions = self.coded("split")[0], self.predictions
        if self.design.declared or predictions is None or predictions.person is None:
            return split
        replicate = joint([self.coded("corpus")[0], self.coded("seed")[0], split])
        people = predictions.person.max() + 1
        tested = pd.unique(replicate[predictions.run] * people + predictions.person)
        digests = np.zeros(replicate.max() + 1, dtype=np.uint64)
        np.add.at(digests, tested // people, pd.util.hash_array(tested % people + 1))
        return np.asarray(split * len(digests) + pd.factorize(digests)[0][replicate])

    def choose(self, metric: str | None, higher_is_better: bool | None) -> Metric:
        """The metric, in its direction: as given, or else the source's, or else a question."""
        with python_keywords():
            if metric not in self.runs:
                metric = choose_metric(self.runs, metric or self.metric)
            if metric is None:
                given = self.runs.drop(columns=list({*RUN_KEY} - self.given))
                raise InputError(f"Which score should be ranked? {ask_for_metric(given)}")
        if higher_is_better is None and self.metric in (metric, None):
            higher_is_better = self.higher_is_better
        return metric_named(metric, direction(metric, higher_is_better))

    def where(self, keep: "np.ndarray | pd.Series") -> Self:
        """Only the runs that are marked."""
        keep = np.asarray(keep, dtype=bool)
        return replace(
            self,
            runs=self.runs[keep].reset_index(drop=True),
            predictions=None if self.predictions is None else self.predictions.of_runs(keep),
        )

    def _score(self, metric: str) -> np.ndarray:
        rescored = self.both_folds and metric in METRICS
        if (metric not in self.runs and not rescored) or metric in (*RUN_KEY, "status"):
            choices = ", ".join(map(str, self.runs.select_dtypes("number").columns)) or "none"
            raise InputError(f"There is no metric {metric!r}. Columns of numbers: {choices}.")
        values = np.zeros(len(self.runs))
        if metric in self.runs:
            values = self.runs[metric].to_numpy(float, na_value=np.nan)
        known = np.isfinite(values) & self.ok
        if rescored and self.predictions is not None:
            values = self.predictions.scores([metric])[metric]
        return np.where(known, values, np.nan)

    @cached_property
    def _codes(self) -> dict[str, tuple[np.ndarray, list[str]]]:
        coded = {key: self.runs[key].array.factorize() for key in RUN_KEY}
        return {key: _sorted(codes, levels) for key, (codes, levels) in coded.items()}


def _sorted(codes: np.ndarray, levels: Any) -> tuple[np.ndarray, list[str]]:
    order = levels.argsort()
    return np.argsort(order)[codes], levels.take(order).tolist()


Source: TypeAlias = sources.Sources | RunTable


def run_table(source: Source, metric: str | None = None) -> RunTable:
    """Read any source as `load_results` does, for ranking `metric`. A `RunTable` passes through."""
    if isinstance(source, RunTable):
        return source
    with python_keywords():
        results = sources.read([source], TableOptions(metric))
    runs = results.runs
    columns: dict[str, Any] = {name: values.array for name, values in runs.items()} | _keys(runs)
    if "seed" not in runs and results.predictions is None:
        columns["seed"] = np.arange(len(runs)).astype(str).astype(object)
    columns["status"] = np.array(columns.get("status", ["ok"] * len(runs)), dtype=object)
    predictions = _predictions(results, columns)
    if predictions is not None and not {*METRICS, "collapsed", "test_speakers"} <= set(columns):
        sizes, scores = predictions.class_sizes.sum(1), predictions.scores()
        broken = np.isnan(scores["collapsed"]) & (sizes > 0)
        columns["status"][broken & (columns["status"] == "ok")] = "diverged"
        columns = scores | {"test_speakers": sizes} | columns
    return RunTable(
        runs=pd.DataFrame(columns),
        given=frozenset(RUN_KEY).intersection(runs.columns),
        predictions=predictions,
        both_folds=predictions is not None and results.second_predictions is not None,
        halves=_halves(results.half_predictions) if predictions is not None else None,
        design=results.design,
        metric=results.metric,
        higher_is_better=results.higher_is_better,
        against=results.against,
        notes=() if isinstance(source, Results) else tuple(results.notes),
    )


def _keys(rows: pd.DataFrame, at: np.ndarray | slice = slice(None)) -> dict[str, np.ndarray]:
    """The columns of `RUN_KEY` in these rows, as text."""
    keys = {}
    for key in RUN_KEY:
        if key in rows:
            codes, levels = rows[key].array[at].factorize()
            keys[key] = np.array([str(level) for level in levels], dtype=object)[codes]
    absent = np.full(len(keys["architecture"]), ABSENT, object)
    return {key: keys.get(key, absent) for key in RUN_KEY}


def _predictions(results: Results, runs: dict[str, Any]) -> Predictions | None:
    """Both held-out folds where there are two, and else the test fold."""
    if results.predictions is None or results.predictions.empty:
        return None
    keys = [key for key in RUN_KEY if key in results.runs and key in results.predictions]
    position = {run: at for at, run in enumerate(zip(*(runs[key] for key in keys), strict=True))}
    if len(position) < len(results.runs):
        raise InputError("The predictions need every column that tells the runs apart.")
    rows, fold = results.predictions, np.zeros(len(results.predictions), dtype=int)
    if (second := results.second_predictions) is not None:
        rows, fold = pd.concat([rows, second]), np.append(fold, np.ones(len(second), dtype=int))
    group = group_numbers(rows, keys)
    named = _keys(rows, np.unique(group, return_index=True)[1])
    run = np.array([position.get(each, -1) for each in zip(*map(named.get, keys), strict=True)])
    run = run[group]
    if (run < 0).any():
        rows, fold, run = rows[run >= 0], fold[run >= 0], run[run >= 0]
    return _entries(rows, run, len(results.runs), fold) if len(rows) else None


def _halves(rows: pd.DataFrame | None) -> RunTable | None:
    if rows is None or rows.empty:
        return None
    run = group_numbers(rows, [key for key in RUN_KEY if key in rows])
    first = np.unique(run, return_index=True)[1]
    predictions = _entries(rows, run, len(first), np.asarray(rows["fold"] != "test", dtype=int))
    runs = _keys(rows, first) | {name: rows[name].to_numpy()[first] for name in ("draw", "half")}
    runs |= predictions.scores([]) | {"status": np.where(predictions.complete, "ok", "diverged")}
    return RunTable(pd.DataFrame(runs), frozenset(RUN_KEY), predictions, both_folds=True)


def _entries(rows: pd.DataFrame, run: np.ndarray, runs: int, fold: np.ndarray) -> Predictions:
    names = rows["speaker"]
    if "group" in rows:  # of sources that were joined, only some may have groups
        names = rows["group"].astype(object).fillna(names.astype(object))
    return replace(Predictions.of_table(rows, run, runs), person=pd.factorize(names)[0], fold=fold)
