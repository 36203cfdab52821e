"""Per-speaker predictions made elsewhere, and the runs that they add up to."""

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.scoring import DEFAULT_THRESHOLD, Predictions
from depool_stats.results.importing.groups import with_whole_groups
from depool_stats.results.importing.identity import drop_copies, refuse_duplicates
from depool_stats.results.importing.scores import read_statuses
from depool_stats.results.importing.sheet import FILE, Sheet, group_numbers, has_repeats
from depool_stats.results.schema import PREDICTION_COLUMNS, RUN_KEY
from depool_stats.tabular.columns import quoted
from depool_stats.tabular.labels import read_labels
from depool_stats.tabular.numbers import describe_bad, parse_numbers
from depool_stats.tabular.options import option


def read_predictions(sheet: Sheet, positive: str | None) -> None:
    read_statuses(sheet)
    cells = sheet.cells
    if "probability" not in cells and (parse_numbers(cells["prediction"])[0].dropna() % 1).any():
        cells = cells.rename(columns={"prediction": "probability"})
    labels, called = _classes(sheet, cells, positive)
    numbers = {"label": labels}
    if "threshold" not in cells and "logit" in sheet.roles.get("probability", "").lower():
        cells = cells.assign(threshold="0")
    for role in ("probability", "threshold"):
        if role in cells:
            numbers[role], bad = parse_numbers(cells[role])
            if bad.any():
                problem = describe_bad(role, cells[role][bad].iloc[0])
                raise sheet.error(f"{problem}.", cells.index[bad][0])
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
    return group_numbers(sheet.cells, [*sheet.keys, *([FILE] if FILE in sheet.cells else [])])


def _classes(
    sheet: Sheet, cells: pd.DataFrame, positive: str | None
) -> tuple[pd.Series, pd.Series | None]:
    """The labels, and the predicted classes if there are any."""
    labels = _two_classes(sheet, cells["label"], positive)
    if labels.isna().any():
        _refuse_other_targets(sheet, cells["label"])
        raise sheet.error("a prediction has no label.", cells.index[labels.isna()][0])
    if "prediction" not in cells:
        return labels, None
    # A collapsed run shows one class only, so it is read in the labels' own words.
    meanings = labels.groupby(cells["label"].array).first()
    if cells["prediction"].isin([*meanings.index, ""]).all():
        return labels, cells["prediction"].map(meanings)
    return labels, _two_classes(sheet, cells["prediction"], positive)


def _two_classes(sheet: Sheet, cells: pd.Series, positive: str | None) -> pd.Series:
    try:
        return read_labels(cells, positive, None, scores_allowed=False).values
    except InputError as error:
        _refuse_other_targets(sheet, cells)
        raise sheet.error(f"{error}.") from error


def _refuse_other_targets(sheet: Sheet, cells: pd.Series) -> None:
    """One odd label may be mistyped. More, or one that several speakers have, are another task."""
    speakers = sheet.cells["speaker"].groupby(cells.str.lower().array).nunique()
    speakers = speakers.drop(["", "na", "n/a", "nan"], errors="ignore")
    if len(speakers) > 3 or (len(speakers) == 3 and speakers.min() > 1):
        many_numbers = len(speakers) > 5 and not parse_numbers(cells)[1].any()
        task = "regression" if many_numbers else "a multi-class task"
        raise sheet.error(
            f"{cells.name!r} has {len(speakers):,} values ({quoted(speakers.index, 4)}), as in "
            f"{task}. Predictions are supported only for two classes. Give each run's score."
        )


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
            f"of the positive class, or rank the classes alone with "
            f"{option('columns', 'probability', '')}.",
            table.index[crossed][0],
        )
    return np.clip(DEFAULT_THRESHOLD, below, np.nextafter(above, -np.inf))


def check_predictions(sheet: Sheet) -> None:
    keys = [*sheet.keys, "speaker"]
    if has_repeats(sheet.cells, keys):
        drop_copies(sheet)
        refuse_duplicates(sheet, keys, "If they are clips, give each speaker's mean instead.")
    table = with_whole_groups(sheet.cells)
    if (
        "split" in keys
        and not sheet.ours
        and table["split"].nunique() >= table["speaker"].nunique()
    ):
        pooled = [key for key in keys if key != "split"]
        if not has_repeats(table, sheet.keys) and not has_repeats(table, pooled):
            table = table.drop(columns="split")
            del sheet.roles["split"]
            sheet.notes.append("Each fold tests one speaker, so the folds are pooled into one run.")
    person = group_numbers(table, [role for role in ("corpus", "speaker") if role in table])
    if (both := (np.bincount(person, table["label"]) % np.bincount(person) != 0)[person]).any():
        raise InputError(
            f"Speaker {table['speaker'][both].iloc[0]} has both labels. Correct one, or name the "
            f"column that tells two people apart with {option('columns', 'corpus', 'NAME')}."
        )
    kept = [*PREDICTION_COLUMNS, "group", "status"]
    sheet.cells = table.filter(list(dict.fromkeys(kept))).reset_index(drop=True)


def refuse_gaps(sheet: Sheet) -> None:
    """A run with no prediction at all diverged. One with a few missing may have done anything."""
    missing = np.isnan(sheet.cells["probability"].to_numpy())
    if not missing.any():
        return
    run = _run_numbers(sheet)
    if (gaps := missing & (np.bincount(run, ~missing) > 0)[run]).any():
        raise sheet.error(
            "a speaker has no prediction. Delete the row if the run did not test that speaker, "
            "or empty all of the run's predictions if it diverged.",
            sheet.cells.index[gaps][0],
        )


def runs_of(sheet: Sheet) -> pd.DataFrame:
    predictions, keys = sheet.cells, sheet.keys
    run = group_numbers(predictions, keys)
    order, sizes = np.argsort(run, kind="stable"), np.bincount(run)
    starts = np.cumsum(sizes) - sizes
    described = [name for name in (*keys, "status", "selection") if name in predictions]
    runs = {name: predictions[name].array[order[starts]] for name in described}
    labels, values, thresholds = (
        predictions[name].to_numpy() for name in ("label", "probability", "threshold")
    )
    if not sheet.ours and (one_class := np.bincount(run, labels) % sizes == 0).any():
        which = ", ".join(f"{key} {runs[key][one_class][0]}" for key in keys)
        cure = f" Pool the folds with {option('columns', 'split', '')}." if "split" in keys else ""
        raise InputError(f"The run with {which} has speakers of one class only.{cure}")
    scores = Predictions(len(sizes), run, labels == 1, values, values > thresholds).scores()
    broken = np.isnan(scores["collapsed"])
    status = np.asarray(runs.get("status", "ok"), dtype=object)
    runs["status"] = np.where(broken & (status == "ok"), "diverged", status)
    return pd.DataFrame({**runs, **scores, "test_speakers": sizes})


def refuse_unmatched(runs: pd.DataFrame, predictions: pd.DataFrame) -> None:
    keys = [role for role in RUN_KEY if role in runs]
    predicted = predictions[keys].drop_duplicates().astype(str)
    both = runs.astype(dict.fromkeys(keys, str)).merge(predicted, "outer", keys, indicator=True)
    if len(odd := both[(both["_merge"] != "both") & (both["status"].fillna("ok") == "ok")]):
        which = ", ".join(f"{key} {odd[key].iloc[0]}" for key in keys)
        raise InputError(
            f"The scores and the predictions are not of the same runs: only one of them has "
            f"{which}. Give the scores alone, or the predictions alone."
        )
