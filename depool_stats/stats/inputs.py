"""One shape for every table that the statistics accept."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias, cast, get_args

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.results.bundle import Results
from depool_stats.results.importing.vocabulary import sounds_like_loss
from depool_stats.results.schema import PRIMARY_METRIC, RUN_KEY, Selection, Status
from depool_stats.stats.predictions import Predictions, index_predictions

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
    selection: Selection = "unknown"
    metric: str | None = None
    higher_is_better: bool = True
    cache: dict[Any, Any] = field(default_factory=dict, init=False)

    def scores(self, metric: str) -> np.ndarray:
        """The metric of each run; NaN where the run has no finite score."""
        if metric not in self.runs or metric in (*RUN_KEY, "status"):
            choices = ", ".join(map(str, self.runs.select_dtypes("number").columns)) or "none"
            raise InputError(f"There is no metric {metric!r}. Columns of numbers: {choices}.")
        values = _numbers(self.runs[metric])
        return np.where(np.isfinite(values) & self.ok, values, np.nan)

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
        """Fill in the metric and its direction from the source."""
        metric = metric or self.metric or PRIMARY_METRIC
        if higher_is_better is None:
            higher_is_better = self.higher_is_better if metric == self.metric else None
        if higher_is_better is None and sounds_like_loss(metric):
            raise InputError(
                f"{metric!r} sounds like a loss. Pass higher_is_better=False "
                "(--lower-is-better), or True if higher really is better."
            )
        return metric, higher_is_better is None or bool(higher_is_better)

    def where(self, keep: "np.ndarray | pd.Series") -> Self:
        keep = np.asarray(keep, dtype=bool)
        return replace(
            self,
            runs=self.runs[keep].reset_index(drop=True),
            predictions=None if self.predictions is None else self.predictions.of_runs(keep),
        )


Source: TypeAlias = pd.DataFrame | Results | RunTable | str | PathLike[str]


def normalise(source: Source, metric: str | None = None) -> RunTable:
    """Accept runs, predictions, `Results` or a path. A `RunTable` passes through."""
    if isinstance(source, RunTable):
        return source
    if isinstance(source, str | PathLike):
        from depool_stats.results.sources import load_results

        source = (
            load_results(source)
            if metric is None or Path(source).is_dir()
            else load_results(source, metric=metric, higher_is_better=not sounds_like_loss(metric))
        )
    if isinstance(source, Results):
        table = _from_frames(source.runs, source.predictions)
        return replace(
            table,
            selection=table.selection
            if table.selection == "test" or source.selection == "unknown"
            else source.selection,
            metric=source.metric,
            higher_is_better=source.higher_is_better,
        )
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"Expected a DataFrame, Results or a path, not {type(source).__name__}.")
    if "probability" in source and ("speaker" in source or "label" in source):
        return _from_frames(None, source)
    return _from_frames(source, None)


def _from_frames(runs: pd.DataFrame | None, rows: pd.DataFrame | None) -> RunTable:
    position = None
    columns: dict[Any, Any]
    if runs is None:
        assert rows is not None
        rows = _checked(rows)
        selection = _selection(rows)
        position = _groups(rows[column] for column in RUN_KEY if column in rows)
        first = np.unique(position, return_index=True)[1]
        columns = {name: rows[name].array[first] for name in [*RUN_KEY, "status"] if name in rows}
    else:
        runs = _checked(runs)
        selection = _selection(runs)
        columns = {name: values.array for name, values in runs.items()}
    given = frozenset(key for key in RUN_KEY if key in columns and not columns[key].isna().all())
    columns |= _keys(columns, given, shared_seed=rows is not None)
    predictions = None
    if rows is not None and len(rows):
        if position is None:
            position = _positions(columns, _checked(rows), given)
        predictions = index_predictions(rows, position, columns["corpus"])
    if predictions is not None:
        scores = predictions.scores(len(columns["status"]))
        broken = np.isnan(scores["collapsed"]) & (scores["test_speakers"] > 0)
        columns["status"][broken & (columns["status"] == "ok")] = "diverged"
        columns |= {name: values for name, values in scores.items() if name not in columns}
    table = pd.DataFrame(columns)
    if "collapsed" not in table and {"sensitivity", "specificity"} <= set(table):
        gap = np.abs(_numbers(table["sensitivity"]) - _numbers(table["specificity"]))
        table["collapsed"] = np.where(np.isnan(gap), np.nan, gap == 1)
    return RunTable(table, given, predictions, selection)


def _checked(table: pd.DataFrame) -> pd.DataFrame:
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f"The table has two columns named {twice!r}. Drop or rename one.")
    if "architecture" not in table:
        found = ", ".join(map(str, table.columns))
        raise InputError(
            f"The table has no 'architecture' column, only: {found}. "
            "Rename the column of systems, or pass the table through read_results."
        )
    if table.empty:
        raise InputError("The table has no rows.")
    return table if "split" in table else table.rename(columns={"fold": "split"})


def _selection(table: pd.DataFrame) -> Selection:
    found = set(map(str, table["selection"].unique())) if "selection" in table else set()
    return "test" if "test" in found else "validation" if found == {"validation"} else "unknown"


def _groups(columns: Iterable[Any]) -> np.ndarray:
    """Numbers the distinct rows, in order of appearance."""
    group: Any = 0
    for column in columns:
        codes, levels = pd.factorize(column, use_na_sentinel=False)
        group = pd.factorize(group * len(levels) + codes)[0]
    return np.asarray(group)


def _labels(values: Any, name: str) -> np.ndarray:
    codes, levels = values.factorize()
    if (codes < 0).any():
        raise InputError(
            f"{(codes < 0).sum()} of {len(codes)} rows have no {name}. "
            "Fill it in, or drop those rows."
        )
    return np.array([str(level) for level in levels], dtype=object)[codes]


def _keys(columns: dict[Any, Any], given: frozenset[str], shared_seed: bool) -> dict[str, Any]:
    count = len(columns["architecture"])
    keys = {
        key: _labels(columns[key], key)
        if key in given or key == "architecture"
        else np.full(count, ABSENT, dtype=object)
        for key in RUN_KEY
    }
    if "seed" not in given and not shared_seed:
        keys["seed"] = np.arange(count).astype(str).astype(object)
    group = _groups(keys.values())
    if twice := count - 1 - group.max():
        first = np.argmax(group != np.arange(count))
        example = ", ".join(f"{key} {keys[key][first]}" for key in RUN_KEY if key in given)
        raise InputError(
            f"{twice} runs appear more than once, such as {example}. Drop the copies, or "
            "add the corpus, backbone or split column that tells them apart."
        )
    status = np.full(count, "ok", dtype=object)
    if "status" in columns:
        status = np.where(columns["status"].isna(), status, columns["status"].astype(object))
        if unknown := set(status) - set(get_args(Status)):
            raise InputError(
                f"The status column holds {sorted(map(str, unknown))[0]!r}. Use ok, diverged or "
                "failed, or pass the table through read_results."
            )
    return {**keys, "status": status}


def _positions(runs: dict[Any, Any], rows: pd.DataFrame, given: frozenset[str]) -> np.ndarray:
    """The run of each prediction, or -1."""
    keys = [key for key in RUN_KEY if key in given and key in rows]
    index = pd.MultiIndex.from_arrays([runs[key] for key in keys])
    if index.has_duplicates:
        lacking = ", ".join(sorted(given - set(keys)))
        raise InputError(f"The predictions need the columns that the runs have: {lacking}.")
    group = _groups(rows[key] for key in keys)
    first = np.unique(group, return_index=True)[1]
    labels = [_labels(rows[key].array[first], key) for key in keys]
    return np.asarray(index.get_indexer(pd.MultiIndex.from_arrays(labels))[group])


def _numbers(column: pd.Series) -> np.ndarray:
    try:
        return cast(np.ndarray, pd.to_numeric(column).to_numpy(dtype=float, na_value=np.nan))
    except (ValueError, TypeError) as error:
        raise InputError(f"The column {column.name!r} must hold numbers: {error}") from None
