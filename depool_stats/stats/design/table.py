"""One shape for every table that the statistics accept."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeAlias, cast

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.definitions import METRICS
from depool_stats.metrics.scoring import DEFAULT_THRESHOLD, Predictions
from depool_stats.results import sources
from depool_stats.results.bundle import Results
from depool_stats.results.importing.metric import ask_for_metric, choose_metric, direction
from depool_stats.results.importing.sheet import TableOptions, group_numbers
from depool_stats.results.schema import RUN_KEY
from depool_stats.splits import Design, Selection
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
    design: Design = field(default_factory=Design)
    metric: str | None = None
    higher_is_better: bool | None = None
    cache: dict[Any, Any] = field(default_factory=dict, init=False)

    def scores(self, metric: str) -> np.ndarray:
        """The metric of each run; NaN where the run has no finite score."""
        if metric not in self.runs or metric in (*RUN_KEY, "status"):
            choices = ", ".join(map(str, self.runs.select_dtypes("number").columns)) or "none"
            raise InputError(f"There is no metric {metric!r}. Columns of numbers: {choices}.")
        values = self.runs[metric].to_numpy(float, na_value=np.nan)
        return np.where(np.isfinite(values) & self.ok, values, np.nan)

    @property
    def selection(self) -> Selection:
        return self.design.selection

    @cached_property
    def ok(self) -> np.ndarray:
        return np.asarray(self.runs["status"] == "ok")

    def coded(self, column: str) -> tuple[np.ndarray, list[str]]:
        """Each run's level of a key column, and the levels in sorted order."""
        if column not in self.cache:
            codes, levels = pd.factorize(np.asarray(self.runs[column].array, object), sort=True)
            self.cache[column] = codes, list(levels)
        return cast(tuple[np.ndarray, list[str]], self.cache[column])

    def choose(self, metric: str | None, higher_is_better: bool | None) -> tuple[str, bool]:
        """The metric and its direction: as given, or else the source's, or else a question."""
        with python_keywords():
            if metric not in self.runs:
                metric = choose_metric(self.runs, metric or self.metric)
            if metric is None:
                given = self.runs.drop(columns=list({*RUN_KEY} - self.given))
                raise InputError(f"Which score should be ranked? {ask_for_metric(given)}")
        if higher_is_better is None and self.metric in (metric, None):
            higher_is_better = self.higher_is_better
        return metric, direction(metric, higher_is_better)

    def where(self, keep: "np.ndarray | pd.Series") -> Self:
        keep = np.asarray(keep, dtype=bool)
        return replace(
            self,
            runs=self.runs[keep].reset_index(drop=True),
            predictions=None if self.predictions is None else self.predictions.of_runs(keep),
        )


Source: TypeAlias = sources.Source | Sequence[sources.Source] | RunTable


def normalise(source: Source, metric: str | None = None) -> RunTable:
    """Read any source as `load_results` does, for ranking `metric`. A `RunTable` passes through."""
    if isinstance(source, RunTable):
        return source
    with python_keywords():
        results = sources.read([source], TableOptions(metric))
    runs = results.runs
    given = frozenset(key for key in RUN_KEY if key in runs)
    columns: dict[str, Any] = {name: values.array for name, values in runs.items()}
    for key in RUN_KEY:
        columns[key] = _as_text(runs[key]) if key in given else np.full(len(runs), ABSENT, object)
    if "seed" not in given and results.predictions is None:
        columns["seed"] = np.arange(len(runs)).astype(str).astype(object)
    columns["status"] = np.array(columns.get("status", ["ok"] * len(runs)), dtype=object)
    predictions = _predictions(results, columns)
    if predictions is not None and not {*METRICS, "collapsed", "test_speakers"} <= set(columns):
        scores = predictions.scores() | {"test_speakers": predictions.class_sizes.sum(1)}
        broken = np.isnan(scores["collapsed"]) & (scores["test_speakers"] > 0)
        columns["status"][broken & (columns["status"] == "ok")] = "diverged"
        columns |= {name: values for name, values in scores.items() if name not in columns}
    return RunTable(
        pd.DataFrame(columns),
        given,
        predictions,
        results.design,
        results.metric,
        results.higher_is_better,
    )


def _as_text(column: pd.Series) -> np.ndarray:
    codes, levels = column.array.factorize()
    return np.array([str(level) for level in levels], dtype=object)[codes]


def _predictions(results: Results, runs: dict[str, Any]) -> Predictions | None:
    rows = results.predictions
    if rows is None or rows.empty:
        return None
    keys = [key for key in RUN_KEY if key in results.runs and key in rows]
    position = {run: at for at, run in enumerate(zip(*(runs[key] for key in keys), strict=True))}
    if len(position) < len(results.runs):
        raise InputError("The predictions need every column that tells the runs apart.")
    group = group_numbers(rows, keys)
    first = np.unique(group, return_index=True)[1]
    predicted = zip(*(map(str, rows[key].array[first].tolist()) for key in keys), strict=True)
    run = np.array([position.get(each, -1) for each in predicted])[group]
    rows, run = rows[run >= 0], run[run >= 0]
    names, levels = pd.factorize(rows["speaker"])
    speaker = pd.factorize(pd.factorize(runs["corpus"])[0][run] * len(levels) + names)[0]
    probability = rows["probability"].to_numpy(float)
    called = probability > np.asarray(rows.get("threshold", DEFAULT_THRESHOLD), float)
    positive = rows["label"].to_numpy() == 1
    return Predictions(len(results.runs), run, positive, probability, called, speaker)
