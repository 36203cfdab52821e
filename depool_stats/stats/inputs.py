"""One shape for every table that the statistics accept."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import Any, Self, TypeAlias, cast, get_args

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.results.bundle import Results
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
            codes, levels = pd.factorize(self.runs[column], sort=True)
            self.cache[column] = codes, list(levels)
        return cast(tuple[np.ndarray, list[str]], self.cache[column])

    def choose(self, metric: str | None, higher_is_better: bool | None) -> tuple[str, bool]:
        """Fill in the metric and its direction from the source."""
        metric = metric or self.metric or PRIMARY_METRIC
        if higher_is_better is None:
            higher_is_better = self.higher_is_better if metric == self.metric else None
        if higher_is_better is None and _sounds_like_a_loss(metric):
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


def normalise(source: Source) -> RunTable:
    """Accept runs, predictions, `Results` or a path. A `RunTable` passes through."""
    if isinstance(source, RunTable):
        return source
    if isinstance(source, str | PathLike):
        from depool_stats.results.sources import load_results

        source = load_results(source)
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
    if runs is None:
        assert rows is not None
        rows = _checked(rows)
        key = [column for column in RUN_KEY if column in rows]
        position = rows.groupby(key, sort=False, dropna=False, observed=True).ngroup().to_numpy()
        first = np.unique(position, return_index=True)[1]
        runs = rows.iloc[first][[*key, *(["status"] if "status" in rows else [])]]
        selection = _selection(rows)
    else:
        runs, position = _checked(runs), None
        selection = _selection(runs)
    given = frozenset(column for column in RUN_KEY if column in runs and runs[column].notna().any())
    runs = _with_keys(runs, given, shared_seed=rows is not None)
    predictions = None
    if rows is not None and len(rows):
        if position is None:
            position = _positions(runs, _checked(rows), given)
        predictions = index_predictions(rows, position, runs["corpus"])
        if predictions is not None:
            runs = _with_scores(runs, predictions)
    if "collapsed" not in runs and {"sensitivity", "specificity"} <= set(runs):
        gap = np.abs(_numbers(runs["sensitivity"]) - _numbers(runs["specificity"]))
        runs["collapsed"] = np.where(np.isnan(gap), np.nan, gap == 1)
    return RunTable(runs, given, predictions, selection)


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


def _labels(column: pd.Series) -> np.ndarray:
    codes, levels = pd.factorize(column)
    if (codes < 0).any():
        raise InputError(
            f"{(codes < 0).sum()} of {len(codes)} rows have no {column.name}. "
            "Fill it in, or drop those rows."
        )
    return np.array([str(level) for level in levels], dtype=object)[codes]


def _with_keys(runs: pd.DataFrame, given: frozenset[str], shared_seed: bool) -> pd.DataFrame:
    runs = runs.reset_index(drop=True)
    keys: dict[str, Any] = {
        column: _labels(runs[column]) if column in given or column == "architecture" else ABSENT
        for column in RUN_KEY
    }
    if "seed" not in given and not shared_seed:
        keys["seed"] = runs.index.astype(str)
    keys["status"] = "ok"
    if "status" in runs:
        keys["status"] = runs["status"].astype(object).fillna("ok").to_numpy()
        if unknown := set(keys["status"]) - set(get_args(Status)):
            raise InputError(
                f"The status column holds {sorted(map(str, unknown))[0]!r}. Use ok, diverged or "
                "failed, or pass the table through read_results."
            )
    runs = runs.assign(**keys)
    if (twice := runs.duplicated(RUN_KEY)).any():
        first = runs[twice].iloc[0]
        example = ", ".join(f"{column} {first[column]}" for column in RUN_KEY if column in given)
        raise InputError(
            f"{twice.sum()} runs appear more than once, such as {example}. Drop the copies, or "
            "add the corpus, backbone or split column that tells them apart."
        )
    return runs


def _positions(runs: pd.DataFrame, rows: pd.DataFrame, given: frozenset[str]) -> np.ndarray:
    """The run of each prediction, or -1."""
    key = [column for column in RUN_KEY if column in given and column in rows]
    index = pd.MultiIndex.from_frame(runs[key])
    if index.has_duplicates:
        lacking = ", ".join(sorted(given - set(key)))
        raise InputError(f"The predictions need the columns that the runs have: {lacking}.")
    return index.get_indexer(pd.MultiIndex.from_arrays([_labels(rows[column]) for column in key]))


def _with_scores(runs: pd.DataFrame, predictions: Predictions) -> pd.DataFrame:
    scores = predictions.scores(len(runs))
    broken = np.isnan(scores["collapsed"]) & (scores["test_speakers"] > 0)
    status = runs["status"].mask(broken & (runs["status"].to_numpy() == "ok"), "diverged")
    added = {name: values for name, values in scores.items() if name not in runs}
    return pd.concat([runs.assign(status=status), pd.DataFrame(added)], axis=1)


def _numbers(column: pd.Series) -> np.ndarray:
    try:
        return cast(np.ndarray, pd.to_numeric(column).to_numpy(dtype=float, na_value=np.nan))
    except (ValueError, TypeError) as error:
        raise InputError(f"The column {column.name!r} must hold numbers: {error}") from None


def _sounds_like_a_loss(metric: str) -> bool:
    words = set(metric.lower().replace("-", "_").replace(" ", "_").split("_"))
    losses = {"loss", "logloss", "error", "err", "mae", "mse", "rmse", "wer", "cer", "eer"}
    return bool(words & losses) and not words & {"neg", "negative", "negated"}
