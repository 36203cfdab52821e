"""Per-speaker predictions made elsewhere, and the runs that they add up to."""

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.results.importing.identity import refuse_duplicates
from depool_stats.results.importing.sheet import FILE, Sheet, counted
from depool_stats.results.metrics import area_under_roc, threshold_metrics
from depool_stats.results.schema import (
    DEFAULT_THRESHOLD,
    METRICS,
    PREDICTION_COLUMNS,
    RUN_KEY,
)
from depool_stats.tabular.labels import read_labels
from depool_stats.tabular.numbers import describe_bad, parse_numbers


def read_predictions(sheet: Sheet, positive: str | None) -> None:
    cells = sheet.cells
    if "probability" not in cells and (parse_numbers(cells["prediction"])[0].dropna() % 1).any():
        cells = cells.rename(columns={"prediction": "probability"})
    labels, called = _classes(sheet, cells, positive)
    numbers = {"label": labels}
    if (unlabelled := numbers["label"].isna()).any():
        raise sheet.error("a prediction has no label.", cells.index[unlabelled][0])
    if "threshold" not in cells and "logit" in sheet.roles.get("probability", "").lower():
        cells = cells.assign(threshold="0")
    for role in ("probability", "threshold"):
        if role in cells:
            numbers[role], bad = parse_numbers(cells[role])
            if bad.any():
                problem = describe_bad(role, cells[role][bad].iloc[0])
                raise sheet.error(f"{problem}.", cells.index[bad][0])
    _refuse_gaps(sheet, cells["probability" if "probability" in cells else "prediction"] == "")
    table = cells.assign(**numbers).drop(columns="prediction", errors="ignore")
    if "probability" not in table:
        table["probability"] = called
        sheet.notes.append("The predictions are classes, so AUC equals balanced accuracy.")
    elif "threshold" not in table and called is not None:
        table["threshold"] = _implied_thresholds(sheet, table, called.to_numpy())
    elif "threshold" not in table:
        values = table["probability"].to_numpy()
        if (outside := np.isfinite(values) & ((values < 0) | (values > 1))).any():
            raise sheet.error(
                f"{values[outside][0]:g} is not a probability. Give values from 0 to 1, or add "
                "a threshold column: 0 for logits, 50 for percentages.",
                table.index[outside][0],
            )
    table["threshold"] = table.get("threshold", pd.Series(np.nan, table.index)).fillna(
        DEFAULT_THRESHOLD
    )
    sheet.cells = table.astype({"label": int})


def _run_numbers(sheet: Sheet) -> np.ndarray:
    keys = [*sheet.keys, *([FILE] if FILE in sheet.cells else [])]
    return np.asarray(sheet.cells.groupby(keys).ngroup())


def _refuse_gaps(sheet: Sheet, empty: pd.Series) -> None:
    """A run with no prediction at all diverged. One with a few missing may have done anything."""
    if empty.any() and (gaps := empty & ~empty.groupby(_run_numbers(sheet)).transform("all")).any():
        raise sheet.error(
            "a speaker has no prediction. Delete the row if the run did not test that speaker, "
            "or write NaN if the run diverged.",
            gaps.index[gaps][0],
        )


def _classes(
    sheet: Sheet, cells: pd.DataFrame, positive: str | None
) -> tuple[pd.Series, pd.Series | None]:
    """The labels, and the predicted classes if there are any."""
    try:
        labels = read_labels(cells["label"], positive, None, scores_allowed=False).values
        if "prediction" not in cells:
            return labels, None
        # A collapsed run shows one class only, so it is read in the labels' own words.
        meanings = labels.groupby(cells["label"].array).first()
        if cells["prediction"].isin([*meanings.index, ""]).all():
            return labels, cells["prediction"].map(meanings)
        return labels, read_labels(cells["prediction"], positive, None, scores_allowed=False).values
    except InputError as error:
        raise sheet.error(f"{error}.") from error


def _implied_thresholds(sheet: Sheet, table: pd.DataFrame, called: np.ndarray) -> np.ndarray:
    """The threshold of each run that reproduces its own predicted classes."""
    values = table["probability"].to_numpy()
    run = _run_numbers(sheet)
    below, above = (
        pd.Series(np.where(called == side, values, end)).groupby(run).transform(edge).to_numpy()
        for side, end, edge in ((0, -np.inf, "max"), (1, np.inf, "min"))
    )
    if (crossed := below >= above).any():
        raise sheet.error(
            "no threshold on the probabilities gives the predicted classes. Give the probability "
            "of the positive class, or ignore one column: --column probability= or "
            "--column prediction= with no name.",
            table.index[crossed][0],
        )
    return np.clip(DEFAULT_THRESHOLD, below, np.nextafter(above, -np.inf))


def check_predictions(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    keys = [*(role for role in RUN_KEY if role in table), "speaker"]
    if table.duplicated(keys).any():
        copies = table.drop(columns=FILE, errors="ignore").duplicated()
        if copies.any():
            notes.append(f"Counted once: {counted(copies.sum(), 'repeated prediction')}.")
        table = table[~copies]
        refuse_duplicates(table, keys, [], "If they are clips, give each speaker's mean instead.")
    rest = [key for key in keys if key != "split"]
    if (
        "split" in table
        and not table.duplicated(keys[:-1]).any()
        and not table.duplicated(rest).any()
    ):
        table = table.drop(columns="split")
        notes.append("Each fold tests one speaker, so the folds are pooled into one run.")
    person = [role for role in ("corpus", "speaker") if role in table]
    if (both := table.groupby(person)["label"].transform("nunique") > 1).any():
        raise InputError(
            f"Speaker {table['speaker'][both].iloc[0]} has both labels. Correct one, or name the "
            "column that tells two people apart with --column corpus=NAME."
        )
    return table[[column for column in PREDICTION_COLUMNS if column in table]].reset_index(
        drop=True
    )


def runs_of(predictions: pd.DataFrame) -> pd.DataFrame:
    keys = [role for role in RUN_KEY if role in predictions]
    run = predictions.groupby(keys, sort=False).ngroup().to_numpy()
    order, sizes = np.argsort(run, kind="stable"), np.bincount(run)
    starts = np.cumsum(sizes) - sizes
    runs = predictions.iloc[order[starts]].filter([*keys, "selection"]).reset_index(drop=True)
    labels, values, thresholds = (
        predictions[name].to_numpy() for name in ("label", "probability", "threshold")
    )
    if (one_class := np.bincount(run, labels) % sizes == 0).any():
        which = ", ".join(f"{key} {runs[key][one_class].iloc[0]}" for key in keys)
        cure = "Add --column split= with no name to pool the folds. " * ("split" in keys)
        raise InputError(f"The run with {which} has speakers of one class only. {cure}".strip())
    scores = {name: np.empty(len(runs)) for name in (*METRICS, "collapsed")}
    for size in np.unique(sizes):
        rows = order[starts[sizes == size][:, None] + np.arange(size)]
        found = threshold_metrics(labels[rows], values[rows] - thresholds[rows], 0)
        found["auc"] = area_under_roc(labels[rows] == 1, values[rows])
        for name, column in scores.items():
            column[sizes == size] = found[name]
    broken = np.isnan(scores["collapsed"])
    scores["auc"][broken] = np.nan
    return runs.assign(status=np.where(broken, "diverged", "ok"), **scores, test_speakers=sizes)
